/* Conv2D with neighbouring pixels in a vector: the method for groups with too few outputs to fill one.
 *
 * A box's input is copied into planes, padding included: one for each channel and each phase of the strides.
 * A tap is then a fixed offset into them, and a whole plane is computed as one long row. The sums between
 * the end of a row and the start of the next are thrown away.
 */
#include "conv2d.h"

#define TILE_OUTPUTS 4
#define MOST_TILE_VECTORS 8
#define WIDEST_TILE_BYTES (MOST_TILE_VECTORS * VECTOR_BYTES)
/* A box's planes stay in the L2 cache. */
#define PLANE_BYTES (256 * 1024)
/* A box reads and writes at least this much of each NHWC pixel, so that few cache lines are shared. */
#define CHANNEL_BYTES 128
#define FEWEST_PIXELS 256

/* Along one axis, tap t reads plane t % phases, moved on by t / phases * shift. */
typedef struct {
    int64_t phases, shift, margin;
} phasing;

typedef struct {
    phasing axes[COLUMN + 1];
    int64_t block[AXES];
    int64_t pitch, plane, channel, sum_plane; /* in bytes: a row, an input plane, a channel's planes, a plane of sums */
    int64_t depth;
    int64_t *offsets; /* for each weight of an output channel, where its inputs start */
} method;

typedef void plane_function(const method *, const char *inputs, const char *weights, int64_t weight_step, char *sums,
                            int64_t bytes);

INLINE void multiply_planes(int arithmetic, int outputs, const method *how, const char *inputs, const char *weights,
                            int64_t weight_step, char *sums, int64_t bytes) {
    /* Each vector of pixels takes a register for its inputs, and one for each output channel. */
    const int vectors = smaller(MOST_TILE_VECTORS, (VECTOR_REGISTERS - BROADCAST_REGISTERS(outputs)) / (outputs + 1));
    const int64_t *offsets = how->offsets, *end = offsets + how->depth, sum_plane = how->sum_plane;
    for (int64_t start = 0; start < bytes; start += vectors * VECTOR_BYTES) {
        floats totals[TILE_OUTPUTS][MOST_TILE_VECTORS];
        UNROLL for (int o = 0; o < outputs; o++)
            UNROLL for (int v = 0; v < vectors; v++) totals[o][v] = (floats){0};
        const char *weight = weights;
        for (const int64_t *offset = offsets; offset != end; offset++, weight += weight_step) {
            floats values[MOST_TILE_VECTORS];
            const char *from = inputs + start + *offset;
            UNROLL for (int v = 0; v < vectors; v++) values[v] = load_floats(from + v * VECTOR_BYTES);
            UNROLL for (int o = 0; o < outputs; o++) {
                floats factor = broadcast(arithmetic, weight + o * element_size(arithmetic));
                UNROLL for (int v = 0; v < vectors; v++)
                    totals[o][v] = add_product(arithmetic, values[v], factor, totals[o][v]);
            }
        }
        UNROLL for (int o = 0; o < outputs; o++)
            UNROLL for (int v = 0; v < vectors; v++)
                store_floats(sums + o * sum_plane + start + v * VECTOR_BYTES, totals[o][v]);
    }
}

#define EACH_HEIGHT(apply, arithmetic)                                                                       \
    apply(arithmetic, 1) apply(arithmetic, 2) apply(arithmetic, 3) apply(arithmetic, 4)
