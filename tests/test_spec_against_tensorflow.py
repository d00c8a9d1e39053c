"""The spec against the installed TensorFlow, on seeded random calls.

The calls keep clear of the places where the spec rules against TensorFlow, and each says so where it does.
"""

import numpy as np
import pytest

from opconform import conformance
from opconform.backends import adapters, load
from opconform.backends.arrays import to_array, to_tensor
from opconform.spec import fractional_max_pool as pooling
from opconform.spec import parameterized_truncated_normal as sampler

pytestmark = pytest.mark.skipif(adapters.missing("tensorflow") is not None, reason="TensorFlow is not installed")

CALLS = 300
SPEC = load("spec")


@pytest.fixture(scope="module")
def eager():
    return load("tensorflow")


@pytest.fixture(scope="module")
def xla():
    """For NCHW and bfloat16 LRN, which have no eager CPU kernel. It is slow, so few calls use them."""
    return load("tensorflow-xla")


def generators(count=CALLS):
    """One for each call, so that a failure's index is enough to repeat it."""
    return ((index, np.random.default_rng(index)) for index in range(count))


def integers(random, low, high, count=None):
    return random.integers(low, high, count, endpoint=True).tolist()


def pick(random, *options):
    return options[random.integers(len(options))]


def values(random, shape, dtype):
    if np.dtype(dtype).kind == "i":
        limits = np.iinfo(dtype)
        return random.integers(*pick(random, (-9, 9), (limits.min, limits.max)), shape, dtype=dtype)
    spread = pick(random, 0, 3 if dtype == "float16" else 10)
    return (random.standard_normal(shape) * 2 ** random.uniform(-spread, spread, shape)).astype(dtype)


def seeds(random):
    limit = pick(random, 9, 2**63 - 1)
    seed, seed2 = integers(random, -limit, limit, 2)
    return {"seed": seed, "seed2": seed2 if seed or seed2 else 1}


def assert_both_conform(runtime, op, inputs, attrs):
    for backend in (runtime, SPEC):
        conformance.assert_conforms(op, inputs, attrs, getattr(backend, op)(*inputs, **attrs))


def test_conv2d(eager, xla):
    for index, random in generators():
        layout = "NCHW" if index % 31 == 0 else "NHWC"
        dtype = pick(random, "float32", "float16", "bfloat16", "float64", "int32")
        padding = pick(random, "SAME", "VALID", "EXPLICIT")
        groups, group_inputs, group_outputs = integers(random, 1, 3, 3)
        axes = {"N": (integers(random, 1, 2), 1, 1, (0, 0)), "C": (groups * group_inputs, 1, 1, (0, 0))}
        taps = integers(random, 1, 3, 2)
        for axis, count in zip("HW", taps):
            stride, dilation = integers(random, 1, 3, 2)
            pads = integers(random, 0, 3, 2) if padding == "EXPLICIT" else (0, 0)
            # A filter that overhangs may be refused.
            least = 1 if padding == "SAME" else max(1, (count - 1) * dilation + 1 - sum(pads))
            axes[axis] = (integers(random, least, least + 5), stride, dilation, pads)
        shape, strides, dilations, pads = zip(*(axes[axis] for axis in layout))
        inputs = [values(random, shape, dtype), values(random, (*taps, group_inputs, groups * group_outputs), dtype)]
        attrs = {"strides": strides, "dilations": dilations, "padding": padding, "data_format": layout}
        if padding == "EXPLICIT":
            attrs["explicit_paddings"] = [pad for pair in pads for pad in pair]
        assert_both_conform(xla if layout == "NCHW" else eager, "conv2d", inputs, attrs)


