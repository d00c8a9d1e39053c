/* What the parts of Conv2D share.
 *
 * The output is cut into boxes, one for each task, and one of two methods computes them: a vector holds
 * neighbouring channels of one pixel (conv2d_channels.c), or neighbouring pixels of one channel
 * (conv2d_pixels.c). Either way an output is one chain of multiply-adds, in an order that depends on the
 * shapes alone and not on the boxes. So the number of threads cannot change a bit of it.
 */
#ifndef CONV2D_H
#define CONV2D_H

#include "convert.h"

enum { IMAGE, ROW, COLUMN, CHANNEL, AXES };

/* Elements in any layout. The steps are in bytes. */
typedef struct {
    char *data;
    int dtype;
    int64_t step[AXES];
} view;

typedef struct {
    int64_t first[AXES], count[AXES];
} box;

/* How the filter moves along the rows or the columns. */
typedef struct {
    int64_t size, taps, stride, dilation, before;
} axis;

typedef struct {
    view input, output;
    view filter; /* its axes are 1, tap, input channel, output channel */
    axis axes[COLUMN + 1];
    int64_t shape[AXES]; /* of the output */
    int64_t taps, groups, group_inputs, group_outputs;
    int arithmetic;      /* the dtype of the sums: FLOAT32, FLOAT64 or INT32 */
    int64_t size, lanes; /* the bytes of a sum, and the sums in a vector */
    int threads;
} convolution;

/* A thread's own memory, for copies in the dtype and layout that a method wants. */
enum { WEIGHTS, INPUTS, SUMS, BUFFERS };

/* A method's way to cut up the output. A box has whole groups, or else a part of one. */
typedef struct {
    int64_t block[AXES]; /* the largest box */
    int64_t buffer_bytes[BUFFERS];
    void (*compute)(const convolution *, const void *method, const box *, char *const buffers[BUFFERS]);
    const void *method;
} schedule;

opconform_status run_schedule(const convolution *, const schedule *);

/* Sets a block's images, rows and columns, so that it has at most about this many pixels. */
void fit_pixels(const convolution *, int64_t pixels, int64_t block[AXES]);
/* Enlarges a block whose input is to be copied, lest most of each copy be a margin shared with other boxes. */
void outgrow_margins(const convolution *, int64_t block[AXES]);

/* Each method can estimate the cycles that one thread would take. */
double cycles_across_channels(const convolution *);
double cycles_across_pixels(const convolution *);
opconform_status convolve_across_channels(const convolution *);
opconform_status convolve_across_pixels(const convolution *);

/* Copy between a tensor and a buffer, whose dtype is that of the sums. The two may differ in layout. */
void copy_in(view tensor, view buffer, const int64_t count[AXES]);
void copy_out(view tensor, view buffer, const int64_t count[AXES]);

INLINE view moved(view from, int64_t image, int64_t row, int64_t column, int64_t channel) {
    from.data += image * from.step[IMAGE] + row * from.step[ROW] + column * from.step[COLUMN] +
                 channel * from.step[CHANNEL];
    return from;
}

/* The address may lie outside any array, which a prefetch allows and pointer arithmetic does not. */
INLINE void prefetch(const char *base, int64_t offset) { __builtin_prefetch((const void *)((uintptr_t)base + offset)); }

/* The size of the pieces, a multiple of `unit`, that cut `total` most evenly without passing `limit`. */
INLINE int64_t even_piece(int64_t total, int64_t limit, int64_t unit) {
    int64_t pieces = divide_up(total, larger(limit / unit, 1) * unit);
    return smaller(total, round_up(divide_up(total, pieces), unit));
}

/* How many of start, start + step, ... lie below `limit`, of the first `count`. */
INLINE int64_t count_below(int64_t limit, int64_t start, int64_t step, int64_t count) {
    return start >= limit ? 0 : smaller(count, divide_up(limit - start, step));
}

/* The registers that a tile's `count` broadcast values take. x86 loads them in turn, and Arm all at once. */
#ifdef X86
#define BROADCAST_REGISTERS(count) 1
#else
#define BROADCAST_REGISTERS(count) (count)
#endif

/* The tiles keep every dtype's bits in `floats`. `arithmetic` is a constant wherever these are inlined. */
INLINE floats broadcast(int arithmetic, const char *element) {
    if (arithmetic == OPCONFORM_FLOAT64) return (floats)splat_doubles(*(const double *)element);
    if (arithmetic == OPCONFORM_INT32) return (floats)splat_uints(*(const uint32_t *)element);
    return splat_floats(*(const float *)element);
}

INLINE floats add_product(int arithmetic, floats a, floats b, floats sum) {
    if (arithmetic == OPCONFORM_FLOAT64) return (floats)multiply_add_doubles((doubles)a, (doubles)b, (doubles)sum);
    if (arithmetic == OPCONFORM_INT32) return (floats)((uints)a * (uints)b + (uints)sum); /* conv2d.wrap */
    return multiply_add(a, b, sum);
}

#define EACH_ARITHMETIC(apply) apply(FLOAT32) apply(FLOAT64) apply(INT32)

#endif
