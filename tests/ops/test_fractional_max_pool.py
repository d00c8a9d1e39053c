import math
import tracemalloc
from contextlib import nullcontext

import numpy as np
import pytest
from hypothesis import HealthCheck, assume, given, settings

from opconform.backends import load
from opconform.conformance import assert_conforms, statistics
from opconform.conformance.case import Case
from opconform.conformance.judge import Deviation
from opconform.conformance.ops import OPS
from opconform.conformance.ops.fractional_max_pool import chance
from opconform.conformance.outcome import attempt_all
from opconform.conformance.trial import Trial
from opconform.spec import fractional_max_pool as spec

OP = "fractional_max_pool"
by_spec, by_numpy = load("spec").fractional_max_pool, load("numpy").fractional_max_pool
both = pytest.mark.parametrize("pool", [by_spec, by_numpy], ids=["spec", "numpy"])


@both
@pytest.mark.parametrize(
    ("attrs", "rows", "columns", "maxima"),
    [
        ({}, [0, 1, 3, 5], [0, 1, 3, 5, 7], [0, 22, 33, 31, 14, 29, 23, 34, 28, 32, 30, 24]),
        ({"overlapping": True}, [0, 1, 3, 5], [0, 1, 3, 5, 7], [18, 33, 33, 31, 32, 32, 34, 34, 32, 32, 30, 24]),
        ({"pseudo_random": True}, [0, 2, 3, 5], [0, 2, 3, 5, 7], [18, 29, 33, 31, 25, 1, 23, 34, 32, 15, 30, 24]),
    ],
)
def test_tensorflows_answers(pool, attrs, rows, columns, maxima):
    value = (11 * np.arange(35, dtype="int32") % 35).reshape(1, 5, 7, 1)
    outputs = pool(value, pooling_ratio=[1, 1.5, 1.7, 1], deterministic=True, seed=1, seed2=2, **attrs)
    assert [each.ravel().tolist() for each in outputs] == [maxima, rows, columns]


@both
def test_a_negative_seed(pool):
    _, rows, columns = pool(np.ones((1, 10, 23, 1)), pooling_ratio=[1, 1.5, 2.25, 1], deterministic=True, seed=-7)
    assert (rows.tolist(), columns.tolist()) == ([0, 2, 4, 6, 7, 8, 10], [0, 2, 5, 7, 10, 12, 14, 16, 19, 21, 23])


@pytest.mark.parametrize(
    ("n", "ratio", "m"), [(18, 1.2, 14), (30, 1.2, 24), (33, 1.1, 30), (6, 1.2, 5), (16777219, 1, 16777219)]
)
def test_sizes_follow_float32(n, ratio, m):
    assert spec.cell_count(n, spec.Attrs((1, ratio, 1, 1)).pooling_ratio[1]) == m


@settings(derandomize=True, database=None, deadline=None, max_examples=80, suppress_health_check=list(HealthCheck))
@given(OPS[OP].steps())
def test_numpy_gives_the_specs_result_on_random_calls(step):
    assume(math.prod(step.inputs[0].shape) < 10_000)
    seeded = step.with_attrs(deterministic=True, seed=step.attrs["seed"] or 1)
    (call,) = Case(OP, "core", "", "", (seeded,), ()).make_calls()
    strided = np.asfortranarray(call.inputs[0])
    strided.flags.writeable = False
    outputs = by_spec(strided, **call.attrs)
    for found, required in zip(by_numpy(strided, **call.attrs), outputs):
        np.testing.assert_array_equal(found, required, strict=True)
    assert_conforms(OP, call.inputs, call.attrs, outputs)


@pytest.mark.parametrize(
    ("cell", "permitted", "forbidden"),
    [
        ([1, np.nan, 3, 2], [3, np.nan], [1, 2]),
        ([np.nan] * 4, [-np.inf, np.nan], [np.finfo("float32").min, 0]),
        ([-np.inf] * 4, [-np.inf], [np.finfo("float32").min, np.nan]),
        ([1e-40, -1, -2, -3], [1e-40, 0], [-1, 2e-38]),
    ],
)
def test_permitted_maxima(cell, permitted, forbidden):
    def judge(maximum):
        outputs = np.full((1, 1, 1, 1), maximum, "float32"), np.int64([0, 2]), np.int64([0, 2])
        assert_conforms(OP, [np.float32(cell).reshape(1, 2, 2, 1)], {"pooling_ratio": (1, 2, 2, 1)}, outputs)

    for maximum in permitted:
        judge(maximum)
    for maximum in forbidden:
        with pytest.raises(AssertionError, match="required"):
            judge(maximum)


@pytest.mark.parametrize(
    ("outcomes", "idle", "conforms"), [(2, 0, True), (9, 0, True), (900, 0, True), (900, 1, False), (30, 32, False)]
)
def test_idle_seed_bits_are_told_from_few_offsets(outcomes, idle, conforms):
    draws = np.random.default_rng(outcomes).integers(outcomes, size=(5, 121))
    draws[:, 1 : 1 + idle] = draws[:, :1]
    rounds = [[((k, 0), draw.tobytes()) for k, draw in enumerate(row)] for row in draws]
    with nullcontext() if conforms else pytest.raises(Deviation, match="gave the same sequences"):
        chance.check_variants(rounds)


def test_equal_axes_count_against_a_kernel_only_if_its_cuts_vary():
    varied, rare = np.arange(22)[:, None] % 11, np.arange(22)[:, None] // 20
    chance.check_unshared(rare, rare)
    with pytest.raises(Deviation, match="cut alike in all 22 calls"):
        chance.check_unshared(varied, varied)


def test_a_run_makes_as_few_checks_as_the_docs_say():
    with statistics.counting() as tally:
        for trial in map(Trial.of, OPS[OP].cases):
            assert trial.rule(attempt_all(by_numpy, trial.calls)).verdict == "pass"
    assert 0 < tally.checks * statistics.FALSE_ALARM < 2e-8


@pytest.mark.parametrize(
    ("shape", "ratio"), [((1, 1, 3_000_000, 1), 1.01), ((4, 300, 300, 32), 1.1), ((2, 900, 900, 4), 70)]
)
def test_numpy_stays_within_its_memory(shape, ratio):
    value = np.full(shape, np.nan, "float32")
    tracemalloc.start()
    outputs = by_numpy(value, pooling_ratio=(1, min(ratio, shape[1]), ratio, 1), overlapping=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= 4 * (value.nbytes + sum(each.nbytes for each in outputs)) + 64e6
