"""Conv2D's small cases."""

import math
from collections.abc import Iterator
from itertools import product

from opconform.spec import conv2d as spec
from opconform.spec import every_op
from opconform.spec.arithmetic import FORMATS

from ...case import Case
from ...coverage import around_powers_of_two, pairwise
from ...recipes import Constant, Integers, Listed, Uniform, Wide
from .fills import Cancelling
from .large import large
from .layer import FLOATS, LAYOUTS, Layer, case

INF, NAN = math.inf, math.nan
BIGGEST = 2**31 - 1

# fmt: off
EVERY_DTYPE = {  # Layer(input NHWC, filter, padding, strides, dilations)
    "one-element":          (spec.SUM,    Layer((1, 1, 1, 1), (1, 1, 1, 1))),
    "valid":                (spec.SUM,    Layer((2, 5, 7, 3), (2, 3, 3, 4))),
    "pointwise":            (spec.SUM,    Layer((2, 3, 4, 5), (1, 1, 5, 6))),
    "filter-covers-image":  (spec.SUM,    Layer((2, 3, 4, 5), (3, 4, 5, 6))),
    "same-3x3":             (spec.SAME,   Layer((1, 5, 6, 2), (3, 3, 2, 3), "SAME")),
    "same-even-filter":     (spec.SAME,   Layer((1, 4, 5, 1), (2, 4, 1, 2), "SAME")),
    "same-strided":         (spec.SAME,   Layer((1, 6, 7, 2), (3, 3, 2, 3), "SAME", (2, 2))),
    "same-dilated":         (spec.SAME,   Layer((1, 7, 6, 2), (3, 2, 2, 1), "SAME", (1, 1), (2, 3))),
    "strided-dilated":      (spec.WINDOW, Layer((1, 9, 11, 2), (2, 3, 2, 3), "VALID", (3, 2), (2, 3))),
    "explicit":             (spec.WINDOW, Layer((1, 4, 5, 2), (2, 3, 2, 1), (0, 2, 1, 3))),
    "grouped":              (spec.GROUPS, Layer((1, 4, 5, 6), (2, 3, 2, 9))),
    "depthwise":            (spec.GROUPS, Layer((1, 4, 3, 5), (3, 3, 1, 5), "SAME")),
    "depthwise-multiplied": (spec.GROUPS, Layer((1, 4, 5, 3), (3, 2, 1, 6))),
    "all-sizes-equal":      (spec.SUM,    Layer((3, 3, 3, 3), (3, 3, 3, 3), "SAME")),
}
FLOAT32_ONLY = {
    "same-stride-over-filter":   (spec.SAME,   Layer((1, 8, 12, 2), (2, 2, 2, 3), "SAME", (4, 4))),
    "same-stride4x4-far-over":   (spec.SAME,   Layer((1, 8, 12, 2), (1, 1, 2, 3), "SAME", (4, 4))),
    "same-pointwise-strided":    (spec.SAME,   Layer((2, 4, 6, 2), (1, 1, 2, 3), "SAME", (2, 3))),
    "same-stride-over-input":    (spec.SAME,   Layer((1, 2, 3, 1), (2, 2, 1, 2), "SAME", (4, 5))),
    "same-filter-over-input":    (spec.SAME,   Layer((1, 2, 3, 2), (5, 8, 2, 3), "SAME")),
    "same-dilation-over-input":  (spec.SAME,   Layer((1, 3, 4, 2), (3, 2, 2, 3), "SAME", (1, 1), (5, 7))),
    "same-filter-covers-image":  (spec.SAME,   Layer((1, 3, 4, 2), (3, 4, 2, 3), "SAME")),
    "pointwise-strided":         (spec.WINDOW, Layer((2, 5, 7, 3), (1, 1, 3, 2), "VALID", (2, 3))),
    "pointwise-padded":          (spec.WINDOW, Layer((1, 3, 4, 3), (1, 1, 3, 2), (1, 0, 2, 1))),
    "pointwise-dilated":         (spec.WINDOW, Layer((1, 3, 4, 3), (1, 1, 3, 2), "SAME", (1, 1), (2, 3))),
    "pointwise-padded-same-size": (spec.WINDOW, Layer((1, 3, 3, 2), (1, 1, 2, 3), (1, 1, 1, 1), (2, 2))),
    "pointwise-grouped":         (spec.GROUPS, Layer((1, 1, 2, 4), (1, 1, 2, 16))),
    "one-output-per-group":      (spec.GROUPS, Layer((2, 3, 4, 12), (2, 2, 4, 3))),
    "patches":                   (spec.WINDOW, Layer((2, 6, 9, 2), (2, 3, 2, 4), "VALID", (2, 3))),
    "patches-with-remainder":    (spec.WINDOW, Layer((2, 7, 11, 2), (2, 3, 2, 4), "VALID", (2, 3))),
    "dilated-covers-image":      (spec.WINDOW, Layer((2, 5, 7, 2), (3, 3, 2, 4), "VALID", (1, 1), (2, 3))),
    "explicit-zeros":            (spec.WINDOW, Layer((1, 4, 5, 2), (2, 3, 2, 3), (0, 0, 0, 0))),
    "explicit-even":             (spec.WINDOW, Layer((1, 4, 6, 2), (3, 3, 2, 3), (1, 1, 1, 1), (2, 2))),
    "explicit-after-only":       (spec.WINDOW, Layer((1, 4, 5, 2), (3, 3, 2, 2), (0, 1, 0, 2))),
    "explicit-over-filter":      (spec.WINDOW, Layer((1, 2, 3, 2), (2, 2, 2, 1), (3, 4, 5, 2))),
    "explicit-filter-over-input": (spec.WINDOW, Layer((1, 2, 1, 2), (4, 5, 2, 3), (2, 1, 1, 4))),
    "one-row":                   (spec.SUM,    Layer((2, 1, 9, 3), (1, 4, 3, 2), "SAME")),
    "one-column":                (spec.SUM,    Layer((2, 9, 1, 3), (4, 1, 3, 2), "SAME")),
    "one-pixel":                 (spec.SUM,    Layer((3, 1, 1, 4), (3, 3, 4, 2), "SAME")),
    "all-sizes-2":               (spec.SUM,    Layer((2, 2, 2, 2), (2, 2, 2, 2), "SAME", (2, 2), (2, 2))),
    "square":                    (spec.SUM,    Layer((1, 4, 4, 4), (3, 3, 4, 4), "SAME")),
}
EMPTY = {
    "no-images":           Layer((0, 5, 6, 2), (3, 2, 2, 4)),
    "no-output-channels":  Layer((2, 5, 6, 3), (3, 2, 3, 0)),
    "no-rows":             Layer((2, 0, 6, 3), (3, 2, 3, 4), "SAME"),
    "no-columns":          Layer((2, 5, 0, 3), (3, 2, 3, 4), "SAME", (2, 2)),
    "only-padding":        Layer((1, 0, 3, 2), (2, 2, 2, 3), (2, 1, 0, 0)),
    "overhang-by-one":     Layer((1, 3, 3, 1), (4, 1, 1, 2)),
    "overhang-strided":    Layer((1, 6, 2, 1), (2, 5, 1, 4), "VALID", (2, 2)),
    "overhang-dilated":    Layer((1, 4, 5, 2), (3, 2, 2, 3), "VALID", (1, 1), (2, 1)),
}
EXTREME = {
    "stride-300":       Layer((1, 2, 302, 1), (2, 2, 1, 2), "VALID", (1, 300)),
    "stride-65537":     Layer((1, 4, 5, 2), (2, 3, 2, 3), "SAME", (65537, 65538)),
    "stride-largest":   Layer((1, 4, 5, 2), (2, 3, 2, 3), "VALID", (BIGGEST, BIGGEST)),
    "dilation-257":     Layer((1, 2, 260, 1), (2, 2, 1, 2), "VALID", (1, 1), (1, 257)),
    "dilation-largest": Layer((1, 4, 5, 2), (1, 1, 2, 3), "VALID", (1, 1), (BIGGEST, BIGGEST)),
    "padding-300":      Layer((1, 3, 4, 1), (2, 2, 1, 2), (300, 1, 0, 290), (100, 97)),
}
# fmt: on


