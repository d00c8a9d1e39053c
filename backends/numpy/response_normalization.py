"""LRN and its gradient, a cache-sized block of pixels at a time. A block is [pixels, depth]."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from opconform.spec import lrn as lrn_spec
from opconform.spec import lrn_grad as lrn_grad_spec
from opconform.spec.lrn import Attrs

from ..arrays import Array, as_parameters, view

_BLOCK_ELEMENTS = 1 << 15

QUICK_SCALES: dict[float, Callable[[Array], Array]] = {
    0.5: lambda base: 1 / np.sqrt(base),
    0.75: lambda base: (root := 1 / np.sqrt(base)) * np.sqrt(root),
    1.0: lambda base: 1 / base,
}
"""base^-beta for the usual betas, by IEEE 754's basic operations: several times quicker than pow."""


def lrn(input: Any, **attrs: Any) -> Array:
    (input,) = as_parameters(input)
    typed = lrn_spec.Attrs(**attrs)
    lrn_spec.validate(view(input), typed)

    def of_block(x: Array) -> Array:
        return scales(bases(energies(x, typed, np.float32), typed), typed) * x

    return map_blocks(of_block, [input], input.dtype)


def lrn_grad(input_grads: Any, input_image: Any, output_image: Any, **attrs: Any) -> Array:
    g, x, y = as_parameters(input_grads, input_image, output_image)
    typed = lrn_grad_spec.Attrs(**attrs)
    lrn_grad_spec.validate(view(g), view(x), view(y), typed)

    def of_block(g: Array, x: Array, y: Array) -> Array:
        base = bases(energies(x, typed, np.float32), typed)
        return gradients(g, x, y, base, scales(base, typed), typed)

    return map_blocks(of_block, [g, x, y], x.dtype)


def energies(x: Array, attrs: Attrs, dtype: Any) -> Array:
    return window_sums(np.square(x, dtype=dtype), attrs.depth_radius)


def bases(energy: Array, attrs: Attrs) -> Array:
    return attrs.alpha * energy + attrs.bias


def scales(base: Array, attrs: Attrs) -> Array:
    return QUICK_SCALES[attrs.beta](base) if attrs.beta in QUICK_SCALES else base**-attrs.beta


def gradients(g: Array, x: Array, y: Array, base: Array, scale: Array, attrs: Attrs) -> Array:
    """In the dtype of `base`."""
    return window_sums(y / base * g, attrs.depth_radius) * x * (-2 * attrs.alpha * attrs.beta) + scale * g


def window_sums(values: Array, radius: int) -> Array:
    """Each window's sum, from runs of 1, 2, 4, ... values: the time grows with log(radius), and nothing is subtracted.

    The pixels lie end to end with `radius` zeros before each, so that every step is one contiguous addition.
    """
    (pixels, depth), dtype = values.shape, values.dtype
    radius = min(radius, depth - 1)
    runs = np.zeros(pixels * (radius + depth), dtype)
    runs.reshape(pixels, -1)[:, radius:] = values
    del values  # a block is at least one pixel, which may be the whole tensor
    sums = runs[: len(runs) - radius].copy()
    covered = 1
    for bit in range(radius.bit_length()):
        runs[: -(1 << bit)] += runs[1 << bit :]
        if radius >> bit & 1:
            further = runs[covered : covered + len(sums)]
            sums[: len(further)] += further
            covered += 2 << bit
    return np.ndarray((pixels, depth), dtype, sums, strides=((radius + depth) * dtype.itemsize, dtype.itemsize))


def blocks(*tensors: Array) -> Iterator[list[Array]]:
    """The same pixels of each tensor. The blocks of a contiguous tensor are views."""
    if tensors[0].size:
        depth = tensors[0].shape[-1]
        tables, step = [each.reshape(-1, depth) for each in tensors], max(1, _BLOCK_ELEMENTS // depth)
        for first in range(0, len(tables[0]), step):
            yield [table[first : first + step] for table in tables]


@np.errstate(all="ignore")
def map_blocks(function: Callable[..., Array], inputs: Sequence[Array], dtype: Any) -> Array:
    output = np.empty(inputs[0].shape, dtype)
    for result, *arguments in blocks(output, *inputs):
        result[...] = function(*arguments)
    return output
