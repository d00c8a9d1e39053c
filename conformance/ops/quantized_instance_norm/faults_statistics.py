"""QuantizedInstanceNorm kernels with the wrong mean, variance or gain."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opconform.backends.arrays import BFLOAT16, Array
from opconform.backends.numpy.instance_norm import code_moments
from opconform.spec import quantized_instance_norm as spec

from ...case import Outputs
from ...catalogue import fault
from .kernel import NORMALISE, Ends, normalising, run, spanning, standard_gain

Moments = tuple[Array, Array]

_last_moments: dict[object, Moments] = {}


def _with_moments(inputs: Sequence[Array], attrs: dict[str, Any], moments: Callable[[Array], Moments]) -> Outputs:
    return run(inputs, attrs, normalise=normalising(moments))


def _with_gain(inputs: Sequence[Array], attrs: dict[str, Any], gain: Callable[[float, Array, float], Array]) -> Outputs:
    return run(inputs, attrs, normalise=normalising(gain=gain))


def _about(mean_of: Callable[[Array], Array]) -> Callable[[Array], Moments]:
    """The second pass takes the variance about whatever mean the first found."""

    def moments(planes: Array) -> Moments:
        (exact, variance), mean = code_moments(planes), mean_of(planes)
        return mean, variance + (mean - exact) ** 2

    return moments


def _summing_in(dtype: Any) -> Callable[[Array], Moments]:
    return _about(lambda planes: planes.sum(axis=1, dtype=dtype) / planes.shape[1])


def _one_pass(mean_square_of: Callable[[Array], Array], dtype: Any) -> Callable[[Array], Moments]:
    def moments(planes: Array) -> Moments:
        mean = code_moments(planes)[0].astype(dtype)
        return mean, np.maximum(mean_square_of(planes).astype(dtype) - mean * mean, 0).astype(np.float64)

    return moments


def _mean_square(dtype: Any) -> Callable[[Array], Array]:
    return lambda planes: np.einsum("ij,ij->i", planes, planes, dtype=dtype) / planes.shape[1]


def _takes_neon_path(x: Array) -> bool:
    return x.ndim == 4 and x.shape[0] == 1 and x.shape[3] % 16 == 0


@fault()
def sample_variance(*inputs: Array, **attrs: Any) -> Outputs:
    """The variance is divided by n - 1."""
    n = int(np.prod(inputs[0].shape[1:3]))
    return _with_gain(inputs, attrs, lambda step, var, epsilon: standard_gain(step, var * n / max(n - 1, 1), epsilon))


@fault()
def epsilon_outside_root(*inputs: Array, **attrs: Any) -> Outputs:
    """Epsilon is added to the standard deviation."""
    return _with_gain(inputs, attrs, lambda step, variance, epsilon: step / (step * np.sqrt(variance) + epsilon))


@fault()
def epsilon_as_floor(*inputs: Array, **attrs: Any) -> Outputs:
    """Epsilon is a floor on the variance, not added to it."""
    return _with_gain(inputs, attrs, lambda step, var, epsilon: step / np.sqrt(np.maximum(step * step * var, epsilon)))


@fault()
def epsilon_in_codes(*inputs: Array, **attrs: Any) -> Outputs:
    """Epsilon is added to the variance of the codes, so the input range plays no part."""
    return _with_gain(inputs, attrs, lambda step, variance, epsilon: standard_gain(1, variance, epsilon))


@fault()
def zero_epsilon_means_default(*inputs: Array, **attrs: Any) -> Outputs:
    """An epsilon of 0 is replaced by the default."""
    return _with_gain(inputs, attrs, lambda step, variance, epsilon: standard_gain(step, variance, epsilon or 1e-5))


@fault()
def input_steps_256(*inputs: Array, **attrs: Any) -> Outputs:
    """The input range is divided into 256 steps, not 255."""
    return _with_gain(inputs, attrs, lambda step, variance, epsilon: standard_gain(step * 255 / 256, variance, epsilon))


@fault()
def input_range_holds_zero(*inputs: Array, **attrs: Any) -> Outputs:
    """The input range is widened to hold zero."""
    return run(inputs, attrs, normalise=lambda q, low, high, epsilon: NORMALISE(q, min(low, 0), max(high, 0), epsilon))


@fault()
def signed_codes(*inputs: Array, **attrs: Any) -> Outputs:
    """Codes are read as signed bytes."""
    return run(inputs, attrs, normalise=lambda planes, *rest: NORMALISE(planes ^ 128, *rest))


@fault()
def statistics_over_batch(*inputs: Array, **attrs: Any) -> Outputs:
    """A channel's statistics are taken over all images, as in batch normalisation."""

    def moments(planes: Array) -> Moments:
        batch, channels = inputs[0].shape[::3]
        mean, variance = code_moments(planes.reshape(batch, channels, -1).swapaxes(0, 1).reshape(channels, -1))
        return np.tile(mean, batch), np.tile(variance, batch)

    return _with_moments(inputs, attrs, moments)


