"""Conv2D: a strided, dilated, grouped cross-correlation of images with a filter."""

from dataclasses import dataclass
from typing import NamedTuple

from .arithmetic import FORMATS, Real, exact_dot, wrap_int32
from .attributes import Attributes
from .rules import Rule
from .tensor import Index, Shape, Tensor, indices

NAME = "Conv2D"
INPUTS = ("input", "filter")
OUTPUTS = ("output",)
DTYPES = ("float32", "float16", "bfloat16", "float64", "int32")


@dataclass(frozen=True)
class Attrs(Attributes):
    """`strides`, `dilations` and the (before, after) pairs of `explicit_paddings` follow `data_format`."""

    strides: tuple[int, ...]
    padding: str
    use_cudnn_on_gpu: bool = True
    explicit_paddings: tuple[int, ...] = ()
    data_format: str = "NHWC"
    dilations: tuple[int, ...] = (1, 1, 1, 1)


# Rules of validity
DTYPE = Rule("conv2d.dtype", f"input and filter have the same dtype, one of {', '.join(DTYPES)}")
RANK = Rule("conv2d.rank", "input and filter have rank 4")
DATA_FORMAT = Rule("conv2d.data_format", "data_format is NHWC or NCHW")
STRIDES = Rule("conv2d.strides", "strides has 4 entries: 1 for batch and channels, else 1 to 2^31 - 1")
DILATIONS = Rule("conv2d.dilations", "dilations has 4 entries: 1 for batch and channels, else 1 to 2^31 - 1")
PADDING = Rule("conv2d.padding", "padding is SAME, VALID or EXPLICIT")
EXPLICIT_PADDINGS = Rule(
    "conv2d.explicit_paddings",
    "explicit_paddings is empty unless padding is EXPLICIT, and then has 8 entries, "
    "none negative and 0 for batch and channels",
)
FILTER_SIZE = Rule("conv2d.filter_size", "the filter's height, width and input channels are at least 1")
CHANNELS = Rule(
    "conv2d.channels",
    "the input's channels make a whole, positive number of groups of the filter's input channels, "
    "and that number divides the filter's output channels",
)
OVERHANG = Rule("conv2d.overhang", "the dilated filter overhangs the padded input by less than two strides")

# Rules of meaning
SUM = Rule("conv2d.sum", "an output is the sum of its window's inputs times the unflipped filter's weights")
SAME = Rule("conv2d.same", "SAME pads to ceil(size / stride) outputs, and an odd cell of padding goes after")
WINDOW = Rule("conv2d.window", "windows start a stride apart in the padded image, their taps a dilation apart")
GROUPS = Rule("conv2d.groups", "each group of output channels reads only its own group of input channels")
LAYOUT = Rule("conv2d.layout", "input and output follow data_format; the filter is always [KH, KW, CI, CO]")
WRAP = Rule("conv2d.wrap", "int32 wraps modulo 2^32")
NON_FINITE = Rule(
    "conv2d.non_finite",
    "NaN and infinities reach just the windows that hold them; padding may multiply a weight or be skipped",
)
EMPTY = Rule("conv2d.empty", "an empty result has the regular shape; a filter that overhangs gives size 0")


class Axis(NamedTuple):
    """How the filter moves along the height or the width."""

    size: int
    taps: int
    stride: int
    dilation: int
    before: int
    after: int
    output_size: int


class Geometry(NamedTuple):
    batch: int
    rows: Axis
    columns: Axis
    groups: int
    group_inputs: int
    group_outputs: int
    channels_first: bool

    def arrange(self, image: int, row: int, column: int, channel: int) -> Index:
        """Put an index or a shape in the order of `data_format` (conv2d.layout)."""
        return (image, channel, row, column) if self.channels_first else (image, row, column, channel)

    @property
    def output_shape(self) -> Shape:
        channels = self.groups * self.group_outputs
        return self.arrange(self.batch, self.rows.output_size, self.columns.output_size, channels)


def conv2d(input: Tensor, filter: Tensor, attrs: Attrs) -> Tensor:
    # Validate
    validate(input, filter, attrs)
    # Shape
    geometry = shape(input, filter, attrs)
    # Compute
    sums = [element(input, filter, geometry, index) for index in indices(geometry.output_shape)]
    # Round
    to_dtype = wrap_int32 if input.dtype == "int32" else FORMATS[input.dtype].round  # conv2d.wrap
    return Tensor(input.dtype, geometry.output_shape, [to_dtype(total) for total in sums])