def lrn_call(index, random):
    dtype = "bfloat16" if index % 50 == 0 else pick(random, "float32", "float16")
    attrs = {
        "depth_radius": integers(random, 0, 8),
        "bias": 2 ** random.uniform(-4, 3),
        "alpha": 2 ** random.uniform(-12, 1),
        "beta": pick(random, 0.5, 0.75, 1.0, random.uniform(-0.5, 2)),
    }
    attrs = {name: value for name, value in attrs.items() if random.random() < 0.9}
    # Above depth 384 TensorFlow keeps a running sum, which is a fault.
    shape = (1, 1, 1, 384) if index % 100 == 1 else (*integers(random, 1, 2, 3), integers(random, 1, 14))
    return values(random, shape, dtype), attrs


def test_lrn(eager, xla):
    for index, random in generators():
        image, attrs = lrn_call(index, random)
        assert_both_conform(xla if image.dtype == "bfloat16" else eager, "lrn", [image], attrs)


def test_lrn_grad(eager, xla):
    for index, random in generators():
        image, attrs = lrn_call(index, random)
        grads, unrelated = (values(random, image.shape, image.dtype) for _ in range(2))
        inputs = [grads, image, unrelated if index % 3 == 1 else SPEC.lrn(image, **attrs)]
        assert_both_conform(xla if image.dtype == "bfloat16" else eager, "lrn_grad", inputs, attrs)


def test_quantized_instance_norm(eager):
    for _, random in generators():
        # Planes are small: over large ones TensorFlow's mean drifts, which is a fault.
        shape = (integers(random, 1, 3), *integers(random, 1, 7, 2), integers(random, 1, 5))
        x = random.integers(*pick(random, (0, 256), (250, 253), (7, 9)), shape, dtype="uint8")
        low = np.float32(random.uniform(-10, 10))
        attrs = {
            "output_range_given": pick(random, False, True),
            "given_y_min": random.uniform(-3, 0),
            "given_y_max": random.uniform(0.1, 3),
            "variance_epsilon": 10 ** random.uniform(-6, 0),
            "min_separation": 10 ** random.uniform(-4, 1),
        }
        inputs = [x, np.array(low), np.array(low + 2 ** random.uniform(-4, 8), "float32")]
        assert_both_conform(eager, "quantized_instance_norm", inputs, attrs)


def pooling_attrs(random):
    ratios = (pick(random, 1, 1.1, 1.2, 1.5, 2, random.uniform(1, 4)) for _ in range(2))
    flags = {name: pick(random, False, True) for name in ("pseudo_random", "overlapping")}
    return {"pooling_ratio": (1, *ratios, 1), "deterministic": True, **flags, **seeds(random)}


def pooling_input(random, dtype):
    value = values(random, (integers(random, 1, 2), *integers(random, 4, 33, 2), integers(random, 1, 2)), dtype)
    if value.dtype.kind == "f":
        value.flat[random.integers(value.size, size=3)] = np.nan, np.inf, -np.inf
    return value


def assert_same_pooling(got, expected, index):
    (output, *sequences), (expected_output, *expected_sequences) = got, expected
    # TensorFlow turns a maximum of -inf into a finite number, which is a fault.
    output = output.copy()
    output[expected_output == -np.inf] = expected_output[expected_output == -np.inf]
    for ours, theirs in zip([expected_output, *expected_sequences], [output, *sequences], strict=True):
        np.testing.assert_array_equal(theirs, ours, f"call {index}", strict=True)


def test_fractional_max_pool(eager):
    for index, random in generators():
        value, attrs = pooling_input(random, pick(random, *pooling.DTYPES)), pooling_attrs(random)
        assert_same_pooling(eager.fractional_max_pool(value, **attrs), SPEC.fractional_max_pool(value, **attrs), index)


def test_one_pooling_kernel_called_repeatedly(eager):
    for index, random in generators(10):
        attrs = pooling_attrs(random)
        kernel = pooling.Kernel(pooling.Attrs(**attrs))
        for _ in range(3):  # eager TensorFlow keeps one kernel for equal attributes
            value = pooling_input(random, "float32")
            got = [output.numpy() for output in eager.tf.raw_ops.FractionalMaxPool(value=value, **attrs)]
            assert_same_pooling(got, [to_array(output) for output in kernel(to_tensor(value))], index)


