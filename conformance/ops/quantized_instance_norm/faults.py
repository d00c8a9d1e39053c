"""QuantizedInstanceNorm kernels with the wrong range, rounding, checks or defaults."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opconform.backends.arrays import Array
from opconform.backends.numpy.instance_norm import from_planes, round_half_away, to_planes
from opconform.spec import quantized_instance_norm as spec

from ...case import Outputs
from ...catalogue import fault
from .kernel import NORMALISE, QUANTIZE, Ends, rounding_twice, run, spanning

_widest: dict[spec.Attrs, Array] = {}


def _searching(inputs: Sequence[Array], attrs: dict[str, Any], change: Callable[[Array], Array]) -> Outputs:
    """The search for the range sees changed values of z."""
    return run(inputs, attrs, ends=lambda z, typed: spanning(change(z), typed))


def _separating(inputs: Sequence[Array], attrs: dict[str, Any], widen: Callable[..., Ends]) -> Outputs:
    """`widen(low, high, min_separation)` deals with a range that is too narrow."""

    def ends(z: Array, typed: spec.Attrs) -> Ends:
        low, high = spanning(z, typed.replace(min_separation=0.0))
        return widen(low, high, typed.min_separation) if high - low < typed.min_separation else (low, high)

    return run(inputs, attrs, ends=ends)


def _rounding_once(rounding: Callable[[Array], Array]) -> Callable[..., Array]:
    return lambda z, y_min, y_max: rounding((z - np.float32(y_min)) * np.float32(spec.codes_per_unit(y_min, y_max)))


@fault()
def truncates(*inputs: Array, **attrs: Any) -> Outputs:
    """(z - y_min) * k is truncated, as on TensorFlow's NEON path."""
    return run(inputs, attrs, quantize=_rounding_once(np.trunc))


@fault()
def rounds_once(*inputs: Array, **attrs: Any) -> Outputs:
    """(z - y_min) * k is rounded once, where z * k and y_min * k must each be rounded."""
    return run(inputs, attrs, quantize=_rounding_once(round_half_away))


@fault()
def z_ties_to_even(*inputs: Array, **attrs: Any) -> Outputs:
    """A tie in z * k goes to the even code."""
    return run(inputs, attrs, quantize=rounding_twice(np.rint, round_half_away))


@fault()
def offset_ties_to_even(*inputs: Array, **attrs: Any) -> Outputs:
    """A tie in y_min * k goes to the even code."""
    return run(inputs, attrs, quantize=rounding_twice(round_half_away, np.rint))


@fault()
def ties_upward(*inputs: Array, **attrs: Any) -> Outputs:
    """Ties go up, even below zero."""
    return run(inputs, attrs, quantize=rounding_twice(lambda p: np.floor(p + 0.5), lambda p: np.floor(p + 0.5)))


@fault()
def offset_truncated(*inputs: Array, **attrs: Any) -> Outputs:
    """y_min * k is truncated."""
    return run(inputs, attrs, quantize=rounding_twice(round_half_away, np.trunc))


@fault()
def steps_256(*inputs: Array, **attrs: Any) -> Outputs:
    """The output range is divided into 256 steps, not 255."""
    return run(inputs, attrs, quantize=lambda z, low, high: QUANTIZE(z, low, low + (high - low) * 255 / 256))


@fault()
def wraps_round(*inputs: Array, **attrs: Any) -> Outputs:
    """Codes outside the range wrap round instead of saturating."""
    return run(inputs, attrs, saturate=lambda codes: codes % 256)


@fault()
def narrows_to_int16(*inputs: Array, **attrs: Any) -> Outputs:
    """Codes are cut to 16 bits before they saturate."""
    return run(inputs, attrs, saturate=lambda codes: codes.astype(np.int64).astype(np.int16).clip(0, 255))


@fault()
def vector_path_narrows_to_int16(*inputs: Array, **attrs: Any) -> Outputs:
    """From 16 channels, codes are cut to 16 bits before they saturate."""
    return narrows_to_int16.function(*inputs, **attrs) if inputs[0].shape[-1] >= 16 else run(inputs, attrs)


@fault()
def range_for_each_image(*inputs: Array, **attrs: Any) -> Outputs:
    """Each image is quantized in its own range."""
    (x, x_min, x_max), outputs, typed = inputs, run(inputs, attrs), spec.Attrs(**attrs)
    if typed.output_range_given or len(x) == 1 or x.size == 0:
        return outputs
    z = NORMALISE(to_planes(x), float(x_min), float(x_max), typed.variance_epsilon).reshape(len(x), -1)
    low = z.min(axis=1, keepdims=True)
    width = np.maximum(z.max(axis=1, keepdims=True) - low, typed.min_separation)
    k = np.where(width > 0, 255 / width, 0)
    codes = (round_half_away(z * k) - round_half_away(low * k)).clip(0, 255)
    return from_planes(codes.astype(np.uint8), x.shape), *outputs[1:]


@fault()
def range_of_first_image(*inputs: Array, **attrs: Any) -> Outputs:
    """The range is that of the first image."""
    return _searching(inputs, attrs, lambda z: z[: inputs[0].shape[3]])


