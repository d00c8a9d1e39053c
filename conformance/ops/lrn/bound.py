"""How far a sound kernel's base n and scale n^-beta may be from the exact ones, and so LRN's bound.

u is the relative error of one operation, t what one may lose to underflow, and m the number of terms in the window.
A value's *drift* is a limit on |ln(computed / exact)|. Drifts add under multiplication, and d allows exp(d) - 1.

- The squares and their sum, in any order, drift by m*u. Rounding alpha and bias, and using them, takes under 4*u.
  Adding zero is exact, so in a wide window m counts only the nonzero terms.
- If alpha and bias differ in sign, that error is relative to |bias| + |alpha| * energy, not to n.
- Each square and each product with alpha may lose t, and so may bias. A subnormal alpha may lose t as well.
- The power multiplies n's drift by |beta|. Rounding beta, ln n and their product adds 4*u*|beta * ln n|.
  8*u pays for the power's own error, or two roots and a division, and for the last product and its rounding.
- An element is not judged if its energy overflows, if n or its power or their reciprocals leave the normal range
  (at beta 0.75 the power is n * sqrt(n)), or if n may come out as zero or less.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from opconform.backends.arrays import Array
from opconform.backends.numpy.response_normalization import bases, energies, window_sums
from opconform.spec.arithmetic import FLOAT16, FORMATS, Format
from opconform.spec.lrn import Attrs

from ...precision import Arithmetic
from .portable import LN2, growth, octaves

Scales = Callable[[Array, Attrs], Array]

WIDE_RADIUS = 16
"""Above this, counting nonzero terms is worth its time: it keeps sparse 16-bit cases sharp."""


class Limits(NamedTuple):
    """The worst that the permitted arithmetic may do."""

    roundoff: float
    underflow: float
    smallest_normal: float
    largest: float
    narrowings: int
    """1 if an input may be narrowed before it is used, else 0."""

    @classmethod
    def of(cls, dtype: str, arithmetic: Arithmetic) -> Self:
        own: Format = FORMATS[dtype]
        # float16's subnormals are kept, so it loses at most their spacing.
        underflow = own.smallest_normal * (2 * own.unit_roundoff if own == FLOAT16 else 1)
        if not (narrow := arithmetic.narrow):
            return cls(own.unit_roundoff, underflow, own.smallest_normal, own.largest, 0)
        return cls(
            max(own.unit_roundoff, 2 * narrow.unit_roundoff),  # truncation loses twice what rounding does
            max(underflow, narrow.smallest_normal),
            max(own.smallest_normal, narrow.smallest_normal),
            min(own.largest, narrow.largest),
            1,
        )

    @property
    def drift(self) -> float:
        """Of one operation: -ln(1 - u) is less than this."""
        return self.roundoff / (1 - self.roundoff)

    @property
    def octaves(self) -> int:
        """Within this many powers of two of 1, a number and its reciprocal are both normal."""
        return 1 - int(np.frexp(self.smallest_normal)[1])


class Normalization(NamedTuple):
    """A block's bases and scales in float64. The drifts are infinite or NaN where nothing is judged."""

    base: Array
    scale: Array
    base_drift: Array
    scale_drift: Array


class Expected(NamedTuple):
    """A block of an `expectation`. A bound that is NaN counts as infinite."""

    exact: Array
    bound: Array
    nan_permitted: Array | bool = False


def normalization(x: Array, attrs: Attrs, limits: Limits, scales: Scales) -> Normalization:
    alpha, bias, beta = abs(attrs.alpha), abs(attrs.bias), abs(attrs.beta)
    energy = energies(x, attrs, np.float64)
    base = bases(energy, attrs)
    terms = count_terms(x, attrs.depth_radius)

    drift = (terms + (4 + 2 * limits.narrowings)) * limits.drift
    lost = (terms * (alpha + 1) + 2) * limits.underflow
    if 0 < alpha < limits.smallest_normal:
        lost = lost + 2 * limits.underflow * energy
    overflows = energy * (1 + growth(drift)) > limits.largest
    if attrs.alpha * attrs.bias < 0:
        size = bias + alpha * energy
        overflows |= size * (1 + growth(drift)) > limits.largest
        drift, lost = np.zeros(1), lost + (size + lost) * growth(drift)
    drift = drift + lost / np.maximum(base - lost, 0)  # -ln(1 - e) is less than e / (1 - e)

    distance = octaves(base)
    out_of_range = (distance + drift / LN2) * highest_power(beta) > limits.octaves
    drift[overflows | out_of_range | (max(alpha, bias, beta) > limits.largest)] = np.inf
    scale_drift = beta * (drift + distance * (4 * LN2 * limits.drift)) + 8 * limits.drift
    return Normalization(base, scales(base, attrs), drift, scale_drift)


def highest_power(beta: float) -> float:
    """Of the base, among a sound kernel's intermediates."""
    return 1.5 if beta == 0.75 else max(1.0, abs(beta))


def count_terms(values: Array, radius: int) -> Array:
    """For each window, at least the number of its nonzero values."""
    depth = values.shape[1]
    if min(radius, depth) > WIDE_RADIUS and not values.all():
        return window_sums((values != 0).astype(np.float64), radius)
    channels = np.arange(depth, dtype=np.float64)
    return np.minimum(channels, radius) + np.minimum(channels[::-1], radius) + 1


def anywhere_in_window(marked: Array, radius: int) -> Array:
    return window_sums(marked, radius)  # NumPy adds booleans with `or`


def spreads_nan(attrs: Attrs, limits: Limits) -> bool:
    """If alpha or beta is zero, or may be flushed, a kernel need not look at the window at all."""
    return min(abs(attrs.alpha), abs(attrs.beta)) >= limits.smallest_normal


def expect(inputs: list[Array], attrs: Attrs, limits: Limits, scales: Scales) -> Expected:
    (x,) = inputs
    base, scale, _, drift = normalization(x, attrs, limits, scales)
    exact = scale * x
    size = np.abs(exact)
    # A subnormal input may be flushed, and so may the result.
    bound = size * growth(drift) + limits.underflow * (1 + scale)
    if limits.narrowings:
        bound[size + bound > limits.largest] = np.inf
    if np.isfinite(x).all() or not spreads_nan(attrs, limits):
        return Expected(exact, bound)

    # NaN in the window gives NaN. Beside an infinity the result is IEEE 754's, or NaN, which Newton's method
    # and compensated sums give. An exponential that stops at the smallest normal number is near enough to zero.
    beside_infinity = (base == np.inf) & np.isfinite(x) & (attrs.beta > 0)
    bound = np.where(beside_infinity, limits.underflow * (1 + 2 * np.abs(x)), bound)
    bound[anywhere_in_window(np.isnan(x), attrs.depth_radius)] = 0
    return Expected(exact, bound, beside_infinity)
