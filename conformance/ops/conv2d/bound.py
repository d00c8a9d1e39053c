"""How far a sound Conv2D may be from the exact result.

Let S be the convolution of |input| with |filter|, K the number of terms, and u the accumulator's unit roundoff.

- A sum of K products, in any order, with or without FMA, errs by at most K*u*S (Jeannerod and Rump, 2013).
  One more u*S pays for holding the exact value in float64.
- Each product and each partial sum may be flushed, losing less than the smallest normal number.
- A subnormal operand may be flushed, losing its whole product.
- A 16-bit result is rounded once more.
- If S could overflow the accumulator, the element is not judged.
"""

from collections.abc import Callable

import numpy as np

from opconform.backends.arrays import Array, dtype_name
from opconform.spec.arithmetic import FLOAT16, FLOAT32, FLOAT64, FORMATS
from opconform.spec.conv2d import Geometry

from ...case import Tensors
from ...elementwise import expectation
from ...precision import STRICT, TF32, Arithmetic
from . import winograd

Convolve = Callable[[Array, Array], Array]


def expect(
    input: Array,
    filter: Array,
    geometry: Geometry,
    convolve: Convolve,
    *,
    convolve_is_exact: bool,
    arithmetic: Arithmetic = STRICT,
) -> Tensors:
    """`convolve` takes and gives float64: the spec's exact sums, or NumPy's."""
    format = FORMATS[dtype_name(input.dtype)]
    accumulator = FLOAT64 if format == FLOAT64 else FLOAT32
    narrow = None if format == FLOAT64 else arithmetic.narrow
    x, w = input.astype(np.float64), filter.astype(np.float64)
    exact = convolve(x, w)

    # A NaN or an infinity settles its own elements, so S is taken over the finite values.
    size_x, size_w = (np.abs(np.where(np.isfinite(each), each, 0)) for each in (x, w))
    magnitude = convolve(size_x, size_w)
    terms = geometry.rows.taps * geometry.columns.taps * geometry.group_inputs
    error = magnitude * ((terms + 1) * accumulator.unit_roundoff)
    if not convolve_is_exact:
        error += magnitude * (terms * FLOAT64.unit_roundoff)
    error += 2 * terms * accumulator.smallest_normal

    flushed_below = max(0 if format == FLOAT16 else format.smallest_normal, narrow.smallest_normal if narrow else 0)
    tiny_x, tiny_w = (np.where(each < flushed_below, each, 0) for each in (size_x, size_w))
    nan_permitted = _padding_meets_non_finite(x, w, geometry, convolve)
    if tiny_x.any() or tiny_w.any():
        error += convolve(tiny_x, size_w) + convolve(size_x, tiny_w)
        nan_permitted |= convolve(np.sign(tiny_x), 1.0 * np.isinf(w)) + convolve(1.0 * np.isinf(x), np.sign(tiny_w)) > 0

    unjudged = magnitude + error > accumulator.largest
    if narrow:
        # Truncation loses up to 2u of each operand, and of the result unless that stays in float32.
        lost = 2 * narrow.unit_roundoff
        error += magnitude * ((1 + lost) ** 2 - 1)
        huge_x, huge_w = 1.0 * (size_x > narrow.largest), 1.0 * (size_w > narrow.largest)
        unjudged |= convolve(huge_x, np.ones_like(w)) + convolve(np.ones_like(x), huge_w) > 0
        if narrow != TF32:
            error += lost * (np.abs(exact) + error) + narrow.smallest_normal
            unjudged |= np.isfinite(exact) & (np.abs(exact) + error > narrow.largest)
    if arithmetic.tile and winograd.applies(geometry):
        tile_error = winograd.error(x, w, geometry, arithmetic.tile, accumulator)
        error += tile_error
        unjudged |= ~np.isfinite(tile_error)

    if format != accumulator:
        # One rounding: at most u of the value, or of the smallest normal number below that.
        error += format.unit_roundoff * np.maximum(np.abs(exact) + error, format.smallest_normal)
    if format == FLOAT64:  # the exact value may itself be beyond float64
        unjudged |= ~np.isfinite(magnitude)
    bound = np.where(unjudged, np.inf, np.where(np.isfinite(exact), error, 0))
    return expectation(exact, bound, nan_permitted)


def _padding_meets_non_finite(x: Array, w: Array, geometry: Geometry, convolve: Convolve) -> Array:
    """Where a kernel that multiplies its padding gets NaN: the window misses some non-finite weight."""
    if np.isfinite(w).all():
        return np.zeros(geometry.output_shape, bool)
    non_finite = 1.0 * ~np.isfinite(w)
    per_channel = non_finite.sum(axis=(0, 1, 2)).reshape(geometry.arrange(1, 1, 1, -1))
    return convolve(np.ones_like(x), non_finite) < per_channel
