"""What is particular to LRNGrad."""

import math
from fractions import Fraction

import numpy as np
import pytest

from opconform.backends import load
from opconform.conformance.case import Call
from opconform.conformance.judge import Deviation
from opconform.conformance.ops import OPS
from opconform.conformance.precision import STRICT
from opconform.spec import Tensor, lrn, lrn_grad
from opconform.spec.arithmetic import FLOAT32, mp
from opconform.spec.tensor import indices

JUDGE = OPS["lrn_grad"].judge
NAN = math.nan


def tensor(values):
    """The spec's loops take unrounded values as well."""
    return Tensor("float32", (1, 1, 1, len(values)), values)


def pixels(*rows):
    return tuple(np.array(row, "float32").reshape(1, 1, 1, -1) for row in rows)


@pytest.mark.parametrize(
    ("y", "answer"),
    [
        ([mp.mpf(1) / 7, mp.mpf(1) / 8, mp.mpf(1) / 5], ["5/49", "-496/3675", "-1/75"]),
        ([0, 0, 0], ["1/7", "0", "1/15"]),
    ],
)
def test_known_answers(y, answer):
    attrs = lrn_grad.Attrs(depth_radius=1, bias=2, beta=1)
    output = lrn_grad.lrn_grad(tensor([1, 0, 1]), tensor([1, 2, 3]), tensor(y), attrs)
    assert output.values == [FLOAT32.round(Fraction(each)) for each in answer]


@pytest.mark.parametrize(("radius", "bias", "alpha", "beta"), [(0, 1, 1, 0.5), (2, 1.7, 0.3, 0.75), (9, 9, -0.2, -1.3)])
def test_it_is_the_derivative_of_lrn(radius, bias, alpha, beta):
    attrs = lrn_grad.Attrs(radius, bias, alpha, beta)
    g, x = np.random.default_rng(radius).uniform(-1, 1.5, (2, 7)).tolist()
    places = list(indices(tensor(x).shape))

    def forward(values):
        return [lrn.element(tensor(values), attrs, index) for index in places]

    inputs = tensor(g), tensor(x), tensor(forward(x))
    for k, index in enumerate(places):
        derivative = mp.diff(lambda moved, k=k: mp.fdot(g, forward([*x[:k], moved, *x[k + 1 :]])), x[k])
        assert abs(lrn_grad.element(*inputs, attrs, lrn_grad.bases(inputs[1], attrs), index) - derivative) < 1e-80


def test_output_image_is_lrns_result_in_core_cases():
    for case in [case for case in OPS["lrn_grad"].cases if case.level == "core"][::8]:
        (_, x, y), attrs = (call := case.make_calls()[0]).inputs, call.attrs
        np.testing.assert_array_equal(y, load("spec").lrn(x, **attrs), case.id)


@np.errstate(all="ignore")
def check(inputs, output):
    call = Call("lrn_grad", inputs, {"depth_radius": 1})
    for expected in (JUDGE.golden(call, "edge"), JUDGE.reference(call, STRICT)):
        JUDGE.check(call, (output,), expected)


def test_nan_under_a_zero_gradient_may_be_skipped_or_spread():
    inputs = pixels([0, 1, 1], [1, 1, 1], [NAN, 0.5, 0.5])
    skipped, spread = (load(name).lrn_grad(*inputs, depth_radius=1) for name in ("spec", "numpy"))
    assert np.isfinite(skipped).all()
    assert np.isnan(spread).ravel().tolist() == [True, True, False]
    check(inputs, skipped)
    check(inputs, spread)
    for wrong in (skipped + 0.01, spread * NAN):
        with pytest.raises(Deviation):
            check(inputs, wrong)


def test_nan_under_any_other_gradient_must_spread():
    finite = load("spec").lrn_grad(*pixels([1, 1, 1], [1, 1, 1], [0, 0.5, 0.5]), depth_radius=1)
    with pytest.raises(Deviation, match="required nan"):
        check(pixels([1, 1, 1], [1, 1, 1], [NAN, 0.5, 0.5]), finite)


def test_an_infinite_gradient_cannot_give_a_number():
    inputs = pixels([1, math.inf, 1, 1], [1, 1, 0, 1], [0.5, 0.5, 0, 0.5])
    output = load("numpy").lrn_grad(*inputs, depth_radius=1)
    assert output[0, 0, 0, 0] == -math.inf
    check(inputs, output)
    check(inputs, np.where(np.isinf(output), NAN, output))
    check(inputs, np.where(np.isnan(output), 0, output))  # inf - inf, and an infinity times x = 0
    for wrong in (np.nan_to_num(output), np.where(np.isinf(output), -output, output)):
        with pytest.raises(Deviation, match="required -inf"):
            check(inputs, wrong)
