/* Conv2D with neighbouring output channels in a vector: the method for dense, depthwise and wide groups.
 *
 * A box is cut into regions whose pixels all have the same taps inside the image. So padding is neither
 * stored nor multiplied, whatever its size, and NHWC tensors are read and written in place.
 */
#include "conv2d_tiles.h"

/* The weights that a box packs at a time stay in the L2 cache, as its inputs stream past them. */
#define WEIGHT_BYTES (160 * 1024)
/* A box is at least this wide in output channels, so that it uses each input often enough. */
#define CHANNEL_BYTES 256
/* A box's copies of its inputs and sums stay in the L2 cache too. */
#define COPY_BYTES (256 * 1024)
/* Each box packs its own weights, which takes as long as computing about 6 pixels. */
#define FEWEST_PIXELS 200
#define MOST_PIXELS 2048
#define BOXES_PER_THREAD 8
#define COPIED_DEPTHWISE_CHANNELS 64
#define FILTER_ROWS_AHEAD 12

typedef struct {
    bool depthwise, copy_input, copy_output;
    int64_t depth; /* input channels of a group that are summed in one pass */
} method;

/* One pass over a box: some of its input channels, with their weights. */
typedef struct {
    view input, sums;
    int64_t origin[COLUMN + 1]; /* where `input` starts in the tensor */
    const char *weights;
    int64_t groups, outputs, depth; /* a depthwise box counts as one group */
    bool depthwise, resume;
} pass;

/* Neighbouring outputs along an axis that have the same taps inside the image. */
typedef struct {
    int64_t first, count, first_tap, taps;
    int64_t position; /* in the input, of the first output's first tap */
} segment;

static segment segment_at(const axis *along, int64_t first, int64_t end) {
    int64_t start = first * along->stride - along->before, count = end - first;
    int64_t early = count_below(0, start, along->dilation, along->taps);
    int64_t not_late = count_below(along->size, start, along->dilation, along->taps);
    if (early) count = count_below(0, start + (early - 1) * along->dilation, along->stride, count);
    if (not_late) count = count_below(along->size, start + (not_late - 1) * along->dilation, along->stride, count);
    return (segment){first, count, early, not_late - early, start + early * along->dilation};
}

/* The number of input positions from the first tap of `count` outputs to the last. */
static int64_t reach(const axis *along, int64_t count) {
    return (count - 1) * along->stride + (along->taps - 1) * along->dilation + 1;
}

static view channels_last(const convolution *conv, char *data, const int64_t count[AXES]) {
    int64_t pixel = count[CHANNEL] * conv->size, row = count[COLUMN] * pixel;
    return (view){data, conv->arithmetic, {count[ROW] * row, row, pixel, conv->size}};
}

/* Copies one tap's weights into the panels of a pass, from their row `done` on, in the filter's own order.
 * The lanes past a group's last channel get zeros, and their sums are never used. */
INLINE void pack_rows(int dtype, const convolution *conv, const pass *work, const char *filter, int64_t done,
                      char *to) {
    const int64_t step = conv->filter.step[COLUMN], source_bytes = LANES * element_size(dtype);
    const int64_t bytes = work->outputs * conv->filter.step[CHANNEL], whole = bytes / source_bytes;
    const int64_t vectors = divide_up(bytes, source_bytes), vector_weights = conv->taps * work->depth * VECTOR_BYTES;
    const int64_t groups = work->groups, depth = work->depth;
    for (int64_t row = done; row < done + depth; row++, filter += step)
        for (int64_t group = 0; group < groups; group++) {
            const char *from = filter + group * bytes;
            char *panel = to + group * vectors * vector_weights;
            for (int64_t first = 0; first < vectors; first += TILE_VECTORS, panel += TILE_VECTORS * vector_weights) {
                int64_t width = smaller(TILE_VECTORS, vectors - first);
                UNROLL for (int v = 0; v < TILE_VECTORS; v++) {
                    const char *source = from + (first + v) * source_bytes;
                    char *target = panel + (row * width + v) * VECTOR_BYTES;
                    if (v * VECTOR_BYTES % CACHE_LINE == 0) prefetch(source, FILTER_ROWS_AHEAD * step);
                    if (first + v < whole) {
                        store_floats(target, load_as(dtype, source, 0));
                    } else if (v < width) {
                        floats tail = {0};
                        memcpy(&tail, source, bytes - whole * source_bytes);
                        store_floats(target, load_as(dtype, &tail, 0));
                    }
                }
            }
        }
}