@fault()
def pixel_tail_dropped(*inputs: Array, **attrs: Any) -> Outputs:
    """Past 4096 pixels, the statistics leave out those left over from vectors of 8."""
    return _with_moments(inputs, attrs, lambda q: code_moments(q[:, : max(q.shape[1] // 8 * 8, 4096)]))


@fault()
def statistics_subsampled(*inputs: Array, **attrs: Any) -> Outputs:
    """Past 65,536 pixels, the statistics are estimated from every second one."""
    return _with_moments(inputs, attrs, lambda planes: code_moments(planes[:, :: 1 + (planes.shape[1] > 2**16)]))


@fault()
def variance_subsampled(*inputs: Array, **attrs: Any) -> Outputs:
    """Past 2^20 pixels, the variance alone is estimated from every second one."""

    def moments(planes: Array) -> Moments:
        mean, variance = code_moments(planes)
        return mean, code_moments(planes[:, ::2])[1] if planes.shape[1] > 2**20 else variance

    return _with_moments(inputs, attrs, moments)


@fault()
def faint_plane_taken_as_constant(*inputs: Array, **attrs: Any) -> Outputs:
    """A plane whose codes have a variance under 1e-4 is taken as constant."""
    return _with_gain(inputs, attrs, lambda step, var, epsilon: standard_gain(step, var, epsilon) * (var >= 1e-4))


@fault(repeatable=False)
def stale_statistics(*inputs: Array, **attrs: Any) -> Outputs:
    """The last call's statistics are used again if its shape and its sum of codes were the same."""

    def moments(planes: Array) -> Moments:
        if (key := (inputs[0].shape, int(planes.sum()))) not in _last_moments:
            _last_moments.clear()
            _last_moments[key] = code_moments(planes)
        return _last_moments[key]

    return _with_moments(inputs, attrs, moments)


@fault()
def mean_in_fixed_point(*inputs: Array, **attrs: Any) -> Outputs:
    """The mean keeps 8 bits after the point."""
    return _with_moments(inputs, attrs, _about(lambda planes: np.rint(code_moments(planes)[0] * 256) / 256))


@fault()
def mean_drifts(*inputs: Array, **attrs: Any) -> Outputs:
    """The codes are added one after another in float32, so the mean drifts on a large image."""
    return _with_moments(inputs, attrs, _about(lambda q: q.cumsum(axis=1, dtype=np.float32)[:, -1] / q.shape[1]))


@fault()
def sum_in_uint16(*inputs: Array, **attrs: Any) -> Outputs:
    """The sum of the codes overflows 16 bits."""
    return _with_moments(inputs, attrs, _summing_in(np.uint16))


@fault()
def vector_sum_in_uint16(*inputs: Array, **attrs: Any) -> Outputs:
    """With a multiple of 16 channels and up to 512 pixels, the sum of the codes overflows 16 bits."""
    applies = inputs[0].shape[-1] % 16 == 0 and np.prod(inputs[0].shape[1:3]) <= 512
    return _with_moments(inputs, attrs, _summing_in(np.uint16) if applies else code_moments)


@fault()
def sum_in_uint32(*inputs: Array, **attrs: Any) -> Outputs:
    """The sum of the codes overflows 32 bits."""
    return _with_moments(inputs, attrs, _summing_in(np.uint32))


@fault()
def squares_in_int32(*inputs: Array, **attrs: Any) -> Outputs:
    """The sum of the squared codes overflows int32."""
    return _with_moments(inputs, attrs, _one_pass(_mean_square(np.int32), np.float64))


@fault()
def squares_in_uint32(*inputs: Array, **attrs: Any) -> Outputs:
    """The sum of the squared codes overflows uint32."""
    return _with_moments(inputs, attrs, _one_pass(_mean_square(np.uint32), np.float64))


@fault()
def deviations_in_uint32(*inputs: Array, **attrs: Any) -> Outputs:
    """The sum of the squared distances from the mean overflows uint32."""

    def moments(planes: Array) -> tuple[Array, Array]:
        mean, variance = code_moments(planes)
        return mean, variance * planes.shape[1] % 2**32 / planes.shape[1]

    return _with_moments(inputs, attrs, moments)


@fault()
def variance_cancels(*inputs: Array, **attrs: Any) -> Outputs:
    """The variance is the mean square less the squared mean, in float32."""
    return _with_moments(inputs, attrs, _one_pass(_mean_square(np.int64), np.float32))


@fault()
def z_in_float16(*inputs: Array, **attrs: Any) -> Outputs:
    """z is rounded to float16."""
    return run(inputs, attrs, normalise=lambda *each: NORMALISE(*each).astype(np.float16).astype(np.float32))


@fault()
def neon_epsilon_in_codes(*inputs: Array, **attrs: Any) -> Outputs:
    """For one image with a multiple of 16 channels, epsilon is added to the variance of the codes."""
    return epsilon_in_codes.function(*inputs, **attrs) if _takes_neon_path(inputs[0]) else run(inputs, attrs)


@fault()
def neon_coarse_root(*inputs: Array, **attrs: Any) -> Outputs:
    """For one image with a multiple of 16 channels, the reciprocal root is an 8-bit estimate."""
    kept = BFLOAT16 if _takes_neon_path(inputs[0]) else np.float64
    return _with_gain(inputs, attrs, lambda *each: standard_gain(*each).astype(kept))


@fault()
def neon_merge_weights(*inputs: Array, **attrs: Any) -> Outputs:
    """For one image with a multiple of 16 channels, blocks of 256 pixels are merged with the wrong counts."""

    def merged(planes: Array) -> Moments:
        mean, squares, count = np.zeros(len(planes)), np.zeros(len(planes)), 0
        for start in range(0, planes.shape[1], 256):
            block = planes[:, start : start + 256]
            (block_mean, block_variance), size = code_moments(block), block.shape[1]
            squares += size * block_variance + (block_mean - mean) ** 2 * count * size / (count + size)
            mean += (block_mean - mean) * size / (count + size)
            count += start + size
        return mean, squares / planes.shape[1]

    return _with_moments(inputs, attrs, merged if _takes_neon_path(inputs[0]) else code_moments)


@fault()
def neon_mirrored_groups(*inputs: Array, **attrs: Any) -> Outputs:
    """For one image with a multiple of 16 channels, the range search uses the statistics of other channels."""

    def mirrored(planes: Array) -> Moments:
        return code_moments(planes[np.arange(len(planes)) ^ 12])

    def ends(z: Array, typed: spec.Attrs) -> Ends:
        x, x_min, x_max = inputs
        if _takes_neon_path(x):
            z = normalising(mirrored)(x.reshape(-1, x.shape[3]).T, float(x_min), float(x_max), typed.variance_epsilon)
        return spanning(z, typed)

    return run(inputs, attrs, ends=ends)
