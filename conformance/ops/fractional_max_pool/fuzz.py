"""Valid FractionalMaxPool calls for the fuzzer."""

import math

from hypothesis import strategies as st

from opconform.spec import fractional_max_pool as spec
from opconform.spec.arithmetic import FORMATS

from ...case import Step
from ...recipes import Fill, Integers, Uniform, Wide
from .steps import MODES, Among, Near, Ramp, step

_SEEDS = st.integers(-(2**63), 2**63 - 1)


def _fills(dtype: str) -> list[Fill | None]:
    fills: list[Fill | None] = [Ramp(), None, Ramp(0, -1), Integers(-3, 1)]
    if dtype not in FORMATS:
        top = 2**31 if dtype == "int32" else 2**63
        return [*fills, Near(1000 - top), Near(top - 1001)]
    format = FORMATS[dtype]
    special = (-1.0, 2.0, math.nan, math.inf, -math.inf, -format.largest, format.smallest_normal / 2, 0.0)
    return [*fills, Uniform(-2, -1), Wide(-format.max_exponent - 10, format.max_exponent), Among(special)]


def _ratios(n: int) -> st.SearchStrategy[float]:
    decimals = st.integers(10, min(10 * n, 40)).map(lambda tenths: tenths / 10)
    return decimals | st.floats(1, min(n, 2)) | st.floats(1, n) | st.integers(1, n).map(lambda m: n / m)


@st.composite
def steps(draw: st.DrawFn) -> Step:
    dtype = draw(st.sampled_from(spec.DTYPES))
    shape = [draw(st.integers(1, most)) for most in (3, 12, 12, 9)]
    if draw(st.booleans()):
        shape[draw(st.integers(0, 3))] = draw(st.integers(1, 700))
    ratios = draw(_ratios(shape[1])), draw(_ratios(shape[2]))
    deterministic = not draw(st.booleans())
    seed, seed2 = (draw(_SEEDS), draw(_SEEDS)) if deterministic else (0, 0)
    mode, fill = draw(st.sampled_from(list(MODES))), draw(st.sampled_from(_fills(dtype)))
    call = step(dtype, tuple(shape), ratios, mode, fill, deterministic=deterministic, seed=seed, seed2=seed2)
    return call.with_input(0, variant=draw(st.integers(0, 255)))
