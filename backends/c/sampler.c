/* ParameterizedTruncatedNormal: deals the stream's samples out to the batches.
 *
 * Where a batch starts in the stream depends on every rejection before it. So threads draw chunks of
 * rounds at once, and then take turns, in order, to work out where their samples belong.
 */
#include "sampler.h"

#include <stdatomic.h>
#include <stdio.h>

#include "convert.h"

#define SHARED_BATCH_SIZE 100
#define CHUNK_CANDIDATES 4096
#define SLOT_BYTES (CHUNK_CANDIDATES * sizeof(double) + 2 * VECTOR_BYTES)
#define SAMPLES_PER_THREAD 1024
/* Fewer samples than this are not worth a vector of rounds. */
#define FEWEST_IN_BULK 3

/* How far a run has got. */
typedef struct {
    int64_t written, batch_left;
    uint64_t position; /* once all is written, the block after the last that was used */
} progress;

/* Consecutive batches with the same parameters. */
typedef struct {
    plan plan;
    int dtype;
    char *output;
    int64_t count, batch_size;
    char *scratch;
    uint64_t start;
    int chunk_rounds;
    _Alignas(CACHE_LINE) _Atomic int64_t next_chunk;
    _Alignas(CACHE_LINE) _Atomic int64_t turn; /* twice the chunks dealt, and one more while a chunk is being dealt */
    atomic_bool complete;
    progress progress;
} run;

typedef struct {
    uint64_t position;
    int rounds, sample_size;
    int64_t count;
    char *samples, *round_numbers;
} chunk;

static double read_number(const opconform_tensor *tensor, int64_t batch) {
    int64_t index = tensor->rank == 1 && tensor->shape[0] > 1 ? batch : 0;
    if (tensor->dtype == OPCONFORM_FLOAT64) return ((const double *)tensor->data)[index];
    if (tensor->dtype == OPCONFORM_FLOAT32) return ((const float *)tensor->data)[index];
    patterns pattern = {((const uint16_t *)tensor->data)[index]};
    return (tensor->dtype == OPCONFORM_FLOAT16 ? from_float16(pattern) : from_bfloat16(pattern))[0];
}

static void write_number(const run *run, int64_t index, double value) {
    if (run->dtype == OPCONFORM_FLOAT64) {
        ((double *)run->output)[index] = value;
    } else if (run->dtype == OPCONFORM_FLOAT32) {
        ((float *)run->output)[index] = (float)value;
    } else {
        floats exact = splat_floats((float)round_to(run->dtype, value));
        patterns pattern = run->dtype == OPCONFORM_FLOAT16 ? to_float16(exact) : to_bfloat16(exact);
        ((uint16_t *)run->output)[index] = pattern[0];
    }
}

static void write_samples(const run *run, int64_t index, const char *samples, int64_t count) {
    char *to = run->output + index * element_size(run->dtype);
    if (run->plan.format != OPCONFORM_FLOAT64)
        narrow(run->dtype, (const float *)samples, to, count);
    else if (run->dtype == OPCONFORM_FLOAT64)
        memcpy(to, samples, count * sizeof(double));
    else
        for (int64_t i = 0; i < count; i++) write_number(run, index + i, ((const double *)samples)[i]);
}

static chunk draw_chunk(const run *run, uint64_t position, int rounds, int64_t likely_index, int thread) {
    bool wide = run->plan.format == OPCONFORM_FLOAT64;
    char *samples = run->scratch + 2 * thread * SLOT_BYTES;
    chunk chunk = {position, rounds, wide ? sizeof(double) : sizeof(float), 0, samples, samples + SLOT_BYTES};
    int size = (int)element_size(run->dtype);
    chunk.count = (wide ? draw_doubles : draw_floats)(&run->plan, position, rounds, samples, chunk.round_numbers,
                                                      run->output + likely_index * size, size);
    memset(chunk.round_numbers + chunk.count * chunk.sample_size, -1, 3 * sizeof(double)); /* in no round */
    return chunk;
}

INLINE int32_t round_of(const chunk *chunk, int64_t sample) {
    int32_t number;
    memcpy(&number, chunk->round_numbers + sample * chunk->sample_size, sizeof number);
    return number;
}

/* Goes through a chunk's samples. A batch drops what is left of its last round. */
INLINE progress deal(const run *run, const chunk *chunk, progress at, bool writing) {
    int rounds_used = chunk->rounds;
    for (int64_t i = 0; i < chunk->count && at.written < run->count;) {
        int64_t taken = smaller(at.batch_left, chunk->count - i);
        if (writing) write_samples(run, at.written, chunk->samples + i * chunk->sample_size, taken);
        i += taken, at.written += taken, at.batch_left -= taken;
        if (at.batch_left > 0) break;
        int32_t last = round_of(chunk, i - 1);
        i += (round_of(chunk, i) == last) + (round_of(chunk, i + 1) == last) + (round_of(chunk, i + 2) == last);
        at.batch_left = smaller(run->batch_size, run->count - at.written);
        if (at.written == run->count) rounds_used = last + 1;
    }
    at.position = chunk->position + rounds_used * round_blocks(&run->plan);
    return at;
}

