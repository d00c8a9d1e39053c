/* FractionalMaxPool. Vectors run along the channels, and hold any of the four dtypes as plain bits. */
#include "philox.h"
#include "vector.h"

#define TASK_BYTES (128 << 10)
#define BLOCK 4
#define PREFETCH_BYTES 2048

typedef struct {
    const char *input;
    char *output;
    int dtype;
    bool overlapping;
    int64_t height, width, pixel_bytes;
    const int64_t *rows, *columns;
    int64_t row_cells, column_cells;
    int64_t widest_cell;
    int64_t lines, task_lines; /* a line is a row of the output, counted through all the images */
} job;

/* Each gives the stream's next position. */
static uint64_t cut_randomly(int64_t n, int64_t m, seeds seeds, uint64_t position, int64_t *cuts) {
    int64_t *gaps = cuts + 1, narrow = n / m, wide_count = n % m;
    for (int64_t i = 0; i < m; i++) gaps[i] = narrow + (i < wide_count);
    uint32_t words[4];
    cuts[0] = 0;
    for (int64_t i = 0; i < m; i++) {
        if (i % 4 == 0) philox_block(seeds, position++, words);
        int64_t j = i + words[i % 4] % (m - i), gap = gaps[j];
        gaps[j] = gaps[i];
        cuts[i + 1] = cuts[i] + gap;
    }
    return position;
}

static uint64_t cut_pseudo_randomly(int64_t n, int64_t m, seeds seeds, uint64_t position, int64_t *cuts) {
    uint32_t words[4];
    philox_block(seeds, position, words);
    int64_t narrow = n / m;
    double spacing = (double)n / m;
    double limit = fmin((narrow + 2) / spacing - 1, (n + 1 - narrow) / spacing - (m - 1));
    double offset = block_uniform(OPCONFORM_FLOAT64, words, 0) * limit;
    for (int64_t i = 1; i < m; i++) cuts[i] = (int64_t)ceil(spacing * (i + offset)) - 1;
    cuts[0] = 0, cuts[m] = n;
    return position + 1;
}

INLINE floats lowest(int dtype) {
    switch (dtype) {
    case OPCONFORM_FLOAT32: return splat_floats(-INFINITY);
    case OPCONFORM_FLOAT64: return (floats)splat_doubles(-INFINITY);
    case OPCONFORM_INT32: return (floats)splat_ints(INT32_MIN);
    default: return (floats)splat_longs(INT64_MIN);
    }
}

/* A value that is NaN is skipped. */
INLINE floats maximum(int dtype, floats value, floats best) {
    switch (dtype) {
    case OPCONFORM_FLOAT32: return greater_floats(value, best);
    case OPCONFORM_FLOAT64: return (floats)greater_doubles((doubles)value, (doubles)best);
#if defined(X86) && VECTOR_BYTES >= 32
    case OPCONFORM_INT32: return (floats)X86(max_epi32)((X86_TYPE(i))value, (X86_TYPE(i))best);
#else
    case OPCONFORM_INT32: return choose_floats((ints)value > (ints)best, value, best);
#endif
    default: return (floats)choose_longs((longs)((longs)value > (longs)best), (longs)value, (longs)best);
    }
}

/* Every cell is visited as if it were the widest, its last column standing in for those it lacks:
 * branching on a random width would be mispredicted. `lanes` below LANES makes a short load. */
INLINE floats pool_cell(int dtype, const char *corner, int64_t rows, int64_t row_bytes, int64_t columns,
                        int64_t pixel_bytes, int64_t last, int lanes) {
    floats best = lowest(dtype);
    for (int64_t row = 0; row < rows; row++, corner += row_bytes)
        for (int64_t column = 0; column < columns; column++) {
            const char *at = corner + (column == columns - 1 ? last : smaller(column * pixel_bytes, last));
            best = maximum(dtype, lanes == LANES ? load_floats(at) : load_first(at, lanes), best);
        }
    return best;
}

/* BLOCK vectors of a cell's channels, which share the work of finding each pixel. */
INLINE void pool_block(int dtype, const char *corner, int64_t rows, int64_t row_bytes, int64_t columns,
                       int64_t pixel_bytes, int64_t last, char *output) {
    floats best[BLOCK];
    UNROLL for (int i = 0; i < BLOCK; i++) best[i] = lowest(dtype);
    for (int64_t row = 0; row < rows; row++, corner += row_bytes)
        for (int64_t column = 0; column < columns; column++) {
            const char *at = corner + (column == columns - 1 ? last : smaller(column * pixel_bytes, last));
            UNROLL for (int i = 0; i < BLOCK; i++)
                best[i] = maximum(dtype, load_floats(at + i * VECTOR_BYTES), best[i]);
            UNROLL for (int i = 0; i < BLOCK * VECTOR_BYTES; i += CACHE_LINE)
                __builtin_prefetch(at + PREFETCH_BYTES + i);
        }
    UNROLL for (int i = 0; i < BLOCK; i++) store_floats(output + i * VECTOR_BYTES, best[i]);
}

