"""Valid QuantizedInstanceNorm calls for the fuzzer."""

from hypothesis import strategies as st

from ...case import Step
from ...recipes import Fill, Integers
from .steps import Flat, Lone, Range, Stripes, Varied, step

_CODES = st.integers(0, 255)
_FILLS: st.SearchStrategy[Fill] = st.one_of(
    st.just(Varied()),
    st.tuples(_CODES, st.integers(0, 4) | _CODES).map(lambda pair: Integers(pair[0], min(sum(pair), 255))),
    st.lists(_CODES, min_size=1, max_size=5).map(lambda codes: Stripes(tuple(codes))),
    st.just(Flat()),
    st.builds(Lone, _CODES, _CODES),
)
_SMALL = st.sampled_from([1e-5, 1e-3, 0.0, 1.0, 1e-12, -1e-3]) | st.floats(0, 16, width=32)


@st.composite
def _ranges(draw: st.DrawFn, exponents: int) -> Range:
    """A width of any size, placed within a few widths of zero or far from it. float32 keeps its ends apart."""
    width = draw(st.sampled_from([255.0, 1.0]) | st.floats(1, 10)) * 2.0 ** draw(st.integers(-exponents, exponents))
    low = width * draw(st.floats(-1, 0) | st.floats(-3, 2) | st.integers(-1000, 1000))
    return low, low + width


@st.composite
def steps(draw: st.DrawFn) -> Step:
    shape = [draw(st.integers(1, most)) for most in (3, 9, 9, 35)]
    if draw(st.booleans()):
        shape[draw(st.integers(0, 3))] = draw(st.integers(1, 600))
    x_range, given = draw(_ranges(8) | _ranges(70)), draw(st.none() | _ranges(3) | _ranges(20))
    call = step(tuple(shape), draw(_FILLS), x_range, given, variance_epsilon=draw(_SMALL), min_separation=draw(_SMALL))
    return call.with_input(0, variant=draw(st.integers(0, 255)))
