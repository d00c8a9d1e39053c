"""Winograd's F(2,3) and F(4,3), with the interpolation points 0, 1, -1 (2, -2) and infinity, and their error.

A tile d gives A (sum over channels of (G w G') * (B d B')) A'. With every matrix replaced by its
absolute value this bounds each intermediate, so after n roundings the error is at most n*u/(1 - n*u) times it.
Where the tiles start is the kernel's choice, so each |d| is replaced by the largest |input| of any tile
that could hold the element.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from opconform.backends.arrays import Array
from opconform.backends.numpy.convolution import convolve
from opconform.spec.arithmetic import Format
from opconform.spec.conv2d import Geometry


class Transforms(NamedTuple):
    output: Array
    filter: Array
    input: Array


TRANSFORMS = {
    2: Transforms(
        np.array([[1, 1, 1, 0], [0, 1, -1, -1]]),
        np.array([[2, 0, 0], [1, 1, 1], [1, -1, 1], [0, 0, 2]]) / 2,
        np.array([[1, 0, -1, 0], [0, 1, 1, 0], [0, -1, 1, 0], [0, 1, 0, -1]]),
    ),
    4: Transforms(
        np.array([[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]]),
        np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24,
        np.array(
            [
                [4, 0, -5, 0, 1, 0],
                [0, -4, -4, 1, 1, 0],
                [0, 4, -4, -1, 1, 0],
                [0, -2, -1, 2, 1, 0],
                [0, 2, -1, -2, 1, 0],
                [0, 4, 0, -5, 0, 1],
            ]
        ),
    ),
}


def applies(geometry: Geometry) -> bool:
    axes = geometry.rows, geometry.columns
    return 0 not in geometry.output_shape and all((a.taps, a.stride, a.dilation) == (3, 1, 1) for a in axes)


def error(x: Array, w: Array, geometry: Geometry, tile: int, accumulator: Format) -> Array:
    """Not finite where a NaN, an infinity or an overflow can reach the element through its tile."""
    output, filter, input = map(np.abs, TRANSFORMS[tile])
    growth = float(((output * input.sum(axis=1)) @ filter).max()) ** 2
    # Per axis, tile + 2 roundings for the input and for the output, and 4 for the filter; then the channels.
    roundings = 2 * (2 * (tile + 2) + 4) + geometry.group_inputs

    # A flushed value or intermediate loses less than the smallest normal, which this floor pays for.
    floor = accumulator.smallest_normal / accumulator.unit_roundoff
    nearby = np.abs(x)
    for axis, each in zip((2, 3) if geometry.channels_first else (1, 2), (geometry.rows, geometry.columns)):
        pads = [(0, 0)] * 4
        pads[axis] = (each.before + tile - 1, each.after + tile - 1)
        nearby = sliding_window_view(np.pad(nearby, pads), 2 * tile + 1, axis).max(axis=-1)
    rows, columns = (a._replace(size=a.output_size, taps=1, before=0, after=0) for a in geometry[1:3])
    weights = np.abs(w).sum(axis=(0, 1), keepdims=True)
    pointwise = geometry._replace(rows=rows, columns=columns)
    largest = growth * convolve(nearby + floor, weights + floor, pointwise, np.float64, np.float64)

    gamma = roundings * accumulator.unit_roundoff
    # The input's transform can overflow by itself, however small the weights are.
    reach = convolve(nearby, np.ones_like(weights), pointwise, np.float64, np.float64) * input.sum(axis=1).max() ** 2
    bound = gamma / (1 - gamma) * largest + growth * roundings * accumulator.smallest_normal
    return np.where(np.maximum(largest, reach) < accumulator.largest, bound, np.inf)
