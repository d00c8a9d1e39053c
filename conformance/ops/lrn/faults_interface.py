"""Kernels that compute rightly, but mishandle the call. Each is a fault of LRN and of LRNGrad."""

from typing import Any

import numpy as np

from opconform.backends.arrays import Array

from ...catalogue import fault
from .workbench import Norm, checked

_right = checked(Norm.finish)


@fault()
@checked
def computes_in_place(norm: Norm) -> Array:
    """The result is written over the first input."""
    norm.inputs[0][...] = norm.finish()
    return norm.inputs[0]


@fault()
@checked
def pointwise_path_in_place(norm: Norm) -> Array:
    """At depth_radius 0, from 4096 elements, the first input is used as scratch space."""
    result = norm.finish()
    if norm.attrs.depth_radius == 0 and norm.x.size >= 4096:
        norm.inputs[0][...] = result
    return result


@fault()
@checked
def returns_float32(norm: Norm) -> Array:
    """16-bit inputs give a float32 result."""
    return norm.values().reshape(norm.inputs[0].shape)


@fault()
@checked
def refuses_float16_at_radius_0(norm: Norm) -> Array:
    """float16 is refused when depth_radius is 0."""
    if norm.dtype == "float16" and norm.attrs.depth_radius == 0:
        raise TypeError("operands of mixed precision")
    return norm.finish()


@fault()
def refuses_empty(*inputs: Array, **attrs: Any) -> Array:
    """An empty tensor is refused."""
    if inputs[0].size == 0:
        raise ValueError("nothing to normalise")
    return _right(*inputs, **attrs)


@fault()
def accepts_fractional_radius(*inputs: Array, depth_radius: Any = 5, **attrs: Any) -> Array:
    """A fractional depth_radius is cut to an integer, not refused."""
    return _right(*inputs, depth_radius=int(depth_radius), **attrs)


@fault()
def accepts_negative_radius(*inputs: Array, depth_radius: Any = 5, **attrs: Any) -> Array:
    """A negative depth_radius is taken as 0, not refused."""
    return _right(*inputs, depth_radius=max(depth_radius, 0), **attrs)


@fault()
def radius_narrowed_before_check(*inputs: Array, depth_radius: Any = 5, **attrs: Any) -> Array:
    """depth_radius is cut to 32 bits before it is checked."""
    return _right(*inputs, depth_radius=depth_radius % 2**32, **attrs)


@fault()
def accepts_rank_5(*inputs: Array, **attrs: Any) -> Array:
    """Tensors of rank above 4 are not refused."""
    merged = (each.reshape(-1, *each.shape[-3:]) if each.ndim > 4 else each for each in inputs)
    return _right(*merged, **attrs).reshape(inputs[0].shape)


@fault()
def default_beta_of_caffe(*inputs: Array, beta: float = 0.75, **attrs: Any) -> Array:
    """beta defaults to 0.75."""
    return _right(*inputs, beta=beta, **attrs)


_last_call: dict[str, Any] = {}


def _remembered(name: str, key: object, value: Any) -> Any:
    """The value from the last call, if that had the same key."""
    if _last_call.get(name, (None,))[0] != key:
        _last_call[name] = key, value
    return _last_call[name][1]


@fault(repeatable=False)
@checked
def stale_depth(norm: Norm) -> Array:
    """While the attributes stay the same, windows stop at the depth of the first call."""
    inside = np.arange(norm.depth) < _remembered("depth", (norm.attrs, norm.dtype), norm.depth)
    return norm.using(sums=lambda values, radius: norm.sums(np.where(inside, values, 0), radius)).finish()


@fault(repeatable=False)
@checked
def stale_beta(norm: Norm) -> Array:
    """beta is missing from the key of a cached plan."""
    key = norm.inputs[0].shape, norm.dtype, norm.attrs.replace(beta=0)
    return norm.with_attrs(beta=_remembered("beta", key, norm.attrs.beta)).finish()


@fault(repeatable=False)
@checked
def stale_scales(norm: Norm) -> Array:
    """The powers of the bases are kept for as long as the image's first and last pixels stay the same."""
    key = norm.inputs[0].shape, norm.dtype, norm.attrs, norm.x[[0, -1]].tobytes()
    return norm.using(scales=lambda base, attrs: _remembered("scales", key, norm.scales(base, attrs))).finish()
