"""A checked call that the catalogue's kernels bend. It has one input or three, so most kernels serve both ops."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from opconform.backends.arrays import Array, round_to, view
from opconform.backends.numpy.response_normalization import bases, gradients, scales, window_sums
from opconform.spec import OPS
from opconform.spec.lrn import Attrs

from ...catalogue import Function
from .bound import Scales

Sums = Callable[[Array, int], Array]


@dataclass(frozen=True)
class Norm:
    """`tables` are the inputs as [pixels, depth] in float32. `finish` restores the call's shape and dtype."""

    inputs: tuple[Array, ...]
    tables: tuple[Array, ...]
    attrs: Attrs
    sums: Sums = window_sums
    scales: Scales = scales

    @classmethod
    def of(cls, inputs: tuple[Array, ...], attrs: dict[str, Any]) -> Self:
        spec = OPS["lrn" if len(inputs) == 1 else "lrn_grad"]
        typed = spec.Attrs(**attrs)
        spec.validate(*map(view, inputs), typed)
        depth = max(1, inputs[0].shape[-1])
        return cls(inputs, tuple(each.reshape(-1, depth).astype(np.float32, copy=False) for each in inputs), typed)

    @property
    def x(self) -> Array:
        return self.tables[len(self.tables) // 2]

    @property
    def depth(self) -> int:
        return self.x.shape[1]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.inputs[0].dtype

    def using(self, **changes: Any) -> Self:
        return replace(self, **changes)

    def with_attrs(self, **changes: Any) -> Self:
        return self.using(attrs=self.attrs.replace(**changes))

    def operands(self, change: Callable[[Array], Array]) -> Self:
        return self.using(tables=tuple(map(change, self.tables)))

    def base(self) -> Array:
        return bases(self.sums(self.x * self.x, self.attrs.depth_radius), self.attrs)

    def values(self) -> Array:
        base = self.base()
        scale = self.scales(base, self.attrs)
        if len(self.tables) == 1:
            return self.x * scale
        g, x, y = self.tables
        return gradients(g, x, y, base, scale, self.attrs)

    def finish(self, values: Array | None = None) -> Array:
        return round_to(self.values() if values is None else values, self.dtype).reshape(self.inputs[0].shape)


def checked(body: Callable[[Norm], Array]) -> Function:
    """Gives `body` a backend's signature, with the spec's validation and the empty result."""

    @np.errstate(all="ignore")
    def kernel(*inputs: Array, **attrs: Any) -> Array:
        norm = Norm.of(inputs, attrs)
        return body(norm) if norm.x.size else inputs[0].copy()

    kernel.__name__, kernel.__doc__ = body.__name__, body.__doc__
    return kernel


def shifted(values: Array, offset: int) -> Array:
    """Channel d holds channel d + offset, or zero past either end."""
    depth, result = values.shape[1], np.zeros_like(values)
    if abs(offset) < depth:
        result[:, max(0, -offset) : depth - max(0, offset)] = values[:, max(0, offset) : depth + min(0, offset)]
    return result


def running_sums(values: Array, radius: int) -> Array:
    """Adds the value that enters the window, then subtracts the one that leaves."""
    radius = min(radius, values.shape[1])
    steps = np.stack([shifted(values, radius), -shifted(values, -radius - 1)], axis=2).reshape(len(values), -1)
    return np.cumsum(np.hstack([values[:, :radius], steps]), axis=1)[:, radius + 1 :: 2]


def prefix_differences(values: Array, radius: int, dtype: Any = np.float32) -> Array:
    prefixes = np.cumsum(values, axis=1, dtype=dtype)
    ends = np.minimum(np.arange(values.shape[1]) + radius, values.shape[1] - 1)
    return (prefixes[:, ends] - shifted(prefixes, -radius - 1)).astype(np.float32)


def band_products(values: Array, radius: int) -> Array:
    """What a product with a matrix of zeros and ones gives, without building it: 0 * inf and 0 * NaN are NaN."""
    spoilers = (~np.isfinite(values)).astype(np.float32)
    outside = spoilers.sum(axis=1, keepdims=True) > window_sums(spoilers, radius)
    return np.where(outside, np.nan, window_sums(values, radius))


def in_tiles(width: int, halo: int) -> Sums:
    """Each tile of channels sees only `halo` channels beyond its ends."""

    def sums(values: Array, radius: int) -> Array:
        padded, depth = np.pad(values, [(0, 0), (halo, halo + width)]), values.shape[1]
        tiles = padded[:, np.arange(0, depth, width)[:, None] + np.arange(width + 2 * halo)]
        inner = window_sums(tiles.reshape(-1, width + 2 * halo), radius)[:, halo : halo + width]
        return inner.reshape(len(values), -1)[:, :depth]

    return lambda values, radius: (sums if values.shape[1] > width else window_sums)(values, radius)


def through(dtype: Any) -> Callable[[Array], Array]:
    return lambda values: values.astype(dtype).astype(np.float32)


def truncated(precision: int) -> Callable[[Array], Array]:
    """Keeps this many of a float32's significant bits."""
    return lambda values: (values.view(np.int32) & np.int32(-1 << 24 - precision)).view(np.float32)


def flushed(below: float) -> Callable[[Array], Array]:
    return lambda values: np.where(np.abs(values) < below, np.float32(-0.0), values)
