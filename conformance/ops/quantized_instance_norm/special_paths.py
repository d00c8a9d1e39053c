"""Cases that meet several of a fast path's conditions at once: channels, pixels, output range and kind of data."""

from collections.abc import Iterator
from itertools import cycle, product
from typing import Any

from opconform.spec import every_op
from opconform.spec import quantized_instance_norm as spec

from ...case import Case
from ...coverage import scattered
from ...recipes import Constant, Integers
from .steps import CODES, FAINT, GIVEN, X_RANGE, Flat, Lone, Stripes, Varied, case, step

HARD_DATA = {
    "two-codes": Integers(254, 255),  # sums overflow soonest, and a one-pass variance cancels
    "lone-254": Lone(255, 254),  # the least variance that is not zero
    "lone-255": Lone(0, 255),  # the greatest z
    "black-and-white": Stripes((0, 255, 255)),  # the greatest deviations
}
# fmt: off
HARD_RANGES: dict[str, dict[str, Any]] = {
    "clamping":           {"given": (-0.7, 0.9)},
    "positive":           {"given": (0.4, 2.2)},
    "negative":           {"given": (-2.1, -0.3)},
    "offset-tie":         {"given": (-80.5 / 32, 174.5 / 32)},
    "positive-offset-tie": {"given": (2.5 / 128, 257.5 / 128)},
    "products-past-2-15": {"given": (-0.001, 0.002)},
    "products-past-2-31": {"given": (-1e-8, 2e-8), "min_separation": 0.0},
    "offset-past-2-15":   {"given": (300, 301)},
    "given-raised":       {"given": (-0.8, 0.3), "min_separation": 2.9},
    "computed-raised":    {"min_separation": 10.0},
    "unused-given-range": {"given_y_min": -0.5, "given_y_max": 0.75},
    "epsilon-0":          {"x_range": (0, 1e-6), "variance_epsilon": 0.0},
    "epsilon-matters":    {"x_range": (0, 0.02)},
    "epsilon-matters-given": {"x_range": (0, 0.02), "given": GIVEN},
    "far-from-zero":      {"x_range": (100, 110)},
    "constant":           {"x_range": FAINT, "fill": Flat()},
    "constant-given":     {"x_range": (0, 1), "fill": Flat(), "given": GIVEN},
}
# fmt: on


def special_paths() -> Iterator[Case]:
    for family in (hard_data, hard_ranges, mixed, lone_pixels, one_change):
        yield from family()


def _name(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape))


def hard_data() -> Iterator[Case]:
    """A computed range shows the statistics most finely. Bright planes fill 16 bits from 258 pixels, or 129 signed."""
    sizes = (10, 13), (16, 16), (15, 19), (16, 32), (32, 32)
    shapes = [(1, *size, channels) for size, channels in product(sizes, (3, 16, 64))]
    shapes += [(2, 3, 4, 256), (2, 9, 31, 40), (9, 8, 8, 8), (1, 64, 64, 4), (1, 64, 65, 32)]
    for shape, (name, fill) in product(shapes, HARD_DATA.items()):
        if name == "two-codes" or shape[1:3] not in sizes[:3]:
            yield case("large", f"{name}-{_name(shape)}", [step(shape, fill, CODES)], spec.NORMALISE)


def hard_ranges() -> Iterator[Case]:
    """What the small cases ask of ranges and attributes, asked again of whole vectors, tables and tails."""
    for shape, (name, settings) in product(((1, 32, 32, 32), (2, 17, 19, 19)), HARD_RANGES.items()):
        yield case("large", f"{name}-{_name(shape)}", [step(shape, **settings)], spec.CODES, spec.SEPARATION)


def mixed() -> Iterator[Case]:
    rows = scattered(
        40,
        batch=(1, 1, 2, 5),
        size=((2, 2), (7, 7), (8, 8), (1, 300), (23, 25)),
        channels=(1, 2, 3, 4, 8, 12, 16, 32, 48, 67),
        fill=(Varied(), Varied(), Integers(0, 255), Integers(245, 255), Integers(0, 3)),
        x_range=(X_RANGE, CODES, (-1, 1), (0, 6), (0, 0.02), (-9, -2.5)),
        given=(None, None, GIVEN, (0, 1.7), (-1, 2), (0.2, 0.23)),
        variance_epsilon=(1e-5, 1e-5, 1e-3, 1.0),
        min_separation=(1e-3, 1e-3, 0.0, 7.0),
    )
    for number, row in enumerate(rows):
        shape = (row.pop("batch"), *row.pop("size"), row.pop("channels"))
        yield case("large", f"{_name(shape)}-mix-{number}", [step(shape, **row)], spec.NORMALISE, spec.CODES)


def lone_pixels() -> Iterator[Case]:
    """The bound on a variance widens with the plane, but one pixel that holds all of it is missed or overcounted."""
    fills = cycle((Lone(200, 201), Lone(255, 100)))
    for shape in (1, 128, 130, 16), (2, 256, 256, 3), (1, 257, 259, 4), (1, 513, 512, 1), (1, 1025, 1024, 2):
        yield case("large", f"lone-pixel-{_name(shape)}", [step(shape, next(fills), CODES)], spec.NORMALISE)
    yield case("large", "lone-pixel-past-2-22", [step((1, 2049, 2048, 1), Lone(3, 250), CODES)], spec.NORMALISE)


def one_change() -> Iterator[Case]:
    """Each call differs from the last in one thing, which a cache's key or fingerprint may leave out."""
    for level, shape in (("core", (2, 4, 4, 3)), ("large", (2, 32, 33, 16))):
        here, there = (1, 1, 2, 1), (1, 1, 2, 2)
        for suffix, given in (("", None), ("-given", GIVEN)):
            steps = [step(shape, Integers(100, 110), (0, 0.3), given)]
            # The last two have the same sum and the same histogram.
            for spots in ((here, 255),), ((here, 255), (there, 0)), ((here, 0), (there, 255)):
                steps.append(steps[-1].with_input(0, spots=spots))
            for position, end in (1, 0.1), (2, 0.2):
                steps.append(steps[-1].with_input(position, fill=Constant(end)))
            yield case(level, f"one-new-value{suffix}", steps, every_op.FRESH)

        steps = [step(shape, None, (0, 0.05), GIVEN)]
        for name, value in {
            "variance_epsilon": 1e-4,
            "given_y_min": -1.2,
            "given_y_max": 1.9,
            "min_separation": 9.0,
            "output_range_given": False,
        }.items():
            steps.append(steps[-1].with_attrs(**{name: value}))
        yield case(level, "one-new-attribute", steps, every_op.FRESH)

        grown = [tuple(size + (axis < count) for axis, size in enumerate(shape)) for count in range(5)]
        yield case(level, "one-new-dimension", [step(each) for each in grown], every_op.FRESH)
