"""FractionalMaxPool's small cases."""

from collections.abc import Iterator
from itertools import cycle, product
from typing import Any

from opconform.spec import Rule, every_op
from opconform.spec import fractional_max_pool as spec

from ...case import Case
from ...coverage import around_powers_of_two, pairwise
from ...recipes import Integers
from ...seeds import seeded
from .judge import DRAWS
from .large import large
from .randomness import randomness
from .steps import FLOATS, INF, MODES, NAN, Ramp, case, demanding, special, step

# fmt: off
NAMED = {  # shape, ratios
    "one-element":        ((1, 1, 1, 1),   (1, 1)),
    "ratio-1":            ((2, 4, 5, 3),   (1, 1)),
    "rows-only":          ((2, 7, 5, 3),   (1.7, 1)),
    "columns-only":       ((2, 5, 7, 3),   (1, 1.7)),
    "halving":            ((2, 6, 8, 3),   (2, 2)),
    "halving-odd-sizes":  ((2, 7, 9, 3),   (2, 2)),
    "nearly-halving":     ((1, 8, 12, 2),  (2.01, 1.99)),
    "thirds":             ((1, 9, 14, 2),  (3, 3)),
    "one-cell":           ((2, 3, 5, 4),   (3, 5)),
    "one-cell-by-floor":  ((2, 5, 7, 3),   (2.6, 3.9)),
    "wide-cells":         ((1, 23, 40, 2), (7.3, 12.9)),
    "all-sizes-equal":    ((5, 5, 5, 5),   (1.5, 1.5)),
}
SIZES = {  # ratio: lengths n where n / ratio is a whole number in decimal, so that roundings decide
    1.1: (33, 11), 1.2: (18, 30), 1.3: (13, 39), 1.4: (21, 35), 1.6: (8, 24), 1.7: (17, 51), 1.8: (9, 27),
    1.9: (19, 57), 2.2: (33, 55), 2.4: (12, 36), 1.05: (21, 63), 1.15: (23, 69), 41: (41, 82), 1.08: (27, 54),
}
STREAMS = {  # rows and columns, ratios, seeds
    "small":              ((5, 7),     (1.5, 1.7),   (1, 2)),
    "negative-seed":      ((10, 23),   (1.5, 2.25),  (-7, 0)),
    "only-seed2":         ((23, 19),   (1.4, 1.3),   (0, 9)),
    "long-seeds":         ((29, 31),   (1.7, 1.4),   (-2**63, 2**63 - 1)),
    "high-words":         ((31, 29),   (1.3, 2.4),   (2**40 + 3, -2**35 - 1)),
    "square":             ((25, 25),   (1.414, 1.414), (87654321, 5)),
    "rows-divide":        ((12, 31),   (2, 1.4),     (3, 4)),
    "one-row-cell":       ((3, 37),    (3, 1.6),     (5, 6)),
    "4-row-cells":        ((6, 37),    (1.5, 1.6),   (7, 8)),
    "5-row-cells":        ((8, 37),    (1.5, 1.6),   (9, 10)),
    "9-row-cells":        ((13, 37),   (1.4, 1.6),   (11, 12)),
    "wide-cells":         ((37, 41),   (5.2, 4.6),   (13, 14)),
    "one-wide-cell":      ((33, 38),   (1.02, 1.02), (15, 16)),
    "one-narrow-cell":    ((33, 37),   (1.93, 1.94), (17, 18)),
    "long-rows":          ((1600, 1),  (1.45, 1)  ,  (19, 20)),
    "long-columns":       ((1, 3203),  (1, 1.37),    (21, 22)),
}
# fmt: on


def cases() -> Iterator[Case]:
    # Cheap families first, so that a wrong kernel fails early.
    families = named, errors, defaults, edges, streams, data, repeated, sizes, combined, small_sizes, large, randomness
    for family in families:
        yield from family()


def named() -> Iterator[Case]:
    for dtype, mode in product(spec.DTYPES, MODES):
        call = step(dtype, (2, 7, 11, 3), (1.5, 1.7), mode)
        yield case("core", mode, [call], spec.MAXIMUM, spec.OVERLAP, spec.SEQUENCE, every_op.INPUTS_UNCHANGED)
    for (name, (shape, ratios)), mode in product(NAMED.items(), MODES):
        yield case("core", f"{name}-{mode}", [step("float32", shape, ratios, mode)], spec.SEQUENCE, spec.OVERLAP)


