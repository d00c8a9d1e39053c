"""The building blocks of FractionalMaxPool's cases."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from opconform.backends.arrays import Array
from opconform.backends.numpy.philox import blocks
from opconform.spec import Rule
from opconform.spec.tensor import Shape

from ...case import Case, Step
from ...recipes import Fill, Integers, Recipe, Source, Uniform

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
