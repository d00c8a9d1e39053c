/* LRN and LRNGrad, in float32 for every dtype, a chunk of pixels at a time so that each pass stays in cache. */
#include "convert.h"
#include "elementary.h"
#include "lrn_windows.h"

#define CHUNK_FLOATS 1024
#define CHUNKS_PER_TASK 32
#define MOST_INPUTS 3

typedef enum { RECIPROCAL, ROOT, THREE_QUARTERS, GENERAL } power_kind;

typedef struct {
    const opconform_tensor *inputs;
    int input_count, dtype;
    char *output;
    float bias, alpha, beta;
    power_kind kind;
    float least_base, greatest_base; /* between which the vector code's powers hold */
    windows layout;
    int64_t pixels, chunk_pixels, dense_size, scratch_size;
    float *scratch;
} job;

/* One chunk's float32 arrays, each with a vector to spare. */
typedef struct {
    int64_t pixels, count;
    const float *inputs[MOST_INPUTS];
    float *padded, *sums, *powers, *output;
    const char *next[MOST_INPUTS + 1]; /* the following chunk's inputs, then its output: the passes prefetch them */
    int64_t element_size;
} chunk;

/* 1 / sqrt(x) to 11 bits or more. */
INLINE floats estimate_inverse_root(floats x) {
#if VECTOR_BYTES == 64
    return _mm512_rsqrt14_ps(x);
#elif defined(X86)
    return X86(rsqrt_ps)(x);
#elif defined(NEON)
    floats coarse = vrsqrteq_f32(x);
    return coarse * (floats)vrsqrtsq_f32(x * coarse, coarse);
#else
    return 1 / square_root(x);
#endif
}

/* From an estimate of base^-beta that is (1 - error)^beta times it, by two terms of the binomial series. */
INLINE floats refine(floats estimate, floats error, float beta) {
    return fused(estimate * error, fused(error, splat(beta * (beta + 1) / 2), splat(beta)), estimate);
}

/* base^-beta; but for GENERAL only its base-2 logarithm, since one loop for both halves would be too long a chain. */
INLINE floats inverse_power(floats base, power_kind kind, float beta) {
    if (kind == RECIPROCAL) return 1 / base;
    if (kind == GENERAL) {
        reduced_argument x = reduce_argument(base);
        return fused(fraction_logarithm(x), splat((float)(-beta * M_LOG2E)), x.exponent * -beta);
    }
    floats root = estimate_inverse_root(base);
    if (kind == ROOT) return refine(root, fused(base * root, -root, splat(1)), 0.5f);
    floats fourth = root * estimate_inverse_root(root), cube = fourth * fourth * fourth;
    return refine(cube, fused(base * fourth, -cube, splat(1)), 0.75f);
}

/* Turns the sums into bases, and says whether any is out of the vector code's range. */
INLINE bool raise_as(const job *job, const chunk *chunk, power_kind kind, int input_count) {
    floats bias = splat(job->bias), alpha = splat(job->alpha);
    floats least = splat(job->least_base), greatest = splat(job->greatest_base);
    float beta = job->beta, *sums = chunk->sums, *powers = chunk->powers;
    const char *next[MOST_INPUTS + 1];
    memcpy(next, chunk->next, sizeof next);
    for (int64_t i = 0, count = chunk->count, size = chunk->element_size; i < count; i += LANES) {
        __builtin_prefetch(next[1] + i * size, 0, 2);
        if (input_count == 3) __builtin_prefetch(next[2] + i * size, 0, 2);
        floats base = fused(load_floats(sums + i), alpha, bias);
        least = lesser(base, least);
        greatest = greater(base, greatest);
        store_floats(sums + i, base);
        store_floats(powers + i, inverse_power(base, kind, beta));
    }
    for (int64_t i = 0, count = chunk->count; kind == GENERAL && i < count; i += LANES) {
        floats base = load_floats(sums + i);
        store_floats(powers + i, (floats)((ints)power_of_two(load_floats(powers + i), false) | (base != base)));
    }
    return any((least < job->least_base) | (greatest > job->greatest_base));
}

/* Leaves each element's base in `sums`, and base^-beta in `powers`. */
INLINE void raise_bases(const job *job, const chunk *chunk, const float *image, int input_count) {
    pad(&job->layout, image, true, chunk->pixels, chunk->padded);
    sum_windows(&job->layout, chunk->padded, chunk->pixels, chunk->sums, chunk->next[0]);
    store_floats(chunk->sums + chunk->count, splat(chunk->sums[0]));
    bool extreme = job->kind == RECIPROCAL       ? raise_as(job, chunk, RECIPROCAL, input_count)
                   : job->kind == ROOT           ? raise_as(job, chunk, ROOT, input_count)
                   : job->kind == THREE_QUARTERS ? raise_as(job, chunk, THREE_QUARTERS, input_count)
                                                 : raise_as(job, chunk, GENERAL, input_count);
    for (int64_t i = 0; extreme && i < chunk->count; i++) {
        float base = chunk->sums[i];
        if (base < job->least_base || base > job->greatest_base)
            chunk->powers[i] = base > 0 ? powf(base, -job->beta) : NAN;
    }
}

static void forward(const job *job, const chunk *chunk) {
    const float *x = chunk->inputs[0], *powers = chunk->powers;
    raise_bases(job, chunk, x, 1);
    float *output = chunk->output;
    for (int64_t i = 0, count = chunk->count; i < count; i += LANES)
        store_floats(output + i, load_floats(x + i) * load_floats(powers + i));
}

