"""A plain QuantizedInstanceNorm whose parts the catalogued kernels replace. It works on [plane, pixel] arrays."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opconform.backends.arrays import Array, view
from opconform.backends.numpy.instance_norm import code_moments, from_planes, round_half_away, to_planes
from opconform.spec import quantized_instance_norm as spec

from ...case import Outputs

Normalise = Callable[[Array, float, float, float], Array]
"""From the planes, x_min, x_max and epsilon to z."""
Quantize = Callable[[Array, float, float], Array]
"""From z, y_min and y_max to codes that are not yet bytes."""
Ends = tuple[float, float]

_TILE = 1 << 15
"""Elements quantized at once, so that the temporaries stay in the cache."""


def standard_gain(step: float, code_variance: Array, epsilon: float) -> Array:
    return step / np.sqrt(step * step * code_variance + epsilon)


def normalising(
    moments: Callable[[Array], tuple[Array, Array]] = code_moments,
    gain: Callable[[float, Array, float], Array] = standard_gain,
) -> Normalise:
    """z in float32, from each plane's mean and variance in codes."""

    def normalise(planes: Array, x_min: float, x_max: float, epsilon: float) -> Array:
        mean, variance = moments(planes)
        z = planes - mean.astype(np.float32)[:, None]
        z *= gain((x_max - x_min) / 255, variance, epsilon).astype(np.float32)[:, None]
        return z

    return normalise


def rounding_twice(z_rounding: Callable[[Array], Array], offset_rounding: Callable[[Array], Array]) -> Quantize:
    def quantize(z: Array, y_min: float, y_max: float) -> Array:
        k = z.dtype.type(spec.codes_per_unit(y_min, y_max))
        return z_rounding(z * k) - offset_rounding(z.dtype.type(y_min) * k)

    return quantize


def spanning(z: Array, attrs: spec.Attrs) -> Ends:
    return spec.output_range(float(np.float32(z.min())), float(np.float32(z.max())), attrs)


NORMALISE = normalising()
QUANTIZE = rounding_twice(round_half_away, round_half_away)


def run(
    inputs: Sequence[Array],
    attrs: dict[str, Any],
    *,
    normalise: Normalise = NORMALISE,
    ends: Callable[[Array, spec.Attrs], Ends] = spanning,
    quantize: Quantize = QUANTIZE,
    saturate: Callable[[Array], Array] = lambda codes: codes.clip(0, 255),
) -> Outputs:
    (x, x_min, x_max), typed = inputs, spec.Attrs(**attrs)
    spec.validate(view(x), view(x_min), view(x_max), typed)
    if x.size == 0:
        return x.copy(), np.zeros((), np.float32), np.ones((), np.float32)
    z = normalise(to_planes(x), float(x_min), float(x_max), typed.variance_epsilon)
    y_min, y_max = (np.array(end, np.float32) for end in ends(z, typed))
    tiles = np.split(z.ravel(), range(_TILE, z.size, _TILE))
    y = np.concatenate([saturate(quantize(tile, float(y_min), float(y_max))).astype(np.uint8) for tile in tiles])
    return from_planes(y, x.shape), y_min, y_max
