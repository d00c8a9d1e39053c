"""Faults in what LRNGrad adds to LRN: its second sum, and its other inputs."""

from functools import partial
from typing import Any

import numpy as np

from opconform.backends.arrays import Array
from opconform.backends.numpy.response_normalization import lrn_grad, window_sums

from ...catalogue import fault
from ..lrn.workbench import Norm, Sums, band_products, checked, prefix_differences, running_sums, through


def _gradient(norm: Norm, second_sums: Sums = window_sums, factor: float | None = None) -> Array:
    """`factor` stands in for 2 * alpha * beta."""
    (g, x, y), attrs, base = norm.tables, norm.attrs, norm.base()
    factor = 2 * attrs.alpha * attrs.beta if factor is None else factor
    return norm.finish(g * norm.scales(base, attrs) - second_sums(y / base * g, attrs.depth_radius) * x * factor)


def _with_own_output(norm: Norm) -> Norm:
    g, x, _ = norm.tables
    return norm.using(tables=(g, x, x * norm.scales(norm.base(), norm.attrs)))


@fault()
@checked
def output_recomputed(norm: Norm) -> Array:
    """output_image is ignored, and LRN's result is computed again."""
    return _with_own_output(norm).finish()


@fault()
@checked
def output_recomputed_when_large(norm: Norm) -> Array:
    """Above 2^16 elements output_image is ignored, and LRN's result is computed again."""
    return (_with_own_output(norm) if norm.x.size > 2**16 else norm).finish()


@fault()
@checked
def scale_from_output(norm: Norm) -> Array:
    """The power of the base is recovered as output_image / input_image."""
    _, x, y = norm.tables
    return norm.using(scales=lambda base, attrs: np.where(x != 0, y / x, norm.scales(base, attrs))).finish()


@fault()
def scale_from_output_when_deep(*inputs: Array, **attrs: Any) -> Array:
    """From depth 64, a power that has no shortcut is recovered as output_image / input_image."""
    applies = inputs[0].shape[-1] >= 64 and attrs.get("beta", 0.5) not in (0.5, 0.75, 1)
    return (scale_from_output.function if applies else lrn_grad)(*inputs, **attrs)


@fault()
@checked
def images_swapped(norm: Norm) -> Array:
    """input_image and output_image change places."""
    g, x, y = norm.tables
    return norm.using(tables=(g, y, x)).finish()


@fault()
@checked
def factor_two_missing(norm: Norm) -> Array:
    """The derivative of a square lacks its factor 2."""
    return _gradient(norm, factor=norm.attrs.alpha * norm.attrs.beta)


@fault()
@checked
def factor_for_default_beta(norm: Norm) -> Array:
    """2 * alpha * beta is simplified to alpha, which holds only for beta 0.5."""
    return _gradient(norm, factor=norm.attrs.alpha)


@fault()
@checked
def second_term_dropped_for_small_alpha(norm: Norm) -> Array:
    """With alpha under 0.001, the gradient through the base is left out."""
    return _gradient(norm, factor=0 if abs(norm.attrs.alpha) < 1e-3 else None)


@fault()
@checked
def jacobian_diagonal(norm: Norm) -> Array:
    """Only the diagonal of the Jacobian is used."""
    return _gradient(norm, lambda terms, radius: terms)


@fault()
@checked
def own_base_for_neighbours(norm: Norm) -> Array:
    """Every term of the second sum is divided by the element's own base, not its neighbour's."""
    base = norm.base()
    return _gradient(norm, lambda terms, radius: window_sums(terms * base, radius) / base)


@fault()
@checked
def second_sum_running(norm: Norm) -> Array:
    """The second sum, of gradients, is a running sum."""
    return _gradient(norm, running_sums)


@fault()
@checked
def second_sum_from_prefixes_when_deep(norm: Norm) -> Array:
    """Above depth 1024, the second sum is the difference of two float64 prefix sums."""
    applies = norm.depth > 1024 and np.isfinite(norm.x).all()
    return _gradient(norm, partial(prefix_differences, dtype=np.float64) if applies else window_sums)


@fault()
@checked
def second_sum_by_band_matrix(norm: Norm) -> Array:
    """The second sum is a product with a band matrix, so one infinity or NaN spoils its whole pixel."""
    return _gradient(norm, band_products)


@fault()
@checked
def second_sum_in_bfloat16(norm: Norm) -> Array:
    """The terms of the second sum are stored in bfloat16."""
    return _gradient(norm, lambda terms, radius: window_sums(through("bfloat16")(terms), radius))


@fault()
@checked
def small_gradients_skipped(norm: Norm) -> Array:
    """A gradient under 1e-12 is skipped as if it were zero."""
    g, x, y = norm.tables
    return norm.using(tables=(np.where(np.abs(g) < 1e-12, 0, g), x, y)).finish()


@fault()
@checked
def zero_gradient_skips_element(norm: Norm) -> Array:
    """Where input_grads is zero the result is zero, though its neighbours contribute."""
    return norm.finish(np.where(norm.tables[0] == 0, 0, norm.values()))


@fault()
@checked
def float16_results_saturate(norm: Norm) -> Array:
    """float16 results are clamped to the finite range, which hides an infinite gradient."""
    return norm.finish(np.clip(norm.values(), -65504, 65504) if norm.dtype == "float16" else None)


@fault()
def broadcasts(*inputs: Array, **attrs: Any) -> Array:
    """Inputs of different shapes are broadcast, not refused."""
    return lrn_grad(*np.broadcast_arrays(*inputs), **attrs)


@fault()
def output_shape_unchecked(g: Array, x: Array, y: Array, **attrs: Any) -> Array:
    """output_image may have any shape with the right number of elements."""
    return lrn_grad(g, x, y.reshape(x.shape), **attrs)
