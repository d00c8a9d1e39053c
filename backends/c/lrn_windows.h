/* Sums over windows along the depth. Nothing is ever subtracted, so a huge or NaN term stays in its own windows. */
#ifndef LRN_WINDOWS_H
#define LRN_WINDOWS_H

#include "vector.h"

/* Pixels are laid out `stride` apart after `margin` zeros, with at least a radius of zeros between them. */
typedef struct {
    int64_t depth, radius, margin, stride;
} windows;

INLINE windows lay_out_windows(int64_t depth, int64_t radius) {
    radius = smaller(radius, depth - 1);
    return (windows){depth, radius, round_up(radius, LANES), round_up(depth + radius, LANES)};
}

INLINE int64_t padded_size(const windows *layout, int64_t pixels) {
    return layout->margin + pixels * layout->stride + LANES;
}

/* Reads up to a vector past the last value. */
INLINE void pad(const windows *layout, const float *values, bool square, int64_t pixels, float *padded) {
    int64_t depth = layout->depth, stride = layout->stride, whole = depth / LANES * LANES;
    ints in_pixel = lane_numbers() < (int32_t)(depth - whole);
    for (int64_t i = 0; i < layout->margin; i += LANES, padded += LANES) store_floats(padded, (floats){0});
    for (int64_t pixel = 0; pixel < pixels; pixel++, values += depth, padded += stride) {
        for (int64_t i = 0; i < whole; i += LANES) {
            floats value = load_floats(values + i);
            store_floats(padded + i, square ? value * value : value);
        }
        floats tail = (floats)((ints)load_floats(values + whole) & in_pixel);
        tail = square ? tail * tail : tail;
        for (int64_t i = whole; i < stride; i += LANES, tail = (floats){0}) store_floats(padded + i, tail);
    }
    store_floats(padded, (floats){0});
}

/* A pixel's last vector spills into the next pixel's sums, which then overwrite it. */
INLINE void sum_directly(const windows *layout, const float *terms, int width, int64_t pixels, float *sums,
                         const float *wanted) {
    int64_t depth = layout->depth, stride = layout->stride;
    for (int64_t pixel = 0; pixel < pixels; pixel++, terms += stride, sums += depth, wanted += depth)
        for (int64_t i = 0; i < depth; i += LANES) {
            __builtin_prefetch(wanted + i, 0, 2);
            floats halves[2];
            UNROLL for (int term = 0; term < width; term++) {
                floats value = load_floats(terms + i + term);
                halves[term % 2] = term < 2 ? value : halves[term % 2] + value;
            }
            store_floats(sums + i, width > 1 ? halves[0] + halves[1] : halves[0]);
        }
}

/* For wide windows, in time that grows as the logarithm of the width. Each level adds the terms of
 * one base-4 digit of the width, then merges the rest in fours. */
static void sum_by_levels(const windows *layout, float *terms, int64_t pixels, float *sums) {
    int64_t depth = layout->depth, stride = layout->stride;
    int64_t length = (pixels - 1) * stride + depth + 2 * layout->radius;
    ints in_pixel = lane_numbers() <= (int32_t)((depth - 1) % LANES);
    memset(sums, 0, (pixels * depth + LANES) * sizeof(float));
    for (int64_t count = 2 * layout->radius + 1, spacing = 1;; count /= 4, spacing *= 4) {
        int64_t merged = count < 8 ? 0 : count / 4 * 4;
        for (int64_t term = merged; term < count; term++)
            for (int64_t pixel = 0; pixel < pixels; pixel++) {
                const float *from = terms + pixel * stride + term * spacing;
                float *to = sums + pixel * depth;
                int64_t i = 0;
                for (; i + LANES < depth; i += LANES) store_floats(to + i, load_floats(to + i) + load_floats(from + i));
                store_floats(to + i, load_floats(to + i) + (floats)((ints)load_floats(from + i) & in_pixel));
            }
        if (merged == 0) return;
        length -= 3 * spacing;
        for (float *at = terms; at < terms + length; at += LANES)
            store_floats(at, (load_floats(at) + load_floats(at + spacing)) +
                                 (load_floats(at + 2 * spacing) + load_floats(at + 3 * spacing)));
    }
}

/* Spoils `padded`, and writes up to a vector past the last sum. Meanwhile it prefetches from `wanted`. */
static void sum_windows(const windows *layout, float *padded, int64_t pixels, float *sums, const void *wanted) {
    float *terms = padded + layout->margin - layout->radius;
    switch (2 * layout->radius + 1) {
    case 1: sum_directly(layout, terms, 1, pixels, sums, wanted); break;
    case 3: sum_directly(layout, terms, 3, pixels, sums, wanted); break;
    case 5: sum_directly(layout, terms, 5, pixels, sums, wanted); break;
    case 7: sum_directly(layout, terms, 7, pixels, sums, wanted); break;
    case 9: sum_directly(layout, terms, 9, pixels, sums, wanted); break;
    case 11: sum_directly(layout, terms, 11, pixels, sums, wanted); break;
    case 13: sum_directly(layout, terms, 13, pixels, sums, wanted); break;
    case 15: sum_directly(layout, terms, 15, pixels, sums, wanted); break;
    default: sum_by_levels(layout, terms, pixels, sums);
    }
}

#endif
