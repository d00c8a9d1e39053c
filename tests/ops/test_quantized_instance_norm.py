import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import HealthCheck, assume, given, settings

from opconform.backends import load
from opconform.backends.numpy.instance_norm import code_moments
from opconform.conformance import assert_conforms
from opconform.conformance.case import Case
from opconform.conformance.ops import OPS
from opconform.conformance.ops.quantized_instance_norm.kernel import normalising, run
from opconform.conformance.outcome import attempt_all
from opconform.conformance.trial import Trial

OP = "quantized_instance_norm"
by_spec, by_numpy = load("spec").quantized_instance_norm, load("numpy").quantized_instance_norm
CODES = np.float32(0), np.float32(255)
FOUR = [0, 10, 20, 70]


def row(codes):
    return np.uint8(codes).reshape(1, 1, -1, 1)


def within(low, high, **attrs):
    return {"output_range_given": True, "given_y_min": low, "given_y_max": high, **attrs}


@pytest.mark.parametrize("norm", [by_spec, by_numpy], ids=["spec", "numpy"])
@pytest.mark.parametrize(
    ("x", "x_max", "attrs", "y", "ends"),
    [
        (FOUR, 255, {}, [0, 36, 73, 255], (-0.9284768, 1.6712581)),
        (FOUR, 0.01, {}, [0, 36, 73, 255], (-0.2940668, 0.5293202)),
        (FOUR, 255, within(-1, 2), [6, 38, 69, 227], (-1, 2)),
        (FOUR, 255, within(0, 1e-4), [0, 0, 0, 255], (0, 0.001)),
        (FOUR, 255, {"min_separation": 10}, [0, 10, 19, 67], (-0.9284768, 9.0715237)),
        ([0, 2], 255, within(-50, 52, variance_epsilon=0), [122, 128], (-50, 52)),
        ([1, 1], 255, within(-2.5, 252.5), [3, 3], (-2.5, 252.5)),
        ([9, 9], 255, {"min_separation": 0}, [0, 0], (0, 0)),
    ],
)
def test_tensorflows_answers(norm, x, x_max, attrs, y, ends):
    outputs = norm(row(x), 0, x_max, **attrs)
    assert outputs[0].ravel().tolist() == y
    assert [float(end) for end in outputs[1:]] == pytest.approx(ends, rel=3e-7)


@pytest.mark.parametrize(
    ("x", "attrs", "y"),
    [([0, 2], within(-50, 52, variance_epsilon=0), [123, 127]), ([1, 1], within(-2.5, 252.5), [2, 2])],
)
def test_an_exact_tie_has_no_slack(x, attrs, y):
    _, *ends = by_spec(row(x), *CODES, **attrs)
    with pytest.raises(AssertionError, match=r"instance_norm\.ties"):
        assert_conforms(OP, [row(x), *CODES], attrs, (row(y), *ends))


@pytest.mark.parametrize("y", [[0, 128, 255], [0, 127, 254]])
def test_rounding_may_decide_the_tie_of_a_computed_range(y):
    attrs = {"variance_epsilon": 0}
    _, *ends = by_spec(row([0, 1, 2]), *CODES, **attrs)
    assert_conforms(OP, [row([0, 1, 2]), *CODES], attrs, (row(y), *ends))


def test_the_first_drift_of_a_float32_sum_fails_and_a_rounded_mean_passes():
    x = np.full((1, 257, 257, 1), 255, "uint8")
    assert_conforms(OP, [x, *CODES], {}, (0 * x, np.float32(-0.008), np.float32(-0.007)))
    with pytest.raises(AssertionError, match=r"y_min = -0\.771"):
        assert_conforms(OP, [x, *CODES], {}, (0 * x, np.float32(-0.7711), np.float32(-0.7701)))


@pytest.mark.parametrize(("y_max", "separation"), [(0.0, 1e-3), (0.0005, 1e-3), (-0.001, 0.0)])
def test_the_ends_are_separated_however_uncertain_z_is(y_max, separation):
    x = row([200] * 9)
    with pytest.raises(AssertionError, match=r"instance_norm\.separation"):
        assert_conforms(OP, [x, *CODES], {"min_separation": separation}, (0 * x, np.float32(0), np.float32(y_max)))


@np.errstate(all="ignore")
def by_reciprocal(*inputs, **attrs):
    """Its mean is sum * (1 / n) in float32, which can miss a constant plane's value."""

    def moments(planes):
        exact, variance = code_moments(planes)
        mean = planes.sum(axis=1).astype("float32") * (1 / np.float32(planes.shape[1]))
        return mean, variance + (mean - exact) ** 2

    return run(inputs, attrs, normalise=normalising(moments))


def test_a_mean_by_reciprocal_passes_every_case():
    for case in OPS[OP].cases:
        trial = Trial.of(case)
        assert trial.rule(attempt_all(by_reciprocal, trial.calls)).verdict == "pass", case.id


def test_a_constant_plane_in_a_given_range_has_no_slack():
    inputs, attrs = [row([255] * 41), *CODES], within(-0.1, 0.2)
    with pytest.raises(AssertionError, match="exactly, as the plane is constant"):
        assert_conforms(OP, inputs, attrs, by_reciprocal(*inputs, **attrs))


def test_the_neighbour_of_an_undefined_plane_is_judged_in_a_given_range():
    x, attrs = np.uint8([7, 0, 7, 9]).reshape(1, 1, 2, 2), within(-2.3, 3.1, variance_epsilon=0)
    y, *ends = by_spec(x, *CODES, **attrs)
    assert_conforms(OP, [x, *CODES], attrs, (y + np.uint8([50, 0]), *ends))
    with pytest.raises(AssertionError, match=r"y\[0, 0, \d, 1\]"):
        assert_conforms(OP, [x, *CODES], attrs, (y + np.uint8([0, 1]), *ends))


def test_core_and_large_leave_no_plane_unjudged():
    for case in OPS[OP].cases:
        if case.level in ("core", "large"):
            trial = Trial.of(case)
            assert all(np.isfinite(trial.expected(n)["bound"]).all() for n in range(len(trial.calls))), case.id


@pytest.mark.filterwarnings("ignore:.* elements (were not judged|would pass as zero)")
@settings(derandomize=True, database=None, deadline=None, max_examples=80, suppress_health_check=list(HealthCheck))
@given(OPS[OP].steps())
def test_spec_numpy_and_the_sound_kernels_conform_on_random_calls(step):
    assume(math.prod(step.inputs[0].shape) < 3000)
    (call,) = Case(OP, "core", "", "", (step,), ()).make_calls()
    strided = np.asfortranarray(call.inputs[0])
    strided.flags.writeable = False
    for norm in (by_spec, by_numpy):
        assert_conforms(OP, call.inputs, call.attrs, norm(strided, *call.inputs[1:], **call.attrs))
    for kernel in OPS[OP].kernels:
        if kernel.is_sound and not OPS[OP].judge.may_refuse(call):
            with np.errstate(all="ignore"):
                outputs = kernel.function(*call.inputs, **call.attrs)
            assert_conforms(OP, call.inputs, call.attrs, outputs, arithmetic=kernel.arithmetic)


@pytest.mark.parametrize("shape", [(1, 2000, 2000, 3), (2, 1, 2, 1_000_000), (3, 23, 23, 8000)])
def test_numpy_stays_within_its_memory(shape):
    x = np.random.default_rng(0).integers(0, 256, shape, "uint8")
    tracemalloc.start()
    by_numpy(x, -1, 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= 4 * 2 * x.nbytes + 64e6