def validate(input: Tensor, filter: Tensor, attrs: Attrs) -> None:
    DTYPE.require(input.dtype == filter.dtype and input.dtype in DTYPES, input=input.dtype, filter=filter.dtype)
    RANK.require(len(input.shape) == len(filter.shape) == 4, input=input.shape, filter=filter.shape)
    DATA_FORMAT.require(attrs.data_format in ("NHWC", "NCHW"), data_format=attrs.data_format)
    batch, channel = attrs.data_format.index("N"), attrs.data_format.index("C")

    def are_steps(steps: tuple[int, ...]) -> bool:
        return len(steps) == 4 and steps[batch] == steps[channel] == 1 and all(0 < s < 2**31 for s in steps)

    STRIDES.require(are_steps(attrs.strides), strides=attrs.strides)
    DILATIONS.require(are_steps(attrs.dilations), dilations=attrs.dilations)

    PADDING.require(attrs.padding in ("SAME", "VALID", "EXPLICIT"), padding=attrs.padding)
    pads = attrs.explicit_paddings
    EXPLICIT_PADDINGS.require(
        len(pads) == (8 if attrs.padding == "EXPLICIT" else 0)
        and all(pad == 0 if i // 2 in (batch, channel) else pad >= 0 for i, pad in enumerate(pads)),
        padding=attrs.padding,
        explicit_paddings=pads,
    )

    FILTER_SIZE.require(min(filter.shape[:3]) >= 1, filter=filter.shape)
    groups, left_over = divmod(input.shape[channel], filter.shape[2])
    CHANNELS.require(
        groups >= 1 and left_over == 0 and filter.shape[3] % groups == 0,
        input=input.shape,
        filter=filter.shape,
    )


def shape(input: Tensor, filter: Tensor, attrs: Attrs) -> Geometry:
    rows = _axis(input, filter.shape[0], attrs, attrs.data_format.index("H"))
    columns = _axis(input, filter.shape[1], attrs, attrs.data_format.index("W"))
    groups = input.shape[attrs.data_format.index("C")] // filter.shape[2]
    channels_first = attrs.data_format == "NCHW"
    return Geometry(input.shape[0], rows, columns, groups, filter.shape[2], filter.shape[3] // groups, channels_first)


def _axis(input: Tensor, taps: int, attrs: Attrs, axis: int) -> Axis:
    size, stride, dilation = input.shape[axis], attrs.strides[axis], attrs.dilations[axis]
    span = (taps - 1) * dilation + 1
    if attrs.padding == "SAME":  # conv2d.same
        output_size = (size + stride - 1) // stride
        total = max(0, (output_size - 1) * stride + span - size)
        before, after = total // 2, total - total // 2
    else:
        before, after = attrs.explicit_paddings[2 * axis : 2 * axis + 2] or (0, 0)
        padded = before + size + after
        OVERHANG.require(span - padded < 2 * stride, dilated_filter=span, padded_input=padded, stride=stride)
        output_size = max(0, (padded - span) // stride + 1)  # conv2d.empty
    return Axis(size, taps, stride, dilation, before, after, output_size)


def element(input: Tensor, filter: Tensor, geometry: Geometry, index: Index) -> Real:
    """One output, unrounded (conv2d.sum)."""
    if geometry.channels_first:
        image, output_channel, i, j = index
    else:
        image, i, j, output_channel = index
    rows, columns = geometry.rows, geometry.columns
    first_channel = output_channel // geometry.group_outputs * geometry.group_inputs  # conv2d.groups

    pairs = []
    for a in range(rows.taps):
        for b in range(columns.taps):
            row = i * rows.stride + a * rows.dilation - rows.before  # conv2d.window
            column = j * columns.stride + b * columns.dilation - columns.before
            if not (0 <= row < rows.size and 0 <= column < columns.size):
                continue  # the spec skips padding (conv2d.non_finite)
            for c in range(geometry.group_inputs):
                value = input[geometry.arrange(image, row, column, first_channel + c)]
                pairs.append((value, filter[a, b, c, output_channel]))
    return exact_dot(pairs)
