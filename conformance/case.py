"""A case: a few calls, declared as recipes, and the rules that they exercise."""

import dataclasses
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from opconform import spec
from opconform.backends.arrays import Array
from opconform.spec import Rule

from .recipes import Recipe, Source

LEVELS = ("core", "edge", "errors", "large", "defaults", "stream")
CLAIMED_LEVELS = ("defaults", "stream")
"""These run only for a backend that claims them, or when asked for."""

Outputs = tuple[Array, ...]
Tensors = dict[str, Array]


@cache
def default_attrs(op: str) -> dict[str, Any]:
    fields = dataclasses.fields(spec.OPS[op].Attrs)
    return {field.name: field.default for field in fields if field.default is not dataclasses.MISSING}


@dataclass(frozen=True)
class Call:
    op: str
    inputs: tuple[Array, ...]
    attrs: dict[str, Any]
    """Exactly what the backend is given: floats as typed, not yet rounded to float32."""

    @cached_property
    def typed_attrs(self) -> Any:
        """The spec's `Attrs`, with defaults filled in and floats rounded."""
        return spec.OPS[self.op].Attrs(**self.attrs)


@dataclass(frozen=True)
class Step:
    """The recipe of one call."""

    inputs: tuple[Recipe, ...]
    attrs: Mapping[str, Any]

    def with_attrs(self, **changes: Any) -> "Step":
        return Step(self.inputs, {**self.attrs, **changes})

    def without(self, *names: str) -> "Step":
        return Step(self.inputs, {name: value for name, value in self.attrs.items() if name not in names})

    def with_input(self, position: int, **changes: Any) -> "Step":
        inputs = list(self.inputs)
        inputs[position] = dataclasses.replace(inputs[position], **changes)
        return Step(tuple(inputs), self.attrs)


@dataclass(frozen=True)
class Case:
    """At level `errors` there are two steps: a valid call, which must run, then one that breaks `rules[0]`."""

    op: str
    level: str
    dtype: str
    name: str
    steps: tuple[Step, ...]
    rules: tuple[Rule, ...]

    @cached_property
    def id(self) -> str:
        return f"{self.op}/{self.level}/{self.dtype}/{self.name}"

    def attrs_of(self, step: Step) -> dict[str, Any]:
        """Every attribute is passed, except at level `defaults`."""
        return dict(step.attrs) if self.level == "defaults" else {**default_attrs(self.op), **step.attrs}

    def make_calls(self) -> list[Call]:
        """The inputs depend on the case's id, so adding a case changes no other."""
        seed = int.from_bytes(hashlib.sha256(self.id.encode()).digest()[:8])
        calls = []
        for step in self.steps:
            attrs = self.attrs_of(step)
            inputs: tuple[Array, ...] = ()
            for position, recipe in enumerate(step.inputs):
                seeds = seed, recipe.variant << 8 | position
                inputs += (recipe.make(Source(recipe.dtype, recipe.shape, seeds, inputs, attrs)),)
            calls.append(Call(self.op, inputs, attrs))
        return calls
