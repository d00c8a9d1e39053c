"""Wrong attributes, shortcuts and precision. Each is a fault of LRN and of LRNGrad."""

import numpy as np

from opconform.backends.arrays import Array
from opconform.backends.numpy.response_normalization import scales, window_sums
from opconform.spec.arithmetic import FLOAT16
from opconform.spec.lrn import Attrs

from ...catalogue import fault
from .workbench import Norm, checked, flushed, through, truncated


@fault()
@checked
def alpha_divided_by_size(norm: Norm) -> Array:
    """alpha is divided by the window's size, as in Caffe, torch and ONNX."""
    return norm.with_attrs(alpha=norm.attrs.alpha / (2 * norm.attrs.depth_radius + 1)).finish()


@fault()
@checked
def beta_and_bias_from_alpha(norm: Norm) -> Array:
    """beta and bias are both read from alpha."""
    return norm.with_attrs(beta=norm.attrs.alpha, bias=norm.attrs.alpha).finish()


@fault()
@checked
def bias_ignored(norm: Norm) -> Array:
    """bias is ignored, and 1 is used."""
    return norm.with_attrs(bias=1).finish()


@fault()
@checked
def alpha_ignored(norm: Norm) -> Array:
    """alpha is ignored, and 1 is used."""
    return norm.with_attrs(alpha=1).finish()


@fault()
@checked
def beta_ignored(norm: Norm) -> Array:
    """beta is ignored, and 0.5 is used."""
    return norm.with_attrs(beta=0.5).finish()


@fault()
@checked
def bias_cut_to_integer(norm: Norm) -> Array:
    """bias is cut to an integer."""
    return norm.with_attrs(bias=np.trunc(norm.attrs.bias)).finish()


@fault()
@checked
def epsilon_added(norm: Norm) -> Array:
    """1e-12 is added to the base, to be safe from dividing by zero."""
    return norm.with_attrs(bias=norm.attrs.bias + 1e-12).finish()


@fault()
@checked
def tiny_alpha_ignored(norm: Norm) -> Array:
    """An alpha under 1e-8 is taken as zero."""
    return norm.with_attrs(alpha=0 if abs(norm.attrs.alpha) < 1e-8 else norm.attrs.alpha).finish()


@fault()
@checked
def beta_near_three_quarters(norm: Norm) -> Array:
    """The shortcut for beta 0.75 is taken for any beta within 1e-6 of it."""
    return norm.with_attrs(beta=0.75 if abs(norm.attrs.beta - 0.75) < 1e-6 else norm.attrs.beta).finish()


@fault()
@checked
def sign_of_beta_lost(norm: Norm) -> Array:
    """A negative beta is taken as positive."""
    return norm.with_attrs(beta=abs(norm.attrs.beta)).finish()


@fault()
@checked
def attributes_in_float16(norm: Norm) -> Array:
    """bias, alpha and beta are rounded to float16, whatever the dtype."""
    bias, alpha, beta = map(FLOAT16.round, (norm.attrs.bias, norm.attrs.alpha, norm.attrs.beta))
    return norm.with_attrs(bias=bias, alpha=alpha, beta=beta).finish()


@fault()
@checked
def base_cubed(norm: Norm) -> Array:
    """At beta 0.75 the base is cubed before two square roots, and the cube overflows or underflows."""
    if norm.attrs.beta != 0.75:
        return norm.finish()
    return norm.using(scales=lambda base, attrs: 1 / np.sqrt(np.sqrt(base * base * base))).finish()


@fault()
@checked
def approximate_reciprocal_root(norm: Norm) -> Array:
    """At beta 0.5 the reciprocal square root is the processor's 14-bit estimate."""
    if norm.attrs.beta != 0.5:
        return norm.finish()
    return norm.using(scales=lambda base, attrs: truncated(14)(scales(base, attrs))).finish()


