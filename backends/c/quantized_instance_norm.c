/* QuantizedInstanceNorm, in two passes over the codes: exact integer statistics, then the new codes.
 *
 * Each image is read as rows of whole pixels, long enough to fill vectors whatever the channel count.
 * A row's last vector may overlap the one before. Byte 4 * lane + phase of a vector is worked on in
 * that lane of the phase's own vector, which needs shifts and no shuffles.
 */
#include "vector.h"

#define PHASES 4
#define BLOCK_ROWS 32     /* read column by column while they are in cache; 16 bits hold their sums */
#define SLAB_ROWS 65536   /* the most whose squares 32 bits can sum */
#define SLAB_BYTES (64 << 10)
#define TASK_PLANES 1024

typedef uint8_t bytes __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t shorts __attribute__((vector_size(VECTOR_BYTES)));

typedef struct {
    int64_t sum, squares;
    uint8_t least, greatest;
} statistics;

/* z = d * high + (d * low + offset), where d = code - centre. `centre` and `high` have 12 bits, so the
 * first product is exact, and z is all but correctly rounded. */
typedef struct {
    float centre, high, low, offset;
} line;

INLINE floats on_line(floats code, floats centre, floats high, floats low, floats offset) {
    return multiply_add(code - centre, high, multiply_add(code - centre, low, offset));
}

/* What a thread keeps for each vector of a row: in the first pass, or in the second. */
typedef union {
    struct {
        uints sums[PHASES], squares[PHASES];
        bytes least, greatest;
    };
    struct {
        floats centre[PHASES], high[PHASES], low[PHASES], offset[PHASES];
    };
} column;

typedef struct {
    float low, high;
} range;

/* A task of either pass is a slab: a run of rows of one image. */
typedef struct {
    const uint8_t *x;
    uint8_t *y;
    int64_t channels, image_bytes, row_bytes, columns, slabs, slab_bytes, planes;
    double step, epsilon;
    column *scratch;
    statistics *statistics; /* for each task and channel */
    line *lines;            /* for each image and channel */
    range *ranges;          /* for each thread */
    float k, zero;          /* y = clamp(round(z * k) - zero) */
} job;

typedef struct {
    int64_t image, start, rows, rest, end;
} slab;

INLINE slab slab_of(const job *job, int64_t task) {
    int64_t image = task / job->slabs, start = image * job->image_bytes + task % job->slabs * job->slab_bytes;
    int64_t end = smaller(start + job->slab_bytes, (image + 1) * job->image_bytes);
    int64_t rows = (end - start) / job->row_bytes;
    return (slab){image, start, rows, start + rows * job->row_bytes, end};
}

INLINE int64_t column_start(const job *job, int64_t index) {
    return smaller(index * VECTOR_BYTES, job->row_bytes - VECTOR_BYTES);
}

INLINE int64_t next_channel(const job *job, int64_t channel) { return channel + 1 == job->channels ? 0 : channel + 1; }

INLINE void widen_range(bytes *least, bytes *greatest, bytes codes) {
#ifdef X86
    *least = (bytes)X86(min_epu8)((X86_TYPE(i))*least, (X86_TYPE(i))codes);
    *greatest = (bytes)X86(max_epu8)((X86_TYPE(i))*greatest, (X86_TYPE(i))codes);
#else
    *least ^= (*least ^ codes) & (bytes)(codes < *least);
    *greatest ^= (*greatest ^ codes) & (bytes)(codes > *greatest);
#endif
}

INLINE void gather_column(const uint8_t *x, int64_t rows, int64_t row_bytes, column *column) {
    shorts sums[2] = {0};
    uints both[2] = {0}, upper[2] = {0}; /* of two squares in a lane: their sum as they lie, and the upper one */
    bytes least = column->least, greatest = column->greatest;
    for (int64_t row = 0; row < rows; row++, x += row_bytes) {
        __builtin_prefetch(x + BLOCK_ROWS * row_bytes, 0, 2);
        shorts pairs = (shorts)load_uints(x);
        widen_range(&least, &greatest, (bytes)pairs);
        UNROLL for (int phase = 0; phase < 2; phase++) {
            shorts codes = phase ? pairs >> 8 : pairs & 0xFF;
            sums[phase] += codes;
            both[phase] += (uints)(codes * codes);
            upper[phase] += (uints)(codes * codes) >> 16;
        }
    }
    column->least = least, column->greatest = greatest;
    UNROLL for (int phase = 0; phase < 2; phase++) {
        column->sums[phase] += (uints)sums[phase] & 0xFFFF;
        column->sums[phase + 2] += (uints)sums[phase] >> 16;
        column->squares[phase] += both[phase] - (upper[phase] << 16);
        column->squares[phase + 2] += upper[phase];
    }
}

INLINE void merge(statistics *total, statistics part) {
    total->sum += part.sum;
    total->squares += part.squares;
    total->least = part.least < total->least ? part.least : total->least;
    total->greatest = part.greatest > total->greatest ? part.greatest : total->greatest;
}

