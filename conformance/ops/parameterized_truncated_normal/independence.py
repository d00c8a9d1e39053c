"""Are the samples independent, and alike wherever they lie in the output?

Each sample gives two marks, each nearly a fair coin whatever its law: whether it is above the median, and
whether it is outside the quartiles. The first sees correlation, and the second shared magnitudes.
"""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from opconform.backends.arrays import Array
from opconform.spec import parameterized_truncated_normal as spec

from ...judge import Deviation
from ...statistics import FALSE_ALARM, binomial_surprise, spend
from .law import Law

_FEWEST = 48
"""Fewer coins than this can all agree by chance."""
_MOST_BIAS = 0.1
"""A row that its dtype resolves too coarsely for fair marks is left out, so that it does not blunt the others."""
_MARKS = ("side of the median", "side of the quartiles")
_LANES = 16


def check_independence(law: Law, samples: Array, strides: Iterable[int]) -> None:
    """`strides` are distances that mean something in this output, such as the length of a batch."""
    if samples.size < _FEWEST:
        return
    quartiles, errors = law.quartiles, law.quartile_errors
    biases = np.stack([errors[:, 1], errors[:, 0] + errors[:, 2]], axis=1)
    fair = biases.max(axis=1) < _MOST_BIAS
    if not fair.all():
        samples, quartiles, biases = samples[fair], quartiles[fair], biases[fair]
    if samples.size < _FEWEST:
        return
    if samples.itemsize == 2:
        samples, quartiles = samples.astype(np.float32), quartiles.astype(np.float32)
    lower, middle, upper = ((samples > quartiles[:, [k]]).ravel() for k in range(3))
    marks = np.stack([middle, lower == upper])
    bias, atom = biases.max(axis=0), float(law.atom[fair].max())
    distances = _distances(samples.size, strides)
    _check_repeated_runs(samples.ravel(), atom)
    _check_copies(samples.ravel()[: 1 << 17], distances, atom)
    _check_pairs(marks, bias, distances)
    _check_places(marks, bias, distances)


