import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import HealthCheck, assume, given, settings

from opconform.backends import load
from opconform.conformance import assert_conforms
from opconform.conformance.case import Case
from opconform.conformance.ops import OPS
from opconform.spec import InvalidArgument

ONES = (1, 1, 1, 1)
both = pytest.mark.parametrize("conv2d", [load("spec").conv2d, load("numpy").conv2d], ids=["spec", "numpy"])


@both
def test_known_answers(conv2d):
    x, w = np.arange(1, 13, dtype="float32").reshape(1, 3, 4, 1), np.float32([1, 2, 3, 4]).reshape(2, 2, 1, 1)
    output = conv2d(x, w, strides=[1, 2, 2, 1], padding="SAME", dilations=[1, 1, 2, 1])
    assert output[0, :, :, 0].tolist() == [[50, 24], [31, 11]]
    grouped = conv2d([[[[1, 2, 3, 4]]]], [[[[1, 10, 100, 1000], [2, 20, 200, 2000]]]], strides=ONES, padding="VALID")
    assert grouped.ravel().tolist() == [5, 50, 1100, 11000]
    wrapped = conv2d(np.int32([[[[2**31 - 1] * 2]]]), np.int32([[[[2], [3]]]]), strides=ONES, padding="VALID")
    assert wrapped.item() == 2147483643


def test_the_spec_rounds_once():
    x = np.float32([1e30, 1, 2**-24, 2**-60, -1e30]).reshape(1, 1, 1, 5)
    assert load("spec").conv2d(x, np.ones((1, 1, 5, 1), "float32"), strides=ONES, padding="VALID").item() == 1 + 2**-23


@both
def test_a_refusal_names_the_rule_and_the_value(conv2d):
    with pytest.raises(InvalidArgument, match=r"conv2d\.strides: .*got strides=\(2, 1, 1, 1\)"):
        conv2d(np.ones(ONES), np.ones(ONES), strides=[2, 1, 1, 1], padding="SAME")


@settings(derandomize=True, database=None, deadline=None, max_examples=80, suppress_health_check=list(HealthCheck))
@given(OPS["conv2d"].steps())
def test_spec_and_numpy_conform_on_random_calls(step):
    assume(math.prod(step.inputs[0].shape[:3]) * math.prod(step.inputs[1].shape) < 30_000)
    (call,) = Case("conv2d", "core", "", "", (step,), ()).make_calls()
    strided = [np.asfortranarray(each) for each in call.inputs]
    for backend in ("spec", "numpy"):
        assert_conforms("conv2d", call.inputs, call.attrs, load(backend).conv2d(*strided, **call.attrs))


@pytest.mark.parametrize(("first", "conforms"), [(2, True), (np.nan, True), (np.inf, False), (0, False)])
def test_padding_may_multiply_an_infinite_weight_or_be_skipped(first, conforms):
    inputs = np.ones((1, 1, 3, 1), "float32"), np.float32([np.inf, 1, 1]).reshape(1, 3, 1, 1)
    output = np.float32([first, np.inf, np.inf]).reshape(1, 1, 3, 1)
    try:
        assert_conforms("conv2d", inputs, {"strides": ONES, "padding": "SAME"}, output)
    except AssertionError:
        assert not conforms
    else:
        assert conforms


@pytest.mark.parametrize(
    ("input", "filter", "dtype"),
    [
        ((2, 150, 150, 32), (7, 7, 32, 8), "float32"),
        ((1, 1, 300_000, 8), (1, 31, 1, 8), "float16"),
        ((1, 60, 60, 64), (55, 55, 64, 2), "float32"),
    ],
)
def test_numpy_stays_within_its_memory(input, filter, dtype):
    x, w = np.ones(input, dtype), np.ones(filter, dtype)
    tracemalloc.start()
    output = load("numpy").conv2d(x, w, strides=ONES, padding="VALID")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= 3 * (x.nbytes + w.nbytes) + 4 * output.nbytes + 64e6
