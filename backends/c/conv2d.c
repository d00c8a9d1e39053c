/* Conv2D: reads the call, picks a method, and hands its boxes to the threads. */
#include "conv2d.h"

#define CYCLES_PER_NANOSECOND 3
/* In a wide image a box keeps this many rows, so that neighbouring windows share the rows that they read. */
#define ROWS_KEPT_TOGETHER 8
#define WIDE_IMAGE 128

typedef struct {
    const convolution *conv;
    const schedule *plan;
    int64_t parts[AXES];
    int64_t period; /* no box crosses a multiple of this many channels */
    char *memory;
    int64_t buffer_start[BUFFERS + 1];
} job;

static void run_box(void *context, int64_t task, int thread) {
    const job *work = context;
    const int64_t *shape = work->conv->shape, *block = work->plan->block;
    box part;

    int64_t index = task % work->parts[CHANNEL], parts_per_period = divide_up(work->period, block[CHANNEL]);
    int64_t within = index % parts_per_period * block[CHANNEL];
    part.first[CHANNEL] = index / parts_per_period * work->period + within;
    part.count[CHANNEL] = smaller(block[CHANNEL], work->period - within);
    for (int along = COLUMN; along >= IMAGE; along--) {
        task /= work->parts[along + 1];
        index = task % work->parts[along];
        int64_t least = shape[along] / work->parts[along], longer = shape[along] % work->parts[along];
        part.first[along] = index * least + smaller(index, longer);
        part.count[along] = least + (index < longer);
    }

    char *buffers[BUFFERS];
    for (int buffer = 0; buffer < BUFFERS; buffer++)
        buffers[buffer] = work->memory + thread * work->buffer_start[BUFFERS] + work->buffer_start[buffer];
    work->plan->compute(work->conv, work->plan->method, &part, buffers);
}

opconform_status run_schedule(const convolution *conv, const schedule *plan) {
    job work = {.conv = conv, .plan = plan};
    work.period = plan->block[CHANNEL] < conv->group_outputs ? conv->group_outputs : conv->shape[CHANNEL];
    work.parts[CHANNEL] = conv->shape[CHANNEL] / work.period * divide_up(work.period, plan->block[CHANNEL]);
    int64_t tasks = work.parts[CHANNEL];
    for (int along = IMAGE; along <= COLUMN; along++)
        tasks *= work.parts[along] = divide_up(conv->shape[along], plan->block[along]);

    for (int buffer = 0; buffer < BUFFERS; buffer++)
        work.buffer_start[buffer + 1] = work.buffer_start[buffer] + round_up(plan->buffer_bytes[buffer], CACHE_LINE);
    int threads = (int)smaller(conv->threads, tasks);
    work.memory = allocate(threads, work.buffer_start[BUFFERS]);
    if (!work.memory) return OPCONFORM_OUT_OF_MEMORY;
    parallel_for(tasks, threads, run_box, &work);
    free(work.memory);
    return OPCONFORM_OK;
}

void fit_pixels(const convolution *conv, int64_t pixels, int64_t block[AXES]) {
    const int64_t *shape = conv->shape;
    int64_t widest = larger(WIDE_IMAGE, pixels / smaller(shape[ROW], ROWS_KEPT_TOGETHER));
    block[COLUMN] = even_piece(shape[COLUMN], smaller(pixels, widest), 1);
    block[ROW] = even_piece(shape[ROW], pixels / block[COLUMN], 1);
    block[IMAGE] = even_piece(shape[IMAGE], pixels / (shape[ROW] * shape[COLUMN]), 1);
}

void outgrow_margins(const convolution *conv, int64_t block[AXES]) {
    for (int along = ROW; along <= COLUMN; along++) {
        const axis *moves = &conv->axes[along];
        int64_t margin = smaller((moves->taps - 1) * moves->dilation / moves->stride, conv->shape[along]);
        if (block[along] < 2 * margin) block[along] = even_piece(conv->shape[along], 3 * margin, 1);
    }
}

/* `order` gives each axis's place in the tensor's shape. */
static view view_of(const opconform_tensor *tensor, const int order[AXES]) {
    view result = {.data = tensor->data, .dtype = tensor->dtype};
    for (int along = 0; along < AXES; along++) {
        result.step[along] = element_size(tensor->dtype);
        for (int later = order[along] + 1; later < AXES; later++) result.step[along] *= tensor->shape[later];
    }
    return result;
}

/* The call is valid, and its padding is EXPLICIT: the C backend has seen to both. */
opconform_status opconform_conv2d(const opconform_tensor *inputs, const opconform_conv2d_attrs *attrs,
                                  const opconform_tensor *outputs, char *message) {
    (void)message;
    const opconform_tensor *input = &inputs[0], *filter = &inputs[1], *output = &outputs[0];
    int dtype = input->dtype;
    if (element_count(output) == 0) return OPCONFORM_OK;
    if (element_count(input) == 0) { /* every window lies in the padding */
        memset(output->data, 0, element_count(output) * element_size(dtype));
        return OPCONFORM_OK;
    }

    static const int channels_last[AXES] = {0, 1, 2, 3}, channels_first[AXES] = {0, 2, 3, 1};
    const int *order = strcmp(attrs->data_format, "NCHW") == 0 ? channels_first : channels_last;
    convolution conv = {
        .input = view_of(input, order),
        .output = view_of(output, order),
        .filter = view_of(filter, channels_last),
        .taps = filter->shape[0] * filter->shape[1],
        .groups = input->shape[order[CHANNEL]] / filter->shape[2],
        .group_inputs = filter->shape[2],
        .arithmetic = element_size(dtype) == 2 ? OPCONFORM_FLOAT32 : dtype,
    };
    conv.group_outputs = filter->shape[3] / conv.groups;
    conv.size = element_size(conv.arithmetic);
    conv.lanes = VECTOR_BYTES / conv.size;
    for (int along = 0; along < AXES; along++) conv.shape[along] = output->shape[order[along]];
    for (int along = ROW; along <= COLUMN; along++) {
        int place = order[along];
        conv.axes[along] = (axis){
            .size = input->shape[place],
            .taps = filter->shape[along - ROW],
            .stride = attrs->strides.values[place],
            .dilation = attrs->dilations.values[place],
            .before = attrs->explicit_paddings.values[2 * place],
        };
    }

    double across_channels = cycles_across_channels(&conv), across_pixels = cycles_across_pixels(&conv);
    conv.threads = threads_for(fmin(across_channels, across_pixels) / CYCLES_PER_NANOSECOND);
    return across_pixels < across_channels ? convolve_across_pixels(&conv) : convolve_across_channels(&conv);
}
