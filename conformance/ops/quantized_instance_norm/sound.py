"""Sound QuantizedInstanceNorm kernels: in codes or dequantised, in float32 or float64, with various sums."""

from typing import Any

import numpy as np

from opconform.backends.arrays import BFLOAT16, Array
from opconform.backends.numpy.instance_norm import code_moments, round_half_away

from ...case import Outputs
from ...catalogue import sound
from .kernel import normalising, run


def _dequantised(planes: Array, x_min: float, x_max: float, dtype: Any = np.float32) -> Array:
    return dtype(x_min) + (dtype(x_max) - dtype(x_min)) / 255 * planes


def _pairwise_z(values: Array, epsilon: float) -> Array:
    values -= values.mean(axis=1, keepdims=True)
    return values / np.sqrt((values * values).mean(axis=1, keepdims=True) + epsilon)


@sound()
def dequantising_float32(*inputs: Array, **attrs: Any) -> Outputs:
    """It dequantises first, adds pairwise in float32, and divides by sigma."""
    return run(inputs, attrs, normalise=lambda q, low, high, epsilon: _pairwise_z(_dequantised(q, low, high), epsilon))


@sound()
def dequantising_float64(*inputs: Array, **attrs: Any) -> Outputs:
    """It dequantises first, and keeps everything in float64, k included."""

    def normalise(planes: Array, x_min: float, x_max: float, epsilon: float) -> Array:
        return _pairwise_z(_dequantised(planes, x_min, x_max, np.float64), epsilon)

    def quantize(z: Array, y_min: float, y_max: float) -> Array:
        k = 255 / (y_max - y_min) if y_max != y_min else 0.0
        return round_half_away(z * k) - round_half_away(np.array(y_min * k))

    return run(inputs, attrs, normalise=normalise, quantize=quantize)


@sound()
def blocked_sums(*inputs: Array, **attrs: Any) -> Outputs:
    """It dequantises first, adds runs of 128 in float32 and the runs in float64, and multiplies by 1 / sigma."""

    def mean(terms: Array) -> Array:
        n = terms.shape[1]
        runs = np.pad(terms, ((0, 0), (0, -n % min(n, 128)))).reshape(len(terms), -1, min(n, 128))
        total = runs.cumsum(axis=2)[:, :, -1].sum(axis=1, keepdims=True, dtype=np.float64)
        return total.astype(np.float32) / np.float32(n)

    def normalise(planes: Array, x_min: float, x_max: float, epsilon: float) -> Array:
        values = _dequantised(planes, x_min, x_max)
        values -= mean(values)
        return values * (1 / np.sqrt(mean(values * values) + epsilon))

    return run(inputs, attrs, normalise=normalise)


@sound()
def running_variance(*inputs: Array, **attrs: Any) -> Outputs:
    """It is TensorFlow's kernel with an exact mean: the squares are added one after another in float32."""

    def normalise(planes: Array, x_min: float, x_max: float, epsilon: float) -> Array:
        step = (np.float32(x_max) - np.float32(x_min)) / 255
        deviations = step * (planes - planes.mean(axis=1, keepdims=True).astype(np.float32))
        variance = (deviations * deviations).cumsum(axis=1)[:, -1:] / np.float32(planes.shape[1])
        return deviations * (1 / np.sqrt(variance + epsilon))

    return run(inputs, attrs, normalise=normalise)


@sound()
def scale_and_bias(*inputs: Array, **attrs: Any) -> Outputs:
    """It folds the mean into a bias, and refuses a tensor that is empty or a plane that has no z."""

    def normalise(planes: Array, x_min: float, x_max: float, epsilon: float) -> Array:
        (mean, variance), step = code_moments(planes), (x_max - x_min) / 255
        if not (step * step * variance + epsilon > 0).all():
            raise ValueError("a plane has no z")
        scale = (step / np.sqrt(step * step * variance + epsilon)).astype(np.float32)[:, None]
        return planes * scale - mean.astype(np.float32)[:, None] * scale

    if inputs[0].size == 0:
        raise ValueError("the tensor is empty")
    return run(inputs, attrs, normalise=normalise)


@sound(arithmetic="bfloat16")
def z_in_declared_bfloat16(*inputs: Array, **attrs: Any) -> Outputs:
    """It keeps z in bfloat16, and says so."""
    return run(inputs, attrs, normalise=lambda *each: normalising()(*each).astype(BFLOAT16).astype(np.float32))