static void backward(const job *job, const chunk *chunk) {
    const float *g = chunk->inputs[0], *x = chunk->inputs[1], *y = chunk->inputs[2], *powers = chunk->powers;
    float *sums = chunk->sums, *output = chunk->output;
    int64_t count = chunk->count;
    raise_bases(job, chunk, x, 3);
    for (int64_t i = 0; i < count; i += LANES)
        store_floats(sums + i, load_floats(g + i) * load_floats(y + i) / load_floats(sums + i));
    pad(&job->layout, sums, false, chunk->pixels, chunk->padded);
    sum_windows(&job->layout, chunk->padded, chunk->pixels, sums, chunk->next[3]);
    float factor = (float)(-2.0 * job->alpha * job->beta);
    for (int64_t i = 0; i < count; i += LANES) {
        floats direct = load_floats(g + i) * load_floats(powers + i);
        store_floats(output + i, fused(factor * load_floats(x + i), load_floats(sums + i), direct));
    }
}

/* A float32 chunk is worked on in place if its last vector spills only into later chunks of the same task. */
static void run_task(void *context, int64_t task, int thread) {
    const job *job = context;
    int64_t depth = job->layout.depth, size = element_size(job->dtype);
    int64_t first = task * CHUNKS_PER_TASK * job->chunk_pixels;
    int64_t end = smaller(first + CHUNKS_PER_TASK * job->chunk_pixels, job->pixels);
    float *dense = job->scratch + thread * job->scratch_size;
    chunk chunk = {.sums = dense, .powers = dense + job->dense_size, .element_size = size};
    float *copies = dense + 2 * job->dense_size;
    chunk.padded = copies + job->input_count * job->dense_size;

    for (int64_t pixel = first; pixel < end; pixel += job->chunk_pixels) {
        chunk.pixels = smaller(job->chunk_pixels, end - pixel);
        chunk.count = chunk.pixels * depth;
        int64_t offset = pixel * depth * size, after = offset + chunk.count * size;
        bool in_place = job->dtype == OPCONFORM_FLOAT32 && (end - pixel) * depth >= chunk.count + LANES;
        for (int k = 0; k < job->input_count; k++) {
            const char *data = job->inputs[k].data;
            float *copy = copies + k * job->dense_size;
            if (!in_place) {
                widen(job->dtype, data + offset, copy, chunk.count);
                store_floats(copy + chunk.count, (floats){0});
            }
            chunk.inputs[k] = in_place ? (const float *)(data + offset) : copy;
            chunk.next[k] = data + after;
        }
        chunk.next[job->input_count] = job->output + after;
        chunk.output = in_place ? (float *)(job->output + offset) : chunk.powers;
        (job->input_count == 1 ? forward : backward)(job, &chunk);
        if (!in_place) narrow(job->dtype, chunk.output, job->output + offset, chunk.count);
    }
}

static opconform_status run(const opconform_tensor *inputs, int input_count, const opconform_lrn_attrs *attrs,
                            const opconform_tensor *output) {
    int64_t count = element_count(output), depth = output->shape[3];
    if (count == 0) return OPCONFORM_OK;
    float beta = attrs->beta;
    job job = {
        .inputs = inputs, .input_count = input_count, .dtype = output->dtype, .output = output->data,
        .bias = attrs->bias, .alpha = attrs->alpha, .beta = beta,
        .kind = beta == 1 ? RECIPROCAL : beta == 0.5f ? ROOT : beta == 0.75f ? THREE_QUARTERS : GENERAL,
        .layout = lay_out_windows(depth, attrs->depth_radius), .pixels = count / depth,
    };
    job.greatest_base = fabsf(beta) <= 1 ? 0x1p124f : exp2f(124 / fabsf(beta));
    job.least_base = 1 / job.greatest_base;
    /* With a huge or NaN beta, the C library takes every power. */
    if (!(fabsf(beta) < 0x1p20f)) job.least_base = INFINITY, job.greatest_base = 0;

    job.chunk_pixels = smaller(larger(CHUNK_FLOATS / job.layout.stride, 1), job.pixels);
    job.dense_size = round_up(job.chunk_pixels * depth + LANES, 16);
    job.scratch_size = (2 + input_count) * job.dense_size + round_up(padded_size(&job.layout, job.chunk_pixels), 16);
    int64_t tasks = divide_up(job.pixels, CHUNKS_PER_TASK * job.chunk_pixels);
    int threads = (int)smaller(threads_for(0.5 * input_count * count), tasks);
    job.scratch = allocate(threads * job.scratch_size, sizeof(float));
    if (!job.scratch) return OPCONFORM_OUT_OF_MEMORY;
    parallel_for(tasks, threads, run_task, &job);
    free(job.scratch);
    return OPCONFORM_OK;
}

opconform_status opconform_lrn(const opconform_tensor *inputs, const opconform_lrn_attrs *attrs,
                               const opconform_tensor *outputs, char *message) {
    return run(inputs, 1, attrs, outputs);
}

opconform_status opconform_lrn_grad(const opconform_tensor *inputs, const opconform_lrn_grad_attrs *attrs,
                                    const opconform_tensor *outputs, char *message) {
    return run(inputs, 3, attrs, outputs);
}