static void pack_weights(const convolution *conv, const pass *work, view filter, char *to) {
    for (int64_t tap = 0; tap < conv->taps; tap++) {
        const char *from = moved(filter, 0, tap, 0, 0).data;
        if (filter.dtype == OPCONFORM_FLOAT16)
            pack_rows(OPCONFORM_FLOAT16, conv, work, from, tap * work->depth, to);
        else if (filter.dtype == OPCONFORM_BFLOAT16)
            pack_rows(OPCONFORM_BFLOAT16, conv, work, from, tap * work->depth, to);
        else /* the bits of the other dtypes move as they are */
            pack_rows(OPCONFORM_FLOAT32, conv, work, from, tap * work->depth, to);
    }
}

static window window_of(const convolution *conv, const pass *work, segment rows, segment columns) {
    const axis *down = &conv->axes[ROW], *across = &conv->axes[COLUMN];
    window taps = {
        .rows = columns.taps ? rows.taps : 0,
        .columns = columns.taps,
        .length = work->depth,
        .input_row_step = rows.taps > 1 ? down->dilation * work->input.step[ROW] : 0,
        .input_column_step = columns.taps > 1 ? across->dilation * work->input.step[COLUMN] : 0,
        .first_weight = (rows.first_tap * across->taps + columns.first_tap) * work->depth,
        .weight_row_step = across->taps * work->depth,
        .weight_column_step = work->depth,
        .panel_weights = conv->taps * work->depth,
        .resume = work->resume,
    };
    if (!work->depthwise && taps.input_column_step == taps.length * conv->size) {
        taps.length *= taps.columns;
        taps.columns = 1;
    }
    return taps;
}

static void compute_region(const convolution *conv, const pass *work, const box *part, segment rows,
                           segment columns) {
    window taps = window_of(conv, work, rows, columns);
    view sums = moved(work->sums, 0, rows.first - part->first[ROW], columns.first - part->first[COLUMN], 0);
    view input = {.data = work->input.data}; /* a window that is all padding reads nothing */
    if (taps.rows) {
        input = moved(work->input, 0, rows.position - work->origin[ROW], columns.position - work->origin[COLUMN], 0);
        input.step[ROW] *= rows.count > 1 ? conv->axes[ROW].stride : 0;
        input.step[COLUMN] *= columns.count > 1 ? conv->axes[COLUMN].stride : 0;
    }

    taps.sums_ahead = TILE_PIXELS * sums.step[COLUMN];
    taps.input_ahead = TILE_PIXELS * input.step[COLUMN] + (taps.rows - 1) * taps.input_row_step +
                       (taps.columns - 1) * taps.input_column_step;

    int64_t vectors = divide_up(work->outputs, conv->lanes), whole_panels = vectors / TILE_VECTORS;
    int64_t vector_weights = taps.panel_weights * VECTOR_BYTES, rest = vectors % TILE_VECTORS;
    int64_t image = 0, row = 0, column = 0;
    char *input_row = input.data, *sum_row = sums.data;
    for (int64_t left = part->count[IMAGE] * rows.count * columns.count; left > 0;) {
        /* The last two tiles share what is left evenly, since a short tile wastes time. */
        int pixels = left >= 2 * TILE_PIXELS ? TILE_PIXELS : left > TILE_PIXELS ? left / 2 : left;
        left -= pixels;
        tile place;
        UNROLL for (int p = 0; p < TILE_PIXELS; p++) {
            if (p > 0 && p >= pixels) {
                place.inputs[p] = place.inputs[p - 1];
                place.sums[p] = place.sums[p - 1];
                continue;
            }
            if (column == columns.count) {
                column = 0;
                if (++row == rows.count) row = 0, image++;
                input_row = moved(input, image, row, 0, 0).data;
                sum_row = moved(sums, image, row, 0, 0).data;
            }
            place.inputs[p] = input_row + column * input.step[COLUMN];
            place.sums[p] = sum_row + column++ * sums.step[COLUMN];
        }
        /* In order, so that each group overwrites the spare lanes of the one before. */
        for (int64_t group = 0; group < work->groups; group++) {
            panels run = {work->weights + group * vectors * vector_weights, whole_panels,
                          group * work->depth * conv->size, group * work->outputs * conv->size};
            if (whole_panels) find_tile(conv->arithmetic, work->depthwise, pixels, TILE_VECTORS)(&taps, &place, &run);
            if (!rest) continue;
            int64_t done = vectors - rest;
            run = (panels){run.weights + done * vector_weights, 1,
                           run.input_offset + (work->depthwise ? done * VECTOR_BYTES : 0),
                           run.sum_offset + done * VECTOR_BYTES};
            find_tile(conv->arithmetic, work->depthwise, pixels, rest)(&taps, &place, &run);
        }
    }
}

