"""A plain FractionalMaxPool whose parts the catalogued kernels replace."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opconform.backends.arrays import Array, view
from opconform.backends.numpy import fractional_pooling
from opconform.spec import fractional_max_pool as spec

from ...case import Outputs
from ...catalogue import followed, salted

Generator = np.random.Generator
Cut = Callable[[int, int, Generator], Array]
Pool = Callable[[Array, Array, Array, bool], Array]


def generator(seed: int, seed2: int) -> Generator:
    return np.random.default_rng(salted(seed, seed2))


def wide_first(n: int, m: int) -> Array:
    return n // m + (np.arange(m) < n % m)


def from_gaps(gaps: Array) -> Array:
    return np.concatenate([[0], np.cumsum(gaps)])


def shuffled_cuts(n: int, m: int, random: Generator) -> Array:
    return from_gaps(random.permutation(wide_first(n, m)))


def spaced_cuts(n: int, m: int, random: Generator) -> Array:
    return (n * np.arange(m + 1) + int(random.random() * m)) // m


def run(
    value: Array,
    attrs: dict[str, Any],
    *,
    validate: Callable[..., None] = spec.validate,
    size: Callable[[int, float], int] = spec.cell_count,
    start: Callable[[int, int], Generator] = generator,
    restart: bool = False,
    random: Cut = shuffled_cuts,
    pseudo: Cut = spaced_cuts,
    pool: Pool = fractional_pooling.pool,
) -> Outputs:
    """With `restart`, the columns start a generator of their own."""
    typed = spec.Attrs(**attrs)
    validate(view(value), typed)
    cut, source = pseudo if typed.pseudo_random else random, start(typed.seed, typed.seed2)
    (_, height, width, _), ratio = value.shape, typed.pooling_ratio
    rows = cut(height, size(height, ratio[1]), source)
    columns = cut(width, size(width, ratio[2]), start(typed.seed, typed.seed2) if restart else source)
    rows, columns = followed.get()[1:] or (rows, columns)
    return pool(value, rows, columns, typed.overlapping), rows, columns


def fold(combine: Callable[[Array, Array], Array], most: int | None = None) -> Pool:
    """Pooling that passes a cell's rows, then its columns, through `combine(so_far, next)`, or the first `most`."""

    def along(value: Array, axis: int, cuts: Array, overlapping: bool) -> Array:
        last = np.minimum(cuts[1:] - 1 + overlapping, cuts[-1] - 1)
        so_far = value.take(cuts[:-1], axis)
        for offset in range(1, int(np.diff(cuts).max()) + 1)[: most and most - 1]:
            so_far = combine(so_far, value.take(np.minimum(cuts[:-1] + offset, last), axis))
        return so_far

    return lambda value, rows, columns, overlapping: along(along(value, 1, rows, overlapping), 2, columns, overlapping)
