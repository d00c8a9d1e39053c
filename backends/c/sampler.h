/* The parts of ParameterizedTruncatedNormal. Its stream is the one in spec/parameterized_truncated_normal.py.
 *
 * The stream is a series of rounds, each of one or two Philox blocks, and each giving 1, 2 or 4 candidates.
 */
#ifndef SAMPLER_H
#define SAMPLER_H

#include <math.h>

#include "philox.h"

#define SMALLEST_RADIAL_UNIFORM 1e-7

typedef enum { NORMAL, UNIFORM, EXPONENTIAL } method;

/* z is drawn from [a, b] in `format`, and the sample is z * scale + mean, clamped to [low, high]. */
typedef struct {
    seeds seeds;
    int format;
    method method;
    double a, b, width, peak, rate, scale, mean, low, high;
} plan;

INLINE int round_blocks(const plan *plan) { return plan->method == UNIFORM ? 2 : 1; }

INLINE int round_candidates(const plan *plan) {
    return (plan->format == OPCONFORM_FLOAT64 ? 2 : 4) / (plan->method == EXPONENTIAL ? 2 : 1);
}

/* The nearest number of a floating-point dtype. */
INLINE double round_to(int dtype, double x) {
    if (dtype == OPCONFORM_FLOAT32) {
        volatile float rounded = (float)x; /* gcc 12 drops a plain cast there and back when it vectorises two of them */
        return rounded;
    }
    if (dtype == OPCONFORM_FLOAT64) return x;
    bool half = dtype == OPCONFORM_FLOAT16;
    if (!(fabs(x) < (half ? 0x1.ffep15 : 0x1.ffp127))) return x * INFINITY;
    union {
        double value;
        uint64_t bits;
    } binade = {x};
    binade.bits &= 0x7FFull << 52;
    double smallest = half ? 0x1p-14 : 0x1p-126;
    double rounder = (binade.value > smallest ? binade.value : smallest) * (half ? 0x1.8p42 : 0x1.8p45);
    return copysign((x + rounder) - rounder, x);
}

/* False if the spec refuses these parameters. Leaves the seeds alone. */
bool plan_batch(int dtype, double mean, double stdev, double low, double high, plan *plan);

/* z of one candidate of the round at `position`, or NaN if it is rejected, from the C library's double functions. */
double exact_candidate(const plan *plan, uint64_t position, int index);

/* Runs a multiple of LANES rounds from `position`, and counts the samples. Each is stored with its round's number,
 * as a 32-bit integer at the start of a slot as wide as the sample. Both arrays need a vector to spare.
 * Meanwhile it prefetches the likely `destination` of the samples, whose elements have this size. */
typedef int64_t draw_function(const plan *plan, uint64_t position, int rounds, void *samples, void *round_numbers,
                              const char *destination, int element_size);
draw_function draw_floats, draw_doubles;

#endif