/* Copies what a box reads of some input channels, and points the pass at the copy. */
static void copy_input(const convolution *conv, pass *work, const box *part, int64_t channels, char *buffer) {
    int64_t count[AXES] = {part->count[IMAGE], 0, 0, channels};
    for (int along = ROW; along <= COLUMN; along++) {
        const axis *moves = &conv->axes[along];
        int64_t start = part->first[along] * moves->stride - moves->before;
        work->origin[along] = larger(start, 0);
        count[along] = smaller(start + reach(moves, part->count[along]), moves->size) - work->origin[along];
        if (count[along] <= 0) return;
    }
    view copy = channels_last(conv, buffer, count);
    copy_in(moved(work->input, 0, work->origin[ROW], work->origin[COLUMN], 0), copy, count);
    memset(buffer + count[IMAGE] * copy.step[IMAGE], 0, VECTOR_BYTES); /* a depthwise tile's spare lanes */
    work->input = copy;
}

static void compute_box(const convolution *conv, const void *context, const box *part, char *const buffers[BUFFERS]) {
    const method *how = context;
    const int64_t *first = part->first, *count = part->count;
    pass work = {.weights = buffers[WEIGHTS], .depthwise = how->depthwise};
    work.groups = how->depthwise ? 1 : divide_up(count[CHANNEL], conv->group_outputs);
    work.outputs = count[CHANNEL] / work.groups;

    view output = moved(conv->output, first[IMAGE], first[ROW], first[COLUMN], first[CHANNEL]);
    int64_t spare_lanes = round_up(work.outputs, conv->lanes) - work.outputs;
    int64_t padded[AXES] = {count[IMAGE], count[ROW], count[COLUMN], count[CHANNEL] + spare_lanes};
    work.sums = how->copy_output ? channels_last(conv, buffers[SUMS], padded) : output;

    int64_t first_input = first[CHANNEL] / conv->group_outputs * conv->group_inputs; /* conv2d.groups */
    for (int64_t done = 0; done < conv->group_inputs; done += work.depth) {
        work.depth = smaller(how->depth, conv->group_inputs - done);
        work.resume = done > 0;
        work.input = moved(conv->input, first[IMAGE], 0, 0, first_input + done);
        if (how->copy_input)
            copy_input(conv, &work, part, how->depthwise ? work.outputs : work.groups * work.depth, buffers[INPUTS]);
        pack_weights(conv, &work, moved(conv->filter, 0, 0, done, first[CHANNEL]), buffers[WEIGHTS]);

        segment rows, columns;
        for (int64_t i = first[ROW], last_row = i + count[ROW]; i < last_row; i += rows.count) {
            rows = segment_at(&conv->axes[ROW], i, last_row);
            for (int64_t j = first[COLUMN], last_column = j + count[COLUMN]; j < last_column; j += columns.count) {
                columns = segment_at(&conv->axes[COLUMN], j, last_column);
                compute_region(conv, &work, part, rows, columns);
            }
        }
    }
    if (how->copy_output) copy_out(output, work.sums, count);
}

static method method_for(const convolution *conv) {
    method how = {.depthwise = conv->groups > 1 && conv->group_inputs == 1 && conv->group_outputs == 1};
    bool converted = conv->input.dtype != conv->arithmetic;
    bool ragged = (how.depthwise ? conv->groups : conv->group_outputs) % conv->lanes != 0;
    how.copy_input = converted || conv->input.step[CHANNEL] != conv->size || (how.depthwise && ragged);
    how.copy_output = converted || conv->output.step[CHANNEL] != conv->size || ragged;
    int64_t width = smaller(CHANNEL_BYTES, round_up(conv->group_outputs * conv->size, VECTOR_BYTES));
    int64_t deepest = larger(WEIGHT_BYTES / (conv->taps * width), 1), line = CACHE_LINE / conv->size;
    how.depth = even_piece(conv->group_inputs, deepest, deepest >= line ? line : 1);
    return how;
}

