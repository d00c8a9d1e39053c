/* The sampler's rounds in bulk, as the function DRAW, in the precision that elementary.h is set to.
 *
 * Three passes: Philox words, with a round in each lane; candidates, put in the stream's order; and the
 * accepted ones, packed together. A candidate is z, or NaN if rejected, or IN_DOUBT where the error of the
 * vector functions could change its fate. Those are settled by exact_candidate, so the stream never drifts.
 */
#include "convert.h"
#include "elementary.h"
#include "philox_vector.h"
#include "sampler.h"

#define IN_DOUBT splat(INFINITY)
#define PASS_ROUNDS 128
#define PASS_VECTORS (PASS_ROUNDS / REAL_LANES * UNIFORMS)
/* The vector functions' normals and logarithms are within 4 ulps of the spec's. This is 8 or more. */
#define SLACK ((real)BY_PRECISION(0x1p-20, 0x1p-49))
/* An acceptance chance is off by under 2^-17 from power_of_two, and as little from an error in z. */
#define CHANCE_SLACK ((real)0x1p-15)
#define UNIFORMS BY_PRECISION(4, 2)       /* in a block */
#define PER_QUAD (16 / (int)sizeof(real)) /* a quad is 16 bytes of a vector, within which shuffles are cheap */
#define QUADS (VECTOR_BYTES / 16)

/* Within each quad. */
INLINE void interleave_floats(floats a, floats b, floats *first, floats *second) {
#ifdef X86
    *first = X86(unpacklo_ps)(a, b), *second = X86(unpackhi_ps)(a, b);
#else
    *first = (floats){a[0], b[0], a[1], b[1]}, *second = (floats){a[2], b[2], a[3], b[3]};
#endif
}

/* Which of REAL_LANES consecutive rounds a lane takes, such that interleaving within quads restores their order. */
INLINE int lane_round(int lane, int candidates) {
    int together = PER_QUAD / candidates, quad = lane / PER_QUAD, place = lane % PER_QUAD;
    return (place / together * QUADS + quad) * together + place % together;
}

/* From the words of LANES rounds to a vector of random bits for each uniform of each REAL_LANES rounds. */
INLINE void store_bits(const uints words[4], real_bits *bits) {
#ifdef REAL_IS_DOUBLE
    UNROLL for (int pair = 0; pair < 2; pair++) {
        floats first, second;
        interleave_floats((floats)words[2 * pair + 1], (floats)words[2 * pair], &first, &second);
        bits[pair] = (real_bits)first, bits[pair + 2] = (real_bits)second;
    }
#else
    UNROLL for (int i = 0; i < 4; i++) bits[i] = words[i];
#endif
}

/* One block of each of the rounds. */
static __attribute__((noinline)) void generate(const plan *plan, uint64_t position, int rounds, real_bits *bits) {
    seeds seeds = plan->seeds;
    uints full, halved, words[PHILOX_CHAINS][4];
    UNROLL for (int i = 0; i < LANES; i++) {
        int lane = BY_PRECISION(i, i / 4 * 2 + i % 2), first = BY_PRECISION(0, i / 2 % 2 * DOUBLE_LANES);
        full[i] = first + lane_round(lane, UNIFORMS), halved[i] = first + lane_round(lane, UNIFORMS / 2);
    }
    int blocks = round_blocks(plan), step = LANES * blocks;
    uints offsets = (plan->method == EXPONENTIAL ? halved : full) << (blocks - 1);
    for (; rounds >= PHILOX_CHAINS * LANES; rounds -= PHILOX_CHAINS * LANES, position += PHILOX_CHAINS * step) {
        philox_vectors(seeds, position, offsets, step, PHILOX_CHAINS, words);
        UNROLL for (int chain = 0; chain < PHILOX_CHAINS; chain++, bits += 4) store_bits(words[chain], bits);
    }
    for (; rounds > 0; rounds -= LANES, position += step, bits += 4) {
        philox_vectors(seeds, position, offsets, step, 1, words);
        store_bits(words[0], bits);
    }
}

/* `half` asks for float16's arithmetic. Rounding a float32 result again is harmless for + - * and /. */
INLINE reals rounded(bool half, reals x) { return BY_PRECISION(half ? from_float16(to_float16(x)) : x, x); }
#define R(x) rounded(half, x)

INLINE reals uniform(bool half, real_bits bits) {
    real_bits one = (real_bits)splat(1), fraction = ~(real_bits)splat(-INFINITY);
    return (reals)(((half ? bits << 13 : bits) & fraction) | one) - 1;
}

/* Rejected unless `perhaps` accepted; then in doubt unless `surely` so. */
INLINE reals verdict(reals z, masks surely, masks perhaps) {
    return (reals)((masks)choose(surely, z, IN_DOUBT) | ~perhaps); /* all ones is a NaN */
}

/* The base-2 logarithm of exp(x / 2), within power_of_two's domain. */
INLINE reals chance_exponent(bool half, reals x) {
    return greater(half ? R(x / 2) * (real)M_LOG2E : x * (real)(M_LOG2E / 2), splat(-100));
}