def combined() -> Iterator[Case]:
    rows = pairwise(
        ratios=[(1.1, 1.9), (1.414, 1.414), (2, 1.26), (1, 2.5), (3.5, 4), (5.7, 1.01)],
        size=[(6, 11), (8, 8), (13, 5)],
        channels=[1, 2, 3, 8],
        batch=[1, 2],
        dtype=spec.DTYPES,
        mode=list(MODES),
        seeds=[{}, {"seed": 0, "seed2": 0}, {"deterministic": False, "seed": 0, "seed2": 0}],
    )
    for row in rows:
        shape = (row["batch"], *row["size"], row["channels"])
        name = "{}x{}x{}x{}-by-{}x{}-{}".format(*shape, *row["ratios"], row["mode"])
        call = step(row["dtype"], shape, row["ratios"], row["mode"], **row["seeds"])
        yield case("core", name, [call], spec.MAXIMUM, spec.PSEUDO_RANDOM)


def sizes() -> Iterator[Case]:
    for ratio, lengths in SIZES.items():
        calls = [
            step("float32", shape, ratios, mode, Ramp())
            for n, mode in zip(lengths, ("random", "pseudo"))
            for shape, ratios in (((1, n, 1, 1), (ratio, 1)), ((1, 1, n, 1), (1, ratio)))
        ]
        yield case("core", f"size-at-ratio-{ratio}", calls, spec.SIZE)
    for name, typed in {
        "just-under-1": (1, 0.99999999, 1.5, 1),
        "just-over-1": (1.00000001, 1.00000001, 1.5, 1.00000001),
        "just-over-the-size": (1, 6.0000001, 1.5, 1),
        "one-step-over-1": (1, 1.0000001, 1.5, 1),
    }.items():
        call = step("float32", (2, 6, 7, 3), (1, 1), pooling_ratio=typed)
        yield case("edge", f"ratio-{name}", [call], spec.SIZE)


def small_sizes() -> Iterator[Case]:
    """Every remainder of a short vector, and cells of every small width. Level `large` goes on from here."""
    modes = cycle(MODES)
    for size in sorted({2, 4, 5, 7, 8, 9, 12, *around_powers_of_two(16, 32)}):
        mode = next(modes)
        calls = [step(dtype, (1, 4, 5, size), (1.3, 1.6), mode) for dtype in spec.DTYPES]
        for call in calls[:: 1 if size in (9, 17, 33) else 4]:
            yield case("core", f"channels-{size}", [call], spec.MAXIMUM)
        for axis, shape, ratios in (
            ("height", (1, 2 * size + 1, 2, 3), (size, 1)),
            ("width", (1, 2, 2 * size + 1, 3), (1, size)),
        ):
            calls = [step("float32", shape, ratios, mode, fill) for fill in (None, Ramp())]
            yield case("core", f"cell-{axis}-{size}", calls, spec.MAXIMUM)


def data() -> Iterator[Case]:
    modes = cycle(["random", "pseudo-overlapping", "random-overlapping"])
    for dtype in spec.DTYPES:
        for name, fill in demanding(dtype).items():
            yield case("core", name, [step(dtype, (1, 4, 5, 17), (1.3, 1.6), next(modes), fill)], spec.MAXIMUM)


def repeated() -> Iterator[Case]:
    """The same attributes meet new values and new shapes."""
    for dtype, mode in zip(spec.DTYPES, MODES):
        first = step(dtype, (1, 9, 11, 2), (1.5, 1.5), mode)
        shapes = [(2, 9, 11, 2), (1, 11, 9, 2), (1, 10, 11, 2), (1, 9, 11, 3), (1, 9, 14, 2)]
        yield case("core", "new-values", [first, first.with_input(0, variant=1), first], every_op.FRESH)
        yield case("core", "new-shapes", [first, *(first.with_input(0, shape=s) for s in shapes)], every_op.FRESH)
    first = step("float32", (1, 4, 90, 1), (1.5, 1.5))
    changes: list[dict[str, Any]] = [
        {"overlapping": True},
        {"pseudo_random": True},
        {"pooling_ratio": (1.0, 1.2, 2.2, 1.0)},
    ]
    yield case("core", "new-attributes", [first, *(first.with_attrs(**each) for each in changes)], every_op.FRESH)


def edges() -> Iterator[Case]:
    for (name, shape), dtype in product({"no-images": (0, 6, 7, 2), "no-channels": (2, 6, 7, 0)}.items(), spec.DTYPES):
        yield case("edge", name, [step(dtype, shape, (1.5, 1.5))], spec.EMPTY)
    for dtype, mode in product(FLOATS, ("random", "pseudo-overlapping")):
        for name, (rule, fill) in special(dtype).items():
            yield case("edge", f"{name}-{mode}", [step(dtype, (1, 4, 5, 19), (1.3, 1.6), mode, fill)], rule)
    # An empty tensor has its sequences too, so at no cost it shows cuts that lose their last digits near 2^24.
    # There are 8183 cells, all but 3 of them wide, so that a cut which is one out makes a gap of a third size.
    n, ratio = 2050 * 8183 - 3, 2049.9
    for axis, shape, ratios in (("rows", (0, n, 1, 1), (ratio, 1)), ("columns", (0, 1, n, 1), (1, ratio))):
        yield case("edge", f"no-images-many-{axis}", [step("float32", shape, ratios, "pseudo")], spec.SEQUENCE)


