"""Layers that invite a special kernel, crossed with everything that its guard or its body may get wrong."""

import math
from collections.abc import Iterator, Sequence
from itertools import cycle, product
from typing import Any

from opconform.spec import conv2d as spec
from opconform.spec import every_op
from opconform.spec.arithmetic import FORMATS

from ...case import Case
from ...coverage import pairwise, scattered
from ...recipes import Integers, Uniform, Wide
from .fills import Pruned
from .layer import FLOATS, LAYOUTS, Layer, Padding, case

# fmt: off
INVITING = {
    "pointwise":    Layer((2, 8, 10, 32), (1, 1, 32, 32)),
    "3x3":          Layer((1, 10, 12, 32), (3, 3, 32, 32)),
    "5x5":          Layer((1, 12, 14, 16), (5, 5, 16, 16)),
    "stem-3x3":     Layer((1, 16, 18, 3), (3, 3, 3, 32)),
    "stem-7x7":     Layer((1, 18, 20, 3), (7, 7, 3, 16)),
    "grey":         Layer((2, 12, 14, 1), (5, 5, 1, 8)),
    "depthwise":    Layer((2, 10, 12, 32), (3, 3, 1, 32)),
    "depthwise-5x5": Layer((1, 12, 14, 16), (5, 5, 1, 16)),
    "stem-11x11":   Layer((1, 22, 24, 3), (11, 11, 3, 8)),
    "grouped":      Layer((1, 8, 10, 32), (3, 3, 16, 32)),
    "one-row":      Layer((2, 1, 34, 8), (1, 3, 8, 16)),
    "one-column":   Layer((2, 34, 1, 8), (3, 1, 8, 16)),
    "whole-image":  Layer((3, 4, 4, 8), (4, 4, 8, 16)),
}
STEPS = [  # strides, dilations
    ((1, 1), (1, 1)), ((2, 2), (1, 1)), ((1, 2), (1, 1)), ((4, 4), (1, 1)),
    ((1, 1), (2, 1)), ((1, 1), (1, 2)), ((2, 2), (2, 2)),
]
CHANNELS = [  # of the input, then the filter's input and output
    (16, 16, 16), (8, 8, 32), (32, 32, 8), (3, 3, 32), (19, 19, 37), (64, 64, 48), (40, 40, 24), (1, 1, 16), (4, 4, 1),
    (32, 1, 32), (21, 1, 21), (16, 1, 32), (8, 1, 24), (32, 8, 16), (18, 6, 33), (32, 16, 64), (64, 2, 64), (12, 4, 3),
]
# fmt: on
PADDINGS: list[Padding] = ["SAME", "VALID", (2, 0, 1, 0)]


def special_paths() -> Iterator[Case]:
    for family in (guards, grown, mixed, special_values, non_finite_neighbours, one_change_at_a_time):
        yield from family()


def _fits(layer: Layer) -> bool:
    pads = (0, 0, 0, 0) if isinstance(layer.padding, str) else layer.padding
    spans = [(taps - 1) * dilation + 1 for taps, dilation in zip(layer.filter, layer.dilations)]
    return layer.padding == "SAME" or all(spans[i] <= layer.input[1 + i] + sum(pads[2 * i :][:2]) for i in (0, 1))


def guards() -> Iterator[Case]:
    """A guard tests several attributes at once, so these are crossed in full: a case has a call for each padding."""
    for (name, base), (strides, dilations), layout in product(INVITING.items(), STEPS, LAYOUTS):
        layers = [base._replace(padding=padding, strides=strides, dilations=dilations) for padding in PADDINGS]
        steps = [layer.step("float32", layout) for layer in layers if _fits(layer)]
        label = "{}-stride{}x{}-dilation{}x{}-{}".format(name, *strides, *dilations, layout.lower())
        yield case("large", label, steps, spec.WINDOW, spec.SAME, spec.GROUPS)


