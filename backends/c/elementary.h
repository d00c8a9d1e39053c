/* Elementary functions on vectors of `real`: float, or double if the including file defines REAL_IS_DOUBLE.
 *
 * Each is good to about an ulp within the domain that it states. The polynomials are Chebyshev fits
 * (mpmath.chebyfit), with the highest power first.
 */
#ifndef ELEMENTARY_H
#define ELEMENTARY_H

#include "vector.h"

#ifdef REAL_IS_DOUBLE
#define BY_PRECISION(single, twice) twice
#else
#define BY_PRECISION(single, twice) single
#endif

typedef BY_PRECISION(float, double) real;
typedef BY_PRECISION(floats, doubles) reals;
typedef BY_PRECISION(ints, longs) masks;
typedef BY_PRECISION(uints, ulongs) real_bits;
#define REAL_LANES BY_PRECISION(LANES, DOUBLE_LANES)
#define FRACTION_BITS BY_PRECISION(23, 52)
#define splat BY_PRECISION(splat_floats, splat_doubles)
#define choose BY_PRECISION(choose_floats, choose_doubles)
#define fused BY_PRECISION(multiply_add, multiply_add_doubles)
#define greater BY_PRECISION(greater_floats, greater_doubles)
#define lesser BY_PRECISION(lesser_floats, lesser_doubles)
#define X86_REAL(name) BY_PRECISION(X86(name##_ps), X86(name##_pd))

/* Adding this rounds a small number to a whole one, which the sum then holds in its low bits. */
#define ROUNDER ((real)BY_PRECISION(0x1.8p23, 0x1.8p52))

INLINE reals polynomial(reals x, const real *coefficients, int count) {
    reals sum = splat(coefficients[0]);
    UNROLL for (int i = 1; i < count; i++) sum = fused(sum, x, splat(coefficients[i]));
    return sum;
}
#define POLYNOMIAL(x, ...) polynomial(x, (const real[]){__VA_ARGS__}, sizeof((real[]){__VA_ARGS__}) / sizeof(real))

INLINE reals magnitude(reals x) { return (reals)((real_bits)x & ~(real_bits)splat(-0.0)); }

INLINE reals square_root(reals x) {
#ifdef X86
    return X86_REAL(sqrt)(x);
#elif defined(NEON)
    return BY_PRECISION(vsqrtq_f32, vsqrtq_f64)(x);
#else
    for (int lane = 0; lane < REAL_LANES; lane++) x[lane] = sqrt(x[lane]);
    return x;
#endif
}

/* The logarithm, the sine and the cosine come in two steps each, so that a caller can give each its own loop. */

/* x = 2^exponent * (1 + f), with 1 + f within a factor of sqrt(2) of 1; and s = f / (2 + f). */
typedef struct {
    reals exponent, f, s;
} reduced_argument;

/* For a positive normal x. */
INLINE reduced_argument reduce_argument(reals x) {
    real_bits root_half = (real_bits)splat(M_SQRT1_2), one = (real_bits)splat(1);
    real_bits biased = ((real_bits)x + (one - root_half)) >> FRACTION_BITS;
    reals m = (reals)((real_bits)x + one - (biased << FRACTION_BITS));
    reals exponent = (reals)(biased + (real_bits)splat(ROUNDER)) - (ROUNDER + BY_PRECISION(127, 1023));
    return (reduced_argument){exponent, m - 1, (m - 1) / (m + 1)};
}

/* ln(1 + f) = 2 atanh(s) = 2s + s^3 * series, and 2s = f - s * f. */
INLINE reals fraction_logarithm(reduced_argument x) {
    reals square = x.s * x.s;
    reals series = BY_PRECISION(
        POLYNOMIAL(square, 0.2957995, 0.3998878, 0.66666687),
        POLYNOMIAL(square, 0.14616449685088906, 0.1533172160055169, 0.1818288912526188, 0.22222211134795078,
                   0.28571428625975487, 0.39999999999899505, 0.666666666666667));
    return fused(x.s, fused(square, series, -x.f), x.f);
}

INLINE reals logarithm(reduced_argument x) {
    reals rest = fused(x.exponent, splat(BY_PRECISION(0x1.7f7d1cp-20, 0x1.ef35793c7673p-45)), fraction_logarithm(x));
    return fused(x.exponent, splat(BY_PRECISION(0x1.62e4p-1, 0x1.62e42fefa38p-1)), rest);
}

/* For |x| <= 125. In either precision it is as accurate as a float, or within 2^-17 if `rough`. */
INLINE reals power_of_two(reals x, bool rough) {
    reals whole = x + ROUNDER, f = x - (whole - ROUNDER);
    reals power = rough ? POLYNOMIAL(f, 0.0096663685, 0.055921976, 0.24022349, 0.69312105, 1.0)
                        : POLYNOMIAL(f, 0.00015453163, 0.0013390863, 0.009618083, 0.05550357, 0.2402265, 0.6931472, 1);
    return (reals)((real_bits)power + ((real_bits)whole << FRACTION_BITS));
}

/* angle = x + quarters * pi / 2, with |x| <= pi / 4. Only the low two bits of `quarters` count. */
typedef struct {
    reals x;
    real_bits quarters;
} reduced_angle;

/* For an angle from 0 to 2 pi. */
INLINE reduced_angle reduce_angle(reals angle) {
    reals rounded = fused(angle, splat(M_2_PI), splat(ROUNDER)), quarters = rounded - ROUNDER;
    /* pi / 2 in parts so short that their multiples are exact. */
    reals x = fused(quarters, splat(BY_PRECISION(-0x1.921fbp0, -0x1.921fb54442d18p0)), angle);
    x = fused(quarters, splat(BY_PRECISION(-0x1.5110bp-22, -0x1.1a62633145c08p-54)), x);
    x = fused(quarters, splat(BY_PRECISION(-0x1.184698p-44, 0x1.1f1976b7ed8fcp-106)), x);
    return (reduced_angle){x, (real_bits)rounded};
}

INLINE void sine_and_cosine(reduced_angle angle, reals *sine, reals *cosine) {
    reals x = angle.x, square = x * x;
    reals odd = BY_PRECISION(
        POLYNOMIAL(square, -0.0001958789, 0.008332748, -0.16666664),
        POLYNOMIAL(square, 1.591812929486638e-10, -2.505113184500362e-08, 2.755731610255244e-06,
                   -0.00019841269836758574, 0.008333333333330948, -0.16666666666666666));
    reals even = BY_PRECISION(
        POLYNOMIAL(square, 2.4463789e-05, -0.0013887589, 0.04166665, -0.5, 1),
        POLYNOMIAL(square, -1.1367998654022327e-11, 2.087588673804705e-09, -2.7557315566341895e-07,
                   2.480158729369346e-05, -0.0013888888888880775, 0.04166666666666664, -0.5, 1));
    odd = fused(x * square, odd, x);

    real_bits sign = (real_bits)splat(-0.0), quadrant = angle.quarters << (8 * sizeof(real) - 2);
    real_bits swap = ((real_bits)odd ^ (real_bits)even) & -(angle.quarters & 1);
    *sine = (reals)((real_bits)odd ^ swap ^ (quadrant & sign));
    *cosine = (reals)((real_bits)even ^ swap ^ ((quadrant ^ quadrant << 1) & sign));
}

#endif
