"""Random valid LRN calls."""

import math

from hypothesis import strategies as st

from opconform.spec.arithmetic import FORMATS
from opconform.spec.tensor import Index, Shape

from ...case import Step
from ...recipes import Constant, Fill, Integers, Uniform, Wide
from .cases import MAKE
from .fills import Balanced, Sparse, Spiked
from .layer import DTYPES, Layer, Maker


def _rarely(usual: st.SearchStrategy, rare: st.SearchStrategy) -> st.SearchStrategy:
    return st.integers(0, 7).flatmap(lambda choice: rare if choice == 7 else usual)


def _attribute(*usual: float, largest: float) -> st.SearchStrategy[float]:
    ordinary = st.sampled_from(usual) | st.floats(2**-10, largest, width=32)
    return _rarely(ordinary, st.floats(-4, 4, width=32) | st.floats(width=32))


def fills(dtype: str) -> list[Fill]:
    top = FORMATS[dtype].max_exponent
    wide = [Wide(-top // 4, top // 4), Wide(-top // 2 - 4, top // 2 + 2), Wide(-top - 8, -top + 8), Wide(-top, top)]
    return [Constant(1), Integers(-3, 3), Uniform(), *wide]


def spots(dtype: str, shape: Shape) -> st.SearchStrategy[tuple[tuple[Index, float], ...]]:
    if 0 in shape:
        return st.just(())
    index = st.tuples(*(st.integers(0, size - 1) for size in shape))
    values = st.sampled_from([0.0, 100.0, 1e4, FORMATS[dtype].largest, math.inf, -math.inf, math.nan])
    return st.just(()) | st.lists(st.tuples(index, values), max_size=3).map(tuple)


@st.composite
def steps(draw: st.DrawFn, make: Maker = MAKE) -> Step:
    dtype = draw(st.sampled_from(DTYPES))
    depth = draw(_rarely(st.integers(1, 20) | st.integers(1, 140), st.integers(0, 1100)))
    sizes = _rarely(st.integers(1, 3), st.integers(0, 4 if depth > 140 else 12))
    shape = *draw(st.tuples(sizes, sizes, sizes)), depth
    radius = draw(_rarely(st.integers(0, 8), st.integers(0, 600)))
    bias, alpha = draw(_attribute(1.0, 2.0, 0.5, largest=16)), draw(_attribute(1.0, 1e-4, largest=16))
    beta = draw(_attribute(0.5, 0.75, 1.0, largest=3))

    choices = fills(dtype)
    if 0 not in shape and 1e-9 < bias < 1e9 and 1e-9 < alpha < 1e9 and abs(beta) < 1e9:
        choices += [Balanced(), Spiked(), Spiked(12), Sparse(4)]
    layer = Layer(shape, radius, bias, alpha, beta, draw(st.sampled_from(choices)), draw(spots(dtype, shape)))
    return make.step(dtype, layer)
