"""LRNGrad's other two inputs, given its image."""

from dataclasses import dataclass

import numpy as np

from opconform.backends.arrays import Array
from opconform.backends.numpy.response_normalization import bases, energies, map_blocks
from opconform.spec.lrn import Attrs

from ...recipes import Fill, Source
from ..lrn.fills import repeating_uniform, spike_places
from ..lrn.portable import portable_scales


@dataclass(frozen=True)
class Forward(Fill):
    """LRN of the input before this one, times `factor`."""

    factor: float = 1.0

    def draw(self, source: Source) -> Array:
        attrs = Attrs(**source.attrs)

        def of_block(x: Array) -> Array:
            return portable_scales(bases(energies(x, attrs, np.float64), attrs), attrs) * x * self.factor

        return map_blocks(of_block, source.earlier_inputs[-1:], np.float64)


@dataclass(frozen=True)
class Gradients(Fill):
    """Signed values. Spikes 2^`octaves` times larger, in pixels where the image has none, spoil a running sum."""

    octaves: int = 0

    def draw(self, source: Source) -> Array:
        values = repeating_uniform(source)
        if self.octaves:
            pixels, places = spike_places(values, Attrs(**source.attrs), first_pixel=1)
            if source.dtype == "float16":  # there is no room above 1, so the rest make way
                pixels *= 2.0**-7
            pixels.flat[places] *= 2.0 ** (7 if source.dtype == "float16" else self.octaves)
        return values