/* Keeps each z whose uniform is at most 2^exponent. */
INLINE void by_chance(bool half, const real_bits *bits, int stride, const reals *exponents, int vectors, reals *z) {
    for (int i = 0; i < vectors; i++) {
        reals v = uniform(half, bits[i * stride]), chance = power_of_two(exponents[i], true);
        masks surely = half ? v <= R(chance - CHANCE_SLACK) : chance - v >= CHANCE_SLACK;
        masks perhaps = half ? v <= R(chance + CHANCE_SLACK) : chance - v >= -CHANCE_SLACK;
        z[i] = verdict(z[i], surely, perhaps);
    }
}

/* 2 pi * u in double, then rounded. */
INLINE reals angle_of(reals u) {
#ifdef REAL_IS_DOUBLE
    return 2 * M_PI * u;
#elif defined(__FMA__) || defined(NEON)
    return fused(u, splat(0x1.921fb6p2f), u * -0x1.777a5cp-23f); /* the same for each of the 2^23 uniforms */
#else
    typedef double wide __attribute__((vector_size(2 * VECTOR_BYTES)));
    return __builtin_convertvector(__builtin_convertvector(u, wide) * (2 * M_PI), reals);
#endif
}

INLINE void interleave(reals a, reals b, reals *first, reals *second) {
#ifndef REAL_IS_DOUBLE
    interleave_floats(a, b, first, second);
#elif defined(X86)
    *first = X86(unpacklo_pd)(a, b), *second = X86(unpackhi_pd)(a, b);
#else
    *first = (reals){a[0], b[0]}, *second = (reals){a[1], b[1]};
#endif
}

/* From a vector for each candidate of a round to the stream's order. */
INLINE void put_in_order(reals *z, int candidates) {
    if (candidates == 2) interleave(z[0], z[1], &z[0], &z[1]);
    if (candidates == 4) {
        reals t[4];
        interleave(z[0], z[2], &t[0], &t[1]), interleave(z[1], z[3], &t[2], &t[3]);
        interleave(t[0], t[2], &z[0], &z[1]), interleave(t[1], t[3], &z[2], &z[3]);
    }
}

/* The loops from here on are split so that each is a short chain, of which the processor overlaps several. */

/* Of every other uniform, raised to `least`. That of 0 is finite and meaningless. */
INLINE void logarithms(bool half, const real_bits *bits, real least, int count, reals *results, int stride) {
    reduced_argument arguments[PASS_VECTORS / 2];
    for (int i = 0; i < count; i++) {
        reals u = uniform(half, bits[2 * i]);
        arguments[i] = reduce_argument(least > 0 ? greater(u, splat(least)) : u);
    }
    for (int i = 0; i < count; i++) results[i * stride] = logarithm(arguments[i]);
}

INLINE void by_normals(const plan *plan, bool half, const real_bits *bits, int vectors, reals *z) {
    reals a = splat(plan->a), b = splat(plan->b);
    logarithms(false, bits, SMALLEST_RADIAL_UNIFORM, vectors / 2, z, 2);
    reduced_angle angles[PASS_VECTORS / 2];
    for (int i = 0; i < vectors; i += 2) {
        z[i] = square_root(-2 * z[i]);
        angles[i / 2] = reduce_angle(angle_of(uniform(false, bits[i + 1])));
    }
    for (int i = 0; i < vectors; i += 2) {
        reals radius = z[i], sine, cosine;
        sine_and_cosine(angles[i / 2], &sine, &cosine);
        z[i] = sine * radius, z[i + 1] = cosine * radius;
    }
    for (int i = 0; i < vectors; i++) {
        reals margin = magnitude(z[i]) * SLACK, least = R(z[i] - margin), most = R(z[i] + margin);
        masks perhaps = (a <= most) & (least <= b), surely = half ? least == most : (a <= least) & (most <= b);
        z[i] = verdict(half ? least : z[i], surely, perhaps);
    }
}

INLINE void by_uniforms(const plan *plan, bool half, const real_bits *bits, const real_bits *more, int vectors,
                        reals *z) {
    reals exponents[PASS_VECTORS];
    real a = plan->a, width = plan->width, peak = plan->peak;
    for (int i = 0; i < vectors; i++) {
        z[i] = R(R(uniform(half, bits[i]) * width) + a);
        exponents[i] = chance_exponent(half, R(peak - R(z[i] * z[i])));
    }
    by_chance(half, more, 1, exponents, vectors, z);
}

INLINE void by_exponentials(const plan *plan, bool half, const real_bits *bits, int vectors, reals *z) {
    reals exponents[PASS_VECTORS / 2];
    real a = plan->a, b = plan->b, rate = plan->rate;
    logarithms(half, bits, 0, vectors, z, 1);
    for (int i = 0; i < vectors; i++) z[i] = R(R(z[i]) / -rate);
    /* z + a rounds to below b if z is under `limit`. Only the uniform 0 gives a z past `beyond`. */
    real beyond = 50 / rate, below_b = BY_PRECISION(nextafterf, nextafter)(b, -INFINITY);
    real limit = half || isinf(b) ? beyond : fmin(((double)b - a) - ((double)b - below_b) / 2, beyond);
    /* Far out, rounding can bring the rate down to a, and then the chance ignores z. */
    reals cap = splat(a < rate ? INFINITY : a);
    for (int i = 0; i < vectors; i++) {
        reals proposal = R(z[i] + a), x = R(rate - lesser(proposal, cap));
        exponents[i] = chance_exponent(half, R(-x * x));
        masks surely = z[i] < limit * (1 - SLACK), perhaps = z[i] < limit * (1 + SLACK);
        z[i] = verdict(proposal, surely, half ? perhaps & (proposal < b) : perhaps);
    }
    by_chance(half, bits + 1, 2, exponents, vectors, z);
}

