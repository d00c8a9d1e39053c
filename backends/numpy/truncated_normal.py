"""ParameterizedTruncatedNormal: the spec's rejection sampler, thousands of candidates at a time."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from opconform.spec import parameterized_truncated_normal as spec
from opconform.spec.philox import resolve_seeds

from ..arrays import Array, as_array, as_parameters, dtype_name, round_to, view
from . import philox

_WINDOW = 1 << 13
"""The most blocks held at once."""
_PLANNED_AT_ONCE = 1 << 13
_NORMAL, _UNIFORM, _EXPONENTIAL = _METHODS = ("normal", "uniform", "exponential")


class Plan(NamedTuple):
    """The spec's Plan. Its numbers are NumPy scalars of the working dtype, so each operation rounds to it."""

    method: str
    a: Any
    b: Any
    rate: Any
    scale: Any
    mean: Any


def parameterized_truncated_normal(
    shape: Any, means: Any, stdevs: Any, minvals: Any, maxvals: Any, **attrs: Any
) -> Array:
    typed = spec.Attrs(**attrs)
    parameters = as_parameters(means, stdevs, minvals, maxvals)
    tensors = [view(each) for each in (as_array(shape), *parameters)]
    spec.validate(*tensors)
    layout = spec.batching(*tensors)
    output = np.empty(math.prod(layout.output_shape), parameters[0].dtype)
    draws = _Draws(resolve_seeds(typed.seed, typed.seed2), blocks_expected=output.size + 2 * layout.batches + 8)
    with np.errstate(all="ignore"):
        for first, stop, plan in _runs(parameters, layout.batches):
            _fill(output[first * layout.size : stop * layout.size], layout.size, plan, draws)
    if output.size:
        low, high = (bound.reshape(-1, 1) for bound in parameters[2:])
        rows = output.reshape(max(len(low), len(high)), -1)
        np.copyto(rows, low, where=rows < low)
        np.copyto(rows, high, where=rows > high)
    return output.reshape(layout.output_shape)


def _runs(parameters: list[Array], batches: int) -> Iterator[tuple[int, int, Plan]]:
    """Each run of batches with equal parameters: its first batch, the one after its last, and its plan."""
    step = _PLANNED_AT_ONCE if any(each.size > 1 for each in parameters) else max(batches, 1)
    for start in range(0, batches, step):
        stop = min(start + step, batches)
        columns = [each[start:stop] if each.size > 1 else each.ravel() for each in parameters]
        table = np.array(np.broadcast_arrays(*columns))
        changes = np.flatnonzero((table[:, 1:] != table[:, :-1]).any(axis=0)) + 1
        firsts = np.append(0, changes)
        limits = [*(start + firsts).tolist(), stop]
        yield from zip(limits, limits[1:], _plans(table[:, firsts]))


def _plans(table: Array) -> Iterator[Plan]:
    """`spec.plan_batch` for each column of parameters. It is left to plan, or refuse, the unusual ones itself."""
    dtype = dtype_name(table.dtype)
    format = spec.WORKING_FORMATS[dtype][0]
    mean, stdev, low, high = table.astype(format.name)
    mirrored = (low == -np.inf) | (high < mean)
    near, far, scale = np.where(mirrored, (high, low, -stdev), (low, high, stdev))
    a, b = (near - mean) / scale, (far - mean) / scale
    root = np.sqrt(a * a + 4)
    cutoff = 2 * philox.rounded(np.exp, 0.5 + a * (a - root) / 4) / (a + root)
    reach = spec.NORMAL_METHOD_REACH
    normal = ((a < -reach) & (b >= 0)) | ((b > reach) & (a <= 0))
    usual = (stdev > 0) & np.isfinite(a) & (np.isfinite(b) | np.isinf(far)) & (b - a >= format.smallest_normal)
    # float64's exp may be an ulp off, which must not change the method.
    usual &= normal | (np.isfinite(root) & (np.abs(b - a - cutoff) > 8 * format.unit_roundoff * cutoff))
    methods = np.where(normal, 0, np.where(b - a < cutoff, 1, 2)).tolist()
    for j, numbers in enumerate(zip(a, b, (a + root) / 2, scale, mean)):
        if usual[j]:
            yield Plan(_METHODS[methods[j]], *numbers)
        else:
            plan = spec.plan_batch(dtype, *table[:, j].tolist())
            yield Plan(plan.method, *np.array([plan.a, plan.b, plan.rate, plan.scale, plan.mean], plan.format.name))


