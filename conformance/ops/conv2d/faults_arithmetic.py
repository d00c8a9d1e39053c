"""Wrong Conv2D kernels: precision, special values, vector tails, tile seams and narrow indices."""

from typing import Any

import numpy as np

from opconform.backends.arrays import Array, round_to
from opconform.backends.numpy import conv2d

from ...catalogue import fault
from .sound import winograd_sums
from .workbench import Conv, keep_bits, through


@fault()
def inputs_in_bfloat16(x: Array, w: Array, **attrs: Any) -> Array:
    """float32 inputs are rounded to bfloat16."""
    conv = Conv.of(x, w, attrs)
    return (conv.operands(through("bfloat16")) if x.dtype == "float32" else conv).finish()


@fault()
def inputs_in_tf32(x: Array, w: Array, **attrs: Any) -> Array:
    """float32 inputs are rounded to TF32 or float16."""
    conv = Conv.of(x, w, attrs)
    return (conv.operands(lambda each: keep_bits(each, 11)) if x.dtype == "float32" else conv).finish()


@fault()
def tf32_in_long_sums(x: Array, w: Array, **attrs: Any) -> Array:
    """float32 inputs are rounded to TF32 once a sum has more than 4096 terms."""
    conv = Conv.of(x, w, attrs)
    narrow = x.dtype == "float32" and conv.terms > 4096
    return (conv.operands(lambda each: keep_bits(each, 11)) if narrow else conv).finish()


@fault()
def inputs_in_two_bfloat16s(x: Array, w: Array, **attrs: Any) -> Array:
    """float32 inputs keep only 16 significant bits."""
    conv = Conv.of(x, w, attrs)
    return (conv.operands(lambda each: keep_bits(each, 16)) if x.dtype == "float32" else conv).finish()


@fault()
def float64_in_float32(x: Array, w: Array, **attrs: Any) -> Array:
    """float64 is computed in float32."""
    conv = Conv.of(x, w, attrs)
    return conv.finish(conv.sums(np.float32 if x.dtype == "float64" else None))


@fault()
def half_accumulator(x: Array, w: Array, **attrs: Any) -> Array:
    """16-bit sums are rounded to 16 bits after every filter tap."""
    conv = Conv.of(x, w, attrs)
    if x.itemsize > 2:
        return conv.finish()
    total = np.zeros(conv.geometry.output_shape, x.dtype)
    for share in conv.tap_sums():
        total = round_to(total + share, x.dtype)
    return conv.finish(total)


@fault()
def bfloat16_keeps_last_tap(x: Array, w: Array, **attrs: Any) -> Array:
    """In bfloat16 each filter tap overwrites the sum instead of adding to it."""
    conv = Conv.of(x, w, attrs)
    return conv.finish(list(conv.tap_sums())[-1] if x.dtype == "bfloat16" else None)


@fault()
def bfloat16_result_truncated(x: Array, w: Array, **attrs: Any) -> Array:
    """A bfloat16 result is truncated, not rounded."""
    conv = Conv.of(x, w, attrs)
    return conv.finish(keep_bits(conv.sums(), 8, truncate=True) if x.dtype == "bfloat16" else None)


@fault()
def float16_subnormals_flushed(x: Array, w: Array, **attrs: Any) -> Array:
    """Subnormal float16 results are flushed to zero."""
    output = conv2d(x, w, **attrs)
    return output * ~(np.abs(output) < 2.0**-14) if x.dtype == "float16" else output


@fault()
def float16_saturates(x: Array, w: Array, **attrs: Any) -> Array:
    """A float16 result that overflows is clamped to 65504."""
    conv = Conv.of(x, w, attrs)
    sums = conv.sums()
    return conv.finish(np.where(np.isfinite(sums), sums.clip(-65504, 65504), sums) if x.dtype == "float16" else sums)


@fault()
def half_returned_as_float32(x: Array, w: Array, **attrs: Any) -> Array:
    """A 16-bit result comes back as float32."""
    conv = Conv.of(x, w, attrs)
    return conv.using(dtype=conv.accumulator).finish()


@fault()
def int32_saturates(x: Array, w: Array, **attrs: Any) -> Array:
    """int32 sums saturate instead of wrapping."""
    conv = Conv.of(x, w, attrs)
    return conv.finish(conv.sums(np.float64).clip(-(2**31), 2**31 - 1) if x.dtype == "int32" else None)


@fault()
def int32_in_float64(x: Array, w: Array, **attrs: Any) -> Array:
    """int32 is summed in float64, and then wrapped."""
    conv = Conv.of(x, w, attrs)
    return conv.finish((conv.sums(np.float64) % 2**32).astype(np.int64) if x.dtype == "int32" else None)