def _distances(size: int, strides: Iterable[int]) -> list[int]:
    """Short lags, powers of two, the output's own strides, and the lengths of equal shares for a few threads."""
    shares = (share for threads in (2, 3, 4, 8) for share in (size // threads, -(-size // threads)))
    powers = (2**k for k in range(size.bit_length()))
    lags = {*range(1, 9), *powers, *shares, *strides, spec.SHARED_BATCH_SIZE}
    return sorted(lag for lag in lags if 0 < lag <= size - _FEWEST)


def _blocks(marks: Array, distances: list[int]) -> list[int]:
    """Lengths of a batch or a tile that leave enough seams to judge. Shorter ones show at short lags."""
    return [block for block in distances if 8 < block < marks.shape[1] / _FEWEST]


def _pairings(marks: Array, distances: list[int]) -> Iterator[tuple[str, Array, Array]]:
    """Ways to pair each sample with an earlier one."""
    for lag in distances:
        yield f"{lag} apart", marks[:, :-lag], marks[:, lag:]
    for block in _blocks(marks, distances):
        yield f"across the seams of blocks of {block}", marks[:, block - 1 : -1 : block], marks[:, block::block]
    for block in (marks.shape[1], *(distances if marks.shape[1] >= 1024 else ())):
        # Mirroring in blocks of up to 8 shows at short lags.
        if block > 8 and (block == marks.shape[1] or marks.shape[1] % block == 0 or block.bit_count() == 1):
            count = max(min(marks.shape[1], 1 << 13) // block, 1)
            blocks, half = marks[:, : count * block].reshape(2, count, block), min(block // 2, 1 << 12)
            yield f"at mirrored places in blocks of {block}", blocks[..., :half], blocks[..., : -half - 1 : -1]


def _check_pairs(marks: Array, bias: Array, distances: list[int]) -> None:
    """Whatever came before, a mark agrees with an earlier one with a chance within `bias` of a half."""
    names, rows = [], []
    for name, earlier, later in _pairings(marks, distances):
        agree = earlier == later
        names.append(name)
        rows.append((np.count_nonzero(agree[0]), np.count_nonzero(agree[1]), agree.size // 2))
    counts = np.array(rows)
    surprise = binomial_surprise(counts[:, :2], counts[:, 2:], 0.5 - bias, 0.5 + bias)
    pairing, mark = np.unravel_index(surprise.argmax(), surprise.shape)
    if surprise[pairing, mark] > 1:
        message = f"of {counts[pairing, 2]} pairs of samples {names[pairing]}, {counts[pairing, mark]} are on the same"
        raise Deviation(spec.INDEPENDENCE, "dependence", f"{message} {_MARKS[mark]}; required: about half")


def _check_places(marks: Array, bias: Array, distances: list[int]) -> None:
    """The marks are fair in each lane of a vector, in each stretch of the output, and at its ends and its blocks'."""
    length = marks.shape[1] // _LANES
    if length < _FEWEST:
        return
    whole = marks[:, : length * _LANES]
    ends = {"at the start": marks[:, :64], "at the end": marks[:, -64:]}
    for block in _blocks(marks, distances):
        ends[f"that start a block of {block}"] = marks[:, ::block]
        ends[f"that end a block of {block}"] = marks[:, block - 1 :: block]
    places = [whole.reshape(2, length, _LANES).swapaxes(1, 2), whole.reshape(2, _LANES, length)]
    places += [each[:, None] for each in ends.values()]
    counts = np.hstack([np.einsum("mps->mp", each.view(np.uint8), dtype=np.int32) for each in places])
    trials = np.array([length] * 2 * _LANES + [each.shape[1] for each in ends.values()])
    surprise = binomial_surprise(counts, trials, 0.5 - bias[:, None], 0.5 + bias[:, None])
    mark, place = np.unravel_index(surprise.argmax(), surprise.shape)
    if surprise[mark, place] > 1:
        names = [f"at offsets of {lane} modulo {_LANES}" for lane in range(_LANES)]
        names += [f"from offset {k * length} on" for k in range(_LANES)] + list(ends)
        side = ("above the median", "outside the quartiles")[mark]
        message = f"of {trials[place]} samples {names[place]}, {counts[mark, place]} are {side}; required: about half"
        raise Deviation(spec.LAW, "distribution", message)


def _check_copies(values: Array, distances: list[int], atom: float) -> None:
    """Whatever came before, a sample equals a given earlier one with a chance of one atom at most."""
    lags = [lag for lag in distances if lag < len(values)]
    copies = np.array([np.count_nonzero(values[lag:] == values[:-lag]) for lag in lags])
    surprise = binomial_surprise(copies, len(values) - np.array(lags), 0, atom)
    if surprise.max(initial=0) > 1:
        lag, count = lags[surprise.argmax()], copies[surprise.argmax()]
        message = f"{count} of {len(values)} samples equal the one {lag} before; chance gives {len(values) * atom:.3g}"
        raise Deviation(spec.INDEPENDENCE, "dependence", f"{message} at most, on average")


def _check_repeated_runs(values: Array, atom: float) -> None:
    """No run of samples comes twice, at any distance, even with other signs. This finds any short period.

    Two runs of w samples match with a chance of (2 atom)^w at most, and w makes that negligible for all pairs together.
    """
    magnitudes = np.abs(values).view(f"u{values.itemsize}")
    keys, length = magnitudes.astype(np.uint64), 1
    while len(values) ** 2 / 2 * (2 * atom) ** length > FALSE_ALARM:
        if 4 * length > len(values) or 2 * atom >= 1:
            return
        longer = keys[:-length] * np.uint64(pow(0x9E3779B97F4A7C15, length, 2**64))
        keys = np.add(longer, keys[length:], out=longer)
        length *= 2
    spend(1)
    # In a long output, a sixteenth of the runs is enough. They are chosen by content, so a copy is chosen too.
    ordered = np.sort(keys[keys < 2**60] if len(keys) > 1 << 16 else keys)
    for key in ordered[1:][ordered[1:] == ordered[:-1]][:4]:
        first, second = np.flatnonzero(keys == key)[:2]
        if np.array_equal(magnitudes[first : first + length], magnitudes[second : second + length]):
            message = f"the {length} samples from offset {first} come again, signs aside, from offset {second}"
            raise Deviation(spec.INDEPENDENCE, "dependence", f"{message}, {second - first} later")


def strides_of(shape: tuple[int, ...]) -> list[int]:
    strides = [math.prod(shape[axis:]) for axis in range(1, len(shape))]
    return strides + [2 * stride for stride in strides[:1]]
