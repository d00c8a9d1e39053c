"""The spec's Philox, many blocks at a time."""

import numpy as np

from opconform.spec.philox import KEY_STEPS, MULTIPLIERS, ROUNDS

from ..arrays import Array

_CHUNK = 1 << 14
"""Blocks per pass, so that the ten rounds stay in the cache."""


def blocks(seed: int, seed2: int, position: int, count: int) -> Array:
    """uint32 [count, 4]: the blocks of resolved seeds from `position` on. Positions stay below 2^64."""
    words = np.empty((count, 4), np.uint32)
    multipliers = np.array(MULTIPLIERS, np.uint64)[:, None]
    steps = np.arange(ROUNDS, dtype=np.uint32)[:, None] * np.array(KEY_STEPS, np.uint32)
    keys = (steps + np.array([seed & 0xFFFFFFFF, seed >> 32], np.uint32))[:, :, None]
    for start in range(0, count, _CHUNK):
        chunk = words[start : start + _CHUNK]
        positions = np.arange(len(chunk), dtype=np.uint64) + np.uint64(position + start)
        even, odd = np.empty((2, 2, len(chunk)), np.uint32)  # (c0, c2) and (c1, c3)
        even[0], odd[0], even[1], odd[1] = positions, positions >> 32, seed2 & 0xFFFFFFFF, seed2 >> 32
        for key in keys:
            products = (even * multipliers)[::-1]
            even = (products >> 32).astype(np.uint32) ^ odd ^ key
            odd = products.astype(np.uint32)
        chunk[:, 0::2], chunk[:, 1::2] = even.T, odd.T
    return words