def cases() -> Iterator[Case]:
    for family in (named, combined, paddings, small_sizes, data, repeated, edges, errors, defaults, large):
        yield from family()


def named() -> Iterator[Case]:
    for dtypes, table in ((spec.DTYPES, EVERY_DTYPE), (("float32",), FLOAT32_ONLY)):
        for (name, (rule, layer)), dtype, layout in product(table.items(), dtypes, LAYOUTS):
            step = layer.step(dtype, layout)
            yield case("core", f"{name}-{layout.lower()}", [step], rule, spec.LAYOUT, every_op.INPUTS_UNCHANGED)


def combined() -> Iterator[Case]:
    rows = pairwise(
        taps=[(1, 1), (1, 3), (3, 1), (2, 2), (3, 3), (4, 3), (5, 5), (2, 7)],
        strides=[(1, 1), (2, 2), (1, 2), (2, 1), (3, 3), (4, 3)],
        dilations=[(1, 1), (2, 2), (1, 2), (3, 1), (2, 4)],
        padding=["SAME", "VALID", (1, 1, 2, 2), (2, 0, 0, 3)],
        channels=[(1, 1, 1), (3, 3, 2), (2, 2, 5), (4, 2, 6), (3, 1, 3), (2, 1, 4)],
        dtype=spec.DTYPES,
        layout=LAYOUTS,
        batch=[1, 2],
        spare=[(0, 2), (3, 1), (2, 4)],
        use_cudnn_on_gpu=[True, False],
    )
    for row in rows:
        channels, *filter_channels = row["channels"]
        size = [(k - 1) * d + 1 + more for k, d, more in zip(row["taps"], row["dilations"], row["spare"])]
        shapes = (row["batch"], *size, channels), (*row["taps"], *filter_channels)
        layer = Layer(*shapes, row["padding"], row["strides"], row["dilations"])
        step = layer.step(row["dtype"], row["layout"]).with_attrs(use_cudnn_on_gpu=row["use_cudnn_on_gpu"])
        yield case("core", f"{layer}-{row['layout'].lower()}", [step], spec.WINDOW, spec.SAME, spec.GROUPS)


