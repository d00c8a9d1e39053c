"""Shorthand for the sampler's tables of cases."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from opconform.backends.arrays import Array
from opconform.spec import Rule, every_op

from ...case import Case, Step
from ...recipes import Fill, Recipe, Source, Uniform, scalar, vector

INF, NAN = math.inf, math.nan

Parameter = float | tuple[float, ...] | Fill
"""A scalar, a vector, or a fill for a vector of length shape[0]."""
Parameters = Sequence[Parameter]
"""The mean, stdev, minval and maxval."""

METHODS = {
    "normal": (10.5, 1.5, 7.25, 14.5),
    "uniform": (-7.0, 2.5, -9.0, -4.25),
    "exponential": (1.25, 0.75, 2.0, 4.5),
}
"""One law for each method of rejection. None includes zero, so an element left unwritten is out of bounds."""
MIXED: Parameters = (Uniform(-5, 6), Uniform(0.3, 2.5), Uniform(-3, 1), Uniform(1.25, 4))
"""Another law in each batch, over all three methods and both sides."""
SCALARS = (0.25, 1.25, -2.0, 3.5)
STANDARD = (0.0, 1.0, -2.0, 2.0)
"""Some runtimes have no other mean or stdev."""
# fmt: off
ROUNDS_ACROSS = {  # a few dozen steps of the dtype wide, so that rounding often lands past a bound
    "float16":  [(-3, 0.7, 0.1, 0.2), (2.3, 0.9, -0.31, -0.23), (0.3, 1.3, 1.71, 1.77), (7, 0.7, -INF, 0.3)],
    "bfloat16": [(-3, 0.7, 0.1, 0.2), (2.3, 0.9, -0.31, -0.23), (0.3, 1.3, 1.71, 1.97), (7, 0.7, -INF, 0.3)],
    "float32":  [(-3, 0.7, 0.1, 0.10002), (2.3, 0.9, -0.31, -0.30999), (-700, 0.7, 0.1, INF), (900, 1.3, -INF, 0.3)],
    "float64":  [(-3, 0.7, 0.1, 0.1 + 3e-14), (2.3, 0.9, -0.31 - 2e-14, -0.31), (0.3, 1.3, 1.71, 1.71 + 2e-14),
                 (-3, 1.1, 0.7, 0.7 + 3e-14)],
}
# fmt: on


@dataclass(frozen=True)
class Stairs(Fill):
    """A vector that rises by `step` after every `run` elements."""

    start: float
    step: float
    run: int = 1

    def draw(self, source: Source) -> Array:
        return self.start + self.step * (np.arange(source.shape[0]) // self.run)


def shifted(step: float, run: int = 1, low: float = -1.5, high: float = 2.0) -> Parameters:
    """Batches of one standardised law about different means, so that reused random numbers give like samples."""
    return Stairs(0, step, run), 1.0, Stairs(low, step, run), Stairs(high, step, run)


def by_batch(laws: Sequence[Sequence[float]]) -> Parameters:
    return [tuple(column) for column in zip(*laws)]


def call(dtype: str, shape: Sequence[int], parameters: Parameters, shape_dtype: str = "int32") -> Step:
    def recipe(parameter: Parameter) -> Recipe:
        if isinstance(parameter, Fill):
            return Recipe(dtype, (shape[0],), parameter)
        return vector(dtype, *parameter) if isinstance(parameter, tuple) else scalar(dtype, parameter)

    return Step((vector(shape_dtype, *shape), *map(recipe, parameters)), {})


def case(level: str, name: str, steps: Sequence[Step], *rules: Rule) -> Case:
    """Steps without seeds take theirs from the case's name, except at level `defaults`."""
    dtype = steps[0].inputs[1].dtype
    if level != "defaults":
        seeds = {"seed": zlib.crc32(name.encode()), "seed2": zlib.crc32(f"{level}/{dtype}".encode())}
        steps = [Step(step.inputs, {**seeds, **step.attrs}) for step in steps]
    shared = (every_op.ACCEPTS, every_op.OUTPUT_TYPES, every_op.INPUTS_UNCHANGED) if level == "core" else ()
    return Case("parameterized_truncated_normal", level, dtype, name, tuple(steps), rules + shared)
