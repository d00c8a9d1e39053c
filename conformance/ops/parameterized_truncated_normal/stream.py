"""Cases that ask for TensorFlow's own samples.

Each is too small for TensorFlow to shard, and has no acceptance so close that a math library could flip it.
A test holds them to both.
"""

from collections.abc import Iterator
from itertools import product

from opconform.spec import parameterized_truncated_normal as spec

from ...case import Case
from .calls import INF, METHODS, MIXED, Parameters, by_batch, call, case

UNSHARDED = {"float32": 1500, "float16": 1300, "float64": 1200}
"""The most samples with shared parameters that TensorFlow gives alike on any number of threads."""

# fmt: off
# With mean 0 and a power of two for stdev, rounding never carries TensorFlow's samples past a bound.
LAWS = {
    "normal":               (0, 1, -2, 2),
    "uniform":              (0, 1, -1, 1),
    "exponential-mirrored": (0, 2, -INF, -3),
    "normal-mirrored":      (0, 0.5, -INF, 0.25),
    "uniform-mirrored":     (0, 1, -1.5, -1),
    "exponential-bounded":  (0, 4, 3, 9),
}
METHOD_CHOICE = by_batch([  # on each side of each threshold between methods
    (0, 1, -1.29, 1.29), (0, 1, -1.3, 1.3), (0, 1, -1.31, 0), (0, 1, 0, 1.31), (0, 1, 0.01, 1.31), (0, 1, -1.5, -0.01),
    (0, 1, 1, 2.03), (0, 1, 1, 1.85), (0, 1, 1, 1.9), (0, 1, 4, 4.23), (0, 1, 4, 4.26), (0, 1, 0, INF), (0, 1, -INF, 0),
])
# fmt: on


def stream() -> Iterator[Case]:
    for dtype, most in UNSHARDED.items():
        calls: dict[str, tuple[tuple[int, ...], Parameters]] = {name: ((230,), law) for name, law in LAWS.items()}
        calls |= {
            "longest-unsharded": ((most // 100, 100), LAWS["uniform"]),
            "bounds-of-length-1": ((7, 13), (0, 1, (-2,), 2)),
            "mean-of-length-1": ((7, 19), ((0,), (1,), -2, 2)),
            "batched": ((6, 3, 7), by_batch(list(LAWS.values()))),
        }
        if dtype != "float16":
            calls |= {f"scaled-{name}": ((3, 47), law) for name, law in METHODS.items()}
            calls |= {
                "method-choice": ((13, 11), METHOD_CHOICE),
                "per-element": ((150,), MIXED),
                "far-tail": ((120,), (0, 1, 9, INF)),
            }
        for name, (shape, parameters) in calls.items():
            yield case("stream", name, [call(dtype, shape, parameters)], spec.STREAM)
    for name, law in METHODS.items():
        one_batch = call("float32", (1, 4500), by_batch([law]))
        yield case("stream", f"one-long-batch-{name}", [one_batch], spec.STREAM)
    step = call("float32", (9,), LAWS["normal"])
    values = (0, -1, 2**40 + 5, -(2**63))
    steps = [step.with_attrs(seed=seed, seed2=seed2) for seed, seed2 in product(values, values) if seed or seed2]
    yield case("stream", "seeds", steps, spec.STREAM)
