/* Philox with a block in each lane. */
#ifndef PHILOX_VECTOR_H
#define PHILOX_VECTOR_H

#include "philox.h"
#include "vector.h"

/* Vectors of blocks made together, to hide each other's latency. */
#define PHILOX_CHAINS (VECTOR_REGISTERS / 8)

/* On x86 the products come out with the middle two of every four lanes exchanged, which saves shuffles.
 * Each round carries words 0 and 1 over to 2 and 3 and back, so just 2 and 3 stay exchanged until the end. */
INLINE void multiply_wide(uints x, uint32_t multiplier, uints *high, uints *low) {
#ifdef X86
    X86_TYPE(i) factor = (X86_TYPE(i))splat_uints(multiplier);
    floats even = (floats)X86(mul_epu32)((X86_TYPE(i))x, factor);
    floats odd = (floats)X86(mul_epu32)((X86_TYPE(i))((ulongs)x >> 32), factor);
    *high = (uints)X86(shuffle_ps)(even, odd, _MM_SHUFFLE(3, 1, 3, 1));
    *low = (uints)X86(shuffle_ps)(even, odd, _MM_SHUFFLE(2, 0, 2, 0));
#elif defined(NEON)
    uints first = (uints)vmull_n_u32(vget_low_u32(x), multiplier), second = (uints)vmull_high_n_u32(x, multiplier);
    *high = vuzp2q_u32(first, second), *low = vuzp1q_u32(first, second);
#else
    for (int lane = 0; lane < LANES; lane++) (*high)[lane] = (uint64_t)x[lane] * multiplier >> 32;
    *low = x * multiplier;
#endif
}

INLINE uints restore_lanes(uints x) {
#ifdef X86
    return (uints)X86(shuffle_ps)((floats)x, (floats)x, _MM_SHUFFLE(3, 1, 2, 0));
#else
    return x;
#endif
}

/* words[chain] is the blocks at position + chain * step + offsets. */
INLINE void philox_vectors(seeds seeds, uint64_t position, uints offsets, int step, int chains, uints words[][4]) {
    UNROLL for (int chain = 0; chain < chains; chain++, position += step) {
        uints *c = words[chain];
        c[0] = (uint32_t)position + offsets, c[1] = (uint32_t)(position >> 32) - (uints)(c[0] < offsets);
        c[2] = splat_uints((uint32_t)seeds.seed2), c[3] = splat_uints(seeds.seed2 >> 32);
    }
    UNROLL for (uint32_t round = 0; round < PHILOX_ROUNDS; round++) {
        uint32_t k0 = (uint32_t)seeds.seed + round * PHILOX_KEY_STEP_0;
        uint32_t k1 = (uint32_t)(seeds.seed >> 32) + round * PHILOX_KEY_STEP_1;
        UNROLL for (int chain = 0; chain < chains; chain++) {
            uints *c = words[chain], p_high, p_low, q_high, q_low;
            multiply_wide(c[0], PHILOX_MULTIPLIER_0, &p_high, &p_low);
            multiply_wide(c[2], PHILOX_MULTIPLIER_1, &q_high, &q_low);
            c[0] = q_high ^ (c[1] ^ k0), c[1] = q_low;
            c[2] = p_high ^ (c[3] ^ k1), c[3] = p_low;
        }
    }
    UNROLL for (int chain = 0; chain < chains; chain++)
        words[chain][2] = restore_lanes(words[chain][2]), words[chain][3] = restore_lanes(words[chain][3]);
}

#endif
