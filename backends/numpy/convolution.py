"""Conv2D as matrix products of gathered patches, a cache-sized block at a time."""

import math
from typing import Any

import numpy as np

from opconform.spec import conv2d as spec
from opconform.spec.conv2d import Axis, Geometry

from ..arrays import Array, as_parameters, dtype_name, view

_ACCUMULATORS = {"float64": np.float64, "int32": np.int32}
_BLOCK_ELEMENTS = 1 << 19


def conv2d(input: Any, filter: Any, **attrs: Any) -> Array:
    input, filter = as_parameters(input, filter)
    accumulator = _ACCUMULATORS.get(dtype_name(input.dtype), np.float32)
    return convolve(input, filter, geometry_of(input, filter, attrs), accumulator, input.dtype)


def geometry_of(input: Array, filter: Array, attrs: dict[str, Any]) -> Geometry:
    arguments = view(input), view(filter), spec.Attrs(**attrs)
    spec.validate(*arguments)
    return spec.shape(*arguments)


@np.errstate(all="ignore")
def convolve(input: Array, filter: Array, geometry: Geometry, accumulator: Any, dtype: Any) -> Array:
    """Sum in `accumulator` and return `dtype`. Padding is skipped, as in the spec."""
    batch, rows, columns, groups, group_inputs, group_outputs, channels_first = geometry
    output = np.empty(geometry.output_shape, dtype)
    if output.size == 0:
        return output
    taps, channels, places = rows.taps * columns.taps, groups * group_inputs, rows.output_size * columns.output_size

    # Each image is a list of pixels, with one more, of zeros, that stands for all padding.
    padding = rows.size * columns.size
    pixels = np.empty((batch, padding + 1, channels), accumulator)
    pixels[:, :padding] = _channels_last(input, channels_first)
    pixels[:, padding] = 0
    weights = filter.astype(accumulator, copy=False).reshape(taps, group_inputs, groups, group_outputs)
    results = _channels_last(output, channels_first)

    zeros_are_harmless = bool(np.isfinite(weights).all())
    per_place = max(taps * channels, groups * group_outputs) * (1 if zeros_are_harmless else group_outputs)
    # A block has enough rows to pay for reading the weights.
    block = max(_BLOCK_ELEMENTS // per_place, min(group_outputs, 256) if zeros_are_harmless else 1)
    place_step = math.ceil(places / math.ceil(places / block))
    image_step = max(1, block // place_step)
    for first in range(0, places, place_step):
        i, j = np.divmod(np.arange(first, min(first + place_step, places)), columns.output_size)
        sources = (
            _tap_offsets(rows, i, columns.size, padding)[:, :, None] + _tap_offsets(columns, j, 1, padding)[:, None]
        )
        sources = np.minimum(sources, padding).reshape(len(i), taps)
        for image in range(0, batch, image_step):
            patches = pixels[image : image + image_step].take(sources, axis=1, mode="clip")
            patches = patches.reshape(*patches.shape[:3], groups, group_inputs)
            if zeros_are_harmless:
                sums = _multiply(patches.reshape(-1, taps, groups, group_inputs), weights)
            else:
                products = patches[..., None] * weights.transpose(0, 2, 1, 3)
                products[:, sources == padding] = 0
                sums = products.sum(axis=(2, 4))
            results[image : image + image_step, first : first + place_step] = sums.reshape(len(patches), len(i), -1)
    return output


def _channels_last(images: Array, channels_first: bool) -> Array:
    """[batch, pixels, channels]; of a contiguous array, a view."""
    batch, *rest = images.shape
    if channels_first:
        return images.reshape(batch, rest[0], rest[1] * rest[2]).transpose(0, 2, 1)
    return images.reshape(batch, rest[0] * rest[1], rest[2])


def _tap_offsets(axis: Axis, outputs: Array, pitch: int, padding: int) -> Array:
    """[outputs, taps]: this axis's share of each tap's pixel number, or `padding` outside the image."""
    positions = outputs[:, None] * axis.stride + (np.arange(axis.taps) * axis.dilation - axis.before)
    return np.where((positions >= 0) & (positions < axis.size), positions * pitch, padding)


def _multiply(patches: Array, weights: Array) -> Array:
    """[places, taps, groups, inputs] by [taps, inputs, groups, outputs], giving [places, groups, outputs]."""
    places, taps, groups, inputs = patches.shape
    if groups > 1 and inputs == 1:  # depthwise: the matrices would be too thin for BLAS
        return np.einsum("ptg,tgo->pgo", patches[..., 0], weights[:, 0])
    left = patches.transpose(2, 0, 1, 3).reshape(groups, places, taps * inputs)
    right = weights.reshape(taps * inputs, groups, -1).transpose(1, 0, 2)
    return (left @ right).transpose(1, 0, 2)
