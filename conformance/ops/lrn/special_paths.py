"""Cases that meet several of a fast path's conditions at once: dtype, size, attribute values and kind of data."""

import math
from collections.abc import Iterator
from itertools import cycle, product
from typing import Any

from opconform.spec import every_op
from opconform.spec.arithmetic import FORMATS
from opconform.spec.lrn import WINDOW
from opconform.spec.tensor import Shape

from ...case import Case, Step
from ...coverage import scattered
from ...recipes import Listed, Uniform, Wide
from .fills import Balanced, Graded, Rectified, Spiked
from .layer import BETAS, DTYPES, QUIET, ROOTED_BETAS, Layer, Maker

ALIGNED: Shape = (2, 4, 8, 64)
INVITING: tuple[Shape, ...] = (ALIGNED, (1, 4, 8, 128), (1, 5, 11, 75), (1, 16, 16, 16), (1, 2, 8, 256))
"""From 4096 elements, which is enough for most vector and threaded paths. One leaves a tail."""
SHALLOW: tuple[Shape, ...] = tuple((2, 8, 9, depth) for depth in (1, 2, 3, 4, 8))
"""A vector holds several of these pixels."""

SHARP = [Layer(ALIGNED, radius, 1 / 64, 1 / (2 * radius + 1), 8.0, Uniform(1, 1.04)) for radius in (0, 1, 2)]
"""Squares just above 1 lose most to a narrow format, a base near 1 has the tightest bound, and beta magnifies."""

PUBLISHED = {  # depth_radius, bias, alpha, beta
    "alexnet": (2, 2.0, 1e-4, 0.75),
    "caffenet": (2, 1.0, 2e-5, 0.75),
    "cifar": (4, 1.0, 0.001 / 9, 0.75),
    "small-alpha": (5, 1.0, 1e-3, 0.5),
    "defaults": (5, 1.0, 1.0, 0.5),
}


def special_paths(make: Maker) -> Iterator[Case]:
    for family in (unrolled, rooted, demanding, shallow, published, sharp, infinities, one_change):
        yield from family(make)


def unrolled(make: Maker) -> Iterator[Case]:
    """The radii and betas that get a kernel of their own, in every combination."""
    shapes, units = cycle((ALIGNED, (1, 4, 8, 128), ALIGNED)), cycle(((1.0, 1.0), (1.0, 0.3), (2.0, 1.0), (1.7, 0.9)))
    for dtype in DTYPES:
        for radius in (0, 1, 2, 3, 4, 5) if dtype == "float32" else (0, 2):
            for beta in BETAS:
                layer = Layer(next(shapes), radius, *next(units), beta, Graded())
                yield make.single("large", dtype, f"graded-{layer}", layer, WINDOW, every_op.INPUTS_UNCHANGED)
            next(units)


def rooted(make: Maker) -> Iterator[Case]:
    steps = [make.step("float32", Layer((1, 2, 8, 32), beta=beta)) for beta in (0.25, 1.5, 2.0, 3.0, *ROOTED_BETAS)]
    yield make.case("large", "rooted-betas", steps, make.spec.FORMULA)


def _demands(dtype: str) -> dict[str, dict[str, Any]]:
    tiny, is_half, positive = FORMATS[dtype].smallest_normal, dtype == "float16", Uniform(0.5, 2)
    demands: dict[str, dict[str, Any]] = {
        "alpha-0": {"alpha": 0.0, "fill": Uniform()},
        "alpha-negative": {"bias": 9.0, "alpha": -0.2, "fill": Uniform()},
        "bias-0": {"bias": 0.0, "fill": positive},
        "bias-below-0": {"bias": -0.1, "fill": positive},
        "beta-0": {"beta": 0.0},
        "beta-negative": {"beta": -0.5},
        "beta-2": {"beta": 2.0, "fill": Balanced(0.5)},
        "radius-over-depth": {"depth_radius": 300, "fill": Rectified(0.05)},
        "rectified": {"fill": Rectified(0.4)},
        "subnormals": {"bias": 1 / 64, "fill": Listed((tiny / 4, -tiny / 2, tiny, 0, 3 * tiny))},
        "tiny": {"fill": Wide(-7, -6) if is_half else Wide(-60, -40)},
        "big": {"fill": Wide(2, 3) if is_half else Wide(17, 22)},
        "nan": {"spots": (((0, 0, 1, 0), math.nan), ((0, 1, 3, 9), math.nan), ((0, 1, 5, -1), math.nan))},
    }
    if not is_half:
        demands |= {"bias-1e-14": {"bias": 1e-14}, "alpha-1e-9": {"alpha": 1e-9}}
    if dtype == "float32":
        demands |= {f"beta-near-{beta:g}": {"beta": beta * (1 + 2**-18), "fill": Wide(5, 8)} for beta in BETAS[:3]}
    return demands


