"""How far a sound float32 kernel's z may lie from the exact one: absolute + relative * |z|, plane by plane.

With u = 2^-24, M = max(|x_min|, |x_max|), n pixels and sigma^2 = variance + epsilon:

- A kernel may dequantise first. x_min + step * q is then off by up to `noise` = 3uM, as step * q <= 2M.
- Its mean carries the same noise, a division (2uM, by a reciprocal) and the sum's error. A running sum's
  error is n uM, which would excuse any drift, so it counts only up to LONGEST_RUN terms. That covers pairwise,
  blocked and wide sums. So value - mean is off by at most `shift` = (min(n, LONGEST_RUN) + 8) uM. Working in codes,
  or folding the mean into a bias, errs by less.
- The variance is a sum of n terms of one sign, in any order, and each term has 8 roundings of its own: it grows by a
  share of at most t = (n + 8)u, or shrinks by t / (1 + t). The noise moves it by 2 * deviation * noise, and a shifted
  mean adds shift^2. Epsilon passes these on to sigma^2, whose relative change the square root halves.
- The root, the reciprocal and the products that make z get 12u, enough for an estimate with a Newton step.

Only IEEE basic operations are used, so the bounds have the same bits on any machine.
"""

import numpy as np

from opconform.backends.arrays import Array
from opconform.spec import quantized_instance_norm as spec
from opconform.spec.arithmetic import FLOAT16, FLOAT32, Format

LONGEST_RUN = 128
U = FLOAT32.unit_roundoff


def z_errors(
    code_variance: Array, n: int, x_range: tuple[float, float], epsilon: float, narrow: Format | None
) -> tuple[Array, Array]:
    """(absolute, relative). The first is infinite where z is undefined, or an intermediate may overflow."""
    magnitude, step = max(map(abs, x_range)), (x_range[1] - x_range[0]) / 255
    # Values, the mean, squares, the variance, the gain and z may each be truncated to a declared format.
    coarse = 2 * narrow.unit_roundoff if narrow else 0.0
    tiny = FLOAT32.smallest_normal
    lost = 2.0**-24 if narrow == FLOAT16 else 0.0  # float16 keeps its subnormals, and this is their spacing

    variance = step * step * code_variance
    radicand = variance + epsilon
    flushed = 256 * tiny + lost  # a subnormal step or gain, times a code
    noise = (3 * U + 2 * coarse) * magnitude + flushed
    shift = ((min(n, LONGEST_RUN) + 8) * U + 3 * coarse) * magnitude + 2 * flushed
    t = (n + 8) * U + 4 * coarse
    # Every square may underflow, and so may step^2, which multiplies at most 2^14.
    wobble = 2 * np.sqrt(variance) * noise + (n + 2**15) * tiny + 4 * lost + coarse * abs(epsilon)
    shrink = (variance * t / (1 + t) + wobble) / radicand
    growth = (variance * t + (wobble + shift * shift) * (1 + t)) / radicand
    stretch = 1 / np.sqrt(1 - shrink)
    relative = np.maximum(stretch - 1, growth / 2) + (12 * U + 4 * coarse) * stretch
    absolute = shift / np.sqrt(radicand) * stretch * (1 + 12 * U + 4 * coarse) + flushed

    square = 4 * magnitude * magnitude
    fits = max(n * square, abs(epsilon)) < FLOAT32.largest / 2
    if narrow:
        fits = fits and max(magnitude, (255 * step) * (255 * step), abs(epsilon)) < narrow.largest
    judged = (radicand > 0) & (shrink < 1) & fits
    return np.where(judged, absolute, np.inf), np.where(judged, relative, 0.0)


def exact_planes(mean: Array, code_variance: Array, n: int, x_range: tuple[float, float], attrs: spec.Attrs) -> Array:
    """Where float32 commits no rounding on the way to z, whether or not the kernel dequantises (instance_norm.ties).

    The values are small whole multiples of a power of two, so their sums are exact. Then either the plane is
    constant, or the mean is a whole code and the pixel count and sigma are powers of two.
    Without a given range, this is asked only of a plane of zeros.
    """
    magnitude, step = max(map(abs, x_range)), (x_range[1] - x_range[0]) / 255
    on_grid = _is_power_of_two(step) and (x_range[0] / step).is_integer() and n * max(magnitude / step, 255) <= 2**24
    if not (attrs.output_range_given and on_grid):
        return (mean == 0) & (x_range[0] == 0)
    variance, epsilon = step * step * code_variance, attrs.variance_epsilon
    sigma = np.sqrt(variance + epsilon)
    tidy = (mean % 1 == 0) & (n * code_variance <= 2**24) & _is_power_of_two(n) & _is_power_of_two(sigma)
    tidy &= (sigma * sigma - variance == epsilon) & (sigma * sigma - epsilon == variance)
    return (code_variance == 0) | tidy


def _is_power_of_two(value: Array | float) -> Array:
    return np.frexp(value)[0] == 0.5
