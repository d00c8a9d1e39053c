"""The small cases that LRN and LRNGrad both have."""

import dataclasses
import math
from collections.abc import Iterator
from itertools import cycle, product
from typing import Any

from opconform.spec import every_op
from opconform.spec.arithmetic import FORMATS
from opconform.spec.attributes import ATTRIBUTE_TYPE
from opconform.spec.lrn import WINDOW

from ...case import Case, Step
from ...coverage import around_powers_of_two, pairwise
from ...recipes import Constant, Integers, Listed, Uniform, Wide
from .fills import Balanced, Fading, Spiked
from .large import large
from .layer import BETAS, DTYPES, QUIET, ROOTED_BETAS, Layer, Maker
from .special_paths import special_paths

INF, NAN = math.inf, math.nan
ROW = (1, 1, 2, 9)
PLAIN = Uniform()

# fmt: off
EVERY_DTYPE = {  # Layer(shape, depth_radius, bias, alpha, beta)
    "one-element":         Layer((1, 1, 1, 1), 0),
    "one-channel":         Layer((2, 3, 4, 1), 2),
    "radius-0":            Layer((2, 1, 3, 5), 0),
    "radius-1":            Layer((2, 3, 4, 5), 1, 2.0, 0.3, 0.9),
    "window-fills-depth":  Layer((1, 2, 3, 7), 3),
    "radius-depth-less-2": Layer((1, 2, 3, 6), 4),
    "radius-depth-less-1": Layer((1, 2, 3, 5), 4),
    "radius-over-depth":   Layer((1, 3, 2, 4), 9),
    "all-sizes-equal":     Layer((3, 3, 3, 3), 1),
    "batch-over-depth":    Layer((7, 2, 1, 3), 1),
    "default-attributes":  Layer((1, 2, 3, 14), 5, 1.0, 1.0, 0.5),
    "alexnet-attributes":  Layer((1, 2, 3, 8), 2, 2.0, 1e-4, 0.75),
}
FAR_ATTRIBUTES = {  # valid and ordinary, but past where kernels clamp an attribute or take it for 0 or 1
    "alpha-1e-9":       Layer(ROW, alpha=1e-9),
    "alpha-1e6":        Layer(ROW, alpha=1e6),
    "alpha-over-1":     Layer(ROW, 0, alpha=1 + 2**-17),
    "alpha-under-1":    Layer(ROW, 0, alpha=1 - 2**-17),
    "bias-1e-6":        Layer(ROW, bias=1e-6),
    "bias-1e-14":       Layer(ROW, bias=1e-14),
    "bias-1e6":         Layer(ROW, bias=1e6),
    "bias-over-1":      Layer(ROW, 0, bias=1 + 2**-17, fill=Balanced(0.3)),
    "bias-under-1":     Layer(ROW, 0, bias=1 - 2**-17, fill=Balanced(0.3)),
    "beta-1e-6":        Layer(ROW, beta=1e-6, fill=Wide(8, 12)),
    "beta-0.005":       Layer(ROW, beta=0.005),
    "beta-9.5":         Layer(ROW, beta=9.5),
}
EXTREME_ATTRIBUTES = {
    "alpha-0":            Layer(ROW, alpha=0.0, fill=PLAIN),
    "alpha-negative":     Layer(ROW, 1, 9.0, -0.7, fill=PLAIN),
    "bias-0":             Layer(ROW, bias=0.0, fill=Uniform(0.25, 2)),
    "bias-negative":      Layer(ROW, 1, -0.5, beta=1.0, fill=Uniform(1, 2)),
    "bias-negative-root": Layer(ROW, 1, -0.5, fill=Uniform(1, 2)),
    "beta-0":             Layer(ROW, beta=0.0),
    "beta-negative":      Layer(ROW, beta=-0.5),
}
FLOAT32_EXTREMES = {
    "base-cancels":       Layer(ROW, 0, 1.0, -1.0, 0.75, Uniform(0.99, 0.9999)),
    "beta-minus-1":       Layer(ROW, beta=-1.0),
    "beta-minus-0.75":    Layer(ROW, beta=-0.75),
    "beta-60":            Layer(ROW, 1, 0.6, 0.2, 60.0, PLAIN),
    "alpha-1e30":         Layer(ROW, alpha=1e30),
    "alpha-1e-30":        Layer(ROW, alpha=1e-30),
    "alpha-rounds-to-0":  Layer(ROW, alpha=1e-50, fill=Wide(0, 20)),
    "bias-1e30":          Layer(ROW, bias=1e30, beta=0.5),
    "bias-1e-30":         Layer(ROW, bias=1e-30, beta=0.5),
    "bias-rounds-to-0":   Layer(ROW, bias=1e-50, fill=Wide(-20, -16)),
    "huge-base-beta-0.75": Layer(ROW, beta=0.75, fill=Wide(30, 36)),
    "tiny-base-beta-0.75": Layer(ROW, bias=1e-20, beta=0.75),
    "l2-normalisation":   Layer(ROW, 8, 0.0, 1.0, 0.5, Wide(-30, -26)),
    "radius-256":         Layer(ROW, 256),
    "radius-65537":       Layer(ROW, 65537),
    "radius-largest":     Layer((1, 1, 1, 3), 2**31 - 2, beta=0.5),
    "radius-1073741824":  Layer((1, 1, 1, 385), 2**30, beta=0.5),
}
UNDEFINED = {  # the first three have elements that are still judged
    "base-0":             Layer((1, 1, 1, 9), 1, 0.0, fill=Listed((0, 0, 0, 1, 2, 3, -2, 1, 4))),
    "base-negative":      Layer((1, 1, 1, 9), 1, 4.0, -1.0, 2.0, Listed((3, 1, 0.5, -1, 0.25, 1, 0, -0.5, 1))),
    "base-0-beta-0":      Layer((1, 1, 1, 4), 0, 0.0, beta=0.0, fill=Listed((0, 1, 2, -3))),
    "alpha-nan":          Layer(ROW, alpha=NAN, fill=PLAIN),
    "bias-rounds-to-inf": Layer(ROW, bias=1e39, fill=PLAIN),
    "beta-inf":           Layer(ROW, beta=INF, fill=PLAIN),
}
# fmt: on
EMPTY = {"no-images": (0, 2, 3, 4), "no-rows": (2, 0, 3, 4), "no-columns": (2, 3, 0, 4), "no-channels": (2, 3, 4, 0)}


