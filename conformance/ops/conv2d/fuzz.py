"""Random valid Conv2D calls."""

import math

from hypothesis import strategies as st

from opconform.spec import conv2d as spec
from opconform.spec.arithmetic import FORMATS

from ...case import Step
from ...recipes import Constant, Fill, Integers, Uniform, Wide
from .fills import Cancelling, RoundsDown
from .layer import LAYOUTS, Layer, Padding

_MOST_PRODUCTS = 2_000_000


def _sizes(usual: int, largest: int, least: int = 1) -> st.SearchStrategy[int]:
    return st.one_of(st.integers(1, usual), st.integers(1, usual), st.integers(least, largest))


def _fills(dtype: str) -> st.SearchStrategy[Fill]:
    if dtype == "int32":
        return st.sampled_from([Constant(1), Integers(-9, 9), Integers(-(2**31), 2**31 - 1)])
    top = FORMATS[dtype].max_exponent
    wide = [Wide(-top // 4, top // 4), Wide(-top - 8, -top + 8), Wide(-top, top)]
    return st.sampled_from([Constant(1), Integers(-3, 3), Uniform(), Cancelling(), RoundsDown(), *wide])


@st.composite
def steps(draw: st.DrawFn) -> Step:
    dtype = draw(st.sampled_from(spec.DTYPES))
    groups = draw(st.just(1) | _sizes(3, 40))
    inputs, outputs = draw(_sizes(4, 70)), draw(_sizes(4, 70, least=0))
    taps, strides, dilations = (draw(st.tuples(sizes, sizes)) for sizes in (_sizes(3, 8), _sizes(2, 5), _sizes(1, 4)))
    padding: Padding = draw(st.sampled_from(["VALID", "SAME"]) | st.tuples(*[st.integers(0, 5)] * 4))

    sizes = [draw(_sizes(1, 4, least=0))]
    for axis in (0, 1):
        pads = 0 if isinstance(padding, str) else sum(padding[2 * axis : 2 * axis + 2])
        fitting = 1 if padding == "SAME" else max(1, (taps[axis] - 1) * dilations[axis] + 1 - pads)
        sizes.append(fitting - 1 + draw(_sizes(5, 40, least=0)))
    while math.prod((*sizes, *taps, groups, inputs, outputs)) > _MOST_PRODUCTS and groups * inputs * outputs > 1:
        groups, inputs, outputs = (math.ceil(count / 2) for count in (groups, inputs, outputs))

    layer = Layer((*sizes, groups * inputs), (*taps, inputs, groups * outputs), padding, strides, dilations)
    step = layer.step(dtype, draw(st.sampled_from(LAYOUTS)), (draw(_fills(dtype)), draw(_fills(dtype))))
    for position, recipe in enumerate(step.inputs):
        if dtype != "int32" and 0 not in recipe.shape and draw(st.integers(0, 5)) == 5:
            index = st.tuples(*(st.integers(0, size - 1) for size in recipe.shape))
            spots = st.tuples(index, st.sampled_from([0.0, math.inf, -math.inf, math.nan]))
            step = step.with_input(position, spots=tuple(draw(st.lists(spots, min_size=1, max_size=3))))
    return step
