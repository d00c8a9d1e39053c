"""QuantizedInstanceNorm's small cases."""

import math
from collections.abc import Iterator
from itertools import product

from opconform.spec import every_op
from opconform.spec import quantized_instance_norm as spec

from ...case import Case
from ...coverage import around_powers_of_two, pairwise
from ...recipes import Constant, Integers, Listed
from .large import large
from .special_paths import special_paths
from .steps import CODES, FAINT, GIVEN, Flat, Pairs, Stripes, case, step

INF, NAN = math.inf, math.nan
SHAPE = (2, 5, 7, 3)

# fmt: off
SHAPES = {
    "ordinary": SHAPE,           "one-plane": (1, 6, 9, 1),   "one-row": (2, 1, 11, 3),    "one-column": (2, 11, 1, 3),
    "two-pixels": (3, 1, 2, 5),  "all-sizes-equal": (4, 4, 4, 4), "16-channels": (1, 3, 5, 16),
    "32-channels": (1, 4, 3, 32), "16-channels-2-images": (2, 3, 2, 16), "600-pixels": (1, 24, 25, 2),
}
DATA = {
    "every-code": Integers(0, 255),  "dark": Integers(0, 9),  "about-128": Integers(120, 135),
    "bright-and-narrow": Integers(250, 252),  "two-codes": Integers(254, 255),
    "black-and-white": Stripes((0, 255, 0)),  "one-bright": Listed((3,) * 40 + (255,)),
    "one-dark": Listed((252,) * 40 + (0,)),   "nearly-constant": Listed((255,) * 22 + (254,)),
}
X_RANGES = {
    "codes": CODES,  "unit": (0, 1),  "symmetric": (-1, 1),  "positive": (3, 8),  "negative": (-9, -2.5),
    "far-from-zero": (100, 110),  "faint": FAINT,  "epsilon-matters": (0, 0.02),  "vast": (-3e8, 7e8),
}
GIVEN_RANGES = {
    "clamping": (-0.7, 0.9),  "from-zero": (0, 1.7),  "up-to-zero": (-1.3, 0),  "positive": (0.4, 2.2),
    "negative": (-2.1, -0.3), "roomy": (-21, 33),     "symmetric": (-2.7, 2.7), "whole-numbers": (-1, 2),
    "above-every-z": (7, 9),  "below-every-z": (-9, -7),  "steep": (0.2, 0.23),  "codes": CODES,
}
SEPARATED = {  # the given range, min_separation
    "computed-raised":        (None, 10.0),          "computed-not-raised":   (None, 2.0),
    "computed-zero":          (None, 0.0),           "given-raised":          ((-0.8, 0.3), 2.9),
    "given-raised-a-little":  ((-1.1, 1.8), 3.0),    "given-raised-by-default": ((0.25, 0.2501), 1e-3),
    "given-equal":            ((-1.25, 1.5), 2.75),  "given-not-raised":      ((-1.1, 1.8), 2.8),
    "given-under-the-default": ((0.25, 0.2505), 1e-4), "given-zero":          ((0.25, 0.2505), 0.0),
}
# Every k is a power of two, and every plane constant or two pixels, so that no sound kernel rounds before the tie.
OFFSET_TIES = {  # y_min * k is the name
    "minus-0.5": (-0.5, 254.5),  "minus-2.5": (-2.5, 252.5),  "minus-3.5": (-3.5, 251.5),
    "minus-100.5": (-201, 309),  "minus-127.5": (-127.5, 127.5),  "minus-254.5": (-254.5, 0.5),
}
Z_TIES = {  # z * k is the name, of either sign. The pixels' reach, epsilon, the given range
    "0.5":  (1, 0, (-100, 410)),       "0.5-by-epsilon": (1, 3, (-60, 195)),   "1.5": (3, 7, (-40, 87.5)),
    "2.5":  (5, 39, (-20, 43.75)),     "6.5": (13, 87, (-10, 21.875)),         "2.5-both": (5, 39, (-20.125, 43.625)),
    "6.5-from-0.5": (13, 87, (0.0625, 31.9375)),  "6.5-from-2.5": (13, 87, (0.3125, 32.1875)),
}
# fmt: on