def shared_cases(make: Maker) -> Iterator[Case]:
    core = named, combined, small_sizes, attributes, data, sharp, repeated
    for family in (*core, edges, hazards, errors, defaults, large, special_paths):
        yield from family(make)


def named(make: Maker) -> Iterator[Case]:
    for (name, layer), dtype in product(EVERY_DTYPE.items(), DTYPES):
        yield make.single("core", dtype, name, layer, make.spec.FORMULA, WINDOW)


def combined(make: Maker) -> Iterator[Case]:
    for row in pairwise(
        depth_radius=[0, 1, 2, 3, 4, 5],
        beta=[0.5, 0.75, 1.0, 0.3, 1.5, 2.0],
        bias=[1.0, 2.0, 0.5, 2.9],
        alpha=[1.0, 0.3, 0.01, 2.0],
        shape=[(1, 2, 3, 4), (2, 1, 3, 8), (3, 2, 1, 11), (1, 3, 2, 16), (1, 1, 2, 21)],
        dtype=DTYPES,
    ):
        dtype = row.pop("dtype")
        layer = Layer(**row, fill=Balanced())
        yield make.single("core", dtype, str(layer), layer)


def small_sizes(make: Maker) -> Iterator[Case]:
    """Every remainder of a short vector, and every radius that kernels unroll. Level `large` goes on from here."""
    betas, narrow = cycle(BETAS), cycle(DTYPES[1:])
    for depth in sorted({*range(2, 14), *around_powers_of_two(16, 32)}):
        layer = Layer((1, 1, 3, depth), 1 + depth % 2, beta=next(betas))
        for dtype in ("float32", next(narrow)):
            yield make.single("core", dtype, f"depth-{depth}", layer, WINDOW)
    for radius in (*range(6, 11), 15, 16, 17):
        layer = Layer((1, 1, 2, 2 * radius + 5), radius, beta=next(betas))
        yield make.single("core", "float32", f"radius-{radius}", layer, WINDOW)


