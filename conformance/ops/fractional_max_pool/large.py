"""FractionalMaxPool at real sizes, and past the sizes where kernels tile, thread or narrow their indices."""

from collections.abc import Iterator
from itertools import cycle, product

from opconform.spec import fractional_max_pool as spec

from ...case import Case
from ...coverage import around_powers_of_two
from .steps import MODES, case, step

# fmt: off
LAYERS = {
    "cifar":             ("float32", (4, 32, 32, 64),    (1.414, 1.414), "pseudo-overlapping"),
    "past-2-20":         ("float32", (3, 75, 73, 65),    (1.5, 1.26),    "random-overlapping"),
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
# fmt: on


def large() -> Iterator[Case]:
    for name, (dtype, shape, ratios, mode) in LAYERS.items():
        yield case("large", name, [step(dtype, shape, ratios, mode)], spec.MAXIMUM, spec.PSEUDO_RANDOM)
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
