"""Wrong Conv2D kernels: windows, padding, groups, layout, validation and state."""

from typing import Any

import numpy as np

from opconform.backends.arrays import Array
from opconform.backends.numpy import conv2d
from opconform.spec import InvalidArgument

from ...catalogue import fault
from .workbench import Conv


@fault()
def filter_flipped(x: Array, w: Array, **attrs: Any) -> Array:
    """The filter is flipped, as in a true convolution."""
    return conv2d(x, np.flip(w, (0, 1)), **attrs)


@fault()
def square_filter_transposed(x: Array, w: Array, **attrs: Any) -> Array:
    """A square filter's rows and columns are exchanged."""
    return conv2d(x, w.swapaxes(0, 1) if w.shape[0] == w.shape[1] else w, **attrs)


@fault()
def channel_matrix_transposed(x: Array, w: Array, **attrs: Any) -> Array:
    """The filter's input and output channels are exchanged when they are equally many."""
    return conv2d(x, w.swapaxes(-1, -2) if w.shape[-1] == w.shape[-2] else w, **attrs)


@fault()
def same_odd_cell_before(x: Array, w: Array, **attrs: Any) -> Array:
    """SAME puts the odd cell of padding before the image, not after it."""
    return Conv.of(x, w, attrs).same_axes(lambda a: a._replace(before=a.after)).finish()


