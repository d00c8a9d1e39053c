"""The building blocks of QuantizedInstanceNorm's cases."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from opconform.backends.arrays import Array
from opconform.spec import Rule
from opconform.spec.tensor import Shape

from ...case import Case, Step
from ...recipes import Fill, Recipe, Source, scalar

Range = tuple[float, float]

X_RANGE = (-1.7, 2.6)
CODES = (0, 255)
"""The input range in which values are their codes."""
FAINT = (-0.0004, 0.0007)
"""So narrow that epsilon outweighs the variance, and a constant plane's z is 0 to within a small part of a code."""
GIVEN = (-2.3, 3.1)
"""Asymmetric: in a symmetric range y_min * k is a tie, which lets every code move by one."""


def _per_plane(source: Source, low: int, high: int) -> Array:
    """One whole number for each image and channel, from far along the source's stream."""
    source.position += 2**32
    planes = dataclasses.replace(source, shape=(source.shape[0], 1, 1, source.shape[-1]))
    return planes.integers(low, high)


@dataclass(frozen=True)
class Varied(Fill):
    """Each plane has its own level and spread, is skewed, and brightens down the image.

    So statistics that come from the wrong plane, or from part of a plane, are visibly wrong.
    """

    def draw(self, source: Source) -> Array:
        level, spread = _per_plane(source, 0, 60).astype(np.uint8), _per_plane(source, 40, 165).astype(np.uint32)
        words, (_, height, width, _) = source.words(), source.shape
        slope = np.arange(height * width).reshape(height, width, 1) * 31 // max(height * width, 1)
        return (
            (np.minimum(words & 0xFFFF, words >> 16) * spread >> 16).astype(np.uint8) + level + slope.astype(np.uint8)
        )


@dataclass(frozen=True)
class Flat(Fill):
    """Each plane is constant, at its own level."""

    def draw(self, source: Source) -> Array:
        return _per_plane(source, 0, 255)


@dataclass(frozen=True)
class Pairs(Fill):
    """Planes of two pixels, `reach` above and below a level of their own, in either order."""

    reach: int

    def draw(self, source: Source) -> Array:
        signs = (2 * _per_plane(source, 0, 1) - 1) * np.array([1, -1]).reshape(*source.shape[1:3], 1)
        return _per_plane(source, self.reach, 255 - self.reach) + self.reach * signs


@dataclass(frozen=True)
class Stripes(Fill):
    """Rows of these codes in turn. It draws nothing, so it is quick."""

    codes: tuple[int, ...]

    def draw(self, source: Source) -> Array:
        return np.resize(np.array(self.codes, np.uint8), (source.shape[1], 1, 1))


@dataclass(frozen=True)
class Lone(Fill):
    """Every plane is at `level`, but for one `other` code at a place of its own."""

    level: int
    other: int

    def draw(self, source: Source) -> Array:
        batch, height, width, channels = source.shape
        codes = np.full((batch, height * width, channels), self.level, np.uint8)
        np.put_along_axis(codes, _per_plane(source, 0, height * width - 1)[:, 0], self.other, axis=1)
        return codes.reshape(source.shape)


def step(
    shape: Shape, fill: Fill | None = None, x_range: Range = X_RANGE, given: Range | None = None, **attrs: Any
) -> Step:
    if given:
        attrs = {"output_range_given": True, "given_y_min": float(given[0]), "given_y_max": float(given[1]), **attrs}
    return Step((Recipe("uint8", shape, fill or Varied()), *(scalar("float32", end) for end in x_range)), attrs)


def case(level: str, name: str, steps: Sequence[Step], *rules: Rule) -> Case:
    return Case("quantized_instance_norm", level, "uint8", name, tuple(steps), rules)