static void gather(void *context, int64_t task, int thread) {
    const job *job = context;
    slab slab = slab_of(job, task);
    column *columns = job->scratch + thread * job->columns;
    statistics *totals = job->statistics + task * job->channels;
    for (int64_t channel = 0; channel < job->channels; channel++) totals[channel] = (statistics){.least = 255};
    for (int64_t i = 0; i < job->columns; i++) columns[i] = (column){.least = ~(bytes){0}};

    for (int64_t row = 0; row < slab.rows; row += BLOCK_ROWS)
        for (int64_t i = 0; i < job->columns; i++)
            gather_column(job->x + slab.start + row * job->row_bytes + column_start(job, i),
                          smaller(BLOCK_ROWS, slab.rows - row), job->row_bytes, columns + i);

    for (int64_t i = 0, channel = 0; slab.rows > 0 && i < job->columns; i++) {
        const column *from = columns + i;
        for (int64_t at = i * VECTOR_BYTES - column_start(job, i); at < VECTOR_BYTES; at++) {
            merge(totals + channel, (statistics){from->sums[at % PHASES][at / PHASES],
                                                 from->squares[at % PHASES][at / PHASES], from->least[at],
                                                 from->greatest[at]});
            channel = next_channel(job, channel);
        }
    }
    for (int64_t at = slab.rest, channel = 0; at < slab.end; at++, channel = next_channel(job, channel))
        merge(totals + channel, (statistics){job->x[at], job->x[at] * job->x[at], job->x[at], job->x[at]});
}

static line fit_line(statistics plane, int64_t pixels, double step, double epsilon) {
    /* Moments about a whole number near the mean are exact, and leave little to cancel. */
    double share = 1.0 / pixels;
    int64_t near = (int64_t)(plane.sum * share + 0.5), first = plane.sum - near * pixels;
    int64_t second = plane.squares - near * (plane.sum + first);
    double excess = first * share, spread = step * step * (second * share - excess * excess) + epsilon;
    if (second == 0 || !(spread > 0) || !isfinite(step)) return (line){0}; /* a constant plane, or undefined */
    double gain = step / sqrt(spread), split = gain * (0x1p41 + 1), high = split - (split - gain);
    double sixteenths = (int)(excess * 16 + 8.5) - 8;
    return (line){near + sixteenths / 16, high, gain - high, (sixteenths / 16 - excess) * gain};
}

/* The very z that the vector code finds, fused or not. */
INLINE floats z_of(line line, floats codes) {
    return on_line(codes, splat_floats(line.centre), splat_floats(line.high), splat_floats(line.low),
                   splat_floats(line.offset));
}

INLINE range hull(range a, range b) {
    return (range){a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high};
}

/* round(value * k), made finite as the spec makes it. */
INLINE double steps(float value, float k) {
    float product = value * k;
    return isnan(product) ? 0 : isinf(product) ? copysign(0x1p128, product) : round(product);
}

INLINE void recode_column(const job *job, int64_t start, int64_t rows, const column *column) {
    const uint8_t *x = job->x + start;
    uint8_t *y = job->y + start;
    floats k = splat_floats(job->k), least = splat_floats(job->zero), greatest = least + 255;
    uint32_t zeros = (uint32_t)(int32_t)job->zero * 0x01010101u;
    for (int64_t at = 0, step = job->row_bytes; at < rows * step; at += step) {
        __builtin_prefetch(x + at + BLOCK_ROWS * step, 0, 2);
        __builtin_prefetch(y + at + BLOCK_ROWS * step, 0, 2);
        uints codes = load_uints(x + at), packed = splat_uints(-zeros);
        UNROLL for (int phase = 0; phase < PHASES; phase++) {
            floats code = __builtin_convertvector((ints)(codes >> 8 * phase & 0xFF), floats);
            floats z = on_line(code, column->centre[phase], column->high[phase], column->low[phase],
                               column->offset[phase]);
            floats product = lesser_floats(greater_floats(z * k, least), greatest);
            /* Adding the float below one half, then truncating, takes ties away from zero and nothing else. */
            floats half = (floats)(((uints)product & 0x80000000u) | (uints)splat_floats(0x1.fffffep-2f));
            packed += (uints)__builtin_convertvector(product + half, ints) << 8 * phase;
        }
        store_uints(y + at, packed);
    }
}

static void recode(void *context, int64_t task, int thread) {
    const job *job = context;
    slab slab = slab_of(job, task);
    column *columns = job->scratch + thread * job->columns;
    const line *lines = job->lines + slab.image * job->channels;
    /* The vector code needs a range whose codes are whole numbers in float32. */
    if (!(fabsf(job->zero) < 0x1p22f && isfinite(job->k))) slab.rows = 0, slab.rest = slab.start;

    for (int64_t i = 0; slab.rows > 0 && i < job->columns; i++) {
        int64_t channel = column_start(job, i) % job->channels;
        for (int at = 0; at < VECTOR_BYTES; at++, channel = next_channel(job, channel)) {
            columns[i].centre[at % PHASES][at / PHASES] = lines[channel].centre;
            columns[i].high[at % PHASES][at / PHASES] = lines[channel].high;
            columns[i].low[at % PHASES][at / PHASES] = lines[channel].low;
            columns[i].offset[at % PHASES][at / PHASES] = lines[channel].offset;
        }
    }
    for (int64_t row = 0; row < slab.rows; row += BLOCK_ROWS)
        for (int64_t i = 0; i < job->columns; i++)
            recode_column(job, slab.start + row * job->row_bytes + column_start(job, i),
                          smaller(BLOCK_ROWS, slab.rows - row), columns + i);

    for (int64_t at = slab.rest, channel = 0; at < slab.end; at++, channel = next_channel(job, channel)) {
        double code = steps(z_of(lines[channel], splat_floats(job->x[at]))[0], job->k) - job->zero;
        job->y[at] = code >= 255 ? 255 : code > 0 ? (uint8_t)code : 0;
    }
}

