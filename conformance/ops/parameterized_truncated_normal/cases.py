"""The sampler's small cases. They catch gross faults; `large` has the samples for slight ones."""

from collections.abc import Iterator
from itertools import cycle, product

from opconform.spec import every_op
from opconform.spec import parameterized_truncated_normal as spec
from opconform.spec.arithmetic import FORMATS

from ... import seeds
from ...case import Case
from ...recipes import Constant, Uniform
from .calls import INF, METHODS, MIXED, NAN, ROUNDS_ACROSS, SCALARS, STANDARD, Parameters, by_batch, call, case, shifted
from .large import large
from .stream import stream

WIDE = ("float32", "float64")

# fmt: off
EVERY_DTYPE = {  # mean, stdev, minval, maxval
    "two-stdevs":        (0, 1, -2, 2),
    "scaled-shifted":    (3, 2, -1, 7),
    "central-narrow":    (-0.5, 1.5, -2.25, 0.75),
    "open-above":        (0.75, 0.3, 0.25, INF),
    "open-below":        (-2, 1.7, -INF, -1),
    "upper-tail":        (-3, 0.7, -1, INF),
    "lower-tail":        (1, 2, -INF, -3),
    "upper-band":        (0.3, 1.1, 1.5, 3.5),
    "lower-slice":       (4.1, 3, -1.5, -0.25),
    "six-to-nine":       (-6, 1, 0, 3),
}
FINE_DTYPES = {  # laws that the 16-bit dtypes resolve too coarsely
    "wide-bounds":       (1, 0.02, -100, 100),
    "half-normal":       (0, 1, 0, INF),
    "half-normal-below": (2, 3, -INF, 2),
    "unit-interval":     (0, 1, 0, 1),
    "nearly-flat":       (0, 1e6, -1, 1),
    "upper-6-to-9":      (0, 1, 6, 9),
    "lower-6-to-9":      (0, 1, -9, -6),
    "upper-10-to-11":    (0, 1, 10, 11),
    "lower-10-to-11":    (0, 1, -11, -10),
    "upper-15":          (2, 0.5, 9.5, INF),
    "lower-40":          (1, 0.25, -INF, -9),
    "upper-slice-30":    (0, 1, 30, 30.03),
    "upper-200":         (-1, 0.01, 1, INF),
    "lower-300":         (0.5, 0.1, -31, -29.5),
    "small-stdev":       (0, 3e-12, -4e-12, 9e-12),
    "large-stdev":       (2e11, 5e12, -1e13, 7e12),
}
SHAPES = {
    "one-sample": (1,), "one-by-one": (1, 1), "column": (150, 1), "row": (1, 150), "rank-3": (3, 7, 11),
    "rank-4": (2, 3, 5, 7), "rank-6": (2, 1, 3, 2, 5, 3), "all-sizes-equal": (6, 6, 6),
}
EMPTY = {"no-samples": (0,), "no-batches": (0, 5), "empty-batches": (3, 0), "empty-middle": (2, 0, 4)}
# fmt: on

VECTORS: Parameters = ((0, 2.5, -3, 1, -0.5), (0.3, 4, 1, 0.1, 2), (-4, 0.5, -1, -2.5, 0), (1, 6, 1.5, 3, 0.75))
"""Any mix of these and SCALARS is valid, and changing any one parameter changes a batch's law grossly."""


def cases() -> Iterator[Case]:
    # Cheap families first, so that a wrong kernel fails early.
    for family in (errors, defaults, stream, laws, edges, batches, repeated, open_outcomes, sizes, seeded, large):
        yield from family()


def laws() -> Iterator[Case]:
    for dtypes, table in ((spec.DTYPES, EVERY_DTYPE), (WIDE, FINE_DTYPES)):
        for (name, law), dtype in product(table.items(), dtypes):
            step = call(dtype, (5, 499) if dtype == "float32" else (3, 499), law)
            yield case("core", name, [step], spec.LAW, spec.BOUNDS, spec.INDEPENDENCE, spec.RESOLUTION)
    for dtype, narrow in ROUNDS_ACROSS.items():
        yield case("core", "rounding-at-bounds", [call(dtype, (500,), law) for law in narrow], spec.BOUNDS)
    for dtype in WIDE:
        # Each parameter needs more bits than the next narrower dtype has.
        far, stdev = (1000.3, 0.02) if dtype == "float32" else (1e9 + 20.3, 0.02)
        fine = [(far, stdev, -INF, far + stdev), (-far, stdev, -far - 2 * stdev, 0), (far, stdev, 0, 2 * far)]
        steps = [call(dtype, (701,), fine[0]), call(dtype, (3, 701), by_batch(fine))]
        yield case("core", "mean-far-from-zero", steps, spec.LAW)
    yield case("core", "computed-wider", [call("bfloat16", (4000,), (-3, 0.7, 0, INF))], spec.WIDER)