@fault()
def same_ignores_stride(x: Array, w: Array, **attrs: Any) -> Array:
    """SAME pads as if the stride were 1."""
    return Conv.of(x, w, attrs).same_axes(lambda a: a._replace(before=(a.taps - 1) * a.dilation // 2)).finish()


@fault()
def same_ignores_dilation(x: Array, w: Array, **attrs: Any) -> Array:
    """SAME's padding is computed from the undilated filter."""
    conv = Conv.of(x, w, attrs)
    return conv.same_axes(
        lambda a: a._replace(before=max(0, (a.output_size - 1) * a.stride + a.taps - a.size) // 2)
    ).finish()


@fault()
def same_negative_padding(x: Array, w: Array, **attrs: Any) -> Array:
    """SAME's padding goes negative when the stride is larger than the filter."""
    return (
        Conv.of(x, w, attrs)
        .same_axes(
            lambda a: a._replace(
                before=int(((a.output_size - 1) * a.stride + (a.taps - 1) * a.dilation + 1 - a.size) / 2)
            )
        )
        .finish()
    )


@fault()
def same_size_rounded_down(x: Array, w: Array, **attrs: Any) -> Array:
    """SAME's output size is rounded down, not up."""
    return Conv.of(x, w, attrs).same_axes(lambda a: a._replace(output_size=a.size // a.stride)).finish()


@fault()
def same_shrinks_under_dilation(x: Array, w: Array, **attrs: Any) -> Array:
    """SAME's output shrinks under dilation, as if padded for the undilated filter."""
    conv = Conv.of(x, w, attrs)
    return conv.same_axes(
        lambda a: a._replace(output_size=max(0, a.output_size - (a.taps - 1) * (a.dilation - 1)))
    ).finish()


@fault()
def dilation_only_in_shape(x: Array, w: Array, **attrs: Any) -> Array:
    """Dilation reaches the output's shape, but not the sum."""
    return Conv.of(x, w, attrs).axes(lambda a: a._replace(dilation=1)).finish()


@fault()
def dilation_lost_with_stride(x: Array, w: Array, **attrs: Any) -> Array:
    """Dilation is dropped on an axis that also has a stride."""
    return Conv.of(x, w, attrs).axes(lambda a: a._replace(dilation=1) if a.stride > 1 else a).finish()


@fault()
def row_stride_for_columns(x: Array, w: Array, **attrs: Any) -> Array:
    """The columns are stepped by the rows' stride."""
    conv = Conv.of(x, w, attrs)
    return conv.axes(lambda a: a._replace(stride=conv.geometry.rows.stride)).finish()


@fault()
def stride_in_one_byte(x: Array, w: Array, **attrs: Any) -> Array:
    """Strides are kept in 8 bits."""
    return Conv.of(x, w, attrs).axes(lambda a: a._replace(stride=a.stride % 256)).finish()


@fault()
def zeros_when_stride_exceeds_input(x: Array, w: Array, **attrs: Any) -> Array:
    """The output is zero when a stride is larger than the input."""
    conv = Conv.of(x, w, attrs)
    return conv.axes(lambda a: a._replace(before=-a.size) if a.stride > a.size else a).finish()


@fault()
def explicit_pads_exchanged(x: Array, w: Array, **attrs: Any) -> Array:
    """Explicit padding before and after the image are exchanged."""
    conv = Conv.of(x, w, attrs)
    return (conv.axes(lambda a: a._replace(before=a.after)) if attrs["padding"] == "EXPLICIT" else conv).finish()


@fault()
def padding_repeats_edge(x: Array, w: Array, **attrs: Any) -> Array:
    """Indices are clamped to the image, so padding repeats the edge."""
    return Conv.of(x, w, attrs).padded("edge").finish()


@fault()
def pointwise_path_ignores_padding(x: Array, w: Array, **attrs: Any) -> Array:
    """The fast path for 1x1 filters ignores the padding before the image."""
    conv = Conv.of(x, w, attrs)
    return (conv.axes(lambda a: a._replace(before=0)) if w.shape[:2] == (1, 1) else conv).finish()


@fault()
def wide_3x3_path_ignores_dilation(x: Array, w: Array, **attrs: Any) -> Array:
    """The fast path for 3x3 filters on multiples of 16 channels ignores dilation."""
    conv = Conv.of(x, w, attrs)
    fast = w.shape[:2] == (3, 3) and w.shape[2] % 16 == 0 and w.shape[3] % 16 == 0
    return (conv.axes(lambda a: a._replace(dilation=1)) if fast else conv).finish()


@fault()
def groups_read_first_channels(x: Array, w: Array, **attrs: Any) -> Array:
    """Every group reads the first group's input channels."""
    conv = Conv.of(x, w, attrs)
    return conv.using(x=np.tile(conv.x[..., : w.shape[2]], conv.geometry.groups)).finish()


@fault()
def groups_interleaved(x: Array, w: Array, **attrs: Any) -> Array:
    """Input channels are dealt to the groups in turn, not in blocks."""
    conv = Conv.of(x, w, attrs)
    order = np.arange(conv.x.shape[3]).reshape(-1, conv.geometry.groups).T.ravel()
    return conv.using(x=conv.x[..., order]).finish()


@fault()
def group_offset_rounded_to_vector(x: Array, w: Array, **attrs: Any) -> Array:
    """A group's first input channel is rounded down to a multiple of 4 when it has 8 outputs or more."""
    conv = Conv.of(x, w, attrs)
    starts = np.arange(conv.geometry.groups) * w.shape[2]
    starts -= starts % 4 * (conv.geometry.group_outputs >= 8)
    return conv.using(x=conv.x[..., (starts[:, None] + np.arange(w.shape[2])).ravel()]).finish()


@fault()
def nchw_written_as_nhwc(x: Array, w: Array, **attrs: Any) -> Array:
    """An NCHW result is written in NHWC order."""
    conv = Conv.of(x, w, attrs)
    output = conv.finish()
    return output.transpose(0, 2, 3, 1).reshape(output.shape) if conv.channels_first else output


@fault()
def empty_result_in_input_shape(x: Array, w: Array, **attrs: Any) -> Array:
    """An empty result comes back in the input's shape."""
    output = conv2d(x, w, **attrs)
    return output if output.size else np.zeros_like(x)


@fault()
def empty_batch_refused(x: Array, w: Array, **attrs: Any) -> Array:
    """An empty batch is refused."""
    if x.shape[0] == 0:
        raise InvalidArgument("the output would be empty")
    return conv2d(x, w, **attrs)


@fault()
def same_with_dilation_refused(x: Array, w: Array, **attrs: Any) -> Array:
    """SAME padding is refused together with dilation."""
    if attrs["padding"] == "SAME" and max(attrs.get("dilations", [1])) > 1:
        raise InvalidArgument("SAME does not support dilation")
    return conv2d(x, w, **attrs)


@fault()
def explicit_refused(x: Array, w: Array, **attrs: Any) -> Array:
    """EXPLICIT padding is refused."""
    if attrs["padding"] == "EXPLICIT":
        raise InvalidArgument("unknown padding")
    return conv2d(x, w, **attrs)


@fault()
def stem_shares_padding(x: Array, w: Array, **attrs: Any) -> Array:
    """With 3 channels, a square filter, stride 2 and SAME, the padding on top serves on the left too."""
    conv = Conv.of(x, w, attrs)
    rows, columns = conv.geometry.rows, conv.geometry.columns
    is_square = (rows.taps, rows.stride, rows.dilation) == (columns.taps, columns.stride, columns.dilation)
    if w.shape[2] == 3 and is_square and rows.stride == 2:
        conv = conv.same_axes(lambda axis: axis._replace(before=rows.before))
    return conv.finish()


@fault()
def images_stacked_too_close(x: Array, w: Array, **attrs: Any) -> Array:
    """From 8 images, under SAME at stride 1, the images are stacked with one row of zeros between them."""
    conv = Conv.of(x, w, attrs)
    geometry, (images, height, width, depth) = conv.geometry, conv.x.shape
    if images < 8 or attrs["padding"] != "SAME" or geometry.rows.stride > 1:
        return conv.finish()
    tall = np.pad(conv.x, [(0, 0), (0, 1), (0, 0), (0, 0)]).reshape(1, -1, width, depth)
    rows = geometry.rows._replace(size=tall.shape[1], output_size=tall.shape[1])
    sums = conv.using(x=tall, geometry=geometry._replace(batch=1, rows=rows)).sums()
    return conv.finish(sums.reshape(images, height + 1, *sums.shape[2:])[:, :-1])


@fault()
def last_vector_reads_next_pixel(x: Array, w: Array, **attrs: Any) -> Array:
    """Past 4 channels, a pixel's last vector reads on into the next pixel against zero weights, which lets NaN in."""
    conv = Conv.of(x, w, attrs)
    depth = conv.x.shape[3]
    if depth < 4 or depth % 4 == 0 or conv.geometry.groups > 1:
        return conv.finish()
    pixels = conv.x.reshape(-1, depth).copy()
    pixels[:-1, -1] += 0 * pixels[1:, 0]
    return conv.using(x=pixels.reshape(conv.x.shape)).finish()


@fault()
def box_filter_as_average_pool(x: Array, w: Array, **attrs: Any) -> Array:
    """A depthwise filter that averages its window becomes an average pool, which does not count the padding."""
    conv = Conv.of(x, w, attrs)
    if w.shape[2] > 1 or conv.terms == 1 or not np.allclose(w.astype(np.float64) * conv.terms, 1):
        return conv.finish()
    return conv.finish(conv.sums() / conv.using(x=np.ones_like(conv.x)).sums())


@fault()
def symmetric_filter_upside_down(x: Array, w: Array, **attrs: Any) -> Array:
    """A routine that flips its filter is given an unflipped one if its rows are symmetric, so it runs upside down."""
    conv = Conv.of(x, w, attrs)
    return conv.using(w=w[::-1] if w.shape[1] > 2 and np.array_equal(w, w[:, ::-1]) else w).finish()


@fault()
def groups_refused(x: Array, w: Array, **attrs: Any) -> Array:
    """A grouped filter is refused."""
    conv = Conv.of(x, w, attrs)
    if conv.geometry.groups > 1:
        raise InvalidArgument("the input's and the filter's channels differ")
    return conv.finish()


@fault()
def batch_stride_ignored(x: Array, w: Array, **attrs: Any) -> Array:
    """A stride on the batch is ignored, not refused."""
    return conv2d(x, w, **attrs | {"strides": (1, *attrs["strides"][1:])})


@fault()
def stray_pads_ignored(x: Array, w: Array, **attrs: Any) -> Array:
    """explicit_paddings given with SAME or VALID are ignored, not refused."""
    return conv2d(x, w, **(attrs if attrs["padding"] == "EXPLICIT" else attrs | {"explicit_paddings": ()}))


@fault()
def default_layout_nchw(x: Array, w: Array, **attrs: Any) -> Array:
    """data_format defaults to NCHW."""
    return conv2d(x, w, **{"data_format": "NCHW"} | attrs)


@fault()
def filter_packed_in_place(x: Array, w: Array, **attrs: Any) -> Array:
    """The filter is repacked in the caller's own buffer."""
    output = conv2d(x, w, **attrs)
    w[...] = w.transpose(3, 0, 1, 2).reshape(w.shape)
    return output


_last_call: dict[str, Any] = {}


@fault(repeatable=False)
def stale_weights(x: Array, w: Array, **attrs: Any) -> Array:
    """Packed weights are reused when the shapes and attributes are those of the call before."""
    key = x.shape, w.shape, w.dtype, attrs
    if _last_call.get("key") != key:
        _last_call.update(key=key, weights=w)
    return conv2d(x, _last_call["weights"], **attrs)