/* Fits some planes' lines, and widens the thread's range to hold their z. */
static void fit_lines(void *context, int64_t task, int thread) {
    const job *job = context;
    int64_t channels = job->channels, pixels = job->image_bytes / channels;
    int64_t first = task * TASK_PLANES, image = first / channels, channel = first % channels;
    int64_t end = smaller(first + TASK_PLANES, job->planes);
    range extremes[TASK_PLANES], z = job->ranges[thread];
    for (int64_t index = first; index < end; index++) {
        const statistics *parts = job->statistics + image * job->slabs * channels + channel;
        statistics plane = parts[0];
        for (int64_t slab = 1; slab < job->slabs; slab++) merge(&plane, parts[slab * channels]);
        job->lines[index] = fit_line(plane, pixels, job->step, job->epsilon);
        extremes[index - first] = (range){plane.least, plane.greatest};
        channel = next_channel(job, channel);
        image += channel == 0;
    }
    for (int64_t i = 0; i < end - first; i++) {
        floats ends = z_of(job->lines[first + i], (floats){extremes[i].low, extremes[i].high});
        z = hull(z, (range){ends[0], ends[1]});
    }
    job->ranges[thread] = z;
}

static void settle_range(const opconform_quantized_instance_norm_attrs *attrs, float *low, float *high) {
    if (attrs->output_range_given) *low = attrs->given_y_min, *high = attrs->given_y_max;
    if (*high - *low < attrs->min_separation) *high = *low + attrs->min_separation;
}

opconform_status opconform_quantized_instance_norm(const opconform_tensor *inputs,
                                                   const opconform_quantized_instance_norm_attrs *attrs,
                                                   const opconform_tensor *outputs, char *message) {
    int64_t count = element_count(inputs), images = inputs[0].shape[0], channels = inputs[0].shape[3];
    float *low = outputs[1].data, *high = outputs[2].data;
    if (count == 0) {
        *low = *high = 0;
        settle_range(attrs, low, high);
        return OPCONFORM_OK;
    }

    job job = {.x = inputs[0].data, .y = outputs[0].data, .channels = channels, .image_bytes = count / images};
    job.planes = images * channels;
    job.step = ((double)*(const float *)inputs[2].data - *(const float *)inputs[1].data) / 255;
    job.epsilon = attrs->variance_epsilon;
    bool fits = VECTOR_BYTES % channels == 0 || channels % VECTOR_BYTES == 0;
    job.row_bytes = round_up((fits ? 1 : 4) * VECTOR_BYTES, channels);
    job.columns = divide_up(job.row_bytes, VECTOR_BYTES);
    int threads = threads_for(0.25 * count + 10.0 * job.planes);
    int64_t rows = divide_up(job.image_bytes, job.row_bytes), wanted = divide_up(8 * threads, images);
    int64_t slab_rows = larger(divide_up(rows, wanted), larger(SLAB_BYTES / job.row_bytes, 4 * BLOCK_ROWS));
    job.slab_bytes = smaller(slab_rows, SLAB_ROWS) * job.row_bytes;
    job.slabs = divide_up(job.image_bytes, job.slab_bytes);

    job.scratch = allocate(threads * job.columns, sizeof(column));
    job.statistics = allocate(images * job.slabs * channels, sizeof(statistics));
    job.lines = allocate(job.planes, sizeof(line));
    job.ranges = allocate(threads, sizeof(range));
    bool allocated = job.scratch && job.statistics && job.lines && job.ranges;
    if (allocated) {
        parallel_for(images * job.slabs, threads, gather, &job);
        range z = {INFINITY, -INFINITY};
        for (int thread = 0; thread < threads; thread++) job.ranges[thread] = z;
        parallel_for(divide_up(job.planes, TASK_PLANES), threads, fit_lines, &job);
        for (int thread = 0; thread < threads; thread++) z = hull(z, job.ranges[thread]);
        *low = z.low, *high = z.high;
        settle_range(attrs, low, high);
        job.k = *low == *high ? 0 : (float)(255.0 / (*high - *low));
        job.zero = (float)steps(*low, job.k);
        parallel_for(images * job.slabs, threads, recode, &job);
    }
    free(job.scratch), free(job.statistics), free(job.lines), free(job.ranges);
    return allocated ? OPCONFORM_OK : OPCONFORM_OUT_OF_MEMORY;
}
