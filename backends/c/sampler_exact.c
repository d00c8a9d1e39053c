/* The sampler one number at a time, rounded step by step as the spec rounds it. */
#include <float.h>

#include "sampler.h"

#define NORMAL_METHOD_REACH 1.3
#define R(x) round_to(format, x)

/* float16 takes its exp and log from float32. */
INLINE double from_library(int format, double x) {
    return R(format == OPCONFORM_FLOAT16 ? round_to(OPCONFORM_FLOAT32, x) : x);
}

/* False if the standardised bounds overflow or collapse in this format. */
INLINE bool plan_in(int format, double near, double far, plan *plan) {
    double from = R(near - plan->mean), to = R(far - plan->mean);
    double a = R(from / plan->scale), b = R(to / plan->scale), width = R(b - a);
    bool overflows = (isfinite(near) && !isfinite(from)) || (isfinite(far) && !isfinite(to));
    double smallest = format == OPCONFORM_FLOAT16 ? 0x1p-14 : format == OPCONFORM_FLOAT32 ? FLT_MIN : DBL_MIN;
    if ((overflows && format != OPCONFORM_FLOAT64) || !isfinite(plan->mean) || !(width >= smallest)) return false;
    plan->format = format, plan->a = a, plan->b = b, plan->width = width;

    double reach = R(NORMAL_METHOD_REACH);
    plan->method = NORMAL;
    if ((a < -reach && b >= 0) || (b > reach && a <= 0)) return true;

    double root = R(sqrt(R(R(a * a) + 4)));
    if (isinf(root)) return false;
    double cutoff = R(R(2 * from_library(format, exp(R(0.5 + R(R(a * R(a - root)) / 4))))) / R(a + root));
    plan->method = width < cutoff ? UNIFORM : EXPONENTIAL;
    plan->peak = a < 0 ? 0 : R(a * a);
    plan->rate = R(R(a + root) / 2);
    return true;
}

bool plan_batch(int dtype, double mean, double stdev, double low, double high, plan *plan) {
    if (!(stdev > 0 && low < high)) return false;
    bool mirrored = low == -INFINITY || high < mean;
    double near = mirrored ? high : low, far = mirrored ? low : high;
    plan->scale = mirrored ? -stdev : stdev, plan->mean = mean, plan->low = low, plan->high = high;
    return (dtype == OPCONFORM_FLOAT16 && plan_in(OPCONFORM_FLOAT16, near, far, plan)) ||
           (dtype != OPCONFORM_FLOAT64 && plan_in(OPCONFORM_FLOAT32, near, far, plan)) ||
           plan_in(OPCONFORM_FLOAT64, near, far, plan);
}

/* float16 rounds the normals of float32, so `format` is never float16 here. */
INLINE double normal(int format, const uint32_t words[4], int index) {
    double radial = block_uniform(format, words, index & 2), least = R(SMALLEST_RADIAL_UNIFORM);
    double radius = R(sqrt(-2 * R(log(radial > least ? radial : least))));
    double angle = R(2 * M_PI * block_uniform(format, words, index | 1));
    return R(R(index & 1 ? cos(angle) : sin(angle)) * radius);
}

INLINE double candidate_in(int format, const plan *plan, uint64_t position, int index) {
    uint32_t words[4];
    philox_block(plan->seeds, position, words);
    double a = plan->a, b = plan->b, rate = plan->rate;
    if (plan->method == NORMAL) {
        double z = R(normal(format == OPCONFORM_FLOAT16 ? OPCONFORM_FLOAT32 : format, words, index));
        return a <= z && z <= b ? z : NAN;
    }
    if (plan->method == UNIFORM) {
        double z = R(R(block_uniform(format, words, index) * plan->width) + a);
        philox_block(plan->seeds, position + 1, words);
        double chance = from_library(format, exp(R(R(plan->peak - R(z * z)) / 2)));
        return block_uniform(format, words, index) <= chance ? z : NAN;
    }
    double z = R(R(-from_library(format, log(block_uniform(format, words, 2 * index))) / rate) + a);
    double x = a < rate ? R(rate - z) : R(a - rate);
    double chance = from_library(format, exp(R(R(-x * x) / 2)));
    return z < b && block_uniform(format, words, 2 * index + 1) <= chance ? z : NAN;
}

double exact_candidate(const plan *plan, uint64_t position, int index) {
    switch (plan->format) {
    case OPCONFORM_FLOAT16: return candidate_in(OPCONFORM_FLOAT16, plan, position, index);
    case OPCONFORM_FLOAT32: return candidate_in(OPCONFORM_FLOAT32, plan, position, index);
    default: return candidate_in(OPCONFORM_FLOAT64, plan, position, index);
    }
}
