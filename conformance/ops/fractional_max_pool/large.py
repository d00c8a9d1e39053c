"""FractionalMaxPool at real sizes, and past the sizes where kernels tile, thread or narrow their indices."""

from collections.abc import Iterator
from itertools import cycle, product

from opconform.spec import every_op
from opconform.spec import fractional_max_pool as spec

from ...case import Case
from ...coverage import around_powers_of_two, pairwise, scattered
from .steps import FLOATS, MODES, Scrambled, case, demanding, special, step

# fmt: off
LAYERS = {
    "cifar":             ("float32", (4, 32, 32, 64),    (1.414, 1.414), "pseudo-overlapping"),
    "past-2-20":         ("float32", (3, 75, 73, 65),    (1.5, 1.26),    "random-overlapping"),
    "float64-past-2-20": ("float64", (2, 129, 129, 32),  (3.3, 2.6),     "pseudo"),
    "int64-past-2-18":   ("int64",   (1, 129, 129, 16),  (2.6, 3.3),     "random"),
    "photograph":        ("float32", (1, 224, 225, 3),   (1.26, 1.7),    "random"),
    "deep":              ("float64", (2, 14, 13, 257),   (1.414, 2.2),   "pseudo"),
    "feature-map":       ("int32",   (3, 37, 41, 24),    (2.5, 1.414),   "random-overlapping"),
    "many-images":       ("int64",   (33, 17, 15, 9),    (1.7, 1.3),     "pseudo-overlapping"),
    "halving":           ("float32", (2, 56, 56, 32),    (2, 2),         "random"),
    "halving-overlap":   ("float32", (2, 56, 56, 16),    (2, 2),         "pseudo-overlapping"),
    "global":            ("float32", (1, 260, 259, 1),   (260, 259),     "random"),
    "cells-past-256":    ("int32",   (1, 3, 2100, 8),    (1.5, 300.5),   "random-overlapping"),
    "images-past-2-16":  ("float32", (65539, 2, 1, 1),   (2, 1),         "random"),
    "channels-past-2-16": ("float32", (1, 1, 3, 65539),  (1, 1.5),       "pseudo"),
    "rows-past-2-16":    ("float32", (1, 100003, 1, 1),  (1.414, 1),     "pseudo-overlapping"),
    "columns-past-2-16": ("float32", (1, 1, 131075, 1),  (1, 1.9995),    "pseudo"),
    "ratio-near-1":      ("int32",   (1, 70001, 1, 1),   (1.0003, 1),    "pseudo"),
}
HUGE = {  # shape, ratios, mode. On the long axes, a step with 16 bits of fraction drifts by over 1.8.
    "past-2-22":         ((5, 115, 113, 65), (1.9, 2.7),   "pseudo-overlapping"),
    "rows-past-2-18":    ((1, 380001, 1, 1), (1.4, 1),     "pseudo"),
    "columns-past-2-18": ((1, 1, 480008, 1), (1, 1.6),     "pseudo"),
}
# fmt: on


def large() -> Iterator[Case]:
    for family in (layers, combined, sizes, special_paths, one_change):
        yield from family()


def layers() -> Iterator[Case]:
    for name, (dtype, shape, ratios, mode) in LAYERS.items():
        yield case("large", name, [step(dtype, shape, ratios, mode)], spec.MAXIMUM, spec.PSEUDO_RANDOM)
    for name, (shape, ratios, mode) in HUGE.items():
        yield case("large", name, [step("float32", shape, ratios, mode, Scrambled())], spec.PSEUDO_RANDOM)


def combined() -> Iterator[Case]:
    """Calls without seeds are the default, and may take a path of their own."""
    for seeding, attrs in {"seeded": {}, "unseeded": {"deterministic": False, "seed": 0, "seed2": 0}}.items():
        for row in pairwise(
            dtype=spec.DTYPES,
            mode=list(MODES),
            shape=[(1, 47, 45, 32), (5, 67, 69, 3), (3, 13, 17, 16), (2, 9, 8, 35)],
            ratios=[(1.414, 1.414), (2.6, 1.3), (2, 2)],
        ):
            name = "-".join([seeding, row["mode"], "x".join(map(str, row["shape"]))])
            yield case("large", name, [step(**row).with_attrs(**attrs)], spec.MAXIMUM)


def sizes() -> Iterator[Case]:
    # Five kinds of call against three sizes a power and four axes, so that every axis meets every kind.
    kinds = cycle([*zip(spec.DTYPES, MODES), ("float32", "random-overlapping")])
    for size, axis in product(around_powers_of_two(64, 1024), ("batch", "height", "width", "channels")):
        dtype, mode = next(kinds)
        cells = size * 3 // 2 + 1  # the output has `size` cells, or one more
        shape = {
            "batch": (size, 3, 4, 1),
            "height": (1, cells, 3, 2),
            "width": (1, 3, cells, 2),
            "channels": (1, 3, 5, size),
        }[axis]
        yield case("large", f"{axis}-{size}", [step(dtype, shape, (1.5, 1.5), mode)], spec.MAXIMUM)

    for mode, (axis, shape) in product(MODES, {"rows": (1, 6200, 3, 4), "columns": (1, 3, 6200, 4)}.items()):
        yield case("large", f"seams-of-{axis}-{mode}", [step("float32", shape, (1.5, 1.5), mode)], spec.MAXIMUM)


def special_paths() -> Iterator[Case]:
    """Every kind of data meets the sizes and ratios that invite a fast path, in every dtype and mode."""
    rows = scattered(
        200,
        size=[(12, 12), (8, 16), (13, 9), (6, 36), (24, 6)],
        ratios=[(2, 2), (2, 2), (3, 3), (1, 1), (1.5, 1.5), (1.414, 1.414), (1, 2), (2, 1), (4, 4), (6, 1.2)],
        batch=[1, 1, 2, 4],
        channels=[1, 3, 4, 8, 16, 16, 32, 35, 64],
    )
    for dtype in spec.DTYPES:
        fills = demanding(dtype)
        if dtype in FLOATS:
            fills |= {name: fill for name, (_, fill) in special(dtype).items()}
        for name, fill in fills.items():
            calls = [
                step(dtype, (row["batch"], *row["size"], row["channels"]), row["ratios"], mode, fill)
                for mode, row in zip(MODES, rows)
            ]
            yield case("large", f"fast-paths-{name}", calls, spec.MAXIMUM, every_op.INPUTS_UNCHANGED)


def one_change() -> Iterator[Case]:
    """A cache whose key omits an attribute, a dimension or most of the elements gives a stale result."""
    for mode in ("random", "pseudo-overlapping"):
        first = step("float32", (2, 24, 28, 8), (1.5, 1.4), mode, Scrambled())
        changed = [first.with_input(0, spots=((index, 2.0**24),)) for index in ((0, 13, 5, 3), (1, 7, 17, 6))]
        shapes = (3, 24, 28, 8), (2, 25, 28, 8), (2, 24, 29, 8), (2, 24, 28, 9), (2, 28, 24, 8)
        changed += [first.with_input(0, shape=shape) for shape in shapes]
        changed += [first.with_attrs(pooling_ratio=(1.0, *ratios, 1.0)) for ratios in ((1.7, 1.4), (1.5, 1.7))]
        changed += [first.with_attrs(**{name: not value}) for name, value in MODES[mode].items()]
        steps = [each for change in changed for each in (first, change)]
        yield case("large", f"one-change-{mode}", steps, every_op.FRESH)