def paddings() -> Iterator[Case]:
    """SAME's arithmetic, at every remainder of size by stride."""
    for taps, stride, dilation in product((2, 3, 4, 5), (1, 2, 3), (1, 2)):
        for extra in range(stride):
            shapes = (1, 6 + extra, 4 + extra, 1), (taps, taps, 1, 1)
            layer = Layer(*shapes, "SAME", (stride, stride), (dilation, dilation))
            yield case("core", str(layer), [layer.step("float32")], spec.SAME)


def small_sizes() -> Iterator[Case]:
    """Every remainder of a short vector, on each axis in turn. Level `large` goes on from here."""
    for size in sorted({*range(1, 13), *around_powers_of_two(16, 32)}):
        for axis, layer in {
            "input-channels": Layer((1, 2, 3, size), (2, 2, size, 2)),
            "output-channels": Layer((1, 2, 3, 2), (2, 2, 2, size)),
            "groups": Layer((1, 2, 3, size), (2, 2, 1, size)),
            "width": Layer((1, 2, size + 2, 1), (2, 3, 1, 2)),
            "batch": Layer((size, 2, 2, 2), (2, 1, 2, 1)),
        }.items():
            yield case("core", f"{axis}-{size}", [layer.step("float32")], spec.SUM)


def data() -> Iterator[Case]:
    layers = {
        "1-term": Layer((1, 3, 4, 1), (1, 1, 1, 3)),
        "27-terms": Layer((1, 4, 5, 3), (3, 3, 3, 4)),
        "288-terms": Layer((1, 3, 4, 32), (3, 3, 32, 2)),
    }
    for dtype, (length, layer) in product(FLOATS, layers.items()):
        wide = Wide(-6, 4) if dtype == "float16" else Wide(-30, 30)
        small = Wide(-7, -5) if dtype == "float16" else Wide(-50, -45)
        for name, fills in {
            "positive": (Uniform(0.5, 2), Uniform(0.25, 1)),
            "negative": (Uniform(-2, -0.5), Uniform(0.25, 1)),
            "cancelling": (Uniform(1, 1.01), Cancelling()),
            "wide": (wide, wide),
            "small": (small, small),
            "constant": (Constant(1.1), Constant(0.7)),
            "with-zeros": (Integers(-1, 2), Integers(-2, 1)),
        }.items():
            yield case("core", f"{name}-{length}", [layer.step(dtype, fills=fills)], spec.SUM)
    for length, layer in layers.items():
        for name, limit in {"small": 9, "beyond-float32": 2**13, "wrapping": BIGGEST}.items():
            step = layer.step("int32", fills=(Integers(-limit - 1, limit),) * 2)
            yield case("core", f"{name}-{length}", [step], spec.WRAP)
    extremes = Listed((BIGGEST, -BIGGEST - 1, BIGGEST, -1, 2)), Listed((-BIGGEST - 1, -1, 3, BIGGEST))
    yield case("core", "extremes", [layers["27-terms"].step("int32", fills=extremes)], spec.WRAP)


