"""A checked call that the catalogue's kernels bend, each in its own way."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from opconform.backends.arrays import Array, round_to
from opconform.backends.numpy.convolution import convolve, geometry_of
from opconform.spec.conv2d import Axis, Geometry


@dataclass(frozen=True)
class Conv:
    """`x`, `geometry` and the sums are NHWC. `finish` restores the call's layout and dtype."""

    x: Array
    w: Array
    geometry: Geometry
    attrs: dict[str, Any]
    dtype: np.dtype[Any]
    channels_first: bool

    @classmethod
    def of(cls, input: Array, filter: Array, attrs: dict[str, Any]) -> Self:
        geometry = geometry_of(input, filter, attrs)
        x = input.transpose(0, 2, 3, 1) if geometry.channels_first else input
        return cls(x, filter, geometry._replace(channels_first=False), attrs, input.dtype, geometry.channels_first)

    @property
    def accumulator(self) -> np.dtype[Any]:
        return self.dtype if self.dtype.itemsize > 2 else np.dtype(np.float32)

    @property
    def terms(self) -> int:
        return self.geometry.rows.taps * self.geometry.columns.taps * self.geometry.group_inputs

    def using(self, **changes: Any) -> Self:
        return replace(self, **changes)

    def operands(self, change: Callable[[Array], Array]) -> Self:
        return self.using(x=change(self.x), w=change(self.w))

    def axes(self, change: Callable[[Axis], Axis]) -> Self:
        rows, columns = change(self.geometry.rows), change(self.geometry.columns)
        return self.using(geometry=self.geometry._replace(rows=rows, columns=columns))

    def same_axes(self, change: Callable[[Axis], Axis]) -> Self:
        return self.axes(change) if self.attrs["padding"] == "SAME" else self

    def sums(self, accumulator: Any = None) -> Array:
        accumulator = accumulator or self.accumulator
        return convolve(self.x, self.w, self.geometry, accumulator, accumulator)

    def tap_sums(self) -> Iterator[Array]:
        """Each filter tap's share of the sums."""
        rows, columns = self.geometry.rows, self.geometry.columns
        for a, b in np.ndindex(rows.taps, columns.taps):
            moved_rows = rows._replace(taps=1, before=rows.before - a * rows.dilation)
            moved_columns = columns._replace(taps=1, before=columns.before - b * columns.dilation)
            geometry = self.geometry._replace(rows=moved_rows, columns=moved_columns)
            yield self.using(w=self.w[a : a + 1, b : b + 1], geometry=geometry).sums()

    def padded(self, mode: Any = "constant") -> Self:
        """With the padding made real, so that it is multiplied."""
        rows, columns = self.geometry.rows, self.geometry.columns
        pads = [(0, 0), (rows.before, rows.after), (columns.before, columns.after), (0, 0)]
        grown = self.axes(lambda axis: axis._replace(size=axis.before + axis.size + axis.after, before=0, after=0))
        return grown.using(x=np.pad(self.x, pads, mode if self.x.size else "constant"))

    def finish(self, sums: Array | None = None) -> Array:
        output = round_to(self.sums() if sums is None else sums, self.dtype)
        return output.transpose(0, 3, 1, 2) if self.channels_first else output


def through(dtype: str) -> Callable[[Array], Array]:
    return lambda values: round_to(values, dtype).astype(values.dtype)


def keep_bits(values: Array, precision: int, *, truncate: bool = False) -> Array:
    fractions, exponents = np.frexp(values)
    kept = (np.trunc if truncate else np.rint)(np.ldexp(fractions, precision))
    return np.ldexp(kept, exponents - precision)
