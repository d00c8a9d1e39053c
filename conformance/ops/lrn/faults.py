"""Wrong windows, and wrong ways to sum them. Each is a fault of LRN and of LRNGrad."""

from functools import partial

import numpy as np

from opconform.backends.arrays import Array
from opconform.backends.numpy.response_normalization import window_sums

from ...catalogue import fault
from .workbench import Norm, band_products, checked, in_tiles, prefix_differences, running_sums, shifted


@fault()
@checked
def channel_loop_bounded_by_batch(norm: Norm) -> Array:
    """The loop over channels stops at the batch size, and the other channels are copied."""
    return norm.finish(np.where(np.arange(norm.depth) < len(norm.inputs[0]), norm.values(), norm.tables[0]))


@fault()
@checked
def odd_radius_lowered(norm: Norm) -> Array:
    """An odd depth_radius is lowered by one."""
    return norm.with_attrs(depth_radius=norm.attrs.depth_radius & ~1).finish()


@fault()
@checked
def radius_as_window_size(norm: Norm) -> Array:
    """depth_radius is taken for the size of the whole window."""
    return norm.with_attrs(depth_radius=norm.attrs.depth_radius // 2).finish()


@fault()
@checked
def radius_capped_at_7(norm: Norm) -> Array:
    """A depth_radius above 7 is taken as 7."""
    return norm.with_attrs(depth_radius=min(norm.attrs.depth_radius, 7)).finish()


@fault()
@checked
def radius_in_16_bits(norm: Norm) -> Array:
    """depth_radius is kept in 16 bits."""
    return norm.with_attrs(depth_radius=norm.attrs.depth_radius % 2**16).finish()


@fault()
@checked
def window_end_overflows(norm: Norm) -> Array:
    """channel + depth_radius + 1 wraps round in int32, which leaves the window empty."""
    fits = np.arange(norm.depth) + norm.attrs.depth_radius + 1 < 2**31
    return norm.using(sums=lambda values, radius: np.where(fits, window_sums(values, radius), 0)).finish()


@fault()
@checked
def window_one_too_wide(norm: Norm) -> Array:
    """The window takes in one channel too many above."""
    return norm.using(sums=lambda values, radius: window_sums(values, radius) + shifted(values, radius + 1)).finish()


@fault()
@checked
def window_along_rows(norm: Norm) -> Array:
    """The window runs along axis 1, as it would for NCHW."""
    swapped = tuple(each.swapaxes(1, 3) for each in norm.inputs)
    return Norm.of(swapped, vars(norm.attrs)).finish().swapaxes(1, 3)


@fault()
@checked
def window_enters_next_pixel(norm: Norm) -> Array:
    """A window does not stop at the ends of its pixel."""
    return norm.using(sums=lambda values, r: window_sums(values.reshape(1, -1), r).reshape(values.shape)).finish()


@fault()
@checked
def ends_repeated(norm: Norm) -> Array:
    """Channel indices are clamped, so the first and last channels count several times."""

    def sums(values: Array, radius: int) -> Array:
        beyond = np.maximum(radius - np.arange(norm.depth, dtype=np.float32), 0)
        repeats = np.where(beyond, beyond * values[:, :1], 0) + np.where(beyond, beyond * values[:, -1:], 0)[:, ::-1]
        return window_sums(values, radius) + repeats

    return norm.using(sums=sums).finish()


@fault()
@checked
def whole_pixel_too_soon(norm: Norm) -> Array:
    """Every window is the whole pixel as soon as 2 * depth_radius + 1 reaches the depth."""
    radius = norm.attrs.depth_radius
    return norm.with_attrs(depth_radius=norm.depth if 2 * radius + 1 >= norm.depth else radius).finish()


@fault()
@checked
def vector_tail_unsummed(norm: Norm) -> Array:
    """Channels after the last whole vector of 16 are left out of the sums."""
    summed = np.arange(norm.depth) < (norm.depth // 16 * 16 or norm.depth)
    return norm.using(sums=lambda values, radius: window_sums(np.where(summed, values, 0), radius)).finish()


@fault()
@checked
def tiles_without_halo(norm: Norm) -> Array:
    """Windows stop at the seams between tiles of 512 channels."""
    return norm.using(sums=in_tiles(512, halo=0)).finish()


@fault()
@checked
def halo_too_short(norm: Norm) -> Array:
    """Tiles of 64 channels see only 8 beyond their ends, whatever the radius."""
    return norm.using(sums=in_tiles(64, halo=8)).finish()


@fault()
@checked
def last_pixels_unwritten(norm: Norm) -> Array:
    """From 2^20 elements four threads share the pixels, and those left over stay zero."""
    values = norm.values()
    if values.size >= 2**20:
        values[len(values) // 4 * 4 :] = 0
    return norm.finish(values)


@fault()
@checked
def pixel_index_in_16_bits(norm: Norm) -> Array:
    """The index of the pixel that is read wraps round at 2^16."""
    return norm.operands(lambda table: np.resize(table[: 2**16], table.shape)).finish()


@fault()
@checked
def running_sum(norm: Norm) -> Array:
    """One running sum of squares adds what enters the window and subtracts what leaves."""
    return norm.using(sums=running_sums).finish()


@fault()
@checked
def running_sum_when_deep(norm: Norm) -> Array:
    """Above depth 384, with beta 0.5 or 1, the squares go through a running sum."""
    return norm.using(sums=running_sums if norm.depth > 384 and norm.attrs.beta in (0.5, 1) else window_sums).finish()


@fault()
@checked
def running_sum_for_wide_windows(norm: Norm) -> Array:
    """Above depth_radius 16, the squares go through a running sum."""
    return norm.using(sums=running_sums if norm.attrs.depth_radius > 16 else window_sums).finish()


@fault()
@checked
def running_sum_for_tame_data(norm: Norm) -> Array:
    """Above depth 64, the squares go through a running sum if every value is under 100."""
    return norm.using(sums=running_sums if norm.depth > 64 and np.abs(norm.x).max() < 100 else window_sums).finish()


@fault()
@checked
def prefix_sums_in_float64(norm: Norm) -> Array:
    """A window's energy is the difference of two prefix sums, kept in float64."""
    return norm.using(sums=partial(prefix_differences, dtype=np.float64)).finish()


@fault()
@checked
def prefix_sums_for_deep_float16(norm: Norm) -> Array:
    """In float16 above depth 2048, a window's energy is the difference of two float32 prefix sums."""
    applies = norm.dtype == "float16" and norm.depth > 2048 and np.isfinite(norm.x).all()
    return norm.using(sums=prefix_differences if applies else window_sums).finish()


@fault()
@checked
def band_matrix(norm: Norm) -> Array:
    """The squares are multiplied by a band matrix, so one infinity or NaN spoils its whole pixel."""
    return norm.using(sums=band_products).finish()


@fault()
@checked
def band_matrix_for_large_bfloat16(norm: Norm) -> Array:
    """In bfloat16 above 2^16 elements, the squares are multiplied by a band matrix, which spreads NaN."""
    return norm.using(sums=band_products if norm.dtype == "bfloat16" and norm.x.size > 2**16 else window_sums).finish()


@fault()
@checked
def nan_left_out_of_sums(norm: Norm) -> Array:
    """A NaN counts as zero in its neighbours' windows."""
    return norm.using(sums=lambda values, radius: window_sums(np.fmax(values, 0), radius)).finish()


@fault()
@checked
def whole_depth_one_radius_early(norm: Norm) -> Array:
    """From depth 16, one sum serves a whole pixel once depth_radius is depth - 2, which is one too soon."""
    early = norm.depth >= 16 and norm.attrs.depth_radius == norm.depth - 2
    return norm.with_attrs(depth_radius=norm.attrs.depth_radius + early).finish()


@fault()
@checked
def packed_pixels_masked_by_product(norm: Norm) -> Array:
    """At depth 4, from 16 pixels, pixels share a vector and a mask of zeros parts them, which NaN crosses."""
    if norm.depth != 4 or len(norm.x) < 16:
        return norm.finish()

    def sums(values: Array, radius: int) -> Array:
        return window_sums(values, radius) + window_sums(0 * values.reshape(1, -1), radius).reshape(values.shape)

    return norm.using(sums=sums).finish()