def repeated() -> Iterator[Case]:
    """The same attributes meet new weights, new images and new shapes."""
    first = Layer((1, 5, 6, 2), (3, 3, 2, 3), "SAME", (2, 1))
    others = [
        first._replace(input=(2, 4, 3, 2)),
        first._replace(filter=(2, 4, 2, 1)),
        first._replace(input=(1, 6, 5, 2)),
    ]
    for dtype in spec.DTYPES:
        step = first.step(dtype)
        steps = [step, step.with_input(1, variant=1), step.with_input(0, variant=1)]
        yield case("core", "new-values", steps, every_op.FRESH)
        yield case("core", "new-shapes", [step, *(layer.step(dtype) for layer in others)], every_op.FRESH)


def edges() -> Iterator[Case]:
    for (name, layer), dtype in product(EMPTY.items(), spec.DTYPES):
        yield case("edge", name, [layer.step(dtype)], spec.EMPTY)
    for name, layer in EMPTY.items():
        yield case("edge", f"{name}-nchw", [layer.step("float32", "NCHW")], spec.EMPTY)
    for name, layer in EXTREME.items():
        yield case("edge", name, [layer.step("float32")], spec.WINDOW)

    plain = Layer((2, 4, 5, 2), (3, 3, 2, 2), "SAME")
    spotted = {  # the layer, then where the value goes in the input or in the filter
        "input": (plain, 0, (1, 0, 1, 1)),
        "dilation-hole": (Layer((1, 5, 6, 2), (2, 2, 2, 2), "VALID", (1, 1), (3, 4)), 0, (0, 2, 2, 0)),
        "skipped-by-stride": (Layer((1, 5, 8, 2), (2, 2, 2, 2), "VALID", (3, 3)), 0, (0, 2, 5, 1)),
        "other-group": (Layer((1, 3, 4, 6), (2, 2, 2, 3)), 0, (0, 1, 1, 2)),
        "other-channel": (Layer((1, 3, 4, 3), (3, 3, 1, 3), "SAME"), 0, (0, 1, 1, 1)),
        "next-pixel": (Layer((1, 2, 4, 3), (1, 1, 3, 2)), 0, (0, 1, 0, 0)),
        "weight": (plain._replace(padding="VALID"), 1, (1, 2, 0, 1)),
        "weight-over-padding": (plain, 1, (0, 0, 1, 0)),
    }
    for dtype in FLOATS:
        for (name, (layer, position, index)), value in product(spotted.items(), (NAN, -INF)):
            step = layer.step(dtype).with_input(position, spots=((index, value),))
            yield case("edge", f"{str(value).replace('-', 'minus-')}-in-{name}", [step], spec.NON_FINITE)

        dot, format = Layer((1, 1, 3, 3), (1, 1, 3, 1)), FORMATS[dtype]
        big, tiny = format.largest, format.smallest_normal
        for name, (rule, inputs, weights) in {
            "inf-times-zero-weight": (spec.NON_FINITE, (1, INF, 2, 3, 4, INF, 1, NAN, 2), (2, 0, 1)),
            "zero-times-inf-weight": (spec.NON_FINITE, (0, 1, 2, -3, 4, 5, 0, 0, 0), (INF, 2, 1)),
            "inf-minus-inf": (spec.NON_FINITE, (INF, -INF, 1, INF, INF, 1, 1, 2, 3), (1, 2, 3)),
            "near-overflow": (spec.SUM, (big / 2, big / 4, -big / 8, 1, 2, 3, big, big, -big), (1, 1, 1)),
            "overflow": (spec.SUM, (big, 1, 2, 1, 2, 3, -big, 1, 2), (4, 1, 1)),
            "subnormal-inputs": (
                every_op.SUBNORMALS,
                (tiny / 4, 0, 0, tiny / 2, -tiny / 8, 0, tiny, 0, 0),
                (512, 64, 1),
            ),
            "subnormal-weights": (every_op.SUBNORMALS, (512, 0, 0, 3, 100, 0, 0, 0, 1), (tiny / 4, tiny / 8, 1)),
            "subnormal-results": (
                every_op.SUBNORMALS,
                (tiny, 0, 0, 0, -3 * tiny, 0, 0, 0, 64 * tiny),
                (0.25, 0.125, 1),
            ),
            "signed-zeros": (every_op.SUBNORMALS, (-1, -2, -3, 0, -0.0, 0, 1, 2, 3), (0, 0, 0)),
        }.items():
            yield case("edge", name, [dot.step(dtype, fills=(Listed(inputs), Listed(weights)))], rule)


