"""The C backend's Conv2D, on shapes that reach each of its methods, tiles, passes and copies.

The data are small integers, so every sum is exact in any order and the results can be compared for equality.
"""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from opconform.backends import Unavailable, load
from opconform.spec import InvalidArgument
from opconform.spec.conv2d import DTYPES

LARGEST = 2**31 - 1
LAYOUTS = ("NHWC", "NCHW")

# Image, filter, stride and dilation, all in NHWC order.
LAYERS = {
    "stem": ((2, 37, 41, 3), (7, 7, 3, 64), 2, 1),
    "several passes": ((2, 9, 8, 211), (3, 3, 211, 96), 1, 1),
    "ragged passes": ((1, 6, 7, 1500), (1, 1, 1500, 83), 1, 1),
    "dilated": ((3, 21, 19, 16), (3, 3, 16, 48), 1, 3),
    "wide image": ((1, 19, 400, 8), (3, 3, 8, 32), 1, 1),
    "wide groups": ((2, 11, 12, 96), (3, 3, 16, 192), 2, 1),
    "ragged groups": ((2, 10, 9, 35), (3, 2, 7, 185), 1, 1),
    "narrow groups": ((2, 40, 45, 160), (3, 3, 4, 160), 1, 1),
    "depthwise": ((2, 23, 22, 160), (3, 3, 1, 160), 1, 1),
    "ragged depthwise": ((2, 23, 22, 147), (5, 5, 1, 147), 2, 1),
    "multiplier": ((2, 33, 35, 19), (3, 3, 1, 57), 2, 3),
    "three channels": ((2, 150, 170, 3), (5, 4, 3, 3), 1, 2),
    "one pixel": ((7, 1, 1, 300), (3, 3, 300, 70), 1, 1),
}


@pytest.fixture(scope="module")
def backend():
    try:
        return load("c")
    except Unavailable as reason:
        pytest.skip(str(reason))


def arrange(layout, values):
    return tuple(values["NHWC".index(axis)] for axis in layout)


def make_call(image, filter, strides, dilations, pads=None, *, dtype="float32", layout="NHWC"):
    generator = np.random.default_rng(0)
    inputs = [generator.integers(-4, 5, shape).astype(dtype) for shape in (arrange(layout, image), filter)]
    attrs = {
        "strides": arrange(layout, (1, *strides, 1)),
        "dilations": arrange(layout, (1, *dilations, 1)),
        "padding": "EXPLICIT" if pads else "SAME",
        "explicit_paddings": sum(arrange(layout, ((0, 0), *pads, (0, 0))), ()) if pads else (),
        "data_format": layout,
    }
    return inputs, attrs


def layer_call(name, **options):
    image, filter, stride, dilation = LAYERS[name]
    return make_call(image, filter, (stride, stride), (dilation, dilation), **options)


def assert_matches(backend, reference, inputs, attrs):
    result, expected = backend.conv2d(*inputs, **attrs), load(reference).conv2d(*inputs, **attrs)
    assert result.dtype == expected.dtype
    np.testing.assert_array_equal(result.astype(np.float64), expected.astype(np.float64), strict=True)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", LAYERS)
def test_layer(backend, name, dtype, layout):
    assert_matches(backend, "numpy", *layer_call(name, dtype=dtype, layout=layout))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", LAYERS)
def test_non_finite_inputs_reach_only_their_windows(backend, name, layout):
    (image, filter), attrs = layer_call(name, layout=layout)
    image.flat[[0, image.size // 3, -1]] = np.nan, np.inf, np.nan
    assert_matches(backend, "numpy", [image, filter], attrs)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.data())
def test_random_calls(backend, data):
    def number(low, high):
        return data.draw(st.integers(low, high))

    def pair(low, high):
        return number(low, high), number(low, high)

    groups, inputs, outputs = (data.draw(st.sampled_from((1, 1, 2, 3, 4, 8, 17, 33))) for _ in range(3))
    call = make_call(
        (number(0, 3), *pair(0, 20), groups * inputs),
        (*pair(1, 4), inputs, groups * outputs),
        pair(1, 4),
        pair(1, 4),
        (pair(0, 6), pair(0, 6)) if number(0, 1) else None,
        dtype=data.draw(st.sampled_from(DTYPES)),
        layout=data.draw(st.sampled_from(LAYOUTS)),
    )
    try:
        assert_matches(backend, "numpy", *call)
    except InvalidArgument:
        assume(False)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("filter", [(2, 3, 8, 1), (2, 3, 8, 16), (2, 3, 1, 8)])
@pytest.mark.parametrize(
    ("strides", "dilations", "pads"),
    [
        ((LARGEST, LARGEST), (1, 1), None),
        ((1, 1), (LARGEST, LARGEST), None),
        ((LARGEST, LARGEST), (1, 1), ((LARGEST, LARGEST), (LARGEST, LARGEST))),
        ((1, 2), (LARGEST, LARGEST), ((LARGEST, 0), (LARGEST, LARGEST))),
        ((LARGEST, LARGEST - 1), (LARGEST, LARGEST), ((LARGEST, LARGEST), (LARGEST, LARGEST))),
    ],
)
def test_huge_steps_and_pads(backend, strides, dilations, pads, filter, layout):
    assert_matches(backend, "spec", *make_call((2, 4, 5, 8), filter, strides, dilations, pads, layout=layout))


@pytest.mark.parametrize("name", ["several passes", "depthwise", "narrow groups"])
def test_int32_wraps(backend, name):
    inputs, attrs = layer_call(name, dtype="int32")
    factor = np.int32(500_000_011)
    expected = backend.conv2d(*inputs, **attrs) * factor
    np.testing.assert_array_equal(backend.conv2d(inputs[0] * factor, inputs[1], **attrs), expected)


def test_16_bit_sums_are_rounded_once_across_passes(backend):
    image = np.zeros((1, 1, 1, 8192), np.float16)
    image[..., [0, 1, 4000, -1]] = 2048, 1, 1, -2048  # float16 cannot hold 2049
    result = backend.conv2d(image, np.ones((1, 1, 8192, 64), np.float16), strides=(1, 1, 1, 1), padding="VALID")
    assert (result == 2).all()


def test_thread_count_changes_no_bit(backend):
    script = f"""
import hashlib, numpy as np
from opconform.backends import load
backend, generator = load("c"), np.random.default_rng(0)
for image, filter, stride, dilation in {list(LAYERS.values())}:
    inputs = generator.standard_normal(image, np.float32), generator.standard_normal(filter, np.float32)
    y = backend.conv2d(*inputs, strides=(1, stride, stride, 1), dilations=(1, dilation, dilation, 1), padding="SAME")
    print(hashlib.sha256(y).hexdigest())
"""
    one, several = (
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"OPCONFORM_THREADS": threads}).split()
        for threads in ("1", "7")
    )
    assert len(one) == len(LAYERS)
    assert one == several


@pytest.mark.skipif(sys.platform != "linux" or "LD_PRELOAD" in os.environ, reason="needs a limit on address space")
def test_no_memory_for_packed_weights(backend):
    script = """
import resource, numpy as np
from opconform.backends import load
backend = load("c")
image, filter = np.ones((1, 1, 1, 1), np.float32), np.ones((4000, 4000, 1, 1), np.float32)
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**25, in_use + 2**25))
try:
    backend.conv2d(image, filter, strides=(1, 1, 1, 1), padding="SAME")
except MemoryError:
    print("MemoryError")
print(backend.conv2d(image, filter[:3, :3], strides=(1, 1, 1, 1), padding="SAME").item())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["MemoryError", "1.0"]
