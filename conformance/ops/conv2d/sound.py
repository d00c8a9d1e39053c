"""Sound Conv2D kernels, which differ as real ones do."""

from functools import reduce
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from opconform.backends.arrays import Array
from opconform.spec import InvalidArgument
from opconform.spec.arithmetic import FORMATS

from ...catalogue import sound
from . import winograd
from .workbench import Conv, keep_bits, through


@sound()
def one_term_at_a_time(x: Array, w: Array, **attrs: Any) -> Array:
    """Rounds every product, and adds them one by one from the last, padding included."""
    conv = Conv.of(x, w, attrs)
    batch, rows, columns, groups, inputs, outputs, _ = conv.geometry
    if not 0 < np.prod(conv.geometry.output_shape) * conv.terms < 2_000_000:
        return conv.finish()
    spans = [(axis.taps - 1) * axis.dilation + 1 for axis in (rows, columns)]
    windows = sliding_window_view(conv.padded().x.astype(conv.accumulator), spans, (1, 2))
    windows = windows[:, :: rows.stride, :: columns.stride, :, :: rows.dilation, :: columns.dilation]
    patches = windows.transpose(4, 5, 3, 0, 1, 2).reshape(-1, groups, inputs, np.prod(windows.shape[:3]))
    weights = w.astype(conv.accumulator).reshape(conv.terms, 1, groups, outputs)
    products = patches.transpose(0, 2, 3, 1).reshape(conv.terms, -1, groups, 1) * weights
    total = np.add.accumulate(products[::-1], dtype=conv.accumulator)[-1]
    return conv.finish(total.reshape(batch, rows.output_size, columns.output_size, -1))


@sound()
def tap_by_tap(x: Array, w: Array, **attrs: Any) -> Array:
    """Adds one matrix product, made with FMA, for each filter tap."""
    conv = Conv.of(x, w, attrs)
    return conv.finish(reduce(np.add, conv.tap_sums()))


@sound()
def wide_and_strict(x: Array, w: Array, **attrs: Any) -> Array:
    """Sums in float64 or int64, and refuses a filter that overhangs."""
    conv = Conv.of(x, w, attrs)
    if attrs["padding"] != "SAME" and 0 in conv.geometry.output_shape[1:3]:
        raise InvalidArgument("the filter is larger than the padded input")
    return conv.finish(conv.sums(np.int64 if x.dtype == "int32" else np.float64))


@sound()
def flushes_subnormals(x: Array, w: Array, **attrs: Any) -> Array:
    """Treats subnormal inputs and results as zero, except in float16, and gives -0 for a zero."""
    conv = Conv.of(x, w, attrs)
    if x.dtype in ("float16", "int32"):
        return conv.finish()

    def flush(values: Array) -> Array:
        return np.where(np.abs(values) < FORMATS[x.dtype.name].smallest_normal, -np.zeros_like(values), values)

    return conv.finish(flush(conv.operands(flush).sums()))


def _narrowed(conv: Conv, change: Any, *, result_too: bool) -> Array:
    if conv.dtype in ("float64", "int32"):
        return conv.finish()
    sums = conv.operands(lambda each: change(each.astype(np.float32))).sums()
    return conv.finish(change(sums) if result_too else sums)


@sound(arithmetic="tf32")
def tensor_core(x: Array, w: Array, **attrs: Any) -> Array:
    """Truncates its operands to TF32."""
    return _narrowed(Conv.of(x, w, attrs), lambda each: keep_bits(each, 11, truncate=True), result_too=False)


@sound(arithmetic="bfloat16")
def bfloat16_inside(x: Array, w: Array, **attrs: Any) -> Array:
    """Rounds its operands and its result to bfloat16."""
    return _narrowed(Conv.of(x, w, attrs), through("bfloat16"), result_too=True)


@sound(arithmetic="float16")
def float16_inside(x: Array, w: Array, **attrs: Any) -> Array:
    """Rounds its operands and its result to float16."""
    return _narrowed(Conv.of(x, w, attrs), through("float16"), result_too=True)


@sound(arithmetic="winograd-2")
def winograd_2(x: Array, w: Array, **attrs: Any) -> Array:
    """Uses Winograd's F(2,3) for 3x3 filters."""
    conv = Conv.of(x, w, attrs)
    return conv.finish(winograd_sums(conv, 2))


@sound(arithmetic="winograd-4")
def winograd_4(x: Array, w: Array, **attrs: Any) -> Array:
    """Uses Winograd's F(4,3) for 3x3 filters."""
    conv = Conv.of(x, w, attrs)
    return conv.finish(winograd_sums(conv, 4))


def winograd_sums(conv: Conv, tile: int) -> Array | None:
    """None where the method does not apply."""
    if conv.dtype == "int32" or not winograd.applies(conv.geometry):
        return None
    a, g, b = (matrix.astype(conv.accumulator) for matrix in winograd.TRANSFORMS[tile])
    batch, height, width, _ = conv.geometry.output_shape
    groups, inputs = conv.geometry.groups, conv.geometry.group_inputs
    x = np.pad(conv.padded().x.astype(conv.accumulator), [(0, 0), (0, -height % tile), (0, -width % tile), (0, 0)])
    tiles = sliding_window_view(x, (tile + 2, tile + 2), (1, 2))[:, ::tile, ::tile]

    def transform(matrix: Array, values: Array) -> Array:
        """Along the first two axes."""
        return np.tensordot(matrix, np.tensordot(matrix, values, (1, 1)), (1, 1))

    left = transform(b, tiles.transpose(4, 5, 0, 1, 2, 3)).reshape(tile + 2, tile + 2, -1, groups, inputs)
    right = transform(g, conv.w.astype(conv.accumulator)).reshape(tile + 2, tile + 2, inputs, groups, -1)
    sums = transform(a, (left.swapaxes(2, 3) @ right.swapaxes(2, 3)).swapaxes(2, 3))
    sums = sums.reshape(tile, tile, *tiles.shape[:3], -1).transpose(2, 3, 0, 4, 1, 5)
    return sums.reshape(batch, x.shape[1] - 2, x.shape[2] - 2, -1)[:, :height, :width]
