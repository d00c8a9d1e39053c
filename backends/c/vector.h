/* Vectors as wide as the processor's, in the vector extensions that gcc and clang share.
 *
 * The kernels are compiled with -ffp-contract=off: `a * b + c` rounds twice, as the sampler's stream
 * needs. Write multiply_add(a, b, c) to fuse them where the processor can.
 */
#ifndef VECTOR_H
#define VECTOR_H

#include <math.h>

#include "runtime.h"

/* X86(add_ps) names the intrinsic for this width, and X86_TYPE(i) its argument's type. */
#if defined(__AVX512F__) && defined(__AVX512BW__) && defined(__AVX512DQ__) && defined(__AVX512VL__)
#define VECTOR_BYTES 64
#define VECTOR_REGISTERS 32
#define X86(name) _mm512_##name
#define X86_TYPE(suffix) __m512##suffix
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#define VECTOR_REGISTERS 16
#define X86(name) _mm256_##name
#define X86_TYPE(suffix) __m256##suffix
#elif defined(__SSE2__)
#define VECTOR_BYTES 16
#define VECTOR_REGISTERS 16
#define X86(name) _mm_##name
#define X86_TYPE(suffix) __m128##suffix
#else
#define VECTOR_BYTES 16
#define VECTOR_REGISTERS 32
#endif

#if defined(X86) && defined(__AVX__)
#include <immintrin.h>
#elif defined(X86)
#include <emmintrin.h>
#elif defined(__aarch64__)
#define NEON
#include <arm_neon.h>
#endif

#define LANES (VECTOR_BYTES / 4)
#define DOUBLE_LANES (VECTOR_BYTES / 8)

#define PRAGMA(text) _Pragma(#text)
/* Before a loop whose count is a constant of at most 64. */
#ifdef __clang__
#define UNROLL PRAGMA(clang loop unroll(full))
#else
#define UNROLL PRAGMA(GCC unroll 64)
#endif

/* Declares the type `name`, and for it: load_name and store_name, at any address; splat_name;
 * and choose_name, which takes `yes` in the lanes where a comparison gave all ones. */
#define DECLARE_VECTOR(name, element, mask)                                                                  \
    typedef element name __attribute__((vector_size(VECTOR_BYTES)));                                         \
    typedef element unaligned_##name __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));      \
    INLINE name load_##name(const void *from) { return *(const unaligned_##name *)from; }                    \
    INLINE void store_##name(void *to, name value) { *(unaligned_##name *)to = value; }                      \
    INLINE name splat_##name(element value) { return value - (name){0}; }                                    \
    INLINE name choose_##name(mask where, name yes, name no) {                                               \
        return (name)((where & (mask)yes) | (~where & (mask)no));                                            \
    }

DECLARE_VECTOR(ints, int32_t, ints)
DECLARE_VECTOR(uints, uint32_t, ints)
DECLARE_VECTOR(floats, float, ints)
DECLARE_VECTOR(longs, int64_t, longs)
DECLARE_VECTOR(ulongs, uint64_t, longs)
DECLARE_VECTOR(doubles, double, longs)

INLINE ints lane_numbers(void) {
    static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return load_ints(numbers);
}

/* The first `count` 32-bit lanes, 0 to LANES, without touching the memory past them. The others load as 0. */
INLINE floats load_first(const void *from, int count) {
#if VECTOR_BYTES == 64
    return _mm512_maskz_loadu_ps((__mmask16)((1u << count) - 1), from);
#elif VECTOR_BYTES == 32
    return _mm256_maskload_ps(from, (__m256i)(lane_numbers() < count));
#else
    floats value = {0};
    UNROLL for (int lane = 0; lane < LANES; lane++) {
        float element = 0;
        if (lane < count) memcpy(&element, (const char *)from + 4 * lane, 4);
        value[lane] = element;
    }
    return value;
#endif
}

INLINE void store_first(void *to, floats value, int count) {
#if VECTOR_BYTES == 64
    _mm512_mask_storeu_ps(to, (__mmask16)((1u << count) - 1), value);
#else /* AVX2's masked store is slow on AMD */
    UNROLL for (int lane = 0; lane < LANES; lane++) {
        float element = value[lane];
        if (lane < count) memcpy((char *)to + 4 * lane, &element, 4);
    }
#endif
}

INLINE floats multiply_add(floats a, floats b, floats c) {
#if defined(X86) && (defined(__FMA__) || VECTOR_BYTES == 64)
    return X86(fmadd_ps)(a, b, c);
#elif defined(NEON)
    return vfmaq_f32(c, a, b);
#else
    return a * b + c;
#endif
}

INLINE doubles multiply_add_doubles(doubles a, doubles b, doubles c) {
#if defined(X86) && (defined(__FMA__) || VECTOR_BYTES == 64)
    return X86(fmadd_pd)(a, b, c);
#elif defined(NEON)
    return vfmaq_f64(c, a, b);
#else
    return a * b + c;
#endif
}

/* The greater or lesser of two: `b` if either is NaN. */
#ifdef X86
INLINE floats greater_floats(floats a, floats b) { return X86(max_ps)(a, b); }
INLINE floats lesser_floats(floats a, floats b) { return X86(min_ps)(a, b); }
INLINE doubles greater_doubles(doubles a, doubles b) { return X86(max_pd)(a, b); }
INLINE doubles lesser_doubles(doubles a, doubles b) { return X86(min_pd)(a, b); }
#else
INLINE floats greater_floats(floats a, floats b) { return choose_floats(a > b, a, b); }
INLINE floats lesser_floats(floats a, floats b) { return choose_floats(a < b, a, b); }
INLINE doubles greater_doubles(doubles a, doubles b) { return choose_doubles((longs)(a > b), a, b); }
INLINE doubles lesser_doubles(doubles a, doubles b) { return choose_doubles((longs)(a < b), a, b); }
#endif

/* Whether a comparison held in any lane. */
INLINE bool any(ints mask) {
#if VECTOR_BYTES == 64
    return _mm512_movepi32_mask((__m512i)mask) != 0;
#elif defined(X86)
    return X86(movemask_ps)((floats)mask) != 0;
#elif defined(NEON)
    return vminvq_s32(mask) != 0;
#else
    return (mask[0] | mask[1] | mask[2] | mask[3]) != 0;
#endif
}

#endif
