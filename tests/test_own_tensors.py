import numpy as np
import pytest

from opconform.backends import load
from opconform.conformance import assert_conforms
from opconform.spec import InvalidArgument

RANDOM = np.random.default_rng(0)
X = RANDOM.standard_normal((2, 9, 11, 7), "float32")
CALLS = {
    "conv2d": ([X, RANDOM.standard_normal((3, 2, 7, 5), "float32")], {"strides": [1, 2, 1, 1], "padding": "SAME"}),
    "lrn": ([X], {"depth_radius": 2}),
    "lrn_grad": ([X[::-1], X, X / 3], {}),
    "fractional_max_pool": ([X], {"pooling_ratio": [1, 1.5, 2.2, 1]}),
    "parameterized_truncated_normal": ([np.array([50, 400]), *np.float32([1, 2, -1, 4])], {}),
    "quantized_instance_norm": ([RANDOM.integers(0, 256, X.shape, "uint8"), *np.float32([-1, 3])], {}),
}


@pytest.mark.parametrize("op", CALLS)
def test_right_outputs_pass_and_wrong_ones_are_explained(op):
    inputs, attrs = CALLS[op]
    outputs = getattr(load("numpy"), op)(*inputs, **attrs)
    assert_conforms(op, inputs, attrs, outputs)
    first = outputs[0] if isinstance(outputs, tuple) else outputs
    first.reshape(-1)[:1] += 100
    with pytest.raises(AssertionError, match=rf"(?s)\[0, 0.*\nin {op}\("):
        assert_conforms(op, inputs, attrs, outputs)


@pytest.mark.parametrize("op", CALLS)
def test_an_invalid_call_is_not_judged(op):
    inputs, attrs = CALLS[op]
    outputs = getattr(load("numpy"), op)(*inputs, **attrs)
    with pytest.raises(InvalidArgument):
        assert_conforms(op, [inputs[0][None], *inputs[1:]], attrs, outputs)


def test_declared_arithmetic():
    (x, w), attrs = CALLS["conv2d"]
    output = load("numpy").conv2d(x, w, **attrs).astype("bfloat16").astype("float32")
    assert_conforms("Conv2D", [x, w], attrs, output, arithmetic="bfloat16")
    with pytest.raises(AssertionError):
        assert_conforms("Conv2D", [x, w], attrs, output)
    with pytest.raises(AssertionError):
        assert_conforms("Conv2D", [x, w], attrs, output * np.float32(1.05), arithmetic="bfloat16")


def test_plain_numbers_work_as_in_the_backends():
    codes = CALLS["quantized_instance_norm"][0][0]
    assert_conforms(
        "quantized_instance_norm", [codes, 0, 1.5], {}, load("numpy").quantized_instance_norm(codes, 0, 1.5)
    )
    with pytest.raises(AssertionError, match="within the bounds"):
        assert_conforms("parameterized_truncated_normal", [[2], np.zeros(2), 1, -2, 2], {}, np.array([0.5, 2.5]))


def test_a_call_that_cannot_be_judged_says_so():
    overflowing = np.full((1, 1, 1, 8), 250, "float16")
    with pytest.warns(UserWarning, match="8 of 8 elements were not judged"):
        assert_conforms("lrn", [overflowing], {}, np.zeros_like(overflowing))


def test_a_bound_that_swamps_the_values_says_so():
    x, w = np.ones((1, 4, 4, 4096), "float32"), RANDOM.standard_normal((3, 3, 4096, 2), "float32")
    attrs, zeros = {"strides": [1, 1, 1, 1], "padding": "VALID"}, np.zeros((1, 2, 2, 2), "float32")
    with pytest.warns(UserWarning, match="8 of 8 elements would pass as zero"):
        assert_conforms("conv2d", [x, w], attrs, zeros, arithmetic="winograd-4")
