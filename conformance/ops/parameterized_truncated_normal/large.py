"""Enough samples to see a slight bias or a weak dependence, and sizes past where kernels tile or thread."""

from collections.abc import Iterator
from itertools import cycle, product

from opconform.spec import every_op
from opconform.spec import parameterized_truncated_normal as spec

from ... import seeds
from ...case import Case
from ...coverage import around_powers_of_two, pairwise
from ...recipes import Constant
from .calls import INF, METHODS, MIXED, ROUNDS_ACROSS, SCALARS, STANDARD, by_batch, call, case, shifted

# fmt: off
PRECISE = {  # mean, stdev, minval, maxval; then thousands of samples in float32, float64, and each 16-bit dtype
    "whole-bell":       ((0.5, 2, -19, 17),       2100, 530, 270),
    "two-stdevs":       ((0, 0.02, -0.04, 0.04),   270, 140,  70),
    "standard":         (STANDARD,                 140,   0,   0),
    "central":          ((-1, 0.5, -1.6, -0.375),  530, 140,  70),
    "slice":            ((0, 1, 1, 1.8),           270, 140,   0),
    "shoulder":         ((1, 3, -INF, 0.25),       530, 140,  70),
    "band":             ((-1, 1.5, 0.5, 3),        270,   0,   0),
    "tail":             ((-3, 0.7, 0, INF),        530, 140,  70),
    # Just past where kernels take a shortcut: clamping, giving up after some tries, or skipping the acceptance test.
    "three-stdevs":     ((0, 1, -3, 3),             30,  30,   0),
    "four-stdevs":      ((0, 1, -4, 4),            700,   0,   0),
    "half-rejected":    ((0, 1, -0.02, 1.35),      140,  30,   0),
    "near-band":        ((0, 1, 0.1, 1.5),         140,   0,   0),
    "nearly-half":      ((0, 1, -0.05, 3),         140,   0,   0),
    "half-normal":      ((0, 1, 0, INF),           140,  30,   0),
    "tail-from-8":      ((0, 1, 8.05, INF),        800,   0,   0),
    "long-far-band":    ((0, 1, 6, 7.2),           140,   0,   0),
}
ROUND_THE_MEAN = {  # the flatter the law, the more thousands of samples it takes to tell it from a uniform one
    (-0.5, 0.5): 140, (-0.7, 0.7): 50, (-1, 1): 20, (-0.75, 0.2): 30, (-0.1, 0.8): 30, (-1.2, 0.25): 10,
    (-0.45, 0.02): 140,
}
FAST_PATHS = {  # mean, stdev, minval, maxval
    "standard": STANDARD, "half-normal": (0, 1, 0, INF), "open-below": (-2, 1.7, -INF, -1),
    "lower-tail": (6, 1, -INF, 0), "lower-slice": (4.1, 3, -1.5, -0.25), "upper-tail": (-5, 0.5, 0, 3),
}
WIDTHS = (0.3, 0.9, 1.8, INF)
STARTS = (
    -3.1, -1.4, -1.2, -0.4, -0.1, -0.02, 0, 0.02, 0.1,
    0.6, 1.3, 2.2, 3.4, 4.6, 5.5, 7, 8.5, 12, 14, 20, 27, 39, 60, 120,
)
CUT_OFFS = (4, 5, 6, 7, 8, 9, 10, 12, 15, 16, 20, 25, 30, 32, 37, 38, 40, 50, 64, 100)
"""Distances in stdevs that a kernel may take for infinity."""
LAYERS = {"conv-filter": (3, 3, 64, 128), "dense-layer": (768, 257)}
# fmt: on


def large() -> Iterator[Case]:
    for family in (odd_one_out, seams, combined, precise, neighbouring_seeds, batches, intervals, sizes, special_paths):
        yield from family()


def combined() -> Iterator[Case]:
    """Calls without seeds are the default, and may take a path of their own, as may each mix of scalars and vectors."""
    kinds = {"scalars": SCALARS, "vectors": MIXED} | {
        f"vector-{name}": [MIXED[k] if k == position else value for k, value in enumerate(SCALARS)]
        for position, name in enumerate(spec.INPUTS[1:])
    }
    for row in pairwise(
        kind=list(kinds),
        dtype=spec.DTYPES,
        shape=[(701,), (9, 501), (4, 130, 127)],
        shape_dtype=["int32", "int64"],
        seeding=["seeded", "unseeded"],
    ):
        step = call(row["dtype"], row["shape"], kinds[row["kind"]], row["shape_dtype"])
        steps = seeds.seeded(step, [(0, 0)]) if row["seeding"] == "unseeded" else [step]
        name = "-".join([row["seeding"], row["kind"], "x".join(map(str, row["shape"]))])
        yield case("large", name, steps, spec.LAW, spec.BATCHES)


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
    # A quarter of each of these tails lies past the cut-off.
    tails = [(0, 1, end - 1.4 / end, INF) if k % 2 else (0, 1, -INF, 1.4 / end - end) for k, end in enumerate(CUT_OFFS)]
    mirrored = [(mean, stdev, -high, -low) for mean, stdev, low, high in tails]
    for dtype, rows in (("float32", tails), ("float64", mirrored)):
        yield case("large", "tails-across-cut-offs", [call(dtype, (len(rows), 501), by_batch(rows))], spec.LAW)
    for (low, high), thousands in ROUND_THE_MEAN.items():
        steps = [call(dtype, (thousands, 1001), (0, 1, low, high)) for dtype in ("float32", "float64")]
        for step in steps[: 1 if thousands > 50 else 2]:
            yield case("large", f"round-the-mean-{-low}-{high}", [step], spec.LAW)


