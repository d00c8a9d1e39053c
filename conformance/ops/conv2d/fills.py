"""Data that leaves a convolution's faults nowhere to hide."""

import math
from dataclasses import dataclass

import numpy as np

from opconform.backends.arrays import Array

from ...recipes import Fill, Source, Uniform


@dataclass(frozen=True)
class Cancelling(Fill):
    """Magnitudes close to 1 with random signs. Against `Uniform(1, 1.01)`, sums are small beside their terms."""

    def draw(self, source: Source) -> Array:
        return (2 * source.integers(0, 1) - 1) * Uniform(1, 1.01).draw(source)


@dataclass(frozen=True)
class Sparse(Fill):
    """A filter with few weights for each output, so that one lost term stands out however long the sum is."""

    weights_per_output: int

    def draw(self, source: Source) -> Array:
        kept = source.uniforms() < self.weights_per_output / math.prod(source.shape[:3])
        return np.where(kept, Uniform().draw(source), 0)


@dataclass(frozen=True)
class RoundsDown(Fill):
    """Positive values that all lose nearly half a unit in any 8- to 11-bit format, so that the losses add up."""

    def draw(self, source: Source) -> Array:
        return 1 + source.integers(0, 31) / 2**7 + Uniform(0.9, 0.99).draw(source) / 2**11


@dataclass(frozen=True)
class Pruned(Fill):
    """A filter in which every other slice along these axes is zero, as structured pruning leaves it."""

    axes: tuple[int, ...]

    def draw(self, source: Source) -> Array:
        places = np.indices(source.shape, sparse=True)
        return Uniform().draw(source) * (sum(places[axis] for axis in self.axes) % 2)


@dataclass(frozen=True)
class MostlyZero(Fill):
    """About this `share` of the values is kept, and none in every fifth place along the last axis."""

    share: float
    values: Fill

    def draw(self, source: Source) -> Array:
        kept = (source.uniforms() < self.share) & (np.arange(source.shape[-1]) % 5 != 2)
        return np.where(kept, self.values.draw(source), 0)


@dataclass(frozen=True)
class Symmetric(Fill):
    """Its own mirror image along one axis."""

    axis: int

    def draw(self, source: Source) -> Array:
        values = Uniform().draw(source)
        return values + np.flip(values, self.axis)


@dataclass(frozen=True)
class Repeated(Fill):
    """The same all along one axis."""

    axis: int

    def draw(self, source: Source) -> Array:
        return Uniform().draw(source).take([0], self.axis)


@dataclass(frozen=True)
class CentreTap(Fill):
    """A filter that is zero but for its middle tap, which takes each output from one input, unchanged."""

    def draw(self, source: Source) -> Array:
        (rows, columns, inputs, outputs), weights = source.shape, np.zeros(source.shape)
        weights[rows // 2, columns // 2, np.arange(outputs) % inputs, np.arange(outputs)] = 1
        return weights
