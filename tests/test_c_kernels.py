"""What the conformance cases leave open about the C kernels: long streams, exact codes, and extreme arguments."""

import shutil

import numpy as np
import pytest

from opconform.backends import load
from opconform.spec import InvalidArgument
from opconform.spec import parameterized_truncated_normal as sampler

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")

LAWS = {
    "normal": (0, 1, -0.25, 1.5),
    "uniform": (0, 1, 0.5, 1.25),
    "exponential": (0, 2, -7, -3),
    "far tail": (0, 1, 100, 100.5),
    "widened": (0, 0.001, 1, 2),
}


@pytest.fixture(scope="module")
def c():
    return load("c")


def assert_same_stream(c, reference, dtype, shape, parameters):
    inputs = [np.array(shape), *(np.array(parameter, dtype) for parameter in parameters)]
    ours, theirs = (
        backend.parameterized_truncated_normal(*inputs, seed=-3, seed2=2**40 + 5).astype(np.float64)
        for backend in (c, load(reference))
    )
    # z is within 4 ulps, which can tip one rounding to a narrower dtype. A slip of the stream is far larger.
    ulps = 5 * 2.0**-52 if dtype == "float64" else 5 * 2.0**-23 if dtype == "float32" else 2.0**-7
    np.testing.assert_allclose(ours, theirs, rtol=ulps, atol=ulps * np.abs(parameters[0]).max())


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("dtype", sampler.DTYPES)
def test_the_sampler_keeps_to_the_stream(c, dtype, law):
    assert_same_stream(c, "spec", dtype, [130], LAWS[law])
    assert_same_stream(c, "numpy", dtype, [200_000], LAWS[law])


@pytest.mark.parametrize("size", [1, 2, 3, 37, 5000])
@pytest.mark.parametrize("dtype", sampler.DTYPES)
def test_batches_go_on_from_each_other(c, dtype, size):
    laws = [*LAWS.values(), *[LAWS["normal"]] * 5, LAWS["uniform"]]
    assert_same_stream(c, "numpy", dtype, [len(laws), size], list(zip(*laws)))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_candidate_on_a_bound_is_accepted(c, dtype):
    """The vector code's z can be an ulp outside a bound that the spec's z equals."""
    for z in load("spec").parameterized_truncated_normal([24], np.zeros((), dtype), 1, -9, 9, seed=-3, seed2=2**40 + 5):
        assert_same_stream(c, "spec", dtype, [24], (0, 1, -9, z) if z > 0 else (0, 1, z, 9))


@pytest.mark.parametrize("parameters", [(0, -1, 0, 1), (0, 1, 1, 1), (np.nan, 1, 0, 1), (0, 1, 1e200, np.inf)])
def test_the_sampler_refuses_in_the_specs_words(c, parameters):
    inputs = [[2, 0], *(np.array([good, bad], np.float64) for good, bad in zip((0, 1, -1, 1), parameters))]
    messages = set()
    for backend in (c, load("spec")):
        with pytest.raises(InvalidArgument) as refusal:
            backend.parameterized_truncated_normal(*inputs)
        messages.add(str(refusal.value))
    assert len(messages) == 1


@pytest.mark.parametrize("beta", [0.5, 0.75, 1, 0.3, -2, 40, 1e30, np.inf])
def test_lrn_takes_any_base(c, beta):
    """Powers of two make the base exact, so only the power can err."""
    x = np.float32([*2.0 ** np.arange(-62, 64, 5), 2**63, 0, np.nan, np.inf]).reshape(1, 1, 1, -1)
    y = c.lrn(x, depth_radius=0, bias=0, beta=beta)
    with np.errstate(all="ignore"):
        expected = x * (np.where(x > 0, x, np.nan).astype(float) ** (-2 * float(np.float32(beta)))).astype(np.float32)
    np.testing.assert_allclose(y, expected, rtol=2.0**-24 * (8 + 4 * 87))  # 4 |beta ln n| of the bound, at its largest


@pytest.mark.parametrize("radius", [7, 8, 31, 32, 1000, 99_998, 2**31 - 2])
def test_lrn_sums_wide_windows_exactly(c, radius):
    x = np.random.default_rng(radius).integers(-3, 4, (1, 1, 2, 100_000))
    totals, channels = np.cumsum(np.insert(x * x, 0, 0, axis=3), axis=3), np.arange(100_000)
    energy = totals[..., np.minimum(channels + radius + 1, 100_000)] - totals[..., np.maximum(channels - radius, 0)]
    y = c.lrn(x.astype(np.float32), depth_radius=radius, beta=1)
    np.testing.assert_array_equal(y, x.astype(np.float32) * (1 / (1 + energy).astype(np.float32)))


@pytest.mark.parametrize("given", [None, (-1.3, 2.1), (1000, 1000.001), (-50, 52), (-np.inf, np.inf), (0, 1e-40)])
@pytest.mark.parametrize("shape", [(2, 9, 11, 3), (1, 5, 5, 16), (1, 3, 2, 261)])
def test_instance_norm_gives_the_specs_codes(c, shape, given):
    x = np.random.default_rng(1).integers(0, 256, shape, np.uint8)
    attrs = {"output_range_given": True, "given_y_min": given[0], "given_y_max": given[1]} if given else {}
    ours, exact = (b.quantized_instance_norm(x, -1, 3, min_separation=0, **attrs) for b in (c, load("spec")))
    for result, required in zip(ours, exact):
        np.testing.assert_array_equal(result, required)


def test_instance_norm_is_exact_past_32_bit_sums(c):
    x = np.full((1, 4200, 4200, 1), 255, np.uint8)
    x[0, 0, 0, 0] = 254
    _, y_min, y_max = c.quantized_instance_norm(x, 0, 255, variance_epsilon=0)
    np.testing.assert_allclose([y_min, y_max], [-((x.size - 1) ** 0.5), (x.size - 1) ** -0.5], rtol=2e-7)
