"""Restates TensorFlow's calls in the terms that other runtimes share: channels first, window sizes, one seed."""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..arrays import Array
from .base import Adapter, Attributes, need, need_room, need_room_for_shape, typed_attributes

Pair = tuple[int, int]


class Translator(Adapter):
    """For a runtime with an API of its own. It has a method `run_OP(*inputs, attrs)`, or a reason in `LACKS`."""

    LACKS: ClassVar[dict[str, str]]

    def run(self, op: str, inputs: list[Array], attrs: Attributes) -> Any:
        if op in self.LACKS:
            raise NotImplementedError(self.LACKS[op])
        return getattr(self, f"run_{op}")(*inputs, typed_attributes(op, attrs))


def channels_first(images: Array) -> Array:
    need(images.ndim == 4, "only a tensor of rank 4 can be put in the runtime's layout")
    return images.transpose(0, 3, 1, 2)


def channels_last(images: Array) -> Array:
    return np.ascontiguousarray(images.transpose(0, 2, 3, 1))


class Convolution(NamedTuple):
    """Conv2D on NCHW images and OIHW weights. Each pair is (height, width)."""

    images: Array
    weights: Array
    strides: Pair
    dilations: Pair
    same: bool
    before: Pair
    after: Pair
    groups: int
    data_format: str

    def to_data_format(self, output: Array) -> Array:
        return np.ascontiguousarray(output) if self.data_format == "NCHW" else channels_last(output)


def convolution(input: Array, filter: Array, attrs: Any) -> Convolution:
    """Values that have a place in the runtime's call go there unchecked, be they zero, negative or mismatched."""
    layout, pads = attrs.data_format, attrs.explicit_paddings
    need(layout in ("NHWC", "NCHW"), f"data_format {layout!r} has no translation")
    need(attrs.padding in ("SAME", "VALID", "EXPLICIT"), f"padding {attrs.padding!r} has no translation")
    need(input.ndim == filter.ndim == 4, "only tensors of rank 4 can be put in the runtime's layout")
    if attrs.padding == "EXPLICIT":
        need(len(pads) == 8, "the runtime's padding cannot be read from a list that has not 8 entries")
    else:
        need(not pads, "the runtime takes a padding mode or explicit paddings, not both")
        pads = (0,) * 8

    def spatial(name: str, values: tuple[int, ...], neutral: int) -> Pair:
        need(len(values) == 4, f"the runtime's {name} cannot be read from a list that has not 4 entries")
        batch, channel, height, width = (values[layout.index(axis)] for axis in "NCHW")
        need(batch == channel == neutral, f"the runtime has no {name} on the batch or channel axis")
        return height, width

    images = input if layout == "NCHW" else channels_first(input)
    # Where the channels make no whole number of groups, any count leaves the mismatch for the runtime to find.
    groups = max(1, images.shape[1] // filter.shape[2]) if filter.shape[2] else 1
    return Convolution(
        images,
        filter.transpose(3, 2, 0, 1),
        spatial("strides", attrs.strides, 1),
        spatial("dilations", attrs.dilations, 1),
        attrs.padding == "SAME",
        spatial("padding", pads[0::2], 0),
        spatial("padding", pads[1::2], 0),
        groups,
        layout,
    )


class Window(NamedTuple):
    """LRN as ONNX states it: the window has a size, by which the runtime divides alpha."""

    size: int
    alpha: float
    beta: float
    bias: float


def window(attrs: Any) -> Window:
    size = 2 * attrs.depth_radius + 1
    alpha = attrs.alpha * size
    overflows = abs(alpha) > float(np.finfo(np.float32).max) >= abs(attrs.alpha)
    need(not overflows, "the runtime wants alpha times the window's size, which overflows float32")
    return Window(size, alpha, attrs.beta, attrs.bias)


def padded_window(images: Array, attrs: Any) -> Window:
    """For a runtime that pads every pixel's channels by the window's size."""
    settings = window(attrs)
    batch, _, height, width = images.shape
    need_room(settings.size * max(1, batch * height * width))
    return settings


def sample_shape(shape: Array, parameters: tuple[Array, ...]) -> tuple[int, ...]:
    """The sampler's dimensions, for a runtime that takes one dtype and no vector of parameters."""
    need(shape.ndim == 1 and shape.dtype.name in ("int32", "int64"), "the runtime's shape is a list of integers")
    need(len({parameter.dtype for parameter in parameters}) == 1, "the runtime's sampler takes a single dtype")
    dimensions = tuple(shape.tolist())
    need(
        all(parameter.shape in ((), (1,), dimensions[:1]) for parameter in parameters),
        "parameters of these shapes cannot be dealt out to the batches",
    )
    need_room_for_shape(shape)
    return dimensions


def single_seed(attrs: Any) -> int:
    """The runtime's generator takes one seed where TensorFlow's takes two, so they are hashed. (0, 0) is unseeded."""
    seeds = np.array([attrs.seed, attrs.seed2], np.int64).view(np.uint32)
    return int(np.random.SeedSequence(seeds if seeds.any() else None).generate_state(1, np.uint64)[0]) >> 1
