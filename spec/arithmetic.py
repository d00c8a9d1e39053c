"""Exact arithmetic, and the roundings that bring its results into a dtype."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias

import mpmath

mp = mpmath.MPContext()
"""Stands in for the real numbers where a result is irrational. Its own context leaves a caller's alone."""
mp.prec = 320

Real: TypeAlias = Any
"""An unrounded value: an int, a Fraction, an mpmath number or a float. It may be infinite or NaN."""


@dataclass(frozen=True)
class Format:
    """A binary floating-point format, with subnormals, infinities and NaN."""

    name: str
    precision: int
    """Significant bits, the leading one included."""
    max_exponent: int

    @property
    def unit_roundoff(self) -> float:
        """The largest relative error of rounding a normal number."""
        return 2.0**-self.precision

    @property
    def smallest_normal(self) -> float:
        return 2.0 ** (1 - self.max_exponent)

    @property
    def largest(self) -> float:
        return math.ldexp(2 - 2 * self.unit_roundoff, self.max_exponent)

    def round(self, value: Real) -> float:
        """The nearest number of this format, ties to even. Beyond the largest it is infinite."""
        try:
            near = float(value)
            if near == 0 or not math.isfinite(near):
                return near
            exponent = max(math.frexp(near)[1] - 1, 1 - self.max_exponent)
            last_place = exponent - (self.precision - 1)
            rounded = math.ldexp(_count_units(value, last_place), last_place)
        except OverflowError:
            return math.inf if value > 0 else -math.inf
        return math.copysign(rounded if abs(rounded) <= self.largest else math.inf, near)


def _count_units(value: Real, exponent: int) -> int:
    """The whole number nearest to value / 2**exponent, ties to even."""
    if isinstance(value, float):
        return round(math.ldexp(value, -exponent))
    if isinstance(value, int | Fraction):
        return round(value / Fraction(2) ** exponent)
    return int(mp.nint(mp.ldexp(value, -exponent)))


FLOAT16 = Format("float16", precision=11, max_exponent=15)
BFLOAT16 = Format("bfloat16", precision=8, max_exponent=127)
FLOAT32 = Format("float32", precision=24, max_exponent=127)
FLOAT64 = Format("float64", precision=53, max_exponent=1023)
FORMATS = {each.name: each for each in (FLOAT16, BFLOAT16, FLOAT32, FLOAT64)}


def power(base: Real, exponent: float) -> Real:
    """As in IEEE 754, x^0 and 1^x are 1 even if x is infinite or NaN. mpmath's versions differ on that."""
    return mp.one if exponent == 0 or base == 1 else base**exponent


def wrap_int32(value: Real) -> int:
    """Two's-complement wrap-around."""
    return (int(value) + 2**31) % 2**32 - 2**31


_PRODUCT_BITS = 2 * 1074
"""Every product of two float64 numbers is a whole multiple of 2**-_PRODUCT_BITS."""


def exact_dot(pairs: Iterable[tuple[float, float]]) -> Real:
    """The sum of the pairs' products, unrounded. Infinities and NaN combine as in IEEE 754."""
    total, non_finite = 0, 0.0
    for left, right in pairs:
        if math.isfinite(left) and math.isfinite(right):
            (p, q), (r, s) = left.as_integer_ratio(), right.as_integer_ratio()
            total += (p * r) << (_PRODUCT_BITS + 1 - (q * s).bit_length())
        else:
            non_finite += left * right
    return Fraction(total, 1 << _PRODUCT_BITS) if non_finite == 0 else non_finite