INLINE void pool_line(const job *job, int dtype, const char *input, int64_t rows, int64_t columns, char *output) {
    const int64_t *cuts = job->columns;
    int64_t pixel_bytes = job->pixel_bytes, row_bytes = job->width * pixel_bytes, cells = job->column_cells;
    int64_t overlap = job->overlapping, width = job->width;
    /* A pixel shorter than a vector spills into its neighbours, except near the end of the line. */
    int64_t spilling = pixel_bytes >= VECTOR_BYTES ? cells : cells - overlap - (VECTOR_BYTES - 1) / pixel_bytes;
    int64_t last_vector = larger(pixel_bytes - VECTOR_BYTES, 0);
    for (int64_t cell = 0; cell < cells; cell++, output += pixel_bytes) {
        const char *corner = input + cuts[cell] * pixel_bytes;
        int64_t last = (smaller(cuts[cell + 1] + overlap, width) - 1 - cuts[cell]) * pixel_bytes;
        if (cell >= spilling) {
            int lanes = (int)pixel_bytes / 4;
            store_first(output, pool_cell(dtype, corner, rows, row_bytes, columns, pixel_bytes, last, lanes), lanes);
            continue;
        }
        int64_t i = 0;
        for (; i + BLOCK * VECTOR_BYTES <= pixel_bytes; i += BLOCK * VECTOR_BYTES)
            pool_block(dtype, corner + i, rows, row_bytes, columns, pixel_bytes, last, output + i);
        for (; i < pixel_bytes; i += VECTOR_BYTES) {
            int64_t at = smaller(i, last_vector);
            floats best = pool_cell(dtype, corner + at, rows, row_bytes, columns, pixel_bytes, last, LANES);
            store_floats(output + at, best);
        }
    }
}

INLINE void pool_lines(const job *job, int dtype, int64_t first, int64_t end) {
    for (int64_t line = first; line < end; line++) {
        int64_t image = line / job->row_cells, cell = line % job->row_cells, top = job->rows[cell];
        int64_t rows = smaller(job->rows[cell + 1] + job->overlapping, job->height) - top, columns = job->widest_cell;
        const char *input = job->input + (image * job->height + top) * job->width * job->pixel_bytes;
        char *output = job->output + line * job->column_cells * job->pixel_bytes;
        /* The usual cells get unrolled code. */
        if (rows == 1 && columns == 2) pool_line(job, dtype, input, 1, 2, output);
        else if (rows == 2 && columns == 2) pool_line(job, dtype, input, 2, 2, output);
        else if (rows == 2 && columns == 3) pool_line(job, dtype, input, 2, 3, output);
        else if (rows == 3 && columns == 3) pool_line(job, dtype, input, 3, 3, output);
        else pool_line(job, dtype, input, rows, columns, output);
    }
}

static void run_task(void *context, int64_t task, int thread) {
    const job *job = context;
    int64_t first = task * job->task_lines, end = smaller(first + job->task_lines, job->lines);
    switch (job->dtype) {
    case OPCONFORM_FLOAT32: pool_lines(job, OPCONFORM_FLOAT32, first, end); break;
    case OPCONFORM_FLOAT64: pool_lines(job, OPCONFORM_FLOAT64, first, end); break;
    case OPCONFORM_INT32: pool_lines(job, OPCONFORM_INT32, first, end); break;
    default: pool_lines(job, OPCONFORM_INT64, first, end);
    }
}

opconform_status opconform_fractional_max_pool(const opconform_tensor *inputs,
                                               const opconform_fractional_max_pool_attrs *attrs,
                                               const opconform_tensor *outputs, char *message) {
    const int64_t *shape = inputs[0].shape, *cells = outputs[0].shape;
    seeds seeds;
    if (!resolve_seeds(attrs->seed, attrs->seed2, &seeds, message)) return OPCONFORM_UNSUPPORTED;
    uint64_t position = 0;
    for (int axis = 1; axis <= 2; axis++)
        position = (attrs->pseudo_random ? cut_pseudo_randomly : cut_randomly)(shape[axis], cells[axis], seeds,
                                                                               position, outputs[axis].data);
    if (shape[0] == 0 || shape[3] == 0) return OPCONFORM_OK;

    job job = {
        .input = inputs[0].data, .output = outputs[0].data, .dtype = inputs[0].dtype,
        .overlapping = attrs->overlapping,
        .height = shape[1], .width = shape[2], .pixel_bytes = shape[3] * element_size(inputs[0].dtype),
        .rows = outputs[1].data, .columns = outputs[2].data, .row_cells = cells[1], .column_cells = cells[2],
        .lines = cells[0] * cells[1],
    };
    for (int64_t cell = 0; cell < job.column_cells; cell++)
        job.widest_cell = larger(job.widest_cell, job.columns[cell + 1] - job.columns[cell] + job.overlapping);
    int64_t bytes = shape[0] * job.height * job.width * larger(job.pixel_bytes, VECTOR_BYTES);
    job.task_lines = larger(TASK_BYTES / (bytes / job.lines), 1);
    parallel_for(divide_up(job.lines, job.task_lines), threads_for(0.04 * bytes), run_task, &job);
    return OPCONFORM_OK;
}
