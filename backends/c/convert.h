/* Between float32 and the 16-bit dtypes. Narrowing rounds to nearest, ties to even, and keeps NaN. */
#ifndef CONVERT_H
#define CONVERT_H

#include "vector.h"

/* As many 16-bit patterns as `floats` has lanes. */
typedef uint16_t patterns __attribute__((vector_size(VECTOR_BYTES / 2), aligned(1), may_alias));

INLINE uints widen_patterns(patterns value) {
#if VECTOR_BYTES == 64
    return (uints)_mm512_cvtepu16_epi32((__m256i)value);
#elif VECTOR_BYTES == 32
    return (uints)_mm256_cvtepu16_epi32((__m128i)value);
#else
    return __builtin_convertvector(value, uints);
#endif
}

/* Each lane is below 2^16. */
INLINE patterns narrow_patterns(uints value) {
#if VECTOR_BYTES == 32
    return (patterns)_mm_packus_epi32(_mm256_castsi256_si128((__m256i)value),
                                      _mm256_extracti128_si256((__m256i)value, 1));
#else
    return __builtin_convertvector(value, patterns);
#endif
}

INLINE floats from_bfloat16(patterns value) { return (floats)(widen_patterns(value) << 16); }

INLINE patterns to_bfloat16(floats value) {
    uints bits = (uints)value;
    uints rounded = bits + 0x7FFF + (bits >> 16 & 1);
    return narrow_patterns(choose_uints(value == value, rounded, bits | 0x400000) >> 16);
}

INLINE floats from_float16(patterns value) {
#if VECTOR_BYTES == 64
    return _mm512_cvtph_ps((__m256i)value);
#elif VECTOR_BYTES == 32 && defined(__F16C__)
    return _mm256_cvtph_ps((__m128i)value);
#elif defined(NEON)
    return vcvt_f32_f16((float16x4_t)value);
#else
    uints bits = widen_patterns(value);
    ints magnitude = (ints)(bits & 0x7FFF);
    ints normal = (magnitude << 13) + (112 << 23) + ((magnitude >= 0x7C00) & (112 << 23));
    floats subnormal = __builtin_convertvector(magnitude, floats) * 0x1p-24f;
    return (floats)(choose_uints(magnitude < 0x400, (uints)subnormal, (uints)normal) | (bits & 0x8000) << 16);
#endif
}

INLINE patterns to_float16(floats value) {
#if VECTOR_BYTES >= 32 && (defined(__F16C__) || VECTOR_BYTES == 64)
    return (patterns)X86(cvtps_ph)(value, _MM_FROUND_TO_NEAREST_INT);
#elif defined(NEON)
    return (patterns)vcvt_f16_f32(value);
#else
    uints magnitude = (uints)value & 0x7FFFFFFF;
    /* The last place of 0.5 is float16's smallest step, so this addition does the rounding. */
    uints subnormal = (uints)((floats)magnitude + 0.5f) - (126u << 23);
    uints normal = (magnitude - (112u << 23) + 0xFFF + (magnitude >> 13 & 1)) >> 13;
    uints beyond = 0x7C00 | ((uints)(value != value) & 0x200);
    uints bits = choose_uints((ints)magnitude < 113 << 23, subnormal, normal);
    bits = choose_uints((ints)magnitude < 143 << 23, bits, beyond);
    return narrow_patterns(bits | ((uints)value >> 16 & 0x8000));
#endif
}

/* Elements index to index + LANES - 1 of a float32, float16 or bfloat16 array. */
INLINE floats load_as(int dtype, const void *array, int64_t index) {
    if (dtype == OPCONFORM_FLOAT32) return load_floats((const float *)array + index);
    patterns value = *(const patterns *)((const uint16_t *)array + index);
    return dtype == OPCONFORM_FLOAT16 ? from_float16(value) : from_bfloat16(value);
}

INLINE void store_as(int dtype, void *array, int64_t index, floats value) {
    if (dtype == OPCONFORM_FLOAT32)
        store_floats((float *)array + index, value);
    else
        *(patterns *)((uint16_t *)array + index) = dtype == OPCONFORM_FLOAT16 ? to_float16(value) : to_bfloat16(value);
}

/* Any number of elements of a float32, float16 or bfloat16 array. The two arrays must not overlap. */
void widen(int dtype, const void *from, float *to, int64_t count);
void narrow(int dtype, const float *from, void *to, int64_t count);

#endif
