"""One row of a table of Conv2D cases."""

from collections.abc import Sequence
from typing import NamedTuple

from opconform.spec import Rule, every_op
from opconform.spec import conv2d as spec
from opconform.spec.tensor import Shape

from ...case import Case, Step
from ...recipes import Fill, Integers, Recipe, Uniform

FLOATS = tuple(dtype for dtype in spec.DTYPES if dtype != "int32")
LAYOUTS = ("NHWC", "NCHW")
Padding = str | tuple[int, ...]
"""SAME, VALID, or the explicit (top, bottom, left, right)."""


class Layer(NamedTuple):
    input: Shape
    """As NHWC, whatever layout the call is made in."""
    filter: Shape
    padding: Padding = "VALID"
    strides: tuple[int, ...] = (1, 1)
    dilations: tuple[int, ...] = (1, 1)

    def __str__(self) -> str:
        def joined(prefix: str, sizes: Sequence[int]) -> str:
            return prefix + "x".join(map(str, sizes))

        parts = [joined("in", self.input), joined("filter", self.filter)]
        parts.append(self.padding.lower() if isinstance(self.padding, str) else joined("pad", self.padding))
        steps = {"stride": self.strides, "dilation": self.dilations}
        return "-".join(parts + [joined(name, sizes) for name, sizes in steps.items() if sizes != (1, 1)])

    def step(self, dtype: str, layout: str = "NHWC", fills: Sequence[Fill] | None = None) -> Step:
        def arranged(*nhwc: int) -> tuple[int, ...]:
            return tuple(nhwc["NHWC".index(axis)] for axis in layout)

        attrs = {
            "strides": arranged(1, *self.strides, 1),
            "padding": self.padding,
            "data_format": layout,
            "dilations": arranged(1, *self.dilations, 1),
        }
        if not isinstance(self.padding, str):
            top, bottom, left, right = self.padding
            pairs = zip(arranged(0, top, left, 0), arranged(0, bottom, right, 0))
            attrs |= {"padding": "EXPLICIT", "explicit_paddings": sum(pairs, ())}
        # int32's sums go far beyond what float32, or a float64 product chain, holds exactly.
        input_fill, filter_fill = fills or [Integers(-(2**29), 2**30) if dtype == "int32" else Uniform()] * 2
        return Step((Recipe(dtype, arranged(*self.input), input_fill), Recipe(dtype, self.filter, filter_fill)), attrs)


def case(level: str, name: str, steps: Sequence[Step], *rules: Rule) -> Case:
    shared = (every_op.ACCEPTS, every_op.OUTPUT_TYPES) if level == "core" else ()
    return Case("conv2d", level, steps[0].inputs[0].dtype, name, tuple(steps), rules + shared)