class _Draws:
    """The stream's random numbers. Many small batches share one window of blocks, converted once for each use."""

    def __init__(self, seeds: tuple[int, int], blocks_expected: int) -> None:
        self.seeds, self.blocks_expected = seeds, blocks_expected
        self.position = self.start = 0
        self.words: Array = np.empty((0, 4), np.uint32)
        self.converted: dict[tuple[str, Any], Array] = {}

    def ahead(self, method: str, dtype: Any, count: int) -> Array:
        """The next `count` blocks, flat. The exponential method's have -log(u) in place of each u."""
        if self.position + count > self.start + len(self.words):
            window = max(count, min(self.blocks_expected - self.position, _WINDOW), self.blocks_expected // 8)
            self.words = philox.blocks(*self.seeds, self.position, min(window, _WINDOW))
            self.start, self.converted = self.position, {}
        numbers = self.converted.get((method, dtype))
        if numbers is None:
            numbers = (philox.normals if method == _NORMAL else philox.uniforms)(self.words, dtype)
            if method == _EXPONENTIAL:
                numbers[0::2] = -philox.rounded(np.log, numbers[0::2])
            self.converted[method, dtype] = numbers
        first, per_block = self.position - self.start, len(numbers) // len(self.words)
        return numbers[first * per_block : (first + count) * per_block]


def _fill(output: Array, size: int, plan: Plan, draws: _Draws) -> None:
    """Fill consecutive batches of `size` samples that share a plan."""
    dtype = plan.a.dtype
    per_block = 2 if dtype.itemsize == 8 else 4
    per_round = per_block // 2 if plan.method == _EXPONENTIAL else per_block
    blocks_per_round = 2 if plan.method == _UNIFORM else 1
    done = 0
    while done < len(output):
        wanted = len(output) - done
        # Most intervals accept over four candidates in five. The others take another pass.
        rounds = min(int(1.25 * wanted / min(per_round, size)) + 4, _WINDOW // blocks_per_round)
        z, accepted = _candidates(plan, draws.ahead(plan.method, dtype, rounds * blocks_per_round), per_round)
        kept = accepted.nonzero()[0]
        left_in_batch = size - done % size
        if left_in_batch < min(wanted, len(kept)) and per_round > 1:
            kept = _without_leftovers(kept, per_round, left_in_batch, size)
        if len(kept) >= wanted:
            kept = kept[:wanted]
            rounds = kept.item(-1) // per_round + 1
        draws.position += rounds * blocks_per_round
        samples = z[kept] * plan.scale + plan.mean
        output[done : done + len(kept)] = samples if dtype == output.dtype else round_to(samples, output.dtype)
        done += len(kept)


def _candidates(plan: Plan, numbers: Array, per_round: int) -> tuple[Array, Array]:
    """Values of z, and which of them are accepted."""
    method, a, b, rate, _, _ = plan
    if method == _NORMAL:
        return numbers, (numbers >= a) & (numbers <= b)
    if method == _UNIFORM:
        whole_blocks = numbers.view(f"V{per_round * numbers.itemsize}")
        u, v = whole_blocks[0::2].copy().view(a.dtype), whole_blocks[1::2].copy().view(a.dtype)
        z = u * (b - a) + a
        return z, v <= philox.rounded(np.exp, ((0 if a < 0 else a * a) - z * z) / 2)
    z = numbers[0::2] / rate + a
    x = rate - z if a < rate else np.full_like(z, a - rate)
    return z, (z < b) & (numbers[1::2] <= philox.rounded(np.exp, x * x / -2))


def _without_leftovers(accepted: Array, per_round: int, left_in_batch: int, size: int) -> Array:
    """Drop the accepted candidates, given by position, that follow the end of a batch in its last round."""
    rounds = accepted >> (per_round.bit_length() - 1)
    round_ends = np.cumsum(np.bincount(rounds))[rounds]
    # Where a batch ends depends on where the one before it ended, so this chain has to be walked.
    ends, last, lasts = round_ends.data, left_in_batch - 1, []
    while last < len(ends):
        lasts.append(last)
        last = ends[last] + size - 1
    followers = np.array(lasts)[:, None] + np.arange(1, per_round)
    return np.delete(accepted, followers[followers < round_ends[lasts][:, None]])