def sizes() -> Iterator[Case]:
    for name, shape in SHAPES.items():
        yield case("core", name, [call("float32", shape, METHODS["normal"])], spec.BOUNDS)
    for dtype in spec.DTYPES:
        yield case("core", "int64-shape", [call(dtype, (3, 41), METHODS["uniform"], "int64")], spec.LAW)
        for name, law in METHODS.items():
            counts = (1, 2, 3, 5, 7, 15, 17, 33, 63, 99, 101, 257) if dtype == "float32" else (1, 3, 15, 101)
            yield case("core", f"sizes-{name}", [call(dtype, (size,), law) for size in counts], spec.BOUNDS)


def batches() -> Iterator[Case]:
    for chosen in list(product((False, True), repeat=4))[1:]:
        name = "-".join(name for name, is_vector in zip(spec.INPUTS[1:], chosen) if is_vector)
        # The others are scalars, or vectors of length 1, by turns.
        others = [(value,) if (position + sum(chosen)) % 2 else value for position, value in enumerate(SCALARS)]
        mix = [own if is_vector else other for own, other, is_vector in zip(VECTORS, others, chosen)]
        yield case("core", f"batched-{name}", [call("float32", (5, 301), mix)], spec.BATCHES)
    for dtype in spec.DTYPES:
        yield case("core", "batched-rank-3", [call(dtype, (5, 7, 43), VECTORS)], spec.BATCHES)
        yield case("core", "batched-per-element", [call(dtype, (601,), MIXED)], spec.BATCHES)
        yield case("core", "batched-one-law-shifted", [call(dtype, (7, 203), shifted(0.5))], spec.INDEPENDENCE)
    for name, (shape, parameters) in {
        "square": ((24, 24), shifted(5)),
        "cube": ((5, 5, 5), VECTORS),
        "one-sample-each": ((5,), VECTORS),
        "column": ((300, 1), shifted(5)),
        "three-samples-each": ((257, 3), MIXED),
        "hundred-samples-each": ((9, 100), MIXED),
        "length-1": ((6, 211), [(value,) for value in SCALARS]),
        "one-batch": ((1, 1003), [(value,) for value in SCALARS]),
        "equal-vectors": ((6, 211), [Constant(value) for value in SCALARS]),
        "first-equals-last": ((3, 211), by_batch([SCALARS, (9, 1, 7, 12), SCALARS])),
        "all-but-last-equal": ((9, 101), by_batch([SCALARS] * 8 + [(9, 1, 7, 12)])),
        "mirrored-and-open": ((6, 401), by_batch([
            (0, 1, -INF, -2), (0, 1, 2, INF), (0, 1, -3, -1), (0, 1, -1, 3), (0, 1, -INF, 1), (0, 1, 20, 21),
        ])),
    }.items():  # fmt: skip
        yield case("core", f"batched-{name}", [call("float32", shape, parameters)], spec.BATCHES)


def seeded() -> Iterator[Case]:
    step, other = call("float32", (13,), STANDARD), call("float32", (3, 50), (0, 1, 1, 4))
    for name, steps in (seeds.repeating(step, other) | seeds.distinguishing(step)).items():
        yield case("core", name, steps, spec.SEEDS)
    for dtype in spec.DTYPES:
        steps = seeds.seeded(call(dtype, (61,), METHODS["uniform"]), seeds.BRIEF)
        yield case("core", "seeds-shared-parameters", steps, spec.SEEDS)
    yield case("core", "seeds-batched", seeds.seeded(call("float32", (5, 9), VECTORS), seeds.BRIEF), spec.SEEDS)
    # A weak generator's first numbers follow its seed.
    neighbours = [(1000 + k, 7) for k in range(40)] + [(7, 1000 + k) for k in range(40)]
    steps = seeds.seeded(call("float32", (1,), METHODS["exponential"]), neighbours)
    yield case("core", "seeds-first-samples", steps, spec.INDEPENDENCE)


