"""Sound FractionalMaxPool kernels: other generators, other ways to cut and to pool, and each permitted outcome."""

from typing import Any

import numpy as np

from opconform.backends import numpy as vectorized
from opconform.backends.arrays import Array

from ...case import Outputs
from ...catalogue import salted, sound
from .kernel import Generator, fold, from_gaps, generator, run


@sound()
def twister_spreading_nan(value: Array, **attrs: Any) -> Outputs:
    """It shuffles with a Mersenne twister, and lets NaN spread to the cells that hold it."""

    def start(seed: int, seed2: int) -> Generator:
        return Generator(np.random.MT19937(salted(seed, seed2)))

    return run(value, attrs, start=start, pool=fold(np.maximum))


@sound()
def sorted_keys(value: Array, **attrs: Any) -> Outputs:
    """It widens the cells with the least random keys, and keeps a NaN only if it comes first."""

    def by_keys(n: int, m: int, random: Generator) -> Array:
        return from_gaps(n // m + (random.random(m).argsort() < n % m))

    output, rows, columns = run(value, attrs, random=by_keys, pool=fold(np.fmax))
    return np.maximum(output, value.take(rows[:-1], 1).take(columns[:-1], 2)), rows, columns


@sound()
def graham_offsets(value: Array, **attrs: Any) -> Outputs:
    """It picks the wide cells without replacement, and spaces pseudo-random cuts as Graham's paper does."""

    def picked(n: int, m: int, random: Generator) -> Array:
        gaps = np.full(m, n // m)
        gaps[random.choice(m, n % m, replace=False)] += 1
        return from_gaps(gaps)

    def graham(n: int, m: int, random: Generator) -> Array:
        cuts = np.ceil(n / m * (np.arange(m + 1) + random.random())).astype(np.int64)
        return cuts - cuts[0]

    return run(value, attrs, random=picked, pseudo=graham, pool=fold(np.fmax))


@sound()
def last_cell_fixed(value: Array, **attrs: Any) -> Outputs:
    """Its pseudo-random cuts leave the last cell narrow and space out the rest, much as torch does."""

    def anchored(n: int, m: int, random: Generator) -> Array:
        inner = ((n - n // m) * np.arange(m) + random.integers(max(m - 1, 1))) // max(m - 1, 1)
        return np.append(inner, n)

    return run(value, attrs, pseudo=anchored)


@sound()
def two_offsets(value: Array, **attrs: Any) -> Outputs:
    """Its pseudo-random cuts have one of two offsets, and it mixes the seeds into one word by a product and a sum."""

    def start(seed: int, seed2: int) -> Generator:
        return generator((seed * 0x9E3779B97F4A7C15 + seed2) % 2**64, int(bool(seed or seed2)))

    def either(n: int, m: int, random: Generator) -> Array:
        return (n * np.arange(m + 1) + random.integers(2) * (m // 2)) // m

    return run(value, attrs, start=start, pseudo=either)


@sound()
def flushing_and_fussy(value: Array, **attrs: Any) -> Outputs:
    """It reads subnormals as zero, and refuses an empty tensor."""
    if value.size == 0:
        raise ValueError("the tensor is empty")
    if value.dtype.kind == "f":
        value = np.where(abs(value) < np.finfo(value.dtype).smallest_normal, np.copysign(0, value), value)
    return run(value, attrs, start=lambda *seeds: Generator(np.random.SFC64(salted(*seeds))))


@sound(claims_stream=True)
def tensorflow_stream(value: Array, **attrs: Any) -> Outputs:
    """It cuts from TensorFlow's stream, and pools the columns before the rows."""
    _, rows, columns = vectorized.fractional_max_pool(value, **attrs)
    output = fold(np.fmax)(value.swapaxes(1, 2), columns, rows, attrs.get("overlapping", False))
    return output.swapaxes(1, 2), rows, columns