#define DEFINE_PLANE(arithmetic, outputs)                                                                    \
    static void planes_##arithmetic##_##outputs(const method *how, const char *inputs, const char *weights,  \
                                                int64_t weight_step, char *sums, int64_t bytes) {            \
        multiply_planes(OPCONFORM_##arithmetic, outputs, how, inputs, weights, weight_step, sums, bytes);    \
    }
#define DEFINE_PLANES(arithmetic) EACH_HEIGHT(DEFINE_PLANE, arithmetic)
EACH_ARITHMETIC(DEFINE_PLANES)

#define LIST_PLANE(arithmetic, outputs) [OPCONFORM_##arithmetic][outputs - 1] = planes_##arithmetic##_##outputs,
#define LIST_PLANES(arithmetic) EACH_HEIGHT(LIST_PLANE, arithmetic)
static plane_function *const plane_functions[][TILE_OUTPUTS] = {EACH_ARITHMETIC(LIST_PLANES)};

/* Fills one phase's plane, for each of some channels of one image. The padding is already zero. */
static void copy_phase(const convolution *conv, const method *how, const box *part, view input, int64_t channels,
                       const int64_t phase[COLUMN + 1], char *planes) {
    view copy = {planes, conv->arithmetic, {0, how->pitch, conv->size, how->channel}};
    int64_t count[AXES] = {1, 0, 0, channels};
    for (int along = ROW; along <= COLUMN; along++) {
        const axis *moves = &conv->axes[along];
        int64_t start = part->first[along] * moves->stride - moves->before + phase[along] * moves->dilation;
        int64_t cells = part->count[along] + how->axes[along].margin;
        int64_t early = count_below(0, start, moves->stride, cells);
        count[along] = count_below(moves->size, start, moves->stride, cells) - early;
        if (count[along] == 0) return;
        input.data += (start + early * moves->stride) * input.step[along];
        if (count[along] > 1) input.step[along] *= moves->stride;
        copy.data += early * copy.step[along];
    }
    copy_in(input, copy, count);
}

static void compute_box(const convolution *conv, const void *context, const box *part, char *const buffers[BUFFERS]) {
    const method *how = context;
    const int64_t *first = part->first, *count = part->count;
    int64_t groups = count[CHANNEL] / conv->group_outputs, channels = groups * conv->group_inputs;
    int64_t first_input = first[CHANNEL] / conv->group_outputs * conv->group_inputs; /* conv2d.groups */
    int64_t weight_step = count[CHANNEL] * conv->size;
    view weights = {buffers[WEIGHTS], conv->arithmetic, {0, 0, weight_step, conv->size}};
    copy_in(moved(conv->filter, 0, 0, 0, first[CHANNEL]), weights, (int64_t[]){1, 1, how->depth, count[CHANNEL]});
    memset(buffers[INPUTS], 0, channels * how->channel + WIDEST_TILE_BYTES);

    view sums = {buffers[SUMS], conv->arithmetic, {0, how->pitch, conv->size, how->sum_plane}};
    int64_t bytes = (count[ROW] - 1) * how->pitch + count[COLUMN] * conv->size;
    for (int64_t image = first[IMAGE]; image < first[IMAGE] + count[IMAGE]; image++) {
        char *planes = buffers[INPUTS];
        for (int64_t i = 0; i < how->axes[ROW].phases; i++)
            for (int64_t j = 0; j < how->axes[COLUMN].phases; j++, planes += how->plane)
                copy_phase(conv, how, part, moved(conv->input, image, 0, 0, first_input), channels,
                           (int64_t[]){0, i, j}, planes);
        int64_t tile_outputs = even_piece(conv->group_outputs, TILE_OUTPUTS, 1);
        for (int64_t group = 0; group < groups; group++) {
            const char *inputs = buffers[INPUTS] + group * conv->group_inputs * how->channel;
            for (int64_t o = group * conv->group_outputs, end = o + conv->group_outputs; o < end; o += tile_outputs)
                plane_functions[conv->arithmetic][smaller(tile_outputs, end - o) - 1](
                    how, inputs, weights.data + o * conv->size, weight_step, sums.data + o * how->sum_plane, bytes);
        }
        copy_out(moved(conv->output, image, first[ROW], first[COLUMN], first[CHANNEL]), sums,
                 (int64_t[]){1, count[ROW], count[COLUMN], count[CHANNEL]});
    }
}

static int64_t common_divisor(int64_t a, int64_t b) { return b ? common_divisor(b, a % b) : a; }

/* The phases, and the block that one thread would use. */
static method method_for(const convolution *conv) {
    method how = {.depth = conv->taps * conv->group_inputs};
    for (int along = ROW; along <= COLUMN; along++) {
        const axis *moves = &conv->axes[along];
        int64_t common = common_divisor(moves->stride, moves->dilation);
        int64_t phases = smaller(moves->stride / common, moves->taps), shift = moves->dilation / common;
        how.axes[along] = (phasing){phases, shift, (moves->taps - 1) / phases * shift};
    }
    int64_t narrowest = smaller(conv->group_inputs, conv->group_outputs) * conv->size;
    int64_t groups = even_piece(conv->groups, CHANNEL_BYTES / narrowest, 1);
    int64_t planes = conv->group_inputs * how.axes[ROW].phases * how.axes[COLUMN].phases + conv->group_outputs;
    how.block[CHANNEL] = groups * conv->group_outputs;
    fit_pixels(conv, larger(FEWEST_PIXELS, PLANE_BYTES / (groups * planes * conv->size)), how.block);
    outgrow_margins(conv, how.block);
    return how;
}

/* The constants are rough counts of loads, multiply-adds and loop overhead. */
double cycles_across_pixels(const convolution *conv) {
    if (conv->group_outputs >= 2 * conv->lanes) return INFINITY;
    method how = method_for(conv);
    double rows = how.block[ROW], columns = how.block[COLUMN], pitch = columns + how.axes[COLUMN].margin;
    double cells = (rows + how.axes[ROW].margin) * pitch * how.axes[ROW].phases * how.axes[COLUMN].phases;
    double vectors = ((rows - 1) * pitch + columns) / conv->lanes + 3;
    double products = vectors * how.depth * (0.3 + 0.5 * conv->group_outputs);
    double copies = 0.4 * (cells * conv->group_inputs + rows * columns * conv->group_outputs);
    double per_box = conv->groups * (products + copies + 40) + 100 * rows;
    return per_box * conv->shape[IMAGE] * (conv->shape[ROW] / rows) * (conv->shape[COLUMN] / columns);
}

/* An odd number of cache lines, so that the same cell of many planes does not crowd one set of the cache. */
static int64_t staggered(int64_t bytes) { return round_up(bytes, CACHE_LINE) | CACHE_LINE; }

opconform_status convolve_across_pixels(const convolution *conv) {
    method how = method_for(conv);
    schedule plan = {.compute = compute_box, .method = &how};
    const int64_t *shape = conv->shape;
    int64_t *block = how.block;
    if (conv->threads > 1) {
        int64_t bands = divide_up(4 * conv->threads, divide_up(shape[CHANNEL], block[CHANNEL]));
        int64_t share = larger(FEWEST_PIXELS, divide_up(shape[IMAGE] * shape[ROW] * shape[COLUMN], bands));
        if (share < block[IMAGE] * block[ROW] * block[COLUMN]) fit_pixels(conv, share, block);
        outgrow_margins(conv, block);
    }
    memcpy(plan.block, block, sizeof plan.block);

    phasing down = how.axes[ROW], across = how.axes[COLUMN];
    how.pitch = (block[COLUMN] + across.margin) * conv->size;
    how.plane = (block[ROW] + down.margin) * how.pitch;
    how.channel = staggered(down.phases * across.phases * how.plane);
    how.sum_plane = staggered(block[ROW] * how.pitch + WIDEST_TILE_BYTES);
    plan.buffer_bytes[WEIGHTS] = how.depth * block[CHANNEL] * conv->size;
    int64_t channels = block[CHANNEL] / conv->group_outputs * conv->group_inputs;
    plan.buffer_bytes[INPUTS] = channels * how.channel + WIDEST_TILE_BYTES;
    plan.buffer_bytes[SUMS] = block[CHANNEL] * how.sum_plane;

    int64_t *offset = how.offsets = allocate(how.depth, sizeof *how.offsets);
    if (!offset) return OPCONFORM_OUT_OF_MEMORY;
    for (int64_t a = 0; a < conv->axes[ROW].taps; a++)
        for (int64_t b = 0; b < conv->axes[COLUMN].taps; b++) {
            int64_t tap = (a % down.phases * across.phases + b % across.phases) * how.plane +
                          a / down.phases * down.shift * how.pitch + b / across.phases * across.shift * conv->size;
            for (int64_t channel = 0; channel < conv->group_inputs; channel++) *offset++ = tap + channel * how.channel;
        }
    opconform_status status = run_schedule(conv, &plan);
    free(how.offsets);
    return status;
}
