"""The truncated normal law, and the band round it that a kernel's rounding may use.

A kernel is sound if each sample can be had by drawing from the exact law, with an error of at most `grain`
in probability, then moving at most `blur`, then rounding to the dtype.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from opconform.backends.arrays import Array, dtype_name, round_to, view
from opconform.spec import parameterized_truncated_normal as spec
from opconform.spec.arithmetic import FLOAT16, FLOAT64, FORMATS, Format

_DEPTH = 32
"""The law is integrated out to where its density is exp(-_DEPTH) of the peak: 8 stdevs of a plain normal."""
_QUARTERS = np.array([0.25, 0.5, 0.75])
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(32)
"""Enough for an error under 1e-8 over that range, which `grain` dwarfs."""
_NODE_POWERS = (_NODES + 1) ** np.arange(3)[:, None]


def _underflow(format: Format) -> float:
    """The most that four operations lose to underflow. Only float16 has to keep its subnormals."""
    return 4 * format.smallest_normal * (format.unit_roundoff if format == FLOAT16 else 1)


@dataclass(frozen=True)
class Law:
    """One law for each row of samples. The parameters are float64 columns."""

    dtype: np.dtype[Any]
    mean: Array
    stdev: Array
    low: Array
    high: Array

    @classmethod
    def of(cls, parameters: Sequence[Array]) -> "Law":
        """One row for each batch, or a single row if they all have the same parameters."""
        columns = np.empty((4, np.broadcast(*parameters).size, 1))
        for column, parameter in zip(columns, parameters):
            column[:, 0] = parameter
        if columns.size and (columns == columns[:, :1]).all():
            return _single(parameters[0].dtype, columns[:, 0].tobytes())
        return cls(parameters[0].dtype, *columns)

    def __len__(self) -> int:
        return len(self.mean)

    def __getitem__(self, rows: Any) -> "Law":
        return Law(self.dtype, self.mean[rows], self.stdev[rows], self.low[rows], self.high[rows])

    def show(self, value: Any) -> str:
        """With the digits that tell it from its neighbours in the dtype."""
        return str(self.dtype.type(value))

    def describe(self, row: int) -> str:
        mean, stdev, low, high = (self.show(each[row, 0]) for each in (self.mean, self.stdev, self.low, self.high))
        return f"mean {mean}, stdev {stdev} and bounds [{low}, {high}]"

    @cached_property
    def format(self) -> Format:
        return FORMATS[dtype_name(self.dtype)]

    def standardised(self, dtype: Any) -> tuple[Array, Array]:
        """The bounds in stdevs from the mean, in this dtype's arithmetic."""
        mean, stdev, low, high = (each.astype(dtype) for each in (self.mean, self.stdev, self.low, self.high))
        return (low - mean) / stdev, (high - mean) / stdev

    # The exact law. It is measured in stdevs from its mode, so that no tail is too far and no interval too narrow.

    @cached_property
    def mode(self) -> Array:
        return np.minimum(np.maximum(self.mean, self.low), self.high)

    @cached_property
    def slope(self) -> Array:
        """The mode's distance from the mean. At s from the mode, the density is exp(-s (s / 2 + slope)) of the peak."""
        return (self.mode - self.mean) / self.stdev

    @cached_property
    def extent(self) -> tuple[Array, Array]:
        """Where the law starts and stops, to _DEPTH."""
        reach = 2 * _DEPTH / (np.abs(self.slope) + np.hypot(self.slope, (2 * _DEPTH) ** 0.5))
        start, stop = (self.low - self.mode) / self.stdev, (self.high - self.mode) / self.stdev
        return np.maximum(start, -reach), np.minimum(stop, reach)

    @cached_property
    def mass(self) -> Array:
        return self._mass_below(self.extent[1])

    @cached_property
    def spread(self) -> Array:
        """The width of a uniform law with the same peak density."""
        return self.mass * self.stdev

    def _mass_below(self, offsets: Array) -> Array:
        """By Gauss-Legendre quadrature, which has none of the cancellation of a difference of erfs."""
        start = self.extent[0]
        half = (offsets - start) / 2
        # The density's exponent is a quadratic in the node's place, so one matrix product gives it at every node.
        terms = np.empty((*half.shape, 3))
        terms[..., 0] = start * (-start / 2 - self.slope)
        terms[..., 1] = half * (-start - self.slope)
        terms[..., 2] = half * half / -2
        exponents = terms.reshape(-1, 3) @ _NODE_POWERS
        return half * (np.exp(exponents, out=exponents) @ _WEIGHTS).reshape(half.shape)

    def cdf(self, values: Array) -> Array:
        start, stop = self.extent
        return self._mass_below(np.minimum(np.maximum((values - self.mode) / self.stdev, start), stop)) / self.mass

    @cached_property
    def quartiles(self) -> Array:
        """[rows, 3], in the dtype. Newton's method closes in from the mode, on either side of which it is monotone."""
        targets = self.mass * _QUARTERS
        offsets = targets - self._mass_below(np.zeros_like(self.mass))
        for _ in range(3):
            offsets += (targets - self._mass_below(offsets)) * np.exp(offsets * (offsets / 2 + self.slope))
        return round_to(self.mode + offsets * self.stdev, self.dtype)

    # What the rulings leave open.

    @cached_property
    def invalid(self) -> Array:
        return ~((self.stdev > 0) & (self.low < self.high))

    @cached_property
    def undefined(self) -> Array:
        return ~(np.isfinite(self.mean) & np.isfinite(self.stdev))

    @cached_property
    def unrepresentable(self) -> Array:
        """The standardised bounds are undefined, overflow or collapse in float64, or flushing makes the law invalid."""
        a, b = self.standardised(np.float64)
        overflows = (np.isinf(a) != np.isinf(self.low)) | (np.isinf(b) != np.isinf(self.high)) | np.isinf(self.slope**2)
        flushed = (self.stdev < self.flushed_below) | (np.maximum(-self.low, self.high) < self.flushed_below)
        return self.undefined | overflows | flushed | ~(b - a >= FLOAT64.smallest_normal)

    @cached_property
    def flushed_below(self) -> float:
        return 0.0 if self.format == FLOAT16 else self.format.smallest_normal

    @cached_property
    def overflows(self) -> Array:
        """A likely sample, or its distance from the mean, is beyond the dtype's range."""
        ends = self.mode + np.hstack(self.extent) * self.stdev
        farthest = np.maximum(np.abs(ends), np.abs(ends - self.mean)).max(axis=1, keepdims=True)
        return ~(farthest <= self.format.largest)

    @cached_property
    def judged_rows(self) -> Array:
        """The rest have only their bounds judged."""
        return np.flatnonzero(~(self.unrepresentable | self.overflows))

    @cached_property
    def limits(self) -> tuple[Array, Array]:
        """The bounds, except that a subnormal one may be flushed, and only a sample that overflows may be infinite."""
        largest = np.where(self.overflows, np.inf, self.format.largest)
        low = np.where(np.abs(self.low) < self.flushed_below, np.minimum(self.low, 0), self.low)
        high = np.where(np.abs(self.high) < self.flushed_below, np.maximum(self.high, 0), self.high)
        return np.maximum(low, -largest), np.minimum(high, largest)

    # The slack.

    @cached_property
    def grain(self) -> float:
        """The error in probability. It covers uniforms of 23 bits (10 in float16) and Box-Muller's floor of 1e-7."""
        return 2.0**-9 if self.format == FLOAT16 else 2.0**-20

    @cached_property
    def _working(self) -> tuple[Any, Any]:
        """The unit roundoff and the underflow of the narrowest format in which the standardised bounds differ."""
        *narrower, widest = spec.WORKING_FORMATS[self.format.name]
        unit: Any = widest.unit_roundoff
        underflow: Any = _underflow(widest)
        for format in reversed(narrower):
            holds = np.not_equal(*self.standardised(format.name))
            unit, underflow = (
                np.where(holds, format.unit_roundoff, unit),
                np.where(holds, _underflow(format), underflow),
            )
        return unit, underflow

    @cached_property
    def _span(self) -> Array:
        return np.minimum(self.high - self.low, self.stdev)

    def blur(self, values: Array, span: Array | None = None) -> Array:
        """How far a kernel's arithmetic may move a sample x, before its last rounding.

        With unit roundoff u, and in stdevs: standardising moves a bound a by 2u|a|; drawing z and scaling it add
        2u|z|; and uniform proposals, whose interval of width d starts within min(d, 1.3) + |z| of z, bring the total
        to at most 4u|z| + u min(4d, 5.2). Rounding z^2 / 2 in an acceptance test, or inverting the logarithm of a
        tail, is worth up to 4u|z| more. 2u|x| covers a wider kernel's own addition of the mean. A kernel that
        inverts the distribution function in float64 has z to 8 of float64's roundoffs, however narrow the interval.
        """
        unit, underflow = self._working
        rounding = 8 * unit * np.abs(values - self.mean) + 8 * unit * (self._span if span is None else span)
        floor = (underflow + 8 * FLOAT64.unit_roundoff) * self.stdev + _underflow(self.format)
        return rounding + 2 * unit * np.abs(values) + floor

    def band(self, samples: Array) -> tuple[Array, Array]:
        """The least and the most that the exact law's distribution function can have been, at these samples' draws."""
        values = samples.astype(np.float64)
        below, above = (np.nextafter(samples, self.dtype.type(end)).astype(np.float64) for end in (-np.inf, np.inf))
        blur = self.blur(values)
        # A kernel may keep off the bounds themselves, and put their samples on the next value.
        lowest = np.where(below <= self.low, -np.inf, values - (values - below) / 2 - blur)
        highest = np.where(above >= self.high, np.inf, values + (above - values) / 2 + blur)
        least, most = self.cdf(np.array([lowest, highest]))
        return np.maximum(least - self.grain, 0), np.minimum(most + self.grain, 1)

    @cached_property
    def quartile_errors(self) -> Array:
        """How far the share of samples up to each quartile may be from its nominal value."""
        least, most = self.band(self.quartiles)
        return np.maximum(most - _QUARTERS, _QUARTERS - least)

    @cached_property
    def coarsest_step(self) -> Array:
        """The most that blur and rounding merge, as a share of the law.

        Density times blur peaks within a stdev of the mode. An inverse-CDF kernel's samples are no finer than
        u stdevs, however narrow the interval.
        """
        gap = 2 * self.format.unit_roundoff * (np.abs(self.mode) + self._span)
        blur = self.blur(self.mode, span=3 * self.stdev)
        return 2 * (gap + blur) / self.spread

    @cached_property
    def atom(self) -> Array:
        """The greatest chance of any one value. A float64 kernel's uniforms have 31 bits at least."""
        return np.minimum(self.coarsest_step + (2.0**-30 if self.format == FLOAT64 else 2 * self.grain), 1)


@lru_cache(512)
def _single(dtype: np.dtype[Any], parameters: bytes) -> Law:
    """Many small calls share one law, whose properties cost more to work out than their samples do to judge."""
    return Law(dtype, *np.frombuffer(parameters).reshape(4, 1, 1))


def validate(inputs: Sequence[Array]) -> None:
    """The spec's validation, of every batch at once."""
    tensors = [view(each) for each in inputs]
    spec.validate(*tensors)
    if spec.batching(*tensors).batches:
        law = Law.of(inputs[1:])
        spec.validate_batch(*(each.item(law.invalid.argmax()) for each in (law.stdev, law.low, law.high)))
