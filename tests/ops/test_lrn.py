"""LRN, and what LRNGrad shares with it."""

import math
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from opconform import spec
from opconform.backends import load
from opconform.conformance.case import Call, Case
from opconform.conformance.judge import Deviation
from opconform.conformance.ops import OPS
from opconform.conformance.ops.lrn.portable import growth, octaves, portable_scales
from opconform.conformance.outcome import attempt_all
from opconform.conformance.precision import ARITHMETICS, STRICT
from opconform.conformance.trial import Trial
from opconform.spec.arithmetic import FLOAT32, mp

SEEDED = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
BOTH = pytest.mark.parametrize("op", ["lrn", "lrn_grad"])
JUDGE = OPS["lrn"].judge
NAN, INF = math.nan, math.inf


def pixel(values, dtype="float32"):
    return np.array(values, dtype).reshape(1, 1, 1, -1)


@np.errstate(all="ignore")
def check(x, y, dtype="float32", arithmetic=STRICT, **attrs):
    call = Call("lrn", (pixel(x, dtype),), attrs)
    return JUDGE.check(call, (pixel(y, dtype),), JUDGE.reference(call, arithmetic))


def test_known_answer():
    y = load("spec").lrn(pixel([1, 2, 3]), depth_radius=1, bias=2, beta=1)
    assert y.ravel().tolist() == [FLOAT32.round(Fraction(1, n)) for n in (7, 8, 5)]


def test_a_zero_beta_gives_the_input_whatever_the_base():
    x = pixel([0, 1, INF, -3])
    assert load("spec").lrn(x, depth_radius=0, bias=0, beta=0).tolist() == x.tolist()


@pytest.mark.parametrize("backend", ["spec", "numpy"])
@pytest.mark.parametrize("spoiler", [1e4, 3e19, INF, NAN])
def test_nothing_outside_a_window_matters(backend, spoiler):
    y = load(backend).lrn(pixel([spoiler] + [1] * 400), depth_radius=1)
    assert (y.ravel()[2:-1] == 0.5).all()


@BOTH
@settings(SEEDED, max_examples=100)
@given(data=st.data())
def test_numpy_meets_the_spec_on_strided_read_only_inputs(op, data):
    sizes = st.integers(0, 2)
    shape = data.draw(st.tuples(sizes, sizes, sizes, st.integers(0, 14)))
    dtype = data.draw(st.sampled_from(spec.lrn.DTYPES))
    attrs = {
        "depth_radius": data.draw(st.integers(0, 15)),
        "bias": data.draw(st.floats(0.1, 3)),
        "alpha": data.draw(st.floats(0, 2)),
        "beta": data.draw(st.sampled_from([0.5, 0.75, 1]) | st.floats(-1, 2)),
    }
    random = np.random.default_rng(data.draw(st.integers(0, 99)))
    inputs = tuple(random.uniform(-1, 1.5, shape[::-1]).astype(dtype).T[..., ::-1] for _ in spec.OPS[op].INPUTS)
    for each in inputs:
        each.flags.writeable = False
    call, judge = Call(op, inputs, attrs), OPS[op].judge
    with np.errstate(all="ignore"):
        golden, reference = judge.golden(call, "core"), judge.reference(call, STRICT)
    assert judge.check(call, (getattr(load("numpy"), op)(*inputs, **attrs),), golden).share <= 1
    np.testing.assert_array_equal(golden["output"], getattr(load("spec"), op)(*inputs, **attrs))
    np.testing.assert_allclose(reference["bound"], golden["bound"], rtol=1e-9)
    assert (np.abs(reference["exact"] - golden["exact"]) <= golden["bound"] / 1e6).all()


@BOTH
@settings(SEEDED, max_examples=60)
@given(data=st.data())
def test_sound_kernels_pass_on_fuzzed_calls(op, data):
    calls = Case(op, "core", "", "", (data.draw(OPS[op].steps()),), ()).make_calls()
    for kernel in OPS[op].kernels:
        if kernel.is_sound:
            trial = Trial.of_call(calls[0], ARITHMETICS[kernel.arithmetic])
            assert trial.rule(attempt_all(kernel.function, calls)).deviation is None, kernel.name


@BOTH
@pytest.mark.parametrize(("shape", "radius"), [((8, 64, 64, 96), 5), ((1, 1, 1, 3_000_000), 2**21)])
def test_peak_memory(op, shape, radius):
    inputs = [np.ones(shape, "bfloat16")] * len(spec.OPS[op].INPUTS)
    function = getattr(load("numpy"), op)
    tracemalloc.start()
    function(*inputs, depth_radius=radius)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # Without the allowance of 64 MB, so that the limit holds at any size.
    assert peak <= 4 * (len(inputs) + 1) * inputs[0].nbytes


def test_an_overflowing_window_is_not_judged_but_its_neighbours_are():
    x, attrs = [256, 1, 1, 1], {"depth_radius": 1, "alpha": 1e-4, "beta": 0.75}
    check(x, [0, 0, 1, 1], "float16", **attrs)
    with pytest.raises(Deviation, match=r"lrn\.locality"):
        check(x, [0, 0, NAN, 1], "float16", **attrs)
    with pytest.raises(Deviation, match=r"lrn\.formula"):
        check(x, [0, 0, 1, 1], "float32", **attrs)


def test_nan_must_spread_and_an_infinity_gives_zero_or_nan():
    check([NAN, 1, 1, 1], [NAN, NAN, 0.5, 3**-0.5], depth_radius=1)
    for beside in (0, NAN):
        check([INF, 1, 1, 1], [NAN, beside, 0.5, 3**-0.5], depth_radius=1)
    for spoiler in (NAN, INF):
        with pytest.raises(Deviation, match=r"output\[0, 0, 0, 1\]"):
            check([spoiler, 1, 1, 1], [NAN, 3**-0.5, 0.5, 3**-0.5], depth_radius=1)


def test_declared_arithmetic_widens_the_bound_only_so_far():
    check([1], [1.002 * 2**-0.5], arithmetic=ARITHMETICS["tf32"])
    for error, arithmetic in ((1.002, "strict"), (1.02, "tf32")):
        with pytest.raises(Deviation):
            check([1], [error * 2**-0.5], arithmetic=ARITHMETICS[arithmetic])


@pytest.mark.parametrize(
    ("attrs", "permitted"),
    [({"bias": 0}, True), ({"alpha": -1}, True), ({"beta": NAN}, True), ({"alpha": -0.1}, False), ({}, False)],
)
def test_only_undefined_calls_may_be_refused(attrs, permitted):
    assert JUDGE.may_refuse(Call("lrn", (pixel([0, 2]),), {"depth_radius": 0, **attrs})) == permitted


@pytest.mark.parametrize("beta", [0.3, 0.5, 0.75, 1, -2.5, 9.5])
def test_portable_power(beta):
    attrs, bases = spec.lrn.Attrs(beta=beta), np.geomspace(1e-20, 1e20, 101)
    exact = [float(mp.mpf(base) ** -attrs.beta) for base in bases.tolist()]
    np.testing.assert_allclose(portable_scales(bases, attrs), exact, rtol=1e-12 * (1 + abs(beta)))


def test_portable_estimates_err_upwards():
    bases, drifts = np.geomspace(1e-30, 1e30, 10001), np.geomspace(1e-4, 1.99, 1001)
    excess = octaves(bases) - np.abs(np.log2(bases))
    assert 0 <= excess.min() < excess.max() < 0.18
    assert (growth(drifts) >= np.expm1(drifts)).all()