def attributes(make: Maker) -> Iterator[Case]:
    """Betas that have a shortcut, and their near neighbours: a large base magnifies the difference."""
    for beta, (side, shift) in product((0.25, 0.5, 0.75, 1, 2, 3), {"": 0, "over-": 1, "under-": -1}.items()):
        layer = Layer((1, 1, 2, 5), 1, beta=beta * (1 + shift * 2**-20), fill=Wide(5, 8))
        yield make.single("core", "float32", f"beta-{side}{beta}", layer)
    for beta in ROOTED_BETAS:
        yield make.single("core" if beta > 0 else "edge", "float32", f"rooted-beta-{beta:.3g}", Layer(ROW, beta=beta))
    for name, layer in FAR_ATTRIBUTES.items():
        yield make.single("core", "float32", name, layer)


def data(make: Maker) -> Iterator[Case]:
    betas = cycle(BETAS)
    for dtype in DTYPES:
        is_half = dtype == "float16"
        for name, fill in {
            "positive": Uniform(0.5, 2),
            "negative": Uniform(-2, -0.5),
            "constant": Constant(1.1),
            "with-zeros": Integers(-1, 1),
            "zeros": Constant(0),
            "wide": Wide(-6, 3) if is_half else Wide(-14, 14),
            "small": Wide(-5, -3) if is_half else Wide(-7, -5),
            "tiny": Wide(-7, -6) if is_half else Wide(-60, -40),
            "big": Wide(2, 3) if is_half else Wide(17, 22),
        }.items():
            yield make.single("core", dtype, name, Layer((1, 2, 2, 9), 1, beta=next(betas), fill=fill))
        for beta, (depth, radius) in product(BETAS, ((4, 0), (19, 2))):
            layer = Layer((1, 1, 2, depth), radius, beta=beta, fill=Spiked(), **QUIET)
            yield make.single("core", dtype, f"spike-depth-{depth}-beta-{beta:g}", layer, make.spec.LOCALITY)
        layer = Layer((1, 1, 2, 8 if is_half else 24), 1, beta=0.5, fill=Fading())
        yield make.single("core", dtype, "fading", layer, make.spec.LOCALITY)


def sharp(make: Maker) -> Iterator[Case]:
    """The bound is tightest for one term and a base near 1, and a high beta magnifies any early rounding."""
    sources = {"square": (1 / 64, Uniform(0.98, 1.04)), "bias": (1.0, Uniform(-0.1, 0.12))}
    for dtype, beta, (source, (bias, fill)) in product(DTYPES, (2.0, 8.0), sources.items()):
        layer = Layer((1, 2, 5, 16), 0, bias, 1.0, beta, fill)
        yield make.single("core", dtype, f"base-near-1-from-{source}-beta-{beta:g}", layer)


def repeated(make: Maker) -> Iterator[Case]:
    """The same attributes meet new values and new shapes."""
    first = Layer((1, 2, 2, 6), fill=PLAIN)
    for dtype in DTYPES:
        step = make.step(dtype, first)
        changed = (step.with_input(position, variant=1) for position in range(min(2, len(step.inputs))))
        yield make.case("core", "new-values", [step, *changed], every_op.FRESH)
        shapes = (1, 1, 2, 12), (2, 1, 3, 4), (1, 3, 1, 4)
        others = (make.step(dtype, first._replace(shape=shape)) for shape in shapes)
        yield make.case("core", "new-shapes", [step, *others], every_op.FRESH)
    steps = [make.step("float32", Layer((1, 1, 2, depth), 5, fill=PLAIN)) for depth in (3, 14, 2)]
    yield make.case("core", "new-depths-round-the-radius", steps, every_op.FRESH)