def sizes() -> Iterator[Case]:
    turns = zip(cycle(spec.DTYPES), cycle(METHODS.values()))
    for size, (dtype, law) in zip(around_powers_of_two(2**9, 2**16), turns):
        yield case("large", f"size-{size}", [call(dtype, (size,), law)], spec.BOUNDS, spec.INDEPENDENCE)
    for name, shape in LAYERS.items():
        yield case("large", name, [call("float32", shape, (0, 0.05, -0.1, 0.1), "int64")], spec.LAW)


def special_paths() -> Iterator[Case]:
    """Aligned sizes in every dtype meet each side and method, and bounds that rounding crosses."""
    shapes = cycle([(4096,), (16, 256), (2, 8, 16, 16), (64, 64), (8192,)])
    for dtype in spec.DTYPES:
        for name, law in FAST_PATHS.items():
            yield case("large", f"aligned-{name}", [call(dtype, next(shapes), law)], spec.LAW, spec.BOUNDS)
        steps = [call(dtype, (4, 2048), by_batch(ROUNDS_ACROSS[dtype])), call(dtype, (8192,), ROUNDS_ACROSS[dtype][1])]
        yield case("large", "rounding-at-bounds", steps, spec.BOUNDS, every_op.INPUTS_UNCHANGED)


def batches() -> Iterator[Case]:
    for dtype, shape, parameters in (
        ("float32", (2, 140_003), shifted(1)),
        ("float32", (64, 2048), shifted(0.25, low=0.5, high=INF)),
        ("float64", (33, 1025), shifted(0.25, low=-1, high=0.75)),
        ("float32", (257, 129), MIXED),
        ("float16", (129, 255), MIXED),
        ("bfloat16", (65, 513), MIXED),
        ("float32", (2051,), MIXED),
        ("float64", (513, 2), MIXED),
        ("float32", (66_001, 2), shifted(4, run=331)),
    ):
        name = "batched-" + "x".join(map(str, shape))
        yield case("large", name, [call(dtype, shape, parameters)], spec.BATCHES, spec.INDEPENDENCE)


def seams() -> Iterator[Case]:
    """Many like batches, whose length leaves part of a pair or a vector over for the next one."""
    bounds = {"normal": (-1.5, 2), "uniform": (0.25, 1), "upper-tail": (1.5, INF), "lower-tail": (-INF, -1.5)}
    for (name, (low, high)), (dtype, size) in product(bounds.items(), (("float32", 67), ("float64", 9))):
        step = call(dtype, (70, size), shifted(0.25, low=low, high=high))
        yield case("large", f"seams-{name}", [step], spec.INDEPENDENCE)


def odd_one_out() -> Iterator[Case]:
    """In one middle batch, or the middle third, one parameter differs from the rest and from the call before."""
    for position, odd in enumerate((9.0, 0.05, 3.0, -1.5), 1):
        steps = []
        for shape, middle in (((37, 150), [17]), ((300, 16), range(101, 200))):
            even = call("float32", shape, [Constant(value) for value in SCALARS])
            steps += [even, even.with_input(position, spots=tuple(((batch,), odd) for batch in middle))]
        yield case("large", f"odd-one-out-{spec.INPUTS[position]}", steps, spec.BATCHES, every_op.FRESH)


def neighbouring_seeds() -> Iterator[Case]:
    """Long streams must not overlap, and a threaded kernel must repeat, or with no seeds must not."""
    for dtype, law, size, pairs in (
        ("float32", STANDARD, 66_001, [(41, 5), (42, 5), (42, 6), (0, 0), (0, 0), (41, 5)]),
        ("float64", METHODS["exponential"], 5001, seeds.BRIEF),
    ):
        steps = seeds.seeded(call(dtype, (size,), law), pairs)
        yield case("large", "neighbouring-seeds", steps, spec.SEEDS, spec.INDEPENDENCE)
    steps = seeds.seeded(call("float32", (270_001,), STANDARD), [(41, 5), (42, 5), (41, 6)])
    yield case("large", "neighbouring-seeds-past-2-18", steps, spec.SEEDS)
    # A generator for each batch, started from seed + batch, gives the next seed's batches again.
    alike = call("float32", (5, 1031), [Constant(value) for value in SCALARS])
    yield case(
        "large", "neighbouring-seeds-batched", seeds.seeded(alike, [(41, 5), (42, 5), (42, 6)]), spec.INDEPENDENCE
    )
    steps = seeds.seeded(call("float32", (9, 503), MIXED), seeds.BRIEF)
    yield case("large", "seeds-batched", steps, spec.SEEDS)
