"""The spec's Philox, many blocks at a time."""

import math
from typing import Any

import numpy as np

from opconform.spec.philox import KEY_STEPS, MULTIPLIERS, ROUNDS, SMALLEST_RADIAL_UNIFORM

from ..arrays import Array

_CHUNK = 1 << 13
"""Blocks per pass, so that the ten rounds stay in the cache."""
_CROSSED_MULTIPLIERS = np.array(MULTIPLIERS[::-1], np.uint64)[:, None]
_KEY_OFFSETS = (np.arange(ROUNDS, dtype=np.uint64)[:, None] * np.array(KEY_STEPS, np.uint64))[:, :, None]
_WORD, _WORD_MASK = np.array(32, np.uint64), np.array(0xFFFFFFFF, np.uint64)


def blocks(seed: int, seed2: int, position: int, count: int) -> Array:
    """uint32 [count, 4]: the blocks of resolved seeds from `position` on. Positions stay below 2^64."""
    words = np.empty((count, 4), np.uint32)
    keys = _KEY_OFFSETS + np.array([[seed & 0xFFFFFFFF], [seed >> 32]], np.uint64)
    for start in range(0, count, _CHUNK):
        chunk = words[start : start + _CHUNK]
        positions = np.arange(len(chunk), dtype=np.uint64) + np.uint64(position + start)
        # (c0, c2) and (c1, c3). Only the low halves of `odd` and `keys` count.
        even, odd, products = np.empty((3, 2, len(chunk)), np.uint64)
        even[0], odd[0], even[1], odd[1] = positions & _WORD_MASK, positions >> _WORD, seed2 & 0xFFFFFFFF, seed2 >> 32
        for key in keys:
            np.multiply(even[::-1], _CROSSED_MULTIPLIERS, out=products)
            np.right_shift(products, _WORD, out=even)
            even ^= odd
            even ^= key
            even &= _WORD_MASK
            odd, products = products, odd
        chunk[:, 0], chunk[:, 2] = even
        chunk[:, 1], chunk[:, 3] = odd
    return words


def uniforms(words: Array, dtype: Any) -> Array:
    """Blocks as numbers in [0, 1), in one flat array: two a block in float64, else four."""
    draws, steps = words.ravel(), 2 ** np.finfo(dtype).nmant
    if dtype == np.float64:
        return ((draws[0::2].astype(np.int64) << 32 | draws[1::2]) & (steps - 1)) * (1 / steps)
    return ((draws & (steps - 1)).view(np.int32).astype(np.float32) * (1 / steps)).astype(dtype, copy=False)


def normals(words: Array, dtype: Any) -> Array:
    """Blocks as standard normals, in one flat array."""
    working = np.float64 if dtype == np.float64 else np.float32
    draws = uniforms(words, working)
    radius = np.sqrt(-2 * rounded(np.log, np.maximum(draws[0::2], SMALLEST_RADIAL_UNIFORM)))
    angle = np.multiply(draws[1::2], 2 * math.pi, dtype=np.float64).astype(working, copy=False)
    draws[0::2], draws[1::2] = rounded(np.sin, angle) * radius, rounded(np.cos, angle) * radius
    return draws.astype(dtype, copy=False)


def rounded(function: np.ufunc, values: Array) -> Array:
    """By way of float64, since NumPy's float32 functions are a few ulps off, which would change a long stream.

    float16 rounds float32's result, as the spec does.
    """
    exact = function(values.astype(np.float64, copy=False))
    return exact if values.itemsize == 8 else exact.astype(np.float32).astype(values.dtype, copy=False)