def cases() -> Iterator[Case]:
    families = named, ranges, combined, small_sizes, constants, ties, repeated, edges, errors, defaults, large
    for family in (*families, special_paths):
        yield from family()


def named() -> Iterator[Case]:
    for suffix, given in (("", None), ("-given", GIVEN)):
        for name, shape in SHAPES.items():
            yield case("core", name + suffix, [step(shape, given=given)], spec.CODES, every_op.INPUTS_UNCHANGED)
        for name, fill in DATA.items():
            yield case("core", name + suffix, [step((1, 5, 7, 3), fill, CODES, given)], spec.NORMALISE)
        for name, x_range in X_RANGES.items():
            yield case("core", f"input-{name}{suffix}", [step(SHAPE, None, x_range, given)], spec.NORMALISE)
        for epsilon in (0.0, 1e-12, 1e-7, 1e-3, 1.0, 50.0):
            # In the second call the variance is about as large as epsilon, or else tiny.
            width = 8 * math.sqrt(epsilon or 1e-14)
            calls = [step((1, 4, 5, 3), None, each, given, variance_epsilon=epsilon) for each in ((0, 1), (0, width))]
            yield case("core", f"epsilon-{epsilon:g}{suffix}", calls, spec.NORMALISE)


def ranges() -> Iterator[Case]:
    for name, given in GIVEN_RANGES.items():
        yield case("core", f"given-{name}", [step(SHAPE, given=given)], spec.RANGE, spec.CODES)
    for name, (narrow, separation) in SEPARATED.items():
        yield case("core", name, [step(SHAPE, given=narrow, min_separation=separation)], spec.SEPARATION)
    yield case("core", "computed-raised-by-default", [step(SHAPE, x_range=(0, 3e-6))], spec.SEPARATION)
    for name, (low, high) in {"unused-given-range": (-0.5, 0.75), "unused-reversed-range": (3.0, -2.0)}.items():
        yield case("core", name, [step(SHAPE, given_y_min=low, given_y_max=high)], spec.RANGE)
    # The extremes of the whole tensor lie in one corner of it.
    for name, index in {
        "first": (0, 0, 0, 0),
        "last": (2, 2, 4, 16),
        "middle": (1, 1, 2, 7),
        "last-channel": (0, 1, 0, 16),
    }.items():
        for end, code in (("least", 0), ("greatest", 255)):
            call = step((3, 3, 5, 17), Stripes((120, 128, 137))).with_input(0, spots=((index, code),))
            yield case("core", f"{end}-z-{name}", [call], spec.RANGE)


def combined() -> Iterator[Case]:
    rows = pairwise(
        channels=[1, 3, 8, 16, 20],
        batch=[1, 2],
        size=[(1, 3), (4, 4), (5, 3), (2, 9)],
        x_range=[(0, 6), (-0.03, 0.01), (-128, 127), (2, 3)],
        given=[None, GIVEN, (0.1, 1.4), (-0.9, -0.2)],
        variance_epsilon=[1e-5, 1e-3, 0.3],
        min_separation=[1e-3, 0.0, 1.6, 7.0],
    )
    for number, row in enumerate(rows):
        shape = (row.pop("batch"), *row.pop("size"), row.pop("channels"))
        name = "{}x{}x{}x{}-mix-{}".format(*shape, number)
        yield case("core", name, [step(shape, **row)], spec.NORMALISE, spec.SEPARATION, spec.CODES)


def small_sizes() -> Iterator[Case]:
    """Every remainder of a short vector. Level `large` goes on from here."""
    for size in sorted({*range(2, 10), 12, 24, 48, *around_powers_of_two(16, 32)}):
        yield case("core", f"channels-{size}", [step((1, 3, 2, size))], spec.NORMALISE)
        yield case("core", f"pixels-{size}", [step((2, 1, size, 3))], spec.NORMALISE)
        if size < 18:
            yield case("core", f"batch-{size}", [step((size, 2, 3, 2))], spec.NORMALISE)


