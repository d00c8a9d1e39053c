"""Recipes for input tensors. They give the same bits on any machine.

A fill draws from the spec's Philox and uses only IEEE 754's basic operations: no exp, log, pow or BLAS.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from opconform.backends.arrays import Array, round_to
from opconform.backends.numpy.philox import blocks
from opconform.spec.tensor import Index, Shape


@dataclass
class Source:
    """What a fill may draw on. Each request takes new words."""

    dtype: str
    shape: Shape
    seeds: tuple[int, int]
    earlier_inputs: tuple[Array, ...] = ()
    attrs: Mapping[str, Any] = field(default_factory=dict)
    position: int = 0

    def words(self) -> Array:
        """A uint32 for each element."""
        size = math.prod(self.shape)
        words = blocks(*self.seeds, self.position, math.ceil(size / 4))
        self.position += len(words)
        return words.ravel()[:size].reshape(self.shape)

    def uniforms(self) -> Array:
        """In (0, 1). The odd divisor fills all 53 bits."""
        return (self.words() + 1.0) / (2**32 + 15)

    def integers(self, low: int, high: int) -> Array:
        """From low to high, both included, at most 2^32 values."""
        return (self.words() * np.uint64(high - low + 1) >> 32).astype(np.int64) + low


class Fill(ABC):
    """A frozen dataclass, whose repr describes it in the goldens."""

    @abstractmethod
    def draw(self, source: Source) -> Any:
        """Values that broadcast to the shape. The recipe rounds them to the dtype."""


@dataclass(frozen=True)
class Uniform(Fill):
    """By default signed and asymmetric, so that neither a sign nor a mean can hide a fault."""

    low: float = -1.0
    high: float = 1.5

    def draw(self, source: Source) -> Array:
        return self.low + (self.high - self.low) * source.uniforms()


@dataclass(frozen=True)
class Wide(Fill):
    """Either sign, and magnitudes from 2^low to 2^high, spread evenly over the exponents."""

    low: int
    high: int

    def draw(self, source: Source) -> Array:
        signed = 2 * source.uniforms() - 1
        return np.ldexp(signed + np.sign(signed), source.integers(self.low, self.high - 1))


@dataclass(frozen=True)
class Integers(Fill):
    """From low to high, both included."""

    low: int
    high: int

    def draw(self, source: Source) -> Array:
        return source.integers(self.low, self.high)


@dataclass(frozen=True)
class Constant(Fill):
    value: float

    def draw(self, source: Source) -> float:
        return self.value


@dataclass(frozen=True)
class Listed(Fill):
    """These values in row-major order, repeated until the tensor is full."""

    values: tuple[float, ...]

    def draw(self, source: Source) -> Array:
        return np.resize(np.array(self.values), source.shape)


@dataclass(frozen=True)
class Recipe:
    dtype: str
    shape: Shape
    fill: Fill = field(default_factory=Uniform)
    spots: tuple[tuple[Index, float], ...] = ()
    """Values written over the fill."""
    variant: int = 0
    """Within a case, equal recipes give equal tensors. Another variant gives other random values."""

    def __str__(self) -> str:
        spots = "".join(f", {value} at {list(index)}" for index, value in self.spots)
        return f"{self.dtype}{list(self.shape)} {self.fill}{spots}" + f", variant {self.variant}" * bool(self.variant)

    def make(self, source: Source) -> Array:
        tensor = np.empty(self.shape, self.dtype)
        tensor[...] = round_to(np.asarray(self.fill.draw(source)), self.dtype)
        for index, value in self.spots:
            tensor[index] = round_to(np.asarray(value), self.dtype)
        return tensor


def scalar(dtype: str, value: float) -> Recipe:
    return Recipe(dtype, (), Constant(value))


def vector(dtype: str, *values: float) -> Recipe:
    return Recipe(dtype, (len(values),), Listed(values))
