/* Philox4x32-10, seeded and read as in spec/philox.py. */
#ifndef PHILOX_H
#define PHILOX_H

#include <sys/random.h>

#include "runtime.h"

#define PHILOX_ROUNDS 10
#define PHILOX_MULTIPLIER_0 0xD2511F53u
#define PHILOX_MULTIPLIER_1 0xCD9E8D57u
#define PHILOX_KEY_STEP_0 0x9E3779B9u
#define PHILOX_KEY_STEP_1 0xBB67AE85u

/* A call starts at position 0 and never nears 2^64, so the counter's upper half is always seed2. */
typedef struct {
    uint64_t seed, seed2;
} seeds;

/* False if (0, 0) asks for unpredictable seeds and the system has none. */
INLINE bool resolve_seeds(int64_t seed, int64_t seed2, seeds *resolved, char *message) {
    *resolved = (seeds){(uint64_t)seed, (uint64_t)seed2};
    if (seed != 0 || seed2 != 0 || getentropy(resolved, sizeof *resolved) == 0) return true;
    strcpy(message, "the system gives no entropy, which seeds (0, 0) need");
    return false;
}

INLINE void philox_block(seeds seeds, uint64_t position, uint32_t words[4]) {
    uint32_t c0 = (uint32_t)position, c1 = position >> 32, c2 = (uint32_t)seeds.seed2, c3 = seeds.seed2 >> 32;
    uint32_t k0 = (uint32_t)seeds.seed, k1 = seeds.seed >> 32;
    for (int round = 0; round < PHILOX_ROUNDS; round++, k0 += PHILOX_KEY_STEP_0, k1 += PHILOX_KEY_STEP_1) {
        uint64_t p = (uint64_t)PHILOX_MULTIPLIER_0 * c0, q = (uint64_t)PHILOX_MULTIPLIER_1 * c2;
        c0 = (uint32_t)(q >> 32) ^ c1 ^ k0, c1 = (uint32_t)q;
        c2 = (uint32_t)(p >> 32) ^ c3 ^ k1, c3 = (uint32_t)p;
    }
    words[0] = c0, words[1] = c1, words[2] = c2, words[3] = c3;
}

/* A block's uniform number `index`, of two in float64 and of four otherwise. */
INLINE double block_uniform(int format, const uint32_t words[4], int index) {
    if (format == OPCONFORM_FLOAT64)
        return (int64_t)((uint64_t)(words[2 * index] & 0xFFFFF) << 32 | words[2 * index + 1]) * 0x1p-52;
    return format == OPCONFORM_FLOAT16 ? (words[index] & 0x3FF) * 0x1p-10 : (words[index] & 0x7FFFFF) * 0x1p-23;
}

#endif
