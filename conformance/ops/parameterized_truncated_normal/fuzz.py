"""Valid calls of the sampler, for the fuzzer."""

import math

from hypothesis import assume
from hypothesis import strategies as st

from opconform.spec import parameterized_truncated_normal as spec
from opconform.spec.arithmetic import FORMATS

from ...case import Step
from .calls import INF, Parameter, call

_MOST_SAMPLES = 200_000
_SEEDS = st.integers(0, 9) | st.integers(-(2**63), 2**63 - 1)
_STARTS = st.floats(-4, 4) | st.floats(-50, 50) | st.floats(-1000, 1000)
_WIDTHS = st.floats(0.1, 6) | st.just(INF) | st.integers(-12, 12).map(lambda exponent: 2.0**exponent)


@st.composite
def _laws(draw: st.DrawFn, dtype: str) -> list[float]:
    """A mean and a stdev, and an interval that is placed and sized in stdevs."""
    format = FORMATS[dtype]
    reach = format.max_exponent // 2
    stdev = format.round(math.ldexp(draw(st.floats(1, 2)), draw(st.integers(-3, 3) | st.integers(-reach, reach))))
    mean = format.round(stdev * draw(st.just(0) | _STARTS))
    start, side = draw(_STARTS), draw(st.sampled_from((1, -1)))
    low, high = sorted(format.round(mean + side * stdev * end) for end in (start, start + draw(_WIDTHS)))
    assume(low < high and math.isfinite(mean))
    return [mean, stdev, low, high]


@st.composite
def steps(draw: st.DrawFn) -> Step:
    dtype = draw(st.sampled_from(spec.DTYPES))
    shape = draw(st.lists(st.integers(1, 9) | st.integers(0, 300) | st.integers(1, 50_000), min_size=1, max_size=4))
    while math.prod(max(size, 1) for size in shape) > _MOST_SAMPLES:
        shape[shape.index(max(shape))] //= 8
    laws = draw(st.lists(_laws(dtype), min_size=1, max_size=4))
    parameters: list[Parameter] = [(value,) if draw(st.booleans()) else value for value in laws[0]]
    if len(laws) > 1 and shape[0] <= 2000:
        columns = [[laws[j % len(laws)][k] for j in range(shape[0])] for k in range(4)]
        # The mean and the stdev may each stay shared. The bounds go together, to stay in order.
        own = [draw(st.booleans()), draw(st.booleans()), *[draw(st.booleans())] * 2]
        parameters = [tuple(column) if is_own else shared for column, shared, is_own in zip(columns, parameters, own)]
    step = call(dtype, shape, parameters, draw(st.sampled_from(("int32", "int64"))))
    # Seeds (0, 0) would make a failure impossible to repeat.
    seed, seed2 = draw(st.tuples(_SEEDS, _SEEDS).filter(any))
    return step.with_attrs(seed=seed, seed2=seed2)