def repeated() -> Iterator[Case]:
    """The same seeds meet new shapes and parameters."""
    changed = [(4, 1.25, -2, 3.5), (4, 0.2, -2, 3.5), (4, 0.2, 3.45, 3.5), (4, 0.2, 3.45, 9)]
    for dtype in WIDE:
        steps = [call(dtype, (301,), law) for law in (SCALARS, *changed, SCALARS)]
        yield case("core", "new-parameters", steps, every_op.FRESH)
    steps = [call("float32", shape, SCALARS) for shape in ((4, 30), (30, 4), (7,), (5, 61), (4, 30))]
    yield case("core", "new-shapes", steps, every_op.FRESH)
    steps = [call("float32", (5, 101), law) for law in (VECTORS, shifted(9), SCALARS, VECTORS)]
    yield case("core", "new-batches", steps, every_op.FRESH)
    steps = [call(dtype, (301,), SCALARS) for dtype in ("float32", "float64", "float32")]
    yield case("core", "new-dtype", steps, every_op.FRESH)


def edges() -> Iterator[Case]:
    for name, shape in EMPTY.items():
        steps = [call("float32", shape, SCALARS), call("float32", shape, MIXED)]
        yield case("edge", name, steps, spec.EMPTY)
    for dtype in spec.DTYPES:
        format = FORMATS[dtype]
        tiny, step = format.smallest_normal, 2 * format.unit_roundoff
        for name, (rule, law) in {
            "largest-bounds": (spec.LAW, (0.5, 2, -format.largest, format.largest)),
            "huge-stdev": (spec.LAW, (0, format.largest / 16, -format.largest / 8, INF)),
            "tiny-stdev": (spec.LAW, (0, tiny * 2**12, -tiny * 2**13, tiny * 2**12)),
            "neighbouring-bounds": (spec.BOUNDS, (0.3, 0.7, 1, 1 + step)),
            "stdev-below-one-step": (spec.LAW, (1, step / 64, 0, 2)),
            "subnormal-bound": (every_op.SUBNORMALS, (0, 1, tiny / 4, 2)),
            "unbounded": (spec.UNBOUNDED, (-1, 2, -INF, INF)),
        }.items():
            yield case("edge", name, [call(dtype, (701,), law)], rule)
    for name, (dtype, law) in {
        "bounds-overflow": ("float16", (0, 0.001, 1, 2)),
        "bounds-overflow-below": ("float16", (3, 0.001, -INF, 0)),
        "distance-overflows": ("float16", (-60000, 3000, 60000, 65000)),
        "bounds-collapse": ("float16", (1000, 1000, 0.01, 0.02)),
        "bounds-underflow-above": ("float16", (0, 60000, 0.0005, 0.0015)),
        "square-overflows": ("float32", (0, 1e-20, 1, 2)),
        "square-overflows-below": ("float32", (1, 1e-25, -INF, -1)),
        "bounds-underflow": ("float32", (0, 1e30, 1e-20, 2e-20)),
        "bounds-collapse-far": ("float32", (1e8, 1e8, 0.25, 0.75)),
        "bounds-underflow-below": ("bfloat16", (0, 1e30, -3e-20, -1e-20)),
    }.items():
        yield case("edge", name, [call(dtype, (701,), law)], spec.WIDER)
    for dtype, distance in (("float32", 1e4), ("float32", 1e12), ("float64", 1e6), ("float64", 1e100)):
        steps = [call(dtype, (501,), law) for law in ((-distance, 1, 0, INF), (0, 1, -2 * distance, -distance))]
        yield case("edge", f"tail-{distance:.0e}".replace("+", ""), steps, spec.LAW)
    # Standardising these rounds by many stdevs. A sampler that rounds its bound and its rate apart never accepts.
    for dtype, stdev in product(spec.DTYPES, (3e-3, 7e-6, 3e-12, 7e-18)):
        if stdev > FORMATS[dtype].smallest_normal:
            laws = [(0, stdev, 4.7, INF), (0.3, stdev, -9, -1.9)]
            each_its_own = call(dtype, (200, 1), (0, stdev, Uniform(1, 9), INF))
            steps = [each_its_own, *(call(dtype, (101,), law) for law in laws)]
            yield case("edge", f"tail-of-stdev-{stdev:.0e}", steps, spec.LAW)


