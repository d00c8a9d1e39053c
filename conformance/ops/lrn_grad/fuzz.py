"""Random valid LRNGrad calls: LRN's, with any gradients, and sometimes an output_image that is not its result."""

from hypothesis import strategies as st

from ...case import Step
from ..lrn import fuzz as forward
from .cases import GRADS, MAKE, OUTPUT


@st.composite
def steps(draw: st.DrawFn) -> Step:
    step = draw(forward.steps(MAKE))
    for position in (GRADS, OUTPUT):
        recipe = step.inputs[position]
        fill = draw(st.just(recipe.fill) | st.sampled_from(forward.fills(recipe.dtype)))
        step = step.with_input(position, fill=fill, spots=draw(forward.spots(recipe.dtype, recipe.shape)))
    return step
