"""Logarithms and powers from IEEE 754's basic operations, which give the same bits on any machine."""

import math

import numpy as np

from opconform.backends.arrays import Array
from opconform.backends.numpy.response_normalization import QUICK_SCALES
from opconform.spec.lrn import Attrs

LN2 = 0.6931471805599453
_ATANH_SERIES = [2 / (2 * k + 1) for k in reversed(range(7))]
_EXP_SERIES = [1 / math.factorial(k) for k in reversed(range(11))]


def portable_scales(base: Array, attrs: Attrs) -> Array:
    """base^-beta in float64, to about 1e-12 * (1 + |beta|) of its size."""
    if attrs.beta in QUICK_SCALES:
        return QUICK_SCALES[attrs.beta](base)
    fraction, exponent = np.frexp(base)
    ratio = (fraction - math.sqrt(0.5)) / (fraction + math.sqrt(0.5))
    log2 = ratio * np.polyval(_ATANH_SERIES, ratio * ratio) / LN2 + (exponent - 0.5)
    log2 = np.where(base == np.inf, np.inf, np.where(base > 0, log2, np.nan))
    power = np.clip(-attrs.beta * log2, -2000, 2000)
    whole = np.rint(np.nan_to_num(power))
    return np.ldexp(np.polyval(_EXP_SERIES, (power - whole) * LN2), whole.astype(np.int32))


def octaves(base: Array) -> Array:
    """At least |log2(base)|, and less than 0.18 more: a float64's bits follow its logarithm to within 0.0861."""
    return np.abs(base.view(np.int64) * 2.0**-52 - 1023) + 0.0861


def growth(drift: Array) -> Array:
    """At least exp(drift) - 1, by Pade's approximant, which is infinite from 2 on."""
    return drift / np.maximum(1 - 0.5 * drift, 0)