def grown() -> Iterator[Case]:
    """A guard may ask for a size as well. Odd and even sizes pad differently under SAME with a stride."""
    layouts = cycle(("NHWC", "NCHW", "NHWC"))
    for name, base in INVITING.items():
        (batch, height, width, depth), (*taps, inputs, outputs) = base.input, base.filter
        is_depthwise, is_stem = inputs < min(depth, 2), depth <= 3
        deeper = 1 if is_stem else 128 // depth
        wider = deeper if is_depthwise else 128 // outputs
        for growth, layer in {
            "odd-rows": base._replace(input=(batch, height + 1, width, depth)),
            "odd-columns": base._replace(input=(batch, height, width + 1, depth)),
            "33-images": base._replace(input=(33, min(height, 7), min(width, 8), depth)),
            "big-image": base._replace(input=(1, min(height * 8, 65), min(width * 8, 66), depth)),
            "128-channels": Layer(
                (1, height, width, depth * deeper), (*taps, inputs * (1 if is_depthwise else deeper), outputs * wider)
            ),
        }.items():
            layers = [layer._replace(padding="SAME", strides=(stride, stride)) for stride in (1, 2)]
            for layout in LAYOUTS if growth.startswith("odd") else [next(layouts)]:
                steps = [each.step("float32", layout) for each in layers]
                yield case("large", f"{name}-{growth}-{layout.lower()}", steps, spec.WINDOW, spec.SAME)


