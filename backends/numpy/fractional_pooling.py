"""FractionalMaxPool: the spec's sequences without its loops, then one pass down and one across."""

import math
from typing import Any

import numpy as np

from opconform.spec import fractional_max_pool as spec
from opconform.spec.philox import Stream, resolve_seeds

from ..arrays import Array, as_array, view
from .philox import blocks

_FEW_BLOCKS = 8
"""Up to here the spec's own Philox is quicker than setting up the vectorized one."""
_NARROW_CELL = 8
"""Up to this width a pass for each offset is quickest. Wider cells are reduced one by one."""


def fractional_max_pool(value: Any, **attrs: Any) -> tuple[Array, Array, Array]:
    value, typed = as_array(value), spec.Attrs(**attrs)
    spec.validate(view(value), typed)
    _, height, width, _ = spec.shape(view(value), typed)
    stream = Stream(*resolve_seeds(typed.seed, typed.seed2))
    cut = pseudo_random_cuts if typed.pseudo_random else random_cuts
    rows, columns = cut(value.shape[1], height, stream), cut(value.shape[2], width, stream)
    return pool(value, rows, columns, typed.overlapping), rows, columns


def pseudo_random_cuts(n: int, m: int, stream: Stream) -> Array:
    offset = spec.pseudo_random_offset(n, m, stream)
    cuts = np.ceil(n / m * (np.arange(m + 1) + offset)).astype(np.int64) - 1
    cuts[0], cuts[-1] = 0, n
    return cuts


def random_cuts(n: int, m: int, stream: Stream) -> Array:
    narrow, wide_count = divmod(n, m)
    count = math.ceil(m / 4)
    if wide_count == 0:
        stream.position += count
        return np.arange(m + 1, dtype=np.int64) * narrow
    origins = shuffled(_words(stream, count)[:m])
    cuts = np.zeros(m + 1, np.int64)
    np.cumsum(narrow + (origins < wide_count), out=cuts[1:])
    return cuts


def _words(stream: Stream, count: int) -> Array:
    if count <= _FEW_BLOCKS:
        return np.array([stream.words() for _ in range(count)], np.uint32).ravel()
    stream.position += count
    return blocks(stream.seed, stream.seed2, stream.position - count, count).ravel()


def shuffled(words: Array) -> Array:
    """Where each item started, once every step i has swapped place i with place i + words[i] % (m - i).

    Step i settles place i with whatever lies at its target. That is the target's first item, unless an earlier
    step had the same target; then it is the item which that step evicted. A step evicts its own place's first
    item, or else the one evicted by the last step to target that place. Such chains are followed by doubling.
    """
    m = len(words)
    evicted = np.arange(m)
    targets = evicted + words % (m - evicted)
    steps = targets.argsort(kind="stable")
    targets = targets[steps]
    repeats = targets[1:] == targets[:-1]
    is_last = np.append(~repeats, True)
    evicted[targets[is_last]] = steps[is_last]
    while not np.array_equal(further := evicted[evicted], evicted):
        evicted = further
    np.copyto(targets[1:], evicted[steps[:-1]], where=repeats)
    further[steps] = targets
    return further


def pool(value: Array, rows: Array, columns: Array, overlapping: bool) -> Array:
    """The maxima, with NaN skipped."""
    output = pool_spreading_nan(value, rows, columns, overlapping)
    if output.dtype.kind == "f" and np.isnan(output).any():
        del output
        return pool_spreading_nan(np.where(np.isnan(value), -np.inf, value), rows, columns, overlapping)
    return output


def pool_spreading_nan(value: Array, rows: Array, columns: Array, overlapping: bool) -> Array:
    return _pool_axis(_pool_axis(value, 1, rows, overlapping), 2, columns, overlapping)


def _pool_axis(value: Array, axis: int, cuts: Array, overlapping: bool) -> Array:
    """A cell narrower than the widest reads its last element again, which changes no maximum."""
    first = cuts[:-1]
    last = np.minimum(cuts[1:], cuts[-1] - 1) if overlapping else cuts[1:] - 1
    widest = int((last - first).max()) + 1
    if widest <= _NARROW_CELL:
        greatest = value.take(first, axis)
        for offset in range(1, widest):
            np.maximum(greatest, value.take(np.minimum(first + offset, last), axis), out=greatest)
        return greatest
    greatest = np.maximum.reduceat(value, first, axis)
    return np.maximum(greatest, value.take(last, axis), out=greatest)
