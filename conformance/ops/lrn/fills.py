"""Data that suits a call's attributes, so that every part of the formula matters and nothing overflows."""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np

from opconform.backends.arrays import Array
from opconform.spec.lrn import Attrs

from ...recipes import Fill, Source, Uniform
from .bound import highest_power

_PERIOD = 4099
"""Drawing is slower than LRN, so values repeat. A prime period hides no index that wraps or slips."""


def repeating_uniform(source: Source) -> Array:
    once = dataclasses.replace(source, shape=(min(math.prod(source.shape), _PERIOD),))
    return np.resize(Uniform().draw(once).astype(np.float32), source.shape)


def spike_places(values: Array, attrs: Attrs, first_pixel: int) -> tuple[Array, Array]:
    """A view of every third pixel, and offsets into it that leave untouched windows between them."""
    pixels = values.reshape(-1, values.shape[-1])[first_pixel::3]
    return pixels, np.arange(1, pixels.size, 4 * attrs.depth_radius + 7)


@dataclass(frozen=True)
class Balanced(Fill):
    """Signed values for which alpha * x^2 is about `gain`^2 times bias, as far as float16 has room."""

    gain: float = 1.0

    def draw(self, source: Source) -> Array:
        attrs = Attrs(**source.attrs)
        size = self.gain * math.sqrt(attrs.bias / attrs.alpha)
        if source.dtype == "float16":
            size = min(size, math.sqrt(2**10 / min(2 * attrs.depth_radius + 1, source.shape[-1])))
        return repeating_uniform(source) * np.float32(size)


@dataclass(frozen=True)
class Spiked(Fill):
    """`Balanced`, with lone values that raise the base to 2^`octaves`, or as far as the dtype has room.

    A running sum or a difference of prefix sums loses the small values that follow one, even in float64.
    """

    octaves: int = 56

    def draw(self, source: Source) -> Array:
        attrs, values = Attrs(**source.attrs), Balanced().draw(source)
        room = 13 if source.dtype == "float16" else 56
        square = math.ldexp(1, min(self.octaves, int(room / highest_power(attrs.beta)))) / attrs.alpha
        pixels, places = spike_places(values, attrs, first_pixel=0)
        height = math.sqrt(min(square, 2**13) if source.dtype == "float16" else square)
        pixels.flat[places] = np.copysign(height * (1 - places % 17 / 61), pixels.flat[places])
        return values


@dataclass(frozen=True)
class Sparse(Fill):
    """`Balanced`, but zero except for about `kept` values a window. One lost term then shows even in bfloat16."""

    kept: int

    def draw(self, source: Source) -> Array:
        width = min(2 * source.attrs["depth_radius"] + 1, source.shape[-1])
        return np.where(source.uniforms() * width < self.kept, Balanced(3).draw(source), 0)


@dataclass(frozen=True)
class Fading(Fill):
    """Each channel is about half the one before: a running sum's errors outlive its terms, with no spike to see."""

    def draw(self, source: Source) -> Array:
        depth = source.shape[-1]
        return np.ldexp(Uniform(1, 2).draw(source), depth - 3 - np.arange(depth))


@dataclass(frozen=True)
class Graded(Fill):
    """`Balanced`, with pixels from 2^-7 to 4 times its size, so that bases lie at every distance from bias."""

    def draw(self, source: Source) -> Array:
        pixels = np.arange(math.prod(source.shape[:3])).reshape(*source.shape[:3], 1)
        return np.ldexp(Balanced(4).draw(source), -(pixels % 10))


@dataclass(frozen=True)
class Rectified(Fill):
    """What follows a ReLU: about this `share` of the values is positive and the rest zero, as is every fifth pixel."""

    share: float

    def draw(self, source: Source) -> Array:
        values = np.maximum(source.uniforms() - (1 - self.share), 0) * (3 / self.share)
        values.reshape(-1, source.shape[-1])[2::5] = 0
        return values
