"""One row of a table of cases, and how it becomes a case of either op."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from opconform.spec import OPS, Rule, every_op
from opconform.spec.tensor import Index, Shape

from ...case import Case, Step
from ...recipes import Fill, Recipe
from .fills import Balanced

DTYPES = OPS["lrn"].DTYPES
BETAS = (0.5, 0.75, 1.0, 0.6)
"""The three that kernels treat apart, and one for the general path."""
ROOTED_BETAS = (0.125, 1 / 3, 0.375, 1.25, 1.75, 2.25, 2.5, 2.75, 3.5, 4.0, 5.0, -0.25, -1.25, -1.5, -2.0)
"""Other powers that can be built from roots and products."""

QUIET: dict[str, Any] = {"bias": 0.009, "alpha": 1.0}
"""Leaves float16 room for a base 2^20 times larger, which spoils a running sum in float32."""


class Layer(NamedTuple):
    """The attributes differ from TensorFlow's defaults and from each other, so that none can stand in for another."""

    shape: Shape
    depth_radius: int = 2
    bias: float = 1.7
    alpha: float = 0.9
    beta: float = 0.6
    fill: Fill = Balanced(1.5)
    spots: tuple[tuple[Index, float], ...] = ()

    def __str__(self) -> str:
        shape = "x".join(map(str, self.shape))
        return f"{shape}-radius{self.depth_radius}-bias{self.bias:g}-alpha{self.alpha:g}-beta{self.beta:g}"


@dataclass(frozen=True)
class Maker:
    op: str
    recipes: Callable[[Recipe], tuple[Recipe, ...]]
    """All of the op's inputs, given the image that is normalised."""

    @property
    def spec(self) -> Any:
        return OPS[self.op]

    def step(self, dtype: str, layer: Layer) -> Step:
        attrs = {name: getattr(layer, name) for name in ("depth_radius", "bias", "alpha", "beta")}
        return Step(self.recipes(Recipe(dtype, layer.shape, layer.fill, layer.spots)), attrs)

    def case(self, level: str, name: str, steps: Sequence[Step], *rules: Rule) -> Case:
        shared = (every_op.ACCEPTS, every_op.OUTPUT_TYPES, every_op.INPUTS_UNCHANGED) if level == "core" else ()
        return Case(self.op, level, steps[0].inputs[0].dtype, name, tuple(steps), rules + shared)

    def single(self, level: str, dtype: str, name: str, layer: Layer, *rules: Rule) -> Case:
        """A case of one call. Its rule is the formula unless others are named."""
        return self.case(level, name, [self.step(dtype, layer)], *(rules or [self.spec.FORMULA]))