@pytest.mark.parametrize("deterministic", [True, False])
def test_an_unseeded_pooling_kernel_keeps_its_regions_only_if_deterministic(eager, deterministic):
    value, attrs = (
        np.zeros((1, 150, 1, 1), "float32"),
        {"pooling_ratio": (1, 1.5, 1, 1), "deterministic": deterministic},
    )
    kernel = pooling.Kernel(pooling.Attrs(**attrs))
    ours = {tuple(kernel(to_tensor(value))[1].values) for _ in range(3)}
    theirs = {tuple(eager.tf.raw_ops.FractionalMaxPool(value=value, **attrs)[1].numpy()) for _ in range(3)}
    assert len(ours) == len(theirs) == (1 if deterministic else 3)  # there are 10^29 sequences to draw from


def sampler_inputs(random, dtype):
    """At most 150 samples, far below the size at which TensorFlow's stream depends on its threads."""
    batches = integers(random, 1, 3)
    shape = pick(random, [batches], [batches, integers(random, 1, 50)], [batches, 3, 2])
    laws = []
    for _ in range(batches):
        near, width = random.uniform(-3, 6), pick(random, random.uniform(0.1, 1), random.uniform(1, 5), np.inf)
        low, high = pick(random, (near, near + width), (-near - width, -near))
        mean, stdev = random.uniform(-3, 3), 2 ** random.uniform(-2, 2)
        laws.append((mean, stdev, mean + low * stdev, mean + high * stdev))
    columns = np.array(laws, dtype).T
    if pick(random, False, True):  # one law for all, each parameter a scalar or a vector of one
        columns = [column[:1].reshape(pick(random, (), (), (1,))) for column in columns]
    return [np.array(shape, pick(random, "int32", "int64")), *map(np.array, columns)]


def assert_same_samples(got, expected, inputs, index):
    mean, _, low, high = (np.reshape(parameter, (-1,) + (1,) * (got.ndim - 1)) for parameter in inputs[1:])
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    # TensorFlow's last rounding can cross a bound, which is a fault.
    got, exact = np.clip(got, low, high).astype(float), expected.astype(float)
    # The spec rounds log, sin and cos correctly, and the C library need not: that moves z by up to 3 ulps.
    # Scaling and shifting round twice more. float16 takes those functions from float32, which hides the difference.
    slack = 0 if expected.dtype == "float16" else 5 * np.finfo(expected.dtype).eps * (abs(exact - mean) + abs(mean))
    assert (abs(got - exact) <= slack).all(), f"call {index}: TensorFlow gave {got}, and the spec {exact}"


def test_parameterized_truncated_normal(eager):
    seen = set()
    for index, random in generators():
        dtype = pick(random, "float16", "float32", "float64")
        inputs, attrs = sampler_inputs(random, dtype), seeds(random)
        got, expected = (backend.parameterized_truncated_normal(*inputs, **attrs) for backend in (eager, SPEC))
        assert_same_samples(got, expected, inputs, index)
        seen.add((dtype, sampler.plan_batch(dtype, *(parameter.item(0) for parameter in inputs[1:])).method))
    assert len(seen) == 9, "each dtype meets each of the three methods"


def test_one_sampler_kernel_called_repeatedly(eager):
    for index, random in generators(15):
        dtype, attrs = pick(random, "float16", "float32", "float64"), seeds(random)
        kernel = sampler.Kernel(sampler.Attrs(**attrs))
        eager.tf.random.set_seed(None)  # empties the kernel cache, which then keeps one kernel for these calls
        for _ in range(4):
            shape, *parameters = sampler_inputs(random, dtype)
            inputs = [shape.astype("int32"), *parameters]
            tensors = dict(zip(sampler.INPUTS, map(eager.tf.constant, inputs)))
            got = eager.tf.raw_ops.ParameterizedTruncatedNormal(**tensors, **attrs).numpy()
            assert_same_samples(got, to_array(kernel(*map(to_tensor, inputs))), inputs, index)