@fault()
@checked
def series_near_bias(norm: Norm) -> Array:
    """Where the base is within 1% of bias, the power is two terms of its series."""

    def series(base: Array, attrs: Attrs) -> Array:
        bias = np.full(1, attrs.bias, np.float32)
        excess = base / bias - 1
        return np.where(np.abs(excess) < 0.01, scales(bias, attrs) * (1 - attrs.beta * excess), scales(base, attrs))

    return norm.using(scales=series).finish()


@fault()
@checked
def inputs_in_bfloat16(norm: Norm) -> Array:
    """The inputs are rounded to bfloat16."""
    return norm.operands(through("bfloat16")).finish()


@fault()
@checked
def squares_in_tf32(norm: Norm) -> Array:
    """The squares are cut to TF32 before they are summed."""
    return norm.using(sums=lambda values, radius: window_sums(truncated(11)(values), radius)).finish()


@fault()
@checked
def float16_inputs_in_bfloat16(norm: Norm) -> Array:
    """float16 inputs are rounded to bfloat16."""
    return (norm.operands(through("bfloat16")) if norm.dtype == "float16" else norm).finish()


@fault()
@checked
def float16_base_in_bfloat16(norm: Norm) -> Array:
    """For float16, the base and its power are kept in bfloat16."""
    if norm.dtype != "float16":
        return norm.finish()
    narrow = through("bfloat16")
    return norm.using(scales=lambda base, attrs: narrow(scales(narrow(base), attrs))).finish()


@fault()
@checked
def energy_in_float16_when_large(norm: Norm) -> Array:
    """Above 2^18 elements, the sums of squares are stored in float16."""
    if norm.x.size <= 2**18:
        return norm.finish()
    return norm.using(sums=lambda values, radius: through("float16")(window_sums(values, radius))).finish()


@fault()
@checked
def float16_subnormals_flushed(norm: Norm) -> Array:
    """Subnormal float16 results are flushed to zero."""
    return norm.finish(flushed(FLOAT16.smallest_normal if norm.dtype == "float16" else 0)(norm.values()))


@fault()
@checked
def series_for_small_alpha(norm: Norm) -> Array:
    """With bias 1, an alpha up to 0.001 and every base under 1.01, the power is two terms of its series."""
    if norm.attrs.bias != 1 or not 0 < norm.attrs.alpha <= 1e-3 or not (norm.base() < 1.01).all():
        return norm.finish()
    return norm.using(scales=lambda base, attrs: 1 - attrs.beta * (base - 1)).finish()


@fault()
@checked
def float16_vector_sums_in_bfloat16(norm: Norm) -> Array:
    """In float16, at a depth that 32 divides, the squares are cut to bfloat16."""
    if norm.dtype != "float16" or norm.depth % 32:
        return norm.finish()
    return norm.using(sums=lambda values, radius: window_sums(truncated(8)(values), radius)).finish()


@fault()
@checked
def aligned_tiles_in_tf32(norm: Norm) -> Array:
    """From 256 pixels, at a depth that 128 divides, the squares are summed as TF32."""
    if len(norm.x) < 256 or norm.depth % 128:
        return norm.finish()
    return norm.using(sums=lambda values, radius: window_sums(truncated(11)(values), radius)).finish()


@fault()
@checked
def fourth_root_dropped(norm: Norm) -> Array:
    """A beta above 1 that is a multiple of 1/4 is built from square roots, but the fourth root is left out."""
    beta = norm.attrs.beta
    lowered = beta - beta % 0.5 if beta > 1 and beta % 0.25 == 0 else beta
    return norm.using(scales=lambda base, attrs: norm.scales(base, attrs.replace(beta=lowered))).finish()


@fault()
@checked
def bias_factored_out(norm: Norm) -> Array:
    """bias^-beta is taken out as a factor, which is NaN for a negative bias."""
    bias, beta = norm.attrs.bias, norm.attrs.beta
    return norm.finish(norm.values() * (np.nan if bias < 0 and beta % 1 else 1))
