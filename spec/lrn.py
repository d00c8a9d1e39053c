"""LRN: local response normalisation, which scales each element by the energy of its neighbours in depth."""

from dataclasses import dataclass

from .arithmetic import FORMATS, Real, mp, power
from .attributes import Attributes
from .rules import Rule
from .tensor import Index, Tensor, indices

NAME = "LRN"
INPUTS = ("input",)
OUTPUTS = ("output",)
DTYPES = ("float32", "float16", "bfloat16")


@dataclass(frozen=True)
class Attrs(Attributes):
    depth_radius: int = 5
    bias: float = 1.0
    alpha: float = 1.0
    beta: float = 0.5


# Rules of validity
DTYPE = Rule("lrn.dtype", f"the input's dtype is one of {', '.join(DTYPES)}")
RANK = Rule("lrn.rank", "the input has rank 4")
RADIUS = Rule("lrn.radius", "depth_radius is from 0 to 2^31 - 2")

# Rules of meaning
FORMULA = Rule("lrn.formula", "output = input * (bias + alpha * the sum of the window's squares)^-beta")
WINDOW = Rule("lrn.window", "a window reaches depth_radius each way along the last axis, and stops at its ends")
LOCALITY = Rule("lrn.locality", "nothing outside an element's window affects it, be it huge, infinite or NaN")
UNDEFINED = Rule("lrn.undefined", "a base that is not positive allows any value, or a refusal")
EMPTY = Rule("lrn.empty", "an empty input gives an empty output of the same shape")


def lrn(input: Tensor, attrs: Attrs) -> Tensor:
    # Validate
    validate(input, attrs)
    # Shape
    shape = input.shape  # lrn.empty
    # Compute
    values = [element(input, attrs, index) for index in indices(shape)]
    # Round
    return Tensor(input.dtype, shape, [FORMATS[input.dtype].round(value) for value in values])


def validate(input: Tensor, attrs: Attrs) -> None:
    DTYPE.require(input.dtype in DTYPES, input=input.dtype)
    RANK.require(len(input.shape) == 4, input=input.shape)
    RADIUS.require(0 <= attrs.depth_radius <= 2**31 - 2, depth_radius=attrs.depth_radius)


def element(input: Tensor, attrs: Attrs, index: Index) -> Real:
    """One output, unrounded (lrn.formula)."""
    return input[index] * power(base(input, attrs, index), -attrs.beta)


def window(input: Tensor, attrs: Attrs, index: Index) -> list[Index]:
    """The element and its neighbours (lrn.window)."""
    *pixel, channel = index
    first = max(0, channel - attrs.depth_radius)
    last = min(input.shape[-1] - 1, channel + attrs.depth_radius)
    return [(*pixel, neighbour) for neighbour in range(first, last + 1)]


def base(input: Tensor, attrs: Attrs, index: Index) -> Real:
    """What is raised to -beta. Each window is summed afresh (lrn.locality), and alpha is not divided by its size."""
    energy = mp.fsum((input[neighbour] for neighbour in window(input, attrs, index)), squared=True)
    value = attrs.bias + attrs.alpha * energy
    return value if value > 0 else mp.nan  # lrn.undefined
