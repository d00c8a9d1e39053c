"""Enough samples to see a slight bias or a weak dependence, and sizes past where kernels tile or thread."""

from collections.abc import Iterator
from itertools import cycle

from opconform.spec import parameterized_truncated_normal as spec

from ... import seeds
from ...case import Case
from ...coverage import around_powers_of_two
from .calls import INF, METHODS, MIXED, by_batch, call, case, shifted

# fmt: off
PRECISE = {  # mean, stdev, minval, maxval; then thousands of samples in float32, float64, and each 16-bit dtype
    "whole-bell":       ((0.5, 2, -19, 17),       2100, 530, 270),
    "two-stdevs":       ((0, 0.02, -0.04, 0.04),   530, 140,  70),
    "central":          ((-1, 0.5, -1.6, -0.375),  1050, 270,  70),
    "slice":            ((0, 1, 1, 1.8),           530, 140,   0),
    "shoulder":         ((1, 3, -INF, 0.25),       1050, 270,  70),
    "band":             ((-1, 1.5, 0.5, 3),        270,   0,   0),
    "tail":             ((-3, 0.7, 0, INF),        530, 140,  70),
}
WIDTHS = (0.3, 0.9, 1.8, INF)
STARTS = (-3.1, -1.4, -1.2, -0.4, 0, 0.1, 0.6, 1.3, 2.2, 3.4, 4.6, 5.5, 7, 8.5, 12, 14, 20, 27, 39, 60, 120)
LAYERS = {"conv-filter": (3, 3, 64, 128), "dense-layer": (768, 257)}
# fmt: on


def large() -> Iterator[Case]:
    for family in (precise, intervals, sizes, batches, neighbouring_seeds):
        yield from family()


def precise() -> Iterator[Case]:
    for name, (law, single, double, half) in PRECISE.items():
        for dtype, thousands in {"float32": single, "float64": double, "float16": half, "bfloat16": half}.items():
            if thousands:
                step = call(dtype, (thousands, 1001), law)
                yield case("large", name, [step], spec.LAW, spec.INDEPENDENCE, spec.RESOLUTION)


def intervals() -> Iterator[Case]:
    """Kernels change method with the interval's place and width, so a batch goes to each, on alternate sides.

    In a tail the law narrows as 1 / start, and so do the widths.
    """
    for dtype, size in (("float32", 12_001), ("float64", 4001)):
        for turn, width in enumerate(WIDTHS):
            ends = [(start, start + width * (1 / max(start, 1) if start >= 0 else 2)) for start in STARTS]
            sides = [(a, b) if (k + turn) % 2 else (-b, -a) for k, (a, b) in enumerate(ends)]
            laws = [(0.25, 0.5, 0.25 + a / 2, 0.25 + b / 2) for a, b in sides]
            yield case("large", f"intervals-{width}", [call(dtype, (len(laws), size), by_batch(laws))], spec.LAW)


def sizes() -> Iterator[Case]:
    turns = zip(cycle(spec.DTYPES), cycle(METHODS.values()))
    for size, (dtype, law) in zip(around_powers_of_two(2**9, 2**16), turns):
        yield case("large", f"size-{size}", [call(dtype, (size,), law)], spec.BOUNDS, spec.INDEPENDENCE)
    for name, shape in LAYERS.items():
        yield case("large", name, [call("float32", shape, (0, 0.05, -0.1, 0.1), "int64")], spec.LAW)


def batches() -> Iterator[Case]:
    for dtype, shape, parameters in (
        ("float32", (2, 140_003), shifted(1)),
        ("float32", (64, 2048), shifted(0.25, low=0.5, high=INF)),
        ("float64", (33, 1025), shifted(0.25, low=-1, high=0.75)),
        ("float32", (257, 129), MIXED),
        ("float16", (129, 255), MIXED),
        ("bfloat16", (65, 513), MIXED),
        ("float32", (4099,), MIXED),
        ("float64", (1025, 2), MIXED),
        ("float32", (66_001, 2), shifted(4, run=331)),
    ):
        name = "batched-" + "x".join(map(str, shape))
        yield case("large", name, [call(dtype, shape, parameters)], spec.BATCHES, spec.INDEPENDENCE)


def neighbouring_seeds() -> Iterator[Case]:
    """Long streams must not overlap, and a threaded kernel must repeat."""
    pairs = [(41, 5), (42, 5), (42, 6), (43, 6), (41, 5)]
    for dtype, name, size in (("float32", "normal", 70_001), ("float64", "exponential", 10_001)):
        steps = seeds.seeded(call(dtype, (size,), METHODS[name]), pairs)
        yield case("large", "neighbouring-seeds", steps, spec.SEEDS, spec.INDEPENDENCE)
    steps = seeds.seeded(call("float32", (17, 2003), MIXED), [(41, 5), (41, 5)])
    yield case("large", "seeds-repeat-batched", steps, spec.SEEDS)
