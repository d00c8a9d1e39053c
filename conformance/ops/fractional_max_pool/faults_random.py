"""FractionalMaxPool kernels whose cuts follow the wrong law, or whose seeds or stream are wrong."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from opconform.backends.arrays import Array
from opconform.backends.numpy.fractional_pooling import pool, pseudo_random_cuts, random_cuts
from opconform.spec.philox import Stream, resolve_seeds

from ...case import Outputs
from ...catalogue import fault
from .kernel import Cut, Generator, from_gaps, generator, run, shuffled_cuts, spaced_cuts, wide_first


def _swapping(targets: Callable[[Array, int, Generator], Array]) -> Cut:
    """A shuffle whose step i swaps gap i with gap targets[i]."""

    def cut(n: int, m: int, random: Generator) -> Array:
        gaps = wide_first(n, m).tolist()
        for i, j in enumerate(targets(np.arange(m - 1), m, random).tolist()):
            gaps[i], gaps[j] = gaps[j], gaps[i]
        return from_gaps(np.array(gaps))

    return cut


def _seeding(value: Array, attrs: dict[str, Any], change: Callable[[int, int], tuple[int, int]]) -> Outputs:
    """Seeds that are not (0, 0) are changed, and never made unpredictable."""

    def start(seed: int, seed2: int) -> Generator:
        changed = change(seed % 2**64, seed2 % 2**64)
        return generator(0, 0) if seed == seed2 == 0 else np.random.default_rng([*changed, 1])

    return run(value, attrs, start=start)


def _streaming(value: Array, attrs: dict[str, Any], cut: Callable[[int, int, Stream], Array], order: int) -> Outputs:
    shape = run(value, attrs)[0].shape
    stream = Stream(*resolve_seeds(attrs.get("seed", 0), attrs.get("seed2", 0)))
    cut = pseudo_random_cuts if attrs.get("pseudo_random") else cut
    rows, columns = [cut(value.shape[axis], shape[axis], stream) for axis in (1, 2)[::order]][::order]
    return pool(value, rows, columns, attrs.get("overlapping", False)), rows, columns


@fault()
def never_shuffled(value: Array, **attrs: Any) -> Outputs:
    """The wide cells always come first."""
    return run(value, attrs, random=lambda n, m, _: from_gaps(wide_first(n, m)))


@fault()
def sattolo_shuffle(value: Array, **attrs: Any) -> Outputs:
    """The shuffle never leaves a cell in its place."""
    return run(value, attrs, random=_swapping(lambda i, m, random: random.integers(i + 1, m)))


@fault()
def swaps_with_any_cell(value: Array, **attrs: Any) -> Outputs:
    """The shuffle swaps each cell with any cell, which is biased."""
    return run(value, attrs, random=_swapping(lambda i, m, random: random.integers(0, m, len(i))))


@fault()
def last_cell_unshuffled(value: Array, **attrs: Any) -> Outputs:
    """The shuffle never reaches the last cell."""
    return run(value, attrs, random=_swapping(lambda i, m, random: random.integers(i, max(m - 1, 1))))


@fault()
def fifteen_bit_words(value: Array, **attrs: Any) -> Outputs:
    """The shuffle draws 15-bit numbers, too few for a long axis."""
    return run(value, attrs, random=_swapping(lambda i, m, random: i + random.integers(0, 2**15, len(i)) % (m - i)))


@fault()
def rotated_not_shuffled(value: Array, **attrs: Any) -> Outputs:
    """The wide cells stay together, at a random place."""
    return run(value, attrs, random=lambda n, m, random: from_gaps(np.roll(wide_first(n, m), random.integers(m))))


@fault()
def shuffled_in_tiles(value: Array, **attrs: Any) -> Outputs:
    """Each tile of 256 cells gets its fair share of wide ones, and is shuffled alone."""

    def tiled(n: int, m: int, random: Generator) -> Array:
        gaps = np.diff(n * np.arange(m + 1) // m)
        return from_gaps(gaps[(np.arange(m) // 256 + random.random(m)).argsort()])

    return run(value, attrs, random=tiled)


@fault()
def coin_for_each_cell(value: Array, **attrs: Any) -> Outputs:
    """Each cell is wide by a coin of fixed bias, until one kind runs out."""

    def tossed(n: int, m: int, random: Generator) -> Array:
        wide = np.cumsum(random.random(m) < n % m / m).clip(np.arange(1, m + 1) - (m - n % m), n % m)
        return np.append(0, wide) + n // m * np.arange(m + 1)

    return run(value, attrs, random=tossed)


@fault()
def always_pseudo_random(value: Array, **attrs: Any) -> Outputs:
    """The cuts are evenly spaced even without pseudo_random."""
    return run(value, attrs, random=spaced_cuts)


@fault()
def never_pseudo_random(value: Array, **attrs: Any) -> Outputs:
    """pseudo_random is ignored."""
    return run(value, attrs, pseudo=shuffled_cuts)


@fault()
def fixed_offset(value: Array, **attrs: Any) -> Outputs:
    """Pseudo-random cuts always have the same offset."""
    return run(value, attrs, pseudo=lambda n, m, _: (n * np.arange(m + 1) + m // 2) // m)


@fault()
def cuts_drift(value: Array, **attrs: Any) -> Outputs:
    """Pseudo-random cuts come from a running float32 sum, which drifts on a long axis."""

    def coarse(n: int, m: int, random: Generator) -> Array:
        strides = np.append((random.integers(m) + 0.5) / m, np.full(m - 1, n / m))
        return np.append(strides.cumsum(dtype=np.float32).astype(np.int64).clip(0, n - 1), n)

    return run(value, attrs, pseudo=coarse)


@fault()
def cuts_in_float32(value: Array, **attrs: Any) -> Outputs:
    """Each pseudo-random cut is a float32 product, which is too coarse on an axis of millions."""

    def coarse(n: int, m: int, random: Generator) -> Array:
        cuts = np.float32(n / m) * np.arange(m, dtype=np.float32) + np.float32((random.integers(m) + 0.5) / m)
        return np.append(cuts.astype(np.int64), n)

    return run(value, attrs, pseudo=coarse)


@fault()
def cuts_in_fixed_point(value: Array, **attrs: Any) -> Outputs:
    """Pseudo-random cuts advance by a step that has 16 bits of fraction."""

    def fixed(n: int, m: int, random: Generator) -> Array:
        return np.append(round(n / m * 2**16) * np.arange(m) + int((random.integers(m) + 0.5) / m * 2**16) >> 16, n)

    return run(value, attrs, pseudo=fixed)


@fault()
def long_shuffle_moves_every_cell(value: Array, **attrs: Any) -> Outputs:
    """Past 16 cells, the shuffle never leaves a cell in its place."""
    return run(value, attrs, random=_swapping(lambda i, m, random: random.integers(i + (m > 16), m)))


@fault()
def overlapping_square_cut_once(value: Array, **attrs: Any) -> Outputs:
    """With overlapping cells, a square image has one sequence for both axes."""
    return run(value, attrs, restart=attrs.get("overlapping", False) and len(set(value.shape[1:3])) == 1)


@fault()
def columns_restart_generator(value: Array, **attrs: Any) -> Outputs:
    """The columns draw the same numbers as the rows."""
    return run(value, attrs, restart=True)


@fault()
def one_offset_for_both(value: Array, **attrs: Any) -> Outputs:
    """Pseudo-random rows and columns share one offset."""
    return run(value, attrs, restart=attrs.get("pseudo_random", False))


@fault()
def seed2_ignored(value: Array, **attrs: Any) -> Outputs:
    """seed2 is ignored."""
    return _seeding(value, attrs, lambda seed, seed2: (seed, 0))


@fault()
def seeds_cut_to_32_bits(value: Array, **attrs: Any) -> Outputs:
    """Only the low 32 bits of each seed count."""
    return _seeding(value, attrs, lambda seed, seed2: (seed % 2**32, seed2 % 2**32))


@fault()
def seeds_added(value: Array, **attrs: Any) -> Outputs:
    """Only the sum of the seeds counts."""
    return _seeding(value, attrs, lambda seed, seed2: ((seed + seed2) % 2**64, 0))


@fault()
def seeds_interchangeable(value: Array, **attrs: Any) -> Outputs:
    """seed and seed2 can be swapped with no effect."""
    return _seeding(value, attrs, lambda seed, seed2: (min(seed, seed2), max(seed, seed2)))


@fault()
def pseudo_random_loses_a_bit(value: Array, **attrs: Any) -> Outputs:
    """Pseudo-random cuts ignore bit 40 of seed2."""
    mask = 2**40 if attrs.get("pseudo_random") else 0
    return run(value, attrs, start=lambda seed, seed2: generator(seed, seed2 and seed2 | mask))


@fault()
def zero_seeds_are_fixed(value: Array, **attrs: Any) -> Outputs:
    """With `deterministic`, seeds (0, 0) give every kernel the same cuts."""
    fixed = attrs.get("deterministic") and not (attrs.get("seed") or attrs.get("seed2"))
    return run(value, {**attrs, "seed": 87654321} if fixed else attrs)


@fault(repeatable=False)
def one_zero_seed_is_unseeded(value: Array, **attrs: Any) -> Outputs:
    """One zero seed is enough to make the cuts unpredictable."""
    return run(value, attrs, start=lambda seed, seed2: generator(seed, seed2) if seed and seed2 else generator(0, 0))


@fault(claims_stream=True)
def columns_draw_first(value: Array, **attrs: Any) -> Outputs:
    """The columns draw from TensorFlow's stream before the rows."""
    return _streaming(value, attrs, random_cuts, order=-1)


@fault(claims_stream=True)
def skips_no_spare_block(value: Array, **attrs: Any) -> Outputs:
    """A shuffle uses up blocks for its m - 1 words, not for m."""

    def thrifty(n: int, m: int, stream: Stream) -> Array:
        cuts = random_cuts(n, m, stream)
        stream.position -= math.ceil(m / 4) - math.ceil((m - 1) / 4)
        return cuts

    return _streaming(value, attrs, thrifty, order=1)


@fault(claims_stream=True)
def even_axis_draws_nothing(value: Array, **attrs: Any) -> Outputs:
    """An axis whose cells are all alike uses up no blocks."""

    def lazy(n: int, m: int, stream: Stream) -> Array:
        return random_cuts(n, m, stream) if n % m else from_gaps(wide_first(n, m))

    return _streaming(value, attrs, lazy, order=1)