def constants() -> Iterator[Case]:
    for name, shape in {
        "one-element": (1, 1, 1, 1),
        "one-pixel": (1, 1, 1, 3),
        "one-pixel-images": (2, 1, 1, 3),
        "constant": (2, 3, 4, 5),
        "constant-16-channels": (1, 3, 2, 16),
    }.items():
        yield case("core", name, [step(shape, Flat(), FAINT)], spec.SEPARATION)
        yield case("core", f"{name}-given", [step(shape, Flat(), (0, 1), GIVEN)], spec.CODES)
    mixed = step((2, 3, 4, 3), Listed((9, 200, 77, 9, 31, 77, 9, 140, 77)), (0, 1))
    yield case("core", "some-constant-planes", [mixed], spec.NORMALISE)


def ties() -> Iterator[Case]:
    for name, given in OFFSET_TIES.items():
        call = step((2, 2, 2, 19), Flat(), CODES, given, variance_epsilon=1.0)
        yield case("core", f"offset-tie-at-{name}", [call], spec.TIES)
    for name, (reach, epsilon, given) in Z_TIES.items():
        calls = [
            step(shape, Pairs(reach), CODES, given, variance_epsilon=float(epsilon))
            for shape in ((1, 1, 2, 1), (1, 2, 1, 35))
        ]
        yield case("core", f"tie-at-{name}", calls, spec.TIES)


def repeated() -> Iterator[Case]:
    """The same attributes meet new codes, new input ranges and new shapes."""
    for suffix, given in (("", None), ("-given", GIVEN)):
        first = step((1, 4, 5, 3), None, (0, 0.05), given)
        # Two-valued planes have a narrower range of z, which a range kept from earlier calls would overshoot.
        codes = [first, first.with_input(0, variant=1), first.with_input(0, fill=Stripes((10, 200)))]
        shapes = [first.with_input(0, shape=shape) for shape in ((2, 4, 5, 3), (1, 3, 3, 3), (1, 4, 5, 4))]
        yield case("core", f"new-values{suffix}", codes, every_op.FRESH)
        yield case("core", f"new-range{suffix}", [first, first.with_input(2, fill=Constant(0.01))], every_op.FRESH)
        yield case("core", f"new-shapes{suffix}", [first, *shapes], every_op.FRESH)


def edges() -> Iterator[Case]:
    empty = {"images": (0, 3, 4, 2), "rows": (2, 0, 4, 3), "columns": (2, 3, 0, 3), "channels": (1, 2, 3, 0)}
    for (name, shape), (suffix, given) in product(empty.items(), (("", None), ("-given", GIVEN))):
        yield case("edge", f"no-{name}{suffix}", [step(shape, given=given)], spec.UNDEFINED)
    half_constant = (1, 1, 3, 2), Listed((7, 0, 7, 2, 7, 9)), CODES
    for name, (rule, call) in {
        "zero-over-zero": (spec.UNDEFINED, step(*half_constant, variance_epsilon=0.0)),
        "zero-over-zero-given": (spec.UNDEFINED, step(*half_constant, GIVEN, variance_epsilon=0.0)),
        "negative-radicand": (spec.UNDEFINED, step(SHAPE, variance_epsilon=-100.0)),
        "infinite-input-range": (spec.UNDEFINED, step(SHAPE, x_range=(0, INF))),
        "infinite-given-range": (spec.UNDEFINED, step(SHAPE, given=(-INF, INF))),
        "variance-overflows": (spec.NORMALISE, step(SHAPE, x_range=(0, 1e30))),
        "variance-near-overflow": (spec.NORMALISE, step(SHAPE, x_range=(-1e17, 2e17))),
        "variance-near-underflow": (spec.NORMALISE, step(SHAPE, x_range=(0, 1e-13), variance_epsilon=0.0)),
        "variance-underflows": (spec.NORMALISE, step(SHAPE, x_range=(0, 1e-25))),
        "negative-epsilon": (spec.NORMALISE, step(SHAPE, x_range=CODES, variance_epsilon=-20.0)),
        "vast-epsilon": (spec.NORMALISE, step(SHAPE, variance_epsilon=1e20, min_separation=0.0)),
        "negative-separation": (spec.SEPARATION, step(SHAPE, min_separation=-5.0)),
        "vast-separation": (spec.SEPARATION, step(SHAPE, min_separation=1e30)),
        "range-of-no-width": (spec.CODES, step((1, 2, 2, 3), Flat(), CODES, variance_epsilon=1.0, min_separation=0.0)),
        "zeros-unseparated": (spec.RANGE, step((1, 2, 3, 16), Constant(0), (0, 6), min_separation=0.0)),
        "vast-given-range": (spec.CODES, step(SHAPE, given=(-1e30, 3e30))),
        "products-past-2-15": (spec.CODES, step(SHAPE, given=(-0.001, 0.002))),
        "products-past-2-31": (spec.CODES, step(SHAPE, given=(-1e-8, 2e-8), min_separation=0.0)),
        "offset-past-2-15": (spec.CODES, step(SHAPE, given=(300, 301))),
    }.items():
        yield case("edge", name, [call], rule)