def edges(make: Maker) -> Iterator[Case]:
    for name, shape in EMPTY.items():
        for dtype in DTYPES if name in ("no-images", "no-channels") else ("float32",):
            yield make.single("edge", dtype, name, Layer(shape, fill=PLAIN), make.spec.EMPTY)
    for dtypes, table in ((DTYPES, EXTREME_ATTRIBUTES), (("float32",), FLOAT32_EXTREMES)):
        for (name, layer), dtype in product(table.items(), dtypes):
            yield make.single("edge", dtype, name, layer)
    for name, layer in UNDEFINED.items():
        yield make.single("edge", "float32", name, layer, make.spec.UNDEFINED)

    for dtype in DTYPES:
        tiny, high = FORMATS[dtype].smallest_normal, math.sqrt(FORMATS[dtype].largest)
        for name, layer in {
            "subnormals": Layer(ROW, 1, 1 / 64, beta=1.0, fill=Listed((tiny / 4, -tiny / 2, tiny, 0, 3 * tiny))),
            "subnormal-results": Layer(ROW, 1, 16.0, beta=0.5, fill=Listed((2 * tiny, -3 * tiny, 64 * tiny, -0.0))),
            "subnormal-squares": Layer(ROW, 1, 0.5, fill=Uniform(math.sqrt(tiny) / 16, math.sqrt(tiny))),
            "near-overflow": Layer(ROW, 1, alpha=1 / 8, beta=0.5, fill=Listed((0.9 * high, 1, -2, 0.5, 3))),
        }.items():
            yield make.single("edge", dtype, name, layer, every_op.SUBNORMALS)


def hazards(make: Maker) -> Iterator[Case]:
    """A value that spoils its own windows, and must leave the rest of its pixel, and the next pixel, alone."""
    betas = cycle(BETAS)
    for dtype in DTYPES:
        for name, (value, index) in {
            "nan-first": (NAN, (0, 0, 1, 0)),
            "nan-last": (NAN, (0, 0, 0, 10)),
            "inf": (-INF, (0, 0, 0, 2)),
            "overflowing-square": (1.2 * math.sqrt(FORMATS[dtype].largest), (0, 0, 0, 1)),
            "largest-square": (0.9 * math.sqrt(FORMATS[dtype].largest), (0, 0, 0, 1)),
        }.items():
            for beta in BETAS if name == "nan-first" else [next(betas)]:
                layer = Layer((1, 1, 2, 11), 1, beta=beta, fill=Balanced(), spots=((index, value),), **QUIET)
                yield make.single("edge", dtype, f"{name}-beta-{beta:g}", layer, make.spec.LOCALITY)
        next(betas)


def errors(make: Maker) -> Iterator[Case]:
    def altered(step: Step, **changes: Any) -> Step:
        inputs = (dataclasses.replace(each, fill=PLAIN, **changes) for each in step.inputs)
        return Step(tuple(inputs), step.attrs)

    spec = make.spec
    rank = spec.RANK if make.op == "lrn" else spec.SHAPES
    for dtype in DTYPES:
        valid = make.step(dtype, Layer((1, 2, 3, 4)))
        plain = altered(valid)
        invalid = {
            "rank-3": (rank, altered(valid, shape=(2, 3, 4))),
            "radius-negative": (spec.RADIUS, plain.with_attrs(depth_radius=-1)),
        }
        if dtype == "float32":
            invalid |= {
                "empty-radius-negative": (spec.RADIUS, altered(valid, shape=(0, 2, 3, 4)).with_attrs(depth_radius=-1)),
                "rank-1": (rank, altered(valid, shape=(4,))),
                "rank-2": (rank, altered(valid, shape=(3, 4))),
                "rank-5": (rank, altered(valid, shape=(1, 1, 2, 3, 4))),
                "float64": (spec.DTYPE, altered(valid, dtype="float64")),
                "int32": (spec.DTYPE, altered(valid, dtype="int32")),
                "radius-too-large": (spec.RADIUS, plain.with_attrs(depth_radius=2**31)),
                "radius-wraps-to-2": (spec.RADIUS, plain.with_attrs(depth_radius=2**32 + 2)),
                "radius-fractional": (ATTRIBUTE_TYPE, plain.with_attrs(depth_radius=1.7)),
            }
        for name, (rule, step) in invalid.items():
            yield make.case("errors", name, [valid, step], rule)


def defaults(make: Maker) -> Iterator[Case]:
    given = make.step("float32", Layer((1, 1, 2, 15), fill=PLAIN))
    for name in given.attrs:
        yield make.case("defaults", f"without-{name}", [given.without(name)], every_op.DEFAULTS)
    yield make.case("defaults", "without-any", [given.without(*given.attrs)], every_op.DEFAULTS)