/* If an earlier chunk is late, its thread has lost its processor: draw that chunk again rather than wait.
 * Whichever copy comes first is dealt. */
static void sample_in_turns(void *context, int64_t task, int thread) {
    run *run = context;
    int rounds = run->chunk_rounds;
    for (double written_per_chunk = 0; !run->complete;) {
        int64_t number = run->next_chunk++, turn = 2 * number;
        uint64_t position = run->start + number * rounds * round_blocks(&run->plan);
        chunk chunk = draw_chunk(run, position, rounds, (int64_t)(number * written_per_chunk), thread);
        if (!wait_briefly(&run->turn, turn)) {
            run->next_chunk = (run->turn + 1) / 2;
        } else if (atomic_compare_exchange_strong(&run->turn, &turn, turn + 1)) {
            progress before = run->progress;
            if (!run->complete) run->progress = deal(run, &chunk, before, false);
            run->complete = run->progress.written == run->count;
            run->turn = turn + 2;
            written_per_chunk = deal(run, &chunk, before, true).written / (number + 1.0);
        }
    }
}

static void sample_alone(run *run) {
    int candidates = round_candidates(&run->plan);
    for (int64_t left; (left = run->count - run->progress.written) > 0;) {
        int64_t rounds = smaller(round_up(left * 9 / 8 / candidates + 1, LANES), CHUNK_CANDIDATES / candidates);
        chunk chunk = draw_chunk(run, run->progress.position, (int)rounds, run->progress.written, 0);
        run->progress = deal(run, &chunk, run->progress, true);
    }
}

static void sample_one_by_one(run *run) {
    const plan *plan = &run->plan;
    for (progress *at = &run->progress; at->written < run->count; at->position += round_blocks(plan)) {
        for (int index = 0; index < round_candidates(plan) && at->batch_left > 0; index++) {
            double z = exact_candidate(plan, at->position, index);
            if (isnan(z)) continue;
            double sample = round_to(plan->format, round_to(plan->format, z * plan->scale) + plan->mean);
            sample = sample < plan->low ? plan->low : sample > plan->high ? plan->high : sample;
            write_number(run, at->written++, sample);
            at->batch_left--;
        }
        if (at->batch_left == 0) at->batch_left = run->batch_size;
    }
}

static void sample_run(run *run, int most_threads) {
    run->progress.written = 0;
    run->progress.batch_left = smaller(run->batch_size, run->count);
    int threads = (int)smaller(most_threads, run->count / SAMPLES_PER_THREAD);
    if (threads > 1) {
        int64_t candidates = smaller(run->count / (2 * threads), CHUNK_CANDIDATES);
        run->chunk_rounds = (int)round_up(candidates / round_candidates(&run->plan), LANES);
        run->start = run->progress.position;
        run->next_chunk = run->turn = 0;
        run->complete = false;
        parallel_for(threads, threads, sample_in_turns, run);
    } else if (run->count >= FEWEST_IN_BULK) {
        sample_alone(run);
    } else {
        sample_one_by_one(run);
    }
}

static bool same_parameters(const opconform_tensor *parameters, const double values[4], int64_t batch) {
    for (int k = 0; k < 4; k++)
        if (read_number(parameters + k, batch) != values[k]) return false;
    return true;
}

opconform_status opconform_parameterized_truncated_normal(const opconform_tensor *inputs,
                                                          const opconform_parameterized_truncated_normal_attrs *attrs,
                                                          const opconform_tensor *outputs, char *message) {
    const opconform_tensor *parameters = inputs + 1;
    bool constant = true;
    for (int k = 0; k < 4; k++) constant &= element_count(parameters + k) == 1;
    bool shared = constant && parameters[2].rank == 0 && parameters[3].rank == 0;
    int64_t count = element_count(outputs);
    int64_t batches = shared ? divide_up(count, SHARED_BATCH_SIZE) : outputs->shape[0];
    if (batches == 0) return OPCONFORM_OK;

    run run = {.dtype = outputs->dtype, .batch_size = shared ? SHARED_BATCH_SIZE : count / batches};
    if (!resolve_seeds(attrs->seed, attrs->seed2, &run.plan.seeds, message)) return OPCONFORM_UNSUPPORTED;
    int threads = threads_for(2.0 * count);
    run.scratch = allocate(2 * threads, SLOT_BYTES);
    if (!run.scratch) return OPCONFORM_OUT_OF_MEMORY;

    opconform_status status = OPCONFORM_OK;
    for (int64_t first = 0, end; first < batches; first = end) {
        double values[4];
        for (int k = 0; k < 4; k++) values[k] = read_number(parameters + k, first);
        if (!plan_batch(run.dtype, values[0], values[1], values[2], values[3], &run.plan)) {
            snprintf(message, OPCONFORM_MESSAGE_SIZE, "invalid parameters in batch %lld", (long long)first);
            status = OPCONFORM_REFUSED;
            break;
        }
        end = constant ? batches : first + 1;
        while (end < batches && same_parameters(parameters, values, end)) end++;
        run.output = (char *)outputs->data + first * run.batch_size * element_size(run.dtype);
        run.count = smaller(end * run.batch_size, count) - first * run.batch_size;
        sample_run(&run, threads);
    }
    free(run.scratch);
    return status;
}
