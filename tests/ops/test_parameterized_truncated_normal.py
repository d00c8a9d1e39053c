"""ParameterizedTruncatedNormal: the spec, the NumPy backend and the judge."""

import math
import tracemalloc
from itertools import product

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings

from opconform.backends import load
from opconform.backends.arrays import to_tensor, view
from opconform.backends.numpy import philox, truncated_normal
from opconform.conformance import statistics
from opconform.conformance.case import Call, Case
from opconform.conformance.judge import Deviation
from opconform.conformance.ops import OPS
from opconform.conformance.ops.parameterized_truncated_normal.law import Law
from opconform.spec import InvalidArgument
from opconform.spec import parameterized_truncated_normal as spec

OP = OPS["parameterized_truncated_normal"]
by_spec, by_numpy = (load(name).parameterized_truncated_normal for name in ("spec", "numpy"))
INF = math.inf
SEEDS = {"seed": 1, "seed2": 2}


def inputs_of(dtype, shape, parameters):
    return np.array(shape), *(np.array(each, dtype) for each in parameters)


@np.errstate(all="ignore")
def judge(parameters, output):
    OP.judge.check(Call(OP.name, inputs_of(output.dtype, output.shape, parameters), SEEDS), (output,), {})


def exact_cdf(mean, stdev, low, high, x):
    with mpmath.workdps(60):
        side = -1 if low > mean else 1  # the lower tail does not cancel
        a, b, z = (mpmath.ncdf(side * (mpmath.mpf(each) - mean) / stdev) for each in (low, high, x))
        return float((z - a) / (b - a))


# The spec

KNOWN = {
    (0, 1, -2, 2): {
        "float32": [-1.0467793, 0.8397046, 1.2358364, 0.3037427],
        "float64": [0.58105877128258, -1.557429113677359],
        "float16": [-1.046875, 0.83984375],
    },
    (0, 1, -1, 1): {
        "float32": [-0.1872065, 0.71519923, -0.8892083, -0.8282554],
        "float64": [-0.4976510038316264, -0.11366645959812294],
        "float16": [-0.595703125, -0.087890625],
    },
    (1, 2, -INF, -3): {
        "float32": [-3.7459369, -5.3968472, -3.734284, -3.3477297],
        "float64": [-4.144561020980312, -4.005089438602185],
        "float16": [-4.32421875, -3.18359375],
    },
}


@pytest.mark.parametrize(("parameters", "dtype"), list(product(KNOWN, ("float32", "float64", "float16"))))
def test_tensorflows_samples(parameters, dtype):
    expected = np.array(KNOWN[parameters][dtype], dtype)
    assert by_spec(*inputs_of(dtype, [4], parameters), **SEEDS)[: len(expected)].tolist() == expected.tolist()


def test_tensorflows_batches():
    output = by_spec(*inputs_of("float32", [2, 2], ([0, 10], 1, [-1, 12], [1, INF])), **SEEDS)
    assert output.tolist() == np.float32([[-0.1872065, 0.71519923], [12.058118, 12.430558]]).tolist()


def test_a_kernels_stream_goes_on():
    kernel = spec.Kernel(spec.Attrs(**SEEDS))

    def sample(shape, parameters):
        return kernel(*map(to_tensor, inputs_of("float32", shape, parameters))).values

    sample([4], (0, 1, -1, 1))
    assert kernel.position == 51_500
    assert sample([4], (0, 1, -1, 1))[:3] == pytest.approx([-0.25519156, -0.26569533, -0.01978278], abs=5e-9)
    # A bad value moves the stream, and a bad length does not.
    for parameters, position in (((0, -1, -1, 1), 154_500), (([0, 0], 1, -1, 1), 154_500)):
        with pytest.raises(InvalidArgument):
            sample([4], parameters)
        assert kernel.position == position


@pytest.mark.parametrize("parameters", [(3, 2, -1, 9), (0, 1, 0.5, 1.5), (1, 0.5, -INF, 0.5), (0, 1, 200, 200.02)])
def test_spec_follows_mpmaths_distribution_function(parameters):
    samples = np.sort(by_spec(*inputs_of("float64", [3000], parameters), **SEEDS))
    distance = max(abs(exact_cdf(*parameters, samples[k]) - k / 3000) for k in range(0, 3000, 50))
    assert distance < 1.95 / math.sqrt(3000)  # Kolmogorov and Smirnov's, at the level 0.001


