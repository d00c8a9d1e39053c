"""QuantizedInstanceNorm: statistics from integer sums, then a table of each plane's 256 possible results."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from opconform.spec import quantized_instance_norm as spec

from ..arrays import Array, as_array, view

_TILE = 1 << 15
"""Elements worked on at once, so that float64 temporaries stay in the cache."""
_GROUP = 1 << 17
"""Planes whose statistics are held at once. For tiny planes they outweigh the tensor."""
_EVERY_CODE = np.arange(256, dtype=np.uint8)


class Statistics(NamedTuple):
    """One float64 for each plane. A code q has z = (q - mean) * gain, and the gain is 0 where z is undefined."""

    mean: Array
    gain: Array
    code_variance: Array


def quantized_instance_norm(x: Any, x_min: Any, x_max: Any, **attrs: Any) -> tuple[Array, Array, Array]:
    x, x_min, x_max = as_array(x), as_array(x_min, "float32"), as_array(x_max, "float32")
    typed = spec.Attrs(**attrs)
    spec.validate(view(x), view(x_min), view(x_max), typed)
    planes = to_planes(x)
    starts = range(0, len(planes) if x.size else 0, _GROUP)

    @lru_cache(maxsize=1)
    def group(start: int) -> tuple[Array, Array, Array]:
        part = planes[start : start + _GROUP]
        mean, gain, _ = statistics(part, (float(x_max) - float(x_min)) / 255, typed.variance_epsilon)
        return part, mean, gain

    with np.errstate(all="ignore"):
        least = greatest = 0.0  # a plane's z add up to 0, so they lie on both sides of it
        for start in () if typed.output_range_given else starts:
            z = extreme_z(*group(start)).astype(np.float32)
            least, greatest = min(least, float(z.min())), max(greatest, float(z.max()))
        y_min, y_max = spec.output_range(least, greatest, typed)
        y = np.empty(planes.shape, np.uint8)
        for start in starts:
            y[start : start + _GROUP] = codes(*group(start), y_min, y_max)
    return from_planes(y, x.shape), np.array(y_min, np.float32), np.array(y_max, np.float32)


def to_planes(x: Array) -> Array:
    """[image and channel, pixel]."""
    batch, height, width, channels = x.shape
    return np.ascontiguousarray(x.transpose(0, 3, 1, 2)).reshape(batch * channels, height * width)


def from_planes(planes: Array, shape: tuple[int, ...]) -> Array:
    batch, height, width, channels = shape
    return np.ascontiguousarray(planes.reshape(batch, channels, height, width).transpose(0, 2, 3, 1))


def code_moments(planes: Array) -> tuple[Array, Array]:
    """Each plane's mean and variance. The sums are exact, and taken about the code nearest the mean."""
    n = planes.shape[1]
    total, squares = np.zeros((2, len(planes)), np.int64)
    for rows, pixels in _tiles(planes):
        tile = planes[rows, pixels].astype(np.uint32)  # a tile's squares add up to less than 2^31
        total[rows] += np.einsum("ij->i", tile)
        squares[rows] += np.einsum("ij,ij->i", tile, tile)
    nearest = (total + n // 2) // n
    excess = total - nearest * n
    return total / n, (squares - nearest * (total + excess)) / n - (excess / n) * (excess / n)


@np.errstate(all="ignore")
def statistics(planes: Array, step: float, epsilon: float) -> Statistics:
    mean, code_variance = code_moments(planes)
    gain = step / np.sqrt(step * step * code_variance + epsilon)
    return Statistics(mean, np.where(np.isfinite(gain), gain, 0.0), code_variance)


def extreme_z(planes: Array, mean: Array, gain: Array) -> Array:
    """[plane, 2]: the least and the greatest z."""
    return (np.stack([planes.min(axis=1), planes.max(axis=1)], axis=1) - mean[:, None]) * gain[:, None]


def codes(planes: Array, mean: Array, gain: Array, y_min: float, y_max: float) -> Array:
    k = spec.codes_per_unit(y_min, y_max)
    offset = float(spec.steps(y_min, k))
    if planes.shape[1] <= 2 * len(_EVERY_CODE):
        return _quantize(planes, mean, gain, k, offset)
    tables = _quantize(np.broadcast_to(_EVERY_CODE, (len(planes), 256)), mean, gain, k, offset)
    y = np.empty(planes.shape, np.uint8)
    for rows, pixels in _tiles(planes):
        table, tile = tables[rows], planes[rows, pixels]
        y[rows, pixels] = table.take(tile + np.arange(0, table.size, 256)[:, None] if len(table) > 1 else tile)
    return y


def _quantize(planes: Array, mean: Array, gain: Array, k: float, offset: float) -> Array:
    y = np.empty(planes.shape, np.uint8)
    for rows, pixels in _tiles(planes):
        z = ((planes[rows, pixels] - mean[rows, None]) * gain[rows, None]).astype(np.float32)
        product = (z * np.float32(k)).astype(np.float64)
        if not np.isfinite(product).all():
            product = np.nan_to_num(product, posinf=2.0**128, neginf=-(2.0**128))
        y[rows, pixels] = (round_half_away(product) - offset).clip(0, 255)
    return y


def round_half_away(values: Array) -> Array:
    return np.trunc(values + np.copysign(0.5, values))


def _tiles(planes: Array) -> Iterator[tuple[slice, slice]]:
    count, n = planes.shape
    height = max(_TILE // n, 1)
    for row in range(0, count, height):
        for pixel in range(0, n, _TILE):
            yield slice(row, row + height), slice(pixel, pixel + _TILE)