@fault()
def range_skips_channel_tail(*inputs: Array, **attrs: Any) -> Outputs:
    """The search for the range skips the channels left over from vectors of 16."""
    channels = inputs[0].shape[-1]
    return _searching(inputs, attrs, lambda z: z[np.arange(len(z)) % channels < (channels // 16 * 16 or channels)])


@fault()
def symmetric_range(*inputs: Array, **attrs: Any) -> Outputs:
    """A computed range is made symmetric."""
    return _searching(inputs, attrs, lambda z: abs(z).max() * np.array([-1, 1]))


@fault()
def maximum_starts_above_zero(*inputs: Array, **attrs: Any) -> Outputs:
    """The search for the greatest z starts from the smallest positive float, as on TensorFlow's NEON path."""
    return _searching(inputs, attrs, lambda z: np.array([z.min(), max(z.max(), np.finfo(np.float32).smallest_normal)]))


@fault(repeatable=False)
def range_never_reset(*inputs: Array, **attrs: Any) -> Outputs:
    """A computed range also spans those of earlier calls."""

    def remembering(z: Array) -> Array:
        key = spec.Attrs(**attrs)
        seen = np.append(_widest.get(key, 0.0), [z.min(), z.max()])
        _widest[key] = np.array([seen.min(), seen.max()])
        return seen

    return _searching(inputs, attrs, remembering)


@fault()
def given_range_holds_zero(*inputs: Array, **attrs: Any) -> Outputs:
    """A given range is widened to hold zero."""

    def ends(z: Array, typed: spec.Attrs) -> Ends:
        low, high = spanning(z, typed)
        return min(low, 0.0), max(high, 0.0)

    return run(inputs, attrs, ends=ends)


@fault()
def given_range_without_flag(*inputs: Array, **attrs: Any) -> Outputs:
    """A given range is used whenever it is valid, even without output_range_given."""
    usable = attrs.get("given_y_min", 0) < attrs.get("given_y_max", 0)
    return run(inputs, {**attrs, "output_range_given": True} if usable else attrs)


@fault()
def given_range_not_separated(*inputs: Array, **attrs: Any) -> Outputs:
    """min_separation is not applied to a given range."""
    return run(inputs, {**attrs, "min_separation": 0.0} if attrs.get("output_range_given") else attrs)


@fault()
def separates_both_ends(*inputs: Array, **attrs: Any) -> Outputs:
    """A narrow range is widened about its middle."""
    return _separating(inputs, attrs, lambda low, high, least: ((low + high - least) / 2, (low + high + least) / 2))


@fault()
def separates_downward(*inputs: Array, **attrs: Any) -> Outputs:
    """A narrow range is widened by lowering y_min."""
    return _separating(inputs, attrs, lambda low, high, least: (high - least, high))


@fault()
def separation_added(*inputs: Array, **attrs: Any) -> Outputs:
    """A narrow range has min_separation added to y_max, not to y_min."""
    return _separating(inputs, attrs, lambda low, high, least: (low, high + least))


@fault()
def separates_after_quantizing(*inputs: Array, **attrs: Any) -> Outputs:
    """The codes are made in the range as it was before min_separation."""
    return run(inputs, {**attrs, "min_separation": 0.0})[0], *run(inputs, attrs)[1:]


@fault()
def ends_as_vectors(*inputs: Array, **attrs: Any) -> Outputs:
    """y_min and y_max have shape [1]."""
    y, y_min, y_max = run(inputs, attrs)
    return y, y_min.reshape(1), y_max.reshape(1)


@fault()
def overwrites_x(*inputs: Array, **attrs: Any) -> Outputs:
    """The codes are written over x."""
    outputs = run(inputs, attrs)
    inputs[0][...] = outputs[0]
    return outputs


@fault()
def refuses_one_pixel(*inputs: Array, **attrs: Any) -> Outputs:
    """A single image of one pixel is refused."""
    if inputs[0].shape[:3] == (1, 1, 1):
        raise ValueError("expected more than one value for each channel")
    return run(inputs, attrs)


@fault()
def accepts_empty_input_range(*inputs: Array, **attrs: Any) -> Outputs:
    """x_min = x_max is accepted."""
    x, x_min, x_max = inputs
    return run((x, x_min, np.where(x_max == x_min, np.nextafter(x_max, np.inf), x_max)), attrs)


@fault()
def accepts_ends_of_one_element(*inputs: Array, **attrs: Any) -> Outputs:
    """x_min and x_max may have any shape of one element."""
    return run((inputs[0], *(end.reshape(()) for end in inputs[1:])), attrs)


@fault()
def default_epsilon(*inputs: Array, **attrs: Any) -> Outputs:
    """variance_epsilon defaults to 0.001."""
    return run(inputs, {"variance_epsilon": 1e-3, **attrs})


@fault()
def default_separation(*inputs: Array, **attrs: Any) -> Outputs:
    """min_separation defaults to 0."""
    return run(inputs, {"min_separation": 0.0, **attrs})
