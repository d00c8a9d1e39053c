"""The building blocks of FractionalMaxPool's cases."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from opconform.backends.arrays import Array
from opconform.backends.numpy.philox import blocks
from opconform.spec import Rule, every_op
from opconform.spec import fractional_max_pool as spec
from opconform.spec.arithmetic import FORMATS
from opconform.spec.tensor import Shape

from ...case import Case, Step
from ...recipes import Constant, Fill, Integers, Recipe, Source, Uniform, Wide

INF, NAN = math.inf, math.nan
FLOATS = ("float32", "float64")
MODES: dict[str, dict[str, Any]] = {
    "random": {"pseudo_random": False, "overlapping": False},
    "random-overlapping": {"pseudo_random": False, "overlapping": True},
    "pseudo": {"pseudo_random": True, "overlapping": False},
    "pseudo-overlapping": {"pseudo_random": True, "overlapping": True},
}


@dataclass(frozen=True)
class Ramp(Fill):
    """start + slope * offset, so that every maximum is at a corner of its cell. It draws nothing, so it is quick."""

    start: int = 0
    slope: int = 1

    def draw(self, source: Source) -> Array:
        return (self.start + self.slope * np.arange(math.prod(source.shape))).reshape(source.shape)


@dataclass(frozen=True)
class Scrambled(Fill):
    """Signed whole numbers in no order that pooling could follow, and nearly as quick as a ramp."""

    def draw(self, source: Source) -> Array:
        offsets = np.arange(math.prod(source.shape), dtype=np.uint32)
        offsets *= 0x9E3779B1
        return (offsets.view(np.int32) >> 8).reshape(source.shape)


@dataclass(frozen=True)
class Near(Fill):
    """Whole numbers within 1000 of `centre`, which only exact comparison tells apart."""

    centre: int

    def draw(self, source: Source) -> Array:
        return self.centre + source.integers(-1000, 1000)


@dataclass(frozen=True)
class AnyInt64(Fill):
    def draw(self, source: Source) -> Array:
        return source.integers(-(2**31), 2**31 - 1) << 32 | source.words()


@dataclass(frozen=True)
class Among(Fill):
    values: tuple[float, ...]

    def draw(self, source: Source) -> Array:
        return np.array(self.values)[source.integers(0, len(self.values) - 1)]


def demanding(dtype: str) -> dict[str, Fill]:
    """Finite data that defeats a wrong starting value, or an inexact comparison."""
    fills: dict[str, Fill] = {"rising": Ramp(-700), "falling": Ramp(700, -1), "ties": Integers(-2, 1)}
    if dtype in FLOATS:
        format = FORMATS[dtype]
        fills |= {
            "negative": Uniform(-3, -1),
            "wide": Wide(2 - format.max_exponent, format.max_exponent),
            "tiny": Wide(-120, -100),
            "far-below-zero": Uniform(-format.largest, -format.largest / 2),
            "last-bits": Uniform(1, 1 + 64 * format.unit_roundoff),
        }
    else:
        top = 2**31 if dtype == "int32" else 2**63
        fills |= {
            "negative": Integers(-1000, -1),
            "near-lowest": Near(1000 - top),
            "near-highest": Near(top - 1001),
            "lowest": Constant(-top),
            "past-exact-floats": Near(2**24 if dtype == "int32" else 2**53),
        }
    return fills


def special(dtype: str) -> dict[str, tuple[Rule, Fill]]:
    """NaN, infinities and subnormals, in a float dtype."""
    tiny, largest = FORMATS[dtype].smallest_normal, FORMATS[dtype].largest
    return {
        "only-minus-inf": (spec.NON_FINITE, Among((-INF,))),
        "only-nan": (spec.NON_FINITE, Among((NAN,))),
        "infinities": (spec.NON_FINITE, Among((*[-INF] * 9, -largest, largest, INF))),
        "some-nan": (spec.NON_FINITE, Among((NAN, -NAN, *range(-9, 5)))),
        "nan-and-minus-inf": (spec.NON_FINITE, Among((NAN, -INF, -INF, -INF, NAN, -1.0))),
        "subnormals": (every_op.SUBNORMALS, Among((-tiny, -tiny / 2, -0.0, 0.0, tiny / 4, tiny, -1.0, -2.0))),
    }


def step(
    dtype: str, shape: Shape, ratios: tuple[float, float], mode: str = "random", fill: Fill | None = None, **attrs: Any
) -> Step:
    ordinary = {"int32": Integers(-(2**31), 2**31 - 1), "int64": AnyInt64()}.get(dtype, Uniform(-1.5, 1))
    # Seeds that follow the shape give each case its own cuts.
    seeds = {"deterministic": True, "seed": 1 + sum(shape), "seed2": 2 + math.prod(shape)}
    return Step(
        (Recipe(dtype, shape, fill or ordinary),),
        {"pooling_ratio": (1.0, *ratios, 1.0), **MODES[mode], **seeds, **attrs},
    )


def case(level: str, name: str, steps: Sequence[Step], *rules: Rule) -> Case:
    return Case("fractional_max_pool", level, steps[0].inputs[0].dtype, name, tuple(steps), rules)


def unrelated_seeds(count: int, family: int) -> list[tuple[int, int]]:
    words = blocks(family, 0, 0, count).astype(np.int64)
    return [(seed, seed2) for seed, seed2 in (words[:, 0::2] << 32 | words[:, 1::2]).tolist()]