#if VECTOR_BYTES == 32
/* For each set of lanes, their numbers in order. */
static uint8_t packing[256][8];

__attribute__((constructor)) static void fill_packing(void) {
    for (int set = 0; set < 256; set++)
        for (int lane = 0, count = 0; lane < 8; lane++)
            if (set >> lane & 1) packing[set][count++] = lane;
}
#endif

/* Stores the kept lanes of two vectors side by side, and counts them. */
INLINE int pack(masks keep, reals values, masks numbers, real *to_values, real *to_numbers) {
#if VECTOR_BYTES == 64
    __mmask16 set = _mm512_movepi32_mask((__m512i)keep);
    store_floats(to_values, _mm512_maskz_compress_ps(set, (floats)values));
    store_floats(to_numbers, _mm512_maskz_compress_ps(set, (floats)numbers));
    return __builtin_popcount(set) / (LANES / REAL_LANES);
#elif VECTOR_BYTES == 32
    int set = _mm256_movemask_ps((floats)keep);
    __m256i order = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)packing[set]));
    store_floats(to_values, _mm256_permutevar8x32_ps((floats)values, order));
    store_floats(to_numbers, _mm256_permutevar8x32_ps((floats)numbers, order));
    return __builtin_popcount(set) / (LANES / REAL_LANES);
#else
    int count = 0;
    UNROLL for (int lane = 0; lane < REAL_LANES; lane++) {
        int32_t number = (int32_t)numbers[lane];
        to_values[count] = values[lane];
        memcpy(to_numbers + count, &number, sizeof number);
        count -= (int)keep[lane];
    }
    return count;
#endif
}

static __attribute__((noinline, cold)) void settle(const plan *plan, uint64_t position, int count, real *z) {
    int candidates = round_candidates(plan);
    for (int i = 0; i < count; i++)
        if (z[i] == INFINITY)
            z[i] = exact_candidate(plan, position + i / candidates * round_blocks(plan), i % candidates);
}

INLINE int64_t draw(const plan *plan, bool half, uint64_t position, int rounds, real *samples, real *round_numbers,
                    const char *destination, int element_size) {
    real_bits bits[2][PASS_VECTORS];
    reals z[PASS_VECTORS];
    int candidates = round_candidates(plan), shift = candidates / 2;
    reals scale = splat(plan->scale), mean = splat(plan->mean), low = splat(plan->low), high = splat(plan->high);
    masks numbers;
    UNROLL for (int lane = 0; lane < REAL_LANES; lane++) numbers[lane] = lane;
    int64_t count = 0;
    for (int done = 0; done < rounds; done += PASS_ROUNDS, position += PASS_ROUNDS * round_blocks(plan)) {
        int now = (int)smaller(PASS_ROUNDS, rounds - done), vectors = now / REAL_LANES * candidates;
        for (int block = 0; block < round_blocks(plan); block++) generate(plan, position + block, now, bits[block]);

        if (plan->method == NORMAL) by_normals(plan, half, bits[0], vectors, z);
        if (plan->method == UNIFORM) by_uniforms(plan, half, bits[0], bits[1], vectors, z);
        if (plan->method == EXPONENTIAL) by_exponentials(plan, half, bits[0], vectors, z);
        for (int i = 0; candidates == UNIFORMS && i < vectors; i += UNIFORMS) put_in_order(z + i, UNIFORMS);
        for (int i = 0; candidates < UNIFORMS && i < vectors; i += UNIFORMS / 2) put_in_order(z + i, UNIFORMS / 2);

        for (int i = 0; i < vectors; i++, numbers += REAL_LANES) {
            if (__builtin_expect(any((ints)(z[i] == IN_DOUBT)), 0)) {
                uint64_t first = position + i * REAL_LANES / candidates * round_blocks(plan);
                settle(plan, first, REAL_LANES, (real *)(z + i));
            }
            __builtin_prefetch(destination + count * element_size, 1, 2);
            reals sample = lesser(greater(R(R(z[i] * scale) + mean), low), high);
            count += pack(z[i] == z[i], sample, numbers >> shift, samples + count, round_numbers + count);
        }
    }
    return count;
}

int64_t DRAW(const plan *plan, uint64_t position, int rounds, void *samples, void *round_numbers,
             const char *destination, int element_size) {
    if (BY_PRECISION(plan->format == OPCONFORM_FLOAT16, false))
        return draw(plan, true, position, rounds, samples, round_numbers, destination, element_size);
    return draw(plan, false, position, rounds, samples, round_numbers, destination, element_size);
}