def demanding(make: Maker) -> Iterator[Case]:
    """What the small cases ask of attributes and data, asked again of an aligned tensor and of one other."""
    for dtype in DTYPES:
        demands = _demands(dtype)
        rows = scattered(2 * len(demands), shape=INVITING[1:], depth_radius=(1, 2, 2, 4, 5), beta=BETAS)
        for name, changes in demands.items():
            layers = Layer(**next(rows))._replace(shape=ALIGNED), Layer(**next(rows))
            for layer in layers if dtype == "float32" else layers[:1]:
                yield make.single("large", dtype, f"{name}-depth-{layer.shape[-1]}", layer._replace(**changes))


def shallow(make: Maker) -> Iterator[Case]:
    """Nothing may cross from one pixel to the next, be it large or NaN."""
    for dtype, shape in product(DTYPES, SHALLOW):
        nans = ((0, 0, 1, 0), math.nan), ((0, 3, 3, -1), math.nan), ((1, 5, 6, 0), math.nan)
        layers = (Layer(shape, radius, beta=beta, fill=Spiked(), **QUIET) for radius, beta in zip((1, 2, 5), BETAS))
        steps = [make.step(dtype, layer._replace(spots=nans)) for layer in layers]
        yield make.case("large", f"nan-shallow-depth-{shape[-1]}", steps, make.spec.LOCALITY)


def published(make: Maker) -> Iterator[Case]:
    """Networks keep the base near bias, which tempts a series. Its guard may test each base, the mean or the most."""
    for name, attrs in PUBLISHED.items():
        for gain in (0.015, 0.05, 0.15):
            layer = Layer((1, 4, 8, 32), *attrs, Balanced(gain))
            yield make.single("large", "float32", f"{name}-attributes-gain-{gain:g}", layer)
        outlier = ((0, 2, 5, 17), math.sqrt(attrs[1] / attrs[2]) / 2)
        layer = Layer((1, 8, 16, 64), *attrs, Balanced(0.005), (outlier,))
        yield make.single("large", "float32", f"{name}-attributes-outlier", layer)
        for dtype in DTYPES:
            yield make.single("large", dtype, f"{name}-attributes-graded", Layer((1, 4, 11, 96), *attrs, Graded()))


def sharp(make: Maker) -> Iterator[Case]:
    for dtype, layer in product(DTYPES, SHARP):
        yield make.single("large", dtype, f"base-near-1-radius-{layer.depth_radius}", layer)


def infinities(make: Maker) -> Iterator[Case]:
    """In a vector's body and in its tail. They leave elements unjudged, so they cannot be at level `large`."""
    betas = cycle(BETAS)
    for dtype, depth in product(DTYPES, (35, 64)):
        spots = ((0, 0, 0, 15), math.inf), ((0, 0, 1, 0), 1.2 * math.sqrt(FORMATS[dtype].largest))
        layer = Layer((1, 1, 2, depth), beta=next(betas), spots=(*spots, ((0, 0, 1, -1), -math.inf)))
        yield make.single("edge", dtype, f"infinities-depth-{depth}", layer, make.spec.LOCALITY)


def one_change(make: Maker) -> Iterator[Case]:
    """Each call differs from the last in one thing, which a cache's key or fingerprint may leave out."""
    for level, shape in (("core", (2, 2, 3, 4)), ("large", ALIGNED)):
        first = make.step("float32", Layer(shape, fill=Uniform()))
        middle = 1, 0, 1, shape[-1] // 2 + 1
        steps = [first]
        for position in range(min(len(first.inputs), 2 if level == "core" else 3)):  # `core` keeps LRN's own result
            steps.append(steps[-1].with_input(position, spots=((middle, 2.5),)))
        yield make.case(level, "one-new-element", steps, every_op.FRESH)

        steps = [first]
        for name, value in {"depth_radius": 1, "bias": 0.4, "alpha": 2.5, "beta": 1.2}.items():
            steps.append(steps[-1].with_attrs(**{name: value}))
        yield make.case(level, "one-new-attribute", steps, every_op.FRESH)

        grown = [tuple(size + (axis < count) for axis, size in enumerate(shape)) for count in range(5)]
        yield make.case(level, "one-new-dimension", [_reshaped(first, each) for each in grown], every_op.FRESH)


def _reshaped(step: Step, shape: Shape) -> Step:
    for position in range(len(step.inputs)):
        step = step.with_input(position, shape=shape)
    return step