/* The constants are rough counts of loads, multiply-adds and loop overhead. */
double cycles_across_channels(const convolution *conv) {
    method how = method_for(conv);
    /* A tile that is one vector wide waits for its own results. */
    double per_weight = fmax(0.7, 0.5 * divide_up(conv->group_outputs, conv->lanes));
    double per_pixel = how.depthwise ? divide_up(conv->groups, conv->lanes) * (conv->taps + 2.0)
                                     : conv->groups * (4 + conv->taps * (0.5 + conv->group_inputs * per_weight));
    per_pixel += 4 + how.copy_output * (2 + 0.3 * conv->shape[CHANNEL]);
    double per_image = per_pixel * conv->shape[ROW] * conv->shape[COLUMN];
    if (how.copy_input) per_image += 0.3 * conv->input.step[IMAGE] / element_size(conv->input.dtype);
    double packing = 2.0 * conv->taps * conv->group_inputs * conv->shape[CHANNEL] / conv->lanes;
    return packing + conv->shape[IMAGE] * per_image;
}

/* The output channels of a box: as many as WEIGHT_BYTES allows, but few enough to make `boxes` boxes. */
static int64_t channel_block(const convolution *conv, const method *how, int64_t boxes) {
    int64_t channels = conv->shape[CHANNEL], panel = TILE_VECTORS * conv->lanes;
    int64_t most = smaller(WEIGHT_BYTES / (conv->taps * how->depth * conv->size), divide_up(channels, boxes));
    if (how->depthwise && how->copy_input) most = smaller(most, COPIED_DEPTHWISE_CHANNELS);
    if (how->depthwise) return even_piece(channels, most, panel);
    int64_t groups = most / round_up(conv->group_outputs, conv->lanes);
    if (groups < 2 || how->depth < conv->group_inputs) return even_piece(conv->group_outputs, most, panel);
    return even_piece(conv->groups, groups, 1) * conv->group_outputs;
}

opconform_status convolve_across_channels(const convolution *conv) {
    method how = method_for(conv);
    schedule plan = {.compute = compute_box, .method = &how};
    const int64_t *shape = conv->shape;
    int64_t *block = plan.block;

    /* Threads share the pixels while a box has enough of them to pay for its packing, and then the channels. */
    int64_t pixels = shape[IMAGE] * shape[ROW] * shape[COLUMN];
    int64_t boxes = conv->threads > 1 ? BOXES_PER_THREAD * conv->threads : 1;
    int64_t bands = divide_up(boxes, divide_up(shape[CHANNEL], channel_block(conv, &how, 1)));
    bands = larger(smaller(bands, pixels / FEWEST_PIXELS), 1);
    block[CHANNEL] = channel_block(conv, &how, divide_up(smaller(boxes, 2 * conv->threads), bands));
    /* When the boxes are few, one too many would keep the other threads waiting. */
    int64_t slices = divide_up(shape[CHANNEL], block[CHANNEL]);
    while (bands * slices < boxes / 2 && bands * slices % conv->threads && pixels / bands > FEWEST_PIXELS / 8) bands++;

    int64_t groups = how.depthwise ? 1 : divide_up(block[CHANNEL], conv->group_outputs);
    int64_t outputs = groups * round_up(block[CHANNEL] / groups, conv->lanes);
    int64_t inputs = !how.copy_input ? 0 : how.depthwise ? block[CHANNEL] : groups * how.depth;
    int64_t most = smaller(MOST_PIXELS, divide_up(pixels, bands));
    if (how.copy_output) most = smaller(most, larger(FEWEST_PIXELS, COPY_BYTES / ((inputs + outputs) * conv->size)));
    fit_pixels(conv, most, block);
    if (how.copy_input) outgrow_margins(conv, block);

    int64_t input_pixels = block[IMAGE];
    for (int along = ROW; along <= COLUMN; along++)
        input_pixels *= smaller(reach(&conv->axes[along], block[along]), conv->axes[along].size);
    plan.buffer_bytes[WEIGHTS] = conv->taps * how.depth * outputs * conv->size;
    plan.buffer_bytes[INPUTS] = input_pixels * inputs * conv->size + VECTOR_BYTES;
    plan.buffer_bytes[SUMS] = how.copy_output * block[IMAGE] * block[ROW] * block[COLUMN] * outputs * conv->size;
    return run_schedule(conv, &plan);
}