def errors() -> Iterator[Case]:
    for dtype in ("float32", "int64"):
        valid = step(dtype, (2, 6, 7, 4), (1.5, 1.5))
        ratios: dict[str, tuple[Rule, tuple[float, ...]]] = {
            "ratio-under-1": (spec.RATIO, (1, 0.5, 1.5, 1)),
            "ratio-over-height": (spec.RATIO_FITS, (1, 7, 1, 1)),
        }
        invalid = {"rank-3": (spec.RANK, valid.with_input(0, shape=(6, 7, 4)))}
        if dtype == "float32":
            ratios |= {
                "three-ratios": (spec.RATIO, (1, 1.5, 1.5)),
                "five-ratios": (spec.RATIO, (1, 1.5, 1.5, 1, 1)),
                "column-ratio-under-1": (spec.RATIO, (1, 1.5, 0.99, 1)),
                "ratio-just-over-height": (spec.RATIO_FITS, (1, 6.01, 1.5, 1)),
                "ratio-just-over-width": (spec.RATIO_FITS, (1, 1.5, 7.01, 1)),
            }
            for name, bad in {"0": 0, "negative": -1.5, "nan": NAN, "inf": INF}.items():
                rule = spec.RATIO_FITS if bad == INF else spec.RATIO
                ratios[f"row-ratio-{name}"] = rule, (1, bad, 1.5, 1)
                ratios[f"column-ratio-{name}"] = rule, (1, 1.5, bad, 1)
            for bad in (0.5, 1.25, 2, NAN):
                ratios[f"batch-ratio-{bad}"] = spec.RATIO, (bad, 1.5, 1.5, 1)
                ratios[f"channel-ratio-{bad}"] = spec.RATIO, (1, 1.5, 1.5, bad)
            invalid |= {
                "rank-5": (spec.RANK, valid.with_input(0, shape=(2, 6, 7, 4, 1))),
                "bool": (spec.DTYPE, valid.with_input(0, dtype="bool", fill=Integers(0, 1))),
                "rank-2": (spec.RANK, valid.with_input(0, shape=(6, 7))),
            }
            unseeded = valid.with_attrs(deterministic=False, seed=0, seed2=0)
            for name, (value, pseudo_random) in product(("seed", "seed2"), ((5, False), (-5, False), (2**32, True))):
                call = unseeded.with_attrs(pseudo_random=pseudo_random, **{name: value})
                invalid[f"{name}-{value}-alone"] = spec.SEEDS_NEED_DETERMINISTIC, call
            invalid["seeds-alone"] = spec.SEEDS_NEED_DETERMINISTIC, unseeded.with_attrs(seed=5, seed2=-5)
        for name, (rule, ratio) in ratios.items():
            invalid[name] = rule, valid.with_attrs(pooling_ratio=tuple(map(float, ratio)))
        for name, (rule, call) in invalid.items():
            yield case("errors", name, [valid, call], rule)


def defaults() -> Iterator[Case]:
    """A default shows in a long sequence's law, or beside a call that spells it out."""
    given = step("float32", (1, 5, 600, 1), (1.5, 1.5), "pseudo-overlapping")
    for name, value in {"pseudo_random": False, "overlapping": False, "seed": 0, "seed2": 0}.items():
        call = given.with_attrs(pseudo_random=False) if "seed" in name else given
        yield case(
            "defaults", f"without-{name}", [call.without(name), call.with_attrs(**{name: value})], every_op.DEFAULTS
        )
    (unseeded,) = seeded(given.with_attrs(pseudo_random=False), [(0, 0)])
    yield case("defaults", "without-deterministic", [unseeded.without("deterministic")] * 2, every_op.DEFAULTS)
    yield case("defaults", "without-seeds", [unseeded.without("seed", "seed2")] * 2, every_op.DEFAULTS)
    bare = given.without("pseudo_random", "overlapping", "deterministic", "seed", "seed2")
    yield case("defaults", f"{DRAWS}without-any", [bare] * 4, every_op.DEFAULTS)


def streams() -> Iterator[Case]:
    dtypes = cycle(dtype for dtype in ("float64", "int64", *["float32", "int32"] * 7) for _ in range(2))
    for (name, (size, ratios, (seed, seed2))), mode in product(STREAMS.items(), ("random", "pseudo-overlapping")):
        call = step(next(dtypes), (1, *size, 1), ratios, mode, Ramp(), seed=seed, seed2=seed2)
        yield case("stream", f"{name}-{mode}", [call], spec.STREAM)
    for mode in ("random-overlapping", "pseudo"):
        call = step("float32", (2, 14, 19, 2), (1.5, 1.4), mode)
        yield case("stream", f"each-call-starts-afresh-{mode}", [call, call.with_input(0, variant=1)], spec.STREAM)