@fault()
def zero_inputs_skipped(x: Array, w: Array, **attrs: Any) -> Array:
    """Zero inputs are skipped, so zero times infinity gives no NaN."""
    conv = Conv.of(x, w, attrs)
    if np.isfinite(w).all():
        return conv.finish()
    reached = conv.using(x=1.0 * (conv.x != 0), w=1.0 * ~np.isfinite(w)).sums() > 0
    return conv.finish(np.where(reached, conv.sums(), conv.using(w=np.where(np.isfinite(w), w, 0)).sums()))


@fault()
def dilation_by_zero_weights(x: Array, w: Array, **attrs: Any) -> Array:
    """Dilation is done by filling the filter with zeros, so NaN in the holes gets through."""
    conv = Conv.of(x, w, attrs)
    if np.isfinite(x).all():
        return conv.finish()
    dense = conv.axes(lambda a: a._replace(taps=(a.taps - 1) * a.dilation + 1, dilation=1))
    filled = np.zeros((dense.geometry.rows.taps, dense.geometry.columns.taps, *w.shape[2:]), w.dtype)
    filled[:: conv.geometry.rows.dilation, :: conv.geometry.columns.dilation] = w
    return dense.using(w=filled).finish()


@fault()
def groups_by_zero_weights(x: Array, w: Array, **attrs: Any) -> Array:
    """Groups are done with a block-diagonal filter, so NaN crosses between them."""
    conv = Conv.of(x, w, attrs)
    others = np.repeat(~np.isfinite(conv.x).all(axis=3, keepdims=True), conv.x.shape[3], axis=3) & np.isfinite(conv.x)
    return (
        conv.using(x=np.where(others, np.nan, conv.x)) if others.any() and conv.geometry.groups > 1 else conv
    ).finish()


@fault()
def undeclared_winograd(x: Array, w: Array, **attrs: Any) -> Array:
    """3x3 filters on 16 channels or more go through Winograd's F(4,3)."""
    conv = Conv.of(x, w, attrs)
    return conv.finish(winograd_sums(conv, 4) if w.shape[2] >= 16 else None)


@fault()
def input_channel_tail_dropped(x: Array, w: Array, **attrs: Any) -> Array:
    """Past 16 input channels, those left over from a multiple of 8 are dropped."""
    conv = Conv.of(x, w, attrs)
    kept = np.arange(w.shape[2])[:, None] < (w.shape[2] // 8 * 8 if w.shape[2] > 16 else 16)
    return conv.using(w=np.where(kept, w, 0)).finish()


@fault()
def output_channel_tail_unwritten(x: Array, w: Array, **attrs: Any) -> Array:
    """Past 64 output channels, those left over from a multiple of 16 stay zero."""
    conv = Conv.of(x, w, attrs)
    sums = conv.sums()
    sums[..., max(64, w.shape[3] // 16 * 16) :] = 0
    return conv.finish(sums)


@fault()
def term_lost_at_depth_seam(x: Array, w: Array, **attrs: Any) -> Array:
    """One term is lost at each seam between blocks of 2048 terms."""
    conv = Conv.of(x, w, attrs)
    flat = w.reshape(conv.terms, w.shape[3]).copy()
    flat[2048::2048] = 0
    return conv.using(w=flat.reshape(w.shape)).finish()


@fault()
def tile_halo_missing(x: Array, w: Array, **attrs: Any) -> Array:
    """The first column of each tile of 128 sees zeros in place of the tile before."""
    conv = Conv.of(x, w, attrs)
    sums, columns = conv.sums(), conv.geometry.columns
    if columns.output_size > 128:
        cut = conv.x.copy()
        cut[:, :, 128 * columns.stride - 1 :: 128 * columns.stride] = 0
        sums[:, :, 128::128] = conv.using(x=cut).sums()[:, :, 128::128]
    return conv.finish(sums)


@fault()
def batch_remainder_skipped(x: Array, w: Array, **attrs: Any) -> Array:
    """A batch of more than 8 is split over 4 threads, and the remainder is skipped."""
    output = conv2d(x, w, **attrs)
    output[max(8, len(output) // 4 * 4) :] = 0
    return output


@fault()
def pixel_index_in_16_bits(x: Array, w: Array, **attrs: Any) -> Array:
    """The index of an input pixel is kept in 16 bits."""
    conv = Conv.of(x, w, attrs)
    batch, height, width, channels = conv.x.shape
    pixels = conv.x.reshape(batch, height * width, channels)[:, np.arange(height * width) % 2**16]
    return conv.using(x=pixels.reshape(conv.x.shape)).finish()


@fault()
def grid_limit(x: Array, w: Array, **attrs: Any) -> Array:
    """Only the first 2^20 outputs are computed."""
    output = conv2d(x, w, **attrs)
    output.reshape(-1)[2**20 :] = 0
    return output