# The NumPy backend


def assert_same_stream(inputs, attrs):
    expected, output = by_spec(*inputs, **attrs), by_numpy(*inputs, **attrs)
    if output.dtype == np.float64 and output.size:
        law = Law.of(inputs[1:])
        rows = expected.reshape(len(law), -1)
        assert (np.abs(output.reshape(rows.shape) - rows) <= law.blur(rows)).all()
    else:
        assert (output.dtype, output.shape, output.tolist()) == (expected.dtype, expected.shape, expected.tolist())


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(OP.steps())
def test_numpy_gives_the_specs_stream(step):
    call = Case(OP.name, "core", "", "drawn", (step,), ()).make_calls()[0]
    shape = np.minimum(call.inputs[0], [25, 9, 2, 1][: len(call.inputs[0])])
    # Read-only, and strided where they are vectors.
    parameters = [np.repeat(each, 2)[:50:2] if each.ndim else each for each in call.inputs[1:]]
    for each in parameters:
        each.flags.writeable = False
    assert_same_stream([shape, *parameters], call.attrs)


@pytest.mark.parametrize("dtype", spec.DTYPES)
def test_numpy_across_windows_and_tables(dtype, monkeypatch):
    monkeypatch.setattr(truncated_normal, "_WINDOW", 16)
    monkeypatch.setattr(truncated_normal, "_PLANNED_AT_ONCE", 5)
    for parameters in KNOWN:
        assert_same_stream(inputs_of(dtype, [321], parameters), SEEDS)
        assert_same_stream(inputs_of(dtype, [29, 3], [[each] for each in parameters]), SEEDS)
    runs = np.repeat([*KNOWN, (0, 0.001, 1, 2), (1000, 1000, 0.01, 0.02), (0, 1, -INF, INF)], 3, axis=0)
    assert_same_stream(inputs_of(dtype, [18, 7], runs.T), SEEDS)


def test_numpy_memory():
    tracemalloc.start()
    output = by_numpy(*inputs_of("float32", [4_000_000], (0, 1, -1, 1)), **SEEDS)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * output.nbytes


# The judge


@pytest.mark.parametrize(
    "parameters",
    [(0, 1, -INF, INF), (3, 2, -1, 7), (0, 1, 0, INF), (0, 1, -40, -39), (-1, 0.01, 9, INF), (0, 1e12, -1, 2)],
)
def test_law_against_mpmath(parameters):
    law = Law.of([np.float64(each) for each in parameters])
    points = law.mode + law.stdev * np.linspace(*(end.item() for end in law.extent), 15)
    assert law.cdf(points)[0] == pytest.approx([exact_cdf(*parameters, x) for x in points[0]], abs=1e-8)
    assert law.cdf(law.quartiles)[0] == pytest.approx([0.25, 0.5, 0.75], abs=1e-4)


@pytest.mark.parametrize("parameters", [(0, 1, -1.3, 1.3), (0, 1, 3.04, INF), (0.3, 0.7, 0.4, 1.5), (0, 1, 30, 30.02)])
@np.errstate(all="ignore")
def test_tensorflows_exact_float16_law_is_within_the_band(parameters):
    """Every pair of 10-bit uniforms goes through TensorFlow's arithmetic."""
    table = np.float16(parameters)
    plan = next(truncated_normal._plans(table[:, None]))
    u, v = (each.ravel() for each in np.meshgrid(*[np.float16(np.arange(1024) / 1024)] * 2))
    draws = np.stack([u if plan.method == "uniform" else -philox.rounded(np.log, u), v], axis=1).ravel()
    z, accepted = truncated_normal._candidates(plan, draws, per_round=1)
    values, counts = np.unique(np.float32(z[accepted] * plan.scale + plan.mean).clip(*table[2:]), return_counts=True)
    law = Law.of(list(table))
    least, most = law.band(np.float16(values)[None])
    assert (least <= (counts.cumsum() - counts) / counts.sum()).all()
    assert (most >= counts.cumsum() / counts.sum()).all()
    assert counts.max() / counts.sum() <= law.atom