def open_outcomes() -> Iterator[Case]:
    """A kernel may refuse these, but it has to come back."""
    table: dict[str, tuple[str, Parameters]] = {
        "nan-mean": ("float32", (NAN, 1, -1, 2)),
        "infinite-mean": ("float32", (INF, 1, -1, 2)),
        "infinite-stdev": ("float32", (0, INF, -1, 2)),
        "infinite-stdev-open": ("float64", (0, INF, -1, INF)),
        "nan-mean-in-one-batch": ("float64", ((0, NAN, 1), 1, -1, 2)),
        "overflows-float64": ("float64", (0, 1e-200, 1, 2)),
        "collapses-in-float64": ("float64", (1e30, 1e30, 1, 2)),
    }
    for name, (dtype, law) in table.items():
        yield case("edge", name, [call(dtype, (3, 50), law)], spec.REPRESENTABLE)
    yield case("edge", "subnormal-stdev", [call("float32", (50,), (0, 1e-40, -1, 2))], every_op.SUBNORMALS)


def errors() -> Iterator[Case]:
    for dtype in spec.DTYPES:
        valid = call(dtype, (5, 3), SCALARS)
        values: dict[str, Parameters] = {"stdev-zero": (0, 0, -1, 2), "bounds-reversed": (0, 1, 2, -1)}
        if dtype == "float32":
            values |= {
                "stdev-negative": (0, -1, -1, 2),
                "stdev-nan": (0, NAN, -1, 2),
                "minval-nan": (0, 1, NAN, 2),
                "maxval-nan": (0, 1, -1, NAN),
                "bounds-equal": (0, 1, 0.5, 0.5),
                "bounds-reversed-below": (5, 1, 2, -1),
                "both-bounds-inf": (0, 1, INF, INF),
            }
        for name, law in values.items():
            yield case("errors", name, [valid, call(dtype, (5, 3), law)], spec.PARAMETERS)

    # One bad value in one batch: each kind at each place, the dtypes by turns.
    bad_values = [(1, 0), (1, -1.25), (1, NAN), (2, 3.5), (2, 4), (2, NAN), (3, -3), (3, NAN)]
    places = [(5, 0), (5, 4), (37, 18), (1100, 1099)]
    for dtype, ((position, bad), (count, batch)) in zip(cycle(("float32", *spec.DTYPES)), product(bad_values, places)):
        valid = call(dtype, (count, 3), [Constant(v) if k == position else v for k, v in enumerate(SCALARS)])
        name = f"{spec.INPUTS[position + 1]}-{bad}-in-batch-{batch}-of-{count}"
        yield case("errors", name, [valid, valid.with_input(position + 1, spots=(((batch,), bad),))], spec.PARAMETERS)

    valid = call("float32", (5, 3), SCALARS)
    invalid = {
        "integer-parameters": (spec.DTYPE, call("int32", (5, 3), (0, 1, -2, 2))),
        "float-shape": (spec.DTYPE, valid.with_input(0, dtype="float32")),
        "shape-scalar": (spec.SHAPE, valid.with_input(0, shape=(), fill=Constant(5))),
        "shape-matrix": (spec.SHAPE, valid.with_input(0, shape=(1, 2))),
        "shape-without-dimensions": (spec.SHAPE, valid.with_input(0, shape=(0,))),
        "negative-dimension": (spec.SHAPE, call("float32", (5, -1), SCALARS)),
        "negative-batches": (spec.SHAPE, call("float32", (-1, 3), SCALARS)),
        "two-negative-dimensions": (spec.SHAPE, call("float32", (-5, -3), SCALARS)),
        "size-wraps-to-zero": (spec.SIZE, call("float32", (2**30, 2**30), SCALARS)),
    }
    for position, name in enumerate(spec.INPUTS[1:], 1):
        for fault, shape in {"too-short": (3,), "too-long": (6,), "matrix": (5, 1), "empty": (0,)}.items():
            invalid[f"{name}-{fault}"] = spec.PARAMETER_SHAPE, valid.with_input(position, shape=shape)
        invalid[f"{name}-of-another-dtype"] = spec.DTYPE, valid.with_input(position, dtype="float64")
    for name, (rule, step) in invalid.items():
        yield case("errors", name, [valid, step], rule)


def defaults() -> Iterator[Case]:
    step = call("float32", (41,), SCALARS)
    for name, given in (("seed", {"seed2": 5}), ("seed2", {"seed": 5})):
        steps = [step.with_attrs(**given), step.with_attrs(**given, **{name: 0})]
        yield case("defaults", f"without-{name}", steps, every_op.DEFAULTS)
    yield case("defaults", "without-any", [step, step], every_op.DEFAULTS)