def mixed() -> Iterator[Case]:
    choices: dict[str, Sequence[Any]] = {
        "channels": CHANNELS,
        "taps": [(1, 1), (3, 3), (5, 5), (7, 7), (2, 2), (1, 3), (4, 4), (3, 1)],
        "size": [(13, 18), (16, 16), (14, 15), (7, 35), (7, 7), (1, 24), (34, 5)],
        "strides": [(1, 1), (2, 2), (1, 2), (3, 1), (3, 3)],
        "dilations": [(1, 1), (2, 2), (1, 2), (3, 1)],
        "padding": ["SAME", "VALID", (1, 1, 1, 1), (0, 2, 3, 1)],
        "dtype": spec.DTYPES,
        "layout": LAYOUTS,
        "batch": [1, 2, 5],
    }
    usual: dict[str, Sequence[Any]] = {
        "taps": [(3, 3), (1, 1)] * 2,
        "strides": [(1, 1), (2, 2)] * 2,
        "dilations": [(1, 1)] * 4,
        "padding": ["SAME"],
    }
    weighted = {name: [*values, *usual.get(name, ())] for name, values in choices.items()}
    layers = {}
    for row in (*pairwise(**choices), *scattered(200, **weighted)):
        depth, *filter_channels = row["channels"]
        shapes = (row["batch"], *row["size"], depth), (*row["taps"], *filter_channels)
        layer = Layer(*shapes, row["padding"], row["strides"], row["dilations"])
        while math.prod(layer.input[:3]) * math.prod(layer.filter) > 10**7 and layer.input[0] > 1:
            layer = layer._replace(input=(layer.input[0] // 2, *layer.input[1:]))
        layers[layer if _fits(layer) else layer._replace(padding="SAME")] = row["dtype"], row["layout"]
    for layer, (dtype, layout) in layers.items():
        yield case("large", f"{layer}-{layout.lower()}", [layer.step(dtype, layout)], spec.WINDOW, spec.GROUPS)


def special_values() -> Iterator[Case]:
    """What level `edge` asks of tiny layers, asked of the special kernels."""
    for name, base in INVITING.items():
        layer = base._replace(padding="SAME")
        batch, height, width, depth = layer.input
        # An odd row and column, which strides and dilations of 2 pass over; and the very start and end.
        spots = (
            ((0, min(height - 1, 3), min(width - 1, 3), depth // 2), math.nan),
            ((batch - 1, height - 1, width - 1, depth - 1), math.inf),
            ((batch - 1, 0, 0, 0), -math.inf),
        )

        for dtype in FLOATS:
            layers = [layer._replace(strides=s, dilations=d) for s, d in (STEPS if dtype == "float32" else STEPS[:1])]
            steps = [each.step(dtype).with_input(0, spots=spots) for each in layers]
            yield case("large", f"{name}-non-finite", steps, spec.NON_FINITE)
        filters = [Pruned(axes) for axes in ((0, 1), (2,), (3,))]
        pruned = [layer.step("float32", fills=(Uniform(), each)).with_input(0, spots=spots) for each in filters]
        zeros = layer.step("float32", fills=(Integers(0, 1), Uniform())).with_input(
            1, spots=(((0, 0, 0, 0), math.inf),)
        )
        yield case("large", f"{name}-zero-times-non-finite", [*pruned, zeros], spec.NON_FINITE)

        subnormal, large = Wide(-20, -14), Wide(3, 7)
        fills = [(subnormal, large), (large, subnormal), (Wide(-10, -9), Wide(-10, -9))]
        yield case(
            "large", f"{name}-subnormal", [layer.step("float16", fills=each) for each in fills], every_op.SUBNORMALS
        )
        for dtype in ("float32", "bfloat16", "float64"):
            # Far outside float16's range, or float32's, although every sum is ordinary.
            far = FORMATS[dtype].max_exponent // 2
            fills = [(Wide(far, far + 3), Wide(-far, 3 - far)), (Wide(-far, 3 - far), Wide(far, far + 3))]
            yield case("large", f"{name}-far-scales", [layer.step(dtype, fills=each) for each in fills], spec.SUM)


def non_finite_neighbours() -> Iterator[Case]:
    """A last vector that reads on into the next pixel, group or row is harmless until it meets NaN."""
    dtypes = cycle(("float32", *FLOATS))
    for (depth, *filter_channels), layout in product([*CHANNELS, (6, 6, 8), (13, 13, 16)], LAYOUTS):
        places = (0, 0, 5, 0), (0, 4, 0, 0), (0, 4, -1, -1), (1, 0, 0, 0), (1, 5, 5, -1), (1, 6, 1, depth // 2)
        spots = tuple((tuple(place["NHWC".index(axis)] for axis in layout), math.nan) for place in places)
        dtype = next(dtypes)
        layers = (Layer((2, 7, 11, depth), (taps, taps, *filter_channels), "SAME") for taps in (1, 3))
        steps = [layer.step(dtype, layout).with_input(0, spots=spots) for layer in layers]
        name = "nan-neighbours-channels{}x{}x{}-{}".format(depth, *filter_channels, layout.lower())
        yield case("large", name, steps, spec.NON_FINITE)


def one_change_at_a_time() -> Iterator[Case]:
    """A cache of plans or of packed weights whose key lacks any one thing."""
    for name, first in {
        "small": Layer((2, 6, 6, 6), (3, 3, 6, 6), (1, 0, 2, 1)),
        "wide": Layer((2, 12, 12, 32), (3, 3, 32, 32), (1, 0, 2, 1)),
    }.items():
        (batch, height, width, depth), step = first.input, first.step("float32")
        layers = {
            "pads": [
                first._replace(padding=pads) for pads in ((0, 1, 2, 1), (1, 0, 1, 2), (2, 2, 2, 2), "SAME", "VALID")
            ],
            "steps": [first._replace(strides=strides, dilations=dilations) for strides, dilations in STEPS[1:]],
            "input": [
                first._replace(input=shape)
                for shape in (
                    (batch + 1, height, width, depth),
                    (batch, height + 1, width, depth),
                    (batch, height, width + 1, depth),
                    (batch, height // 2, width * 2, depth),
                    (batch, height, width, depth * 2),
                )
            ],
            "filter": [
                first._replace(filter=shape)
                for shape in (
                    (1, 3, depth, depth),
                    (3, 1, depth, depth),
                    (3, 3, depth, 2),
                    (3, 3, depth // 2, depth * 2),
                )
            ],
        }
        changes = {what: [layer.step("float32") for layer in changed] for what, changed in layers.items()}
        changes["layout"] = [first.step("float32", "NCHW"), first._replace(padding="SAME").step("float32")]
        changes["layout"].append(first._replace(padding="SAME").step("float32", "NCHW"))
        changes["dtype"] = [first.step(dtype) for dtype in ("float64", "float32")]
        # A fingerprint of the weights may cover only a few of them.
        changes["weights"] = [step.with_input(1, spots=(((1, 2, 3, 5), 9.0),)), step.with_input(1, variant=1)]
        changes["values"] = [step.with_input(0, spots=(((1, 2, 3, 5), 9.0),)), step.with_input(0, variant=1)]
        for what, steps in changes.items():
            yield case("large", f"new-{what}-{name}", [step, *steps], every_op.FRESH)