@np.errstate(all="ignore")
def test_checks_stay_within_the_false_alarm_budget():
    with statistics.counting() as tally:
        for case in OP.cases:
            calls = case.make_calls()[: 1 if case.level == "errors" else None]
            try:
                outputs = [(by_numpy(*call.inputs, **call.attrs),) for call in calls]
            except InvalidArgument:
                assert OP.judge.may_refuse(calls[0])
                continue
            for call, output in zip(calls, outputs):
                OP.judge.check(call, output, {})
            OP.judge.check_together(case, calls, outputs)
    assert 50_000 < tally.checks <= statistics.MOST_CHECKS


STREAM_CALLS = [(case.id, call) for case in OP.cases if case.level == "stream" for call in case.make_calls()]


def test_stream_cases_are_too_small_to_shard():
    costs = {"float16": (62, 152), "float32": (53, 134), "float64": (90, 168)}
    for name, call in STREAM_CALLS:
        layout = spec.batching(*map(view, call.inputs))
        per_batch, per_sample = costs[call.inputs[1].dtype.name]
        assert layout.batches == 1 or layout.batches * (per_batch + per_sample * layout.size) < 210_000, name


@pytest.mark.parametrize("signs", list(product((-1, 1), repeat=2)))
def test_stream_cases_are_clear_of_knife_edges(signs, monkeypatch):
    """Errors of 2^-18, over 30 ulps of float32, in exp and log move the samples slightly, and flip no acceptance."""
    expected = [by_numpy(*call.inputs, **call.attrs) for _, call in STREAM_CALLS]
    errors = {np.exp: signs[0] * 2.0**-18, np.log: signs[1] * 2.0**-18}
    exactly = philox.rounded
    monkeypatch.setattr(
        philox, "rounded", lambda function, x: exactly(lambda y: function(y) * (1 + errors.get(function, 0)), x)
    )
    for (name, call), samples in zip(STREAM_CALLS, expected):
        tolerance = 0.02 if samples.dtype == np.float16 else 1e-4
        assert np.abs(by_numpy(*call.inputs, **call.attrs) - samples).max() < tolerance, name


@pytest.mark.parametrize(
    ("parameters", "value", "conforms"),
    [
        ((0, 1, 1, 2), 2, True),
        ((0, 1, 1, 2), 2.0000002, False),
        ((0, 1, 1, 2), math.nan, False),
        ((0, 1, 1, INF), INF, False),
        ((0, 3e38, 1, INF), INF, True),
        ((0, 1, 1e-40, 2), 0, True),
        ((0, 1, 2e-38, 2), 0, False),
        ((math.nan, 1, 1, 2), math.nan, True),
        ((1e30, 1e30, 1, 2), 0, False),
    ],
)
def test_one_sample(parameters, value, conforms):
    if conforms:
        judge(parameters, np.float32([value]))
    else:
        with pytest.raises(Deviation, match=r"output\[0\].*\n.*bounds"):
            judge(parameters, np.float32([value]))


def test_per_element_parameters_are_judged_statistically():
    means = np.linspace(-50, 50, 20_000)
    parameters = means, 1, means - 3, means + 2
    judge(parameters, by_numpy(*inputs_of("float32", [20_000], parameters), **SEEDS))
    with pytest.raises(Deviation, match="their own batch's law"):
        judge(parameters, by_numpy(*inputs_of("float32", [20_000], (means + 0.7, *parameters[1:])), **SEEDS))


def test_a_few_coarse_samples_are_seen():
    samples = by_numpy(*inputs_of("float32", [100], (0, 1, -2, 2)), **SEEDS)
    with pytest.raises(Deviation, match="no more significant bits than float32"):
        judge((0, 1, -2, 2), samples.astype(np.float64))


@pytest.mark.parametrize(
    ("dtype", "parameters", "permitted"),
    [
        ("float32", (0, 1, -INF, INF), True),
        ("float32", (0, 1e-40, -1, 1), True),
        ("float64", (0, 1e-200, 1, 2), True),
        ("float32", (0, 1, -INF, 3), False),
        ("float32", (0, 1e-30, 1, 2), False),
        ("float16", (0, 1e-6, 1, 2), False),
    ],
)
@np.errstate(all="ignore")
def test_permitted_refusals(dtype, parameters, permitted):
    assert OP.judge.may_refuse(Call(OP.name, inputs_of(dtype, [3], parameters), SEEDS)) == permitted


def test_an_invalid_call_gets_no_verdict():
    with pytest.raises(InvalidArgument, match=r"parameters.*stdev=-2"):
        OP.judge.reference(Call(OP.name, inputs_of("float32", [2], (0, [1, -2], -1, 1)), SEEDS), None)