def errors() -> Iterator[Case]:
    valid, plain = step(SHAPE), Integers(0, 100)
    for name, (rule, call) in {
        "float-codes": (spec.DTYPE, valid.with_input(0, dtype="float32")),
        "rank-3": (spec.RANK, valid.with_input(0, shape=(5, 7, 3), fill=plain)),
        "rank-5": (spec.RANK, valid.with_input(0, shape=(1, 2, 5, 7, 3), fill=plain)),
        "x-min-vector": (spec.RANK, valid.with_input(1, shape=(3,))),
        "x-max-vector": (spec.RANK, valid.with_input(2, shape=(3,))),
        "x-min-vector-of-one": (spec.RANK, valid.with_input(1, shape=(1,))),
        "x-max-vector-of-one": (spec.RANK, valid.with_input(2, shape=(1,))),
        "input-range-reversed-given": (spec.INPUT_RANGE, step(SHAPE, None, (2, -1), GIVEN)),
        "input-range-empty": (spec.INPUT_RANGE, step(SHAPE, x_range=(1.5, 1.5))),
        "input-range-reversed": (spec.INPUT_RANGE, step(SHAPE, x_range=(2, -1))),
        "x-min-nan": (spec.INPUT_RANGE, step(SHAPE, x_range=(NAN, 1))),
        "x-max-nan": (spec.INPUT_RANGE, step(SHAPE, x_range=(0, NAN))),
        "given-range-left-at-zero": (spec.GIVEN_RANGE, valid.with_attrs(output_range_given=True)),
        "given-range-empty": (spec.GIVEN_RANGE, step(SHAPE, given=(1.5, 1.5))),
        "given-range-reversed": (spec.GIVEN_RANGE, step(SHAPE, given=(2, -1))),
        "given-y-min-nan": (spec.GIVEN_RANGE, step(SHAPE, given=(NAN, 1))),
        "given-y-max-nan": (spec.GIVEN_RANGE, step(SHAPE, given=(-1, NAN))),
    }.items():
        yield case("errors", name, [valid, call], rule)


def defaults() -> Iterator[Case]:
    """Epsilon outweighs the variance, so that it sets the size of z, and z spans less than min_separation."""
    attrs = {"variance_epsilon": 2e-5, "min_separation": 2e-3}
    full = step(SHAPE, None, (0, 3e-6), (-2e-4, 3e-4), **attrs)
    for name in full.attrs:
        yield case("defaults", f"without-{name}", [full.without(name)], every_op.DEFAULTS)
    yield case("defaults", "without-any", [full.without(*full.attrs)], every_op.DEFAULTS)