def errors() -> Iterator[Case]:
    layer = Layer((2, 5, 6, 4), (2, 3, 4, 2))
    for dtype in ("float32", "float16", "int32"):
        valid = layer.step(dtype)
        explicit = valid.with_attrs(padding="EXPLICIT")
        invalid = {
            "input-rank-3": (spec.RANK, valid.with_input(0, shape=(5, 6, 4))),
            "stride-0": (spec.STRIDES, valid.with_attrs(strides=(1, 0, 1, 1))),
            "fewer-input-channels": (spec.CHANNELS, valid.with_input(0, shape=(2, 5, 6, 3))),
        }
        if dtype == "float32":
            nchw = layer.step(dtype, "NCHW")
            invalid |= {
                "mixed-dtypes": (spec.DTYPE, valid.with_input(1, dtype="float64")),
                "int64": (spec.DTYPE, valid.with_input(0, dtype="int64").with_input(1, dtype="int64")),
                "input-rank-5": (spec.RANK, valid.with_input(0, shape=(1, 2, 5, 6, 4))),
                "filter-rank-3": (spec.RANK, valid.with_input(1, shape=(3, 4, 2))),
                "filter-rank-5": (spec.RANK, valid.with_input(1, shape=(2, 3, 4, 2, 1))),
                "unknown-format": (spec.DATA_FORMAT, valid.with_attrs(data_format="NWHC")),
                "unknown-padding": (spec.PADDING, valid.with_attrs(padding="FULL")),
                "lower-case-padding": (spec.PADDING, valid.with_attrs(padding="same")),
                "no-pads": (spec.EXPLICIT_PADDINGS, explicit),
                "six-pads": (spec.EXPLICIT_PADDINGS, explicit.with_attrs(explicit_paddings=(0, 0, 1, 1, 1, 1))),
                "no-filter-rows": (spec.FILTER_SIZE, valid.with_input(1, shape=(0, 3, 4, 2))),
                "no-filter-columns": (spec.FILTER_SIZE, valid.with_input(1, shape=(2, 0, 4, 2))),
                "no-filter-channels": (spec.FILTER_SIZE, valid.with_input(1, shape=(2, 3, 0, 2))),
                "no-input-channels": (spec.CHANNELS, Layer((2, 5, 6, 0), (2, 3, 1, 2)).step(dtype)),
                "channels-left-over": (spec.CHANNELS, valid.with_input(0, shape=(2, 5, 6, 9))),
                "outputs-left-over": (spec.CHANNELS, valid.with_input(1, shape=(2, 3, 2, 3))),
                "overhang-rows": (spec.OVERHANG, valid.with_input(1, shape=(7, 3, 4, 2))),
                "overhang-columns": (spec.OVERHANG, Layer((1, 5, 2, 1), (2, 6, 1, 2), "VALID", (2, 2)).step(dtype)),
                "overhang-dilated": (spec.OVERHANG, valid.with_attrs(dilations=(1, 1, 4, 1))),
            }
            for (layout, step), place in product((("NHWC", valid), ("NCHW", nchw)), range(8)):
                axis = layout[place // 2]
                pads = tuple((4 if axis in "NC" else -1) * (i == place) for i in range(8))
                name = f"{'pad' if axis in 'NC' else 'negative-pad'}-{('before', 'after')[place % 2]}-{axis}-{layout}"
                invalid[name.lower()] = (
                    spec.EXPLICIT_PADDINGS,
                    step.with_attrs(padding="EXPLICIT", explicit_paddings=pads),
                )
            for padding in ("VALID", "SAME"):
                step = valid.with_attrs(padding=padding, explicit_paddings=(0, 0, 1, 1, 1, 1, 0, 0))
                invalid[f"pads-with-{padding.lower()}"] = spec.EXPLICIT_PADDINGS, step
            invalid["zero-pads-with-valid"] = spec.EXPLICIT_PADDINGS, valid.with_attrs(explicit_paddings=(0,) * 8)
            for attribute, rule in (("strides", spec.STRIDES), ("dilations", spec.DILATIONS)):
                for name, steps in {
                    "three": (1, 1, 1),
                    "five": (1, 1, 1, 1, 1),
                    "zero-rows": (1, 0, 1, 1),
                    "zero-columns": (1, 1, 0, 1),
                    "negative-rows": (1, -1, 1, 1),
                    "negative-columns": (1, 1, -1, 1),
                    "too-large": (1, 2**31, 1, 1),
                    "wraps-to-1": (1, 1, 2**32 + 1, 1),
                    "on-batch": (2, 1, 1, 1),
                    "on-channels": (1, 1, 1, 2),
                }.items():
                    invalid[f"{attribute}-{name}"] = rule, valid.with_attrs(**{attribute: steps})
                for name, steps in {
                    "on-batch": (2, 1, 1, 1),
                    "on-channels": (1, 2, 1, 1),
                    "zero": (1, 1, 1, 0),
                }.items():
                    invalid[f"{attribute}-{name}-nchw"] = rule, nchw.with_attrs(**{attribute: steps})
        for name, (rule, step) in invalid.items():
            # A kernel with no NCHW at all must not be credited with refusing a wrong NCHW call.
            control = layer.step(dtype, "NCHW") if name.endswith("nchw") else valid
            yield case("errors", name, [control, step], rule)


def defaults() -> Iterator[Case]:
    layer = Layer((2, 6, 7, 3), (2, 3, 3, 2), "SAME", (2, 1), (2, 2))
    given = layer.step("float32").with_attrs(use_cudnn_on_gpu=False, explicit_paddings=())
    optional = ("use_cudnn_on_gpu", "explicit_paddings", "data_format", "dilations")
    for name in optional:
        yield case("defaults", f"without-{name}", [given.without(name)], every_op.DEFAULTS)
    yield case("defaults", "without-any", [given.without(*optional)], every_op.DEFAULTS)
