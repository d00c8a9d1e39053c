"""LRNGrad: the gradient of a loss with respect to LRN's input, given its gradient with respect to the output.

With x the input_image, y the output_image, g the input_grads and n LRN's base:

    output[k] = g[k] * n[k]^-beta - 2 * alpha * beta * x[k] * (sum of g[j] * y[j] / n[j] over j in window(k))
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

from . import lrn
from .arithmetic import FORMATS, Real, mp, power
from .rules import Rule
from .tensor import Index, Tensor, indices

NAME = "LRNGrad"
INPUTS = ("input_grads", "input_image", "output_image")
OUTPUTS = ("output",)
DTYPES = lrn.DTYPES


@dataclass(frozen=True)
class Attrs(lrn.Attrs):
    """Those of the LRN that is differentiated."""


# Rules of validity
DTYPE = Rule("lrn_grad.dtype", f"the three inputs have the same dtype, one of {', '.join(DTYPES)}")
SHAPES = Rule("lrn_grad.shapes", "the three inputs have the same shape, of rank 4")
RADIUS = Rule("lrn_grad.radius", lrn.RADIUS.text)

# Rules of meaning
FORMULA = Rule("lrn_grad.formula", "the output is input_grads times the Jacobian of LRN at input_image")
GIVEN_OUTPUT = Rule("lrn_grad.given_output", "output_image is used as given, even if it is not LRN's result")
LOCALITY = Rule("lrn_grad.locality", "nothing further than two radii from an element affects it")
ZERO = Rule("lrn_grad.zero", "a term whose input_grads is 0 may be skipped, as here, or spread the NaN that it holds")
UNDEFINED = Rule("lrn_grad.undefined", "a base in the window that is not positive allows any value, or a refusal")
EMPTY = Rule("lrn_grad.empty", "empty inputs give an empty output of the same shape")


def lrn_grad(input_grads: Tensor, input_image: Tensor, output_image: Tensor, attrs: Attrs) -> Tensor:
    # Validate
    validate(input_grads, input_image, output_image, attrs)
    # Shape
    shape = input_image.shape  # lrn_grad.empty
    # Compute
    base = bases(input_image, attrs)
    values = [element(input_grads, input_image, output_image, attrs, base, index) for index in indices(shape)]
    # Round
    return Tensor(input_image.dtype, shape, [FORMATS[input_image.dtype].round(value) for value in values])


def validate(input_grads: Tensor, input_image: Tensor, output_image: Tensor, attrs: Attrs) -> None:
    dtypes = (input_grads.dtype, input_image.dtype, output_image.dtype)
    shapes = (input_grads.shape, input_image.shape, output_image.shape)
    DTYPE.require(len(set(dtypes)) == 1 and dtypes[0] in DTYPES, dtypes=dtypes)
    SHAPES.require(len(set(shapes)) == 1 and len(shapes[0]) == 4, shapes=shapes)
    RADIUS.require(0 <= attrs.depth_radius <= 2**31 - 2, depth_radius=attrs.depth_radius)


def bases(input_image: Tensor, attrs: lrn.Attrs) -> Callable[[Index], Real]:
    """LRN's base at any index, recomputed from input_image. It is NaN where undefined (lrn_grad.undefined)."""
    return cache(partial(lrn.base, input_image, attrs))


def element(g: Tensor, x: Tensor, y: Tensor, attrs: lrn.Attrs, base: Callable[[Index], Real], k: Index) -> Real:
    """One output, unrounded (lrn_grad.formula, lrn_grad.given_output, lrn_grad.locality)."""
    sources = [j for j in lrn.window(x, attrs, k) if g[j] != 0]  # lrn_grad.zero
    if not sources:
        return 0
    direct = g[k] * power(base(k), -attrs.beta) if k in sources else 0
    through_bases = mp.fsum(mp.mpf(g[j]) * y[j] / base(j) for j in sources)
    return direct - 2 * through_bases * attrs.alpha * attrs.beta * x[k]
