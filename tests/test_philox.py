"""Philox in the spec and in NumPy, against values measured from TensorFlow."""

import numpy as np
import pytest

from opconform.backends.numpy import philox as vectorized
from opconform.spec import philox
from opconform.spec.arithmetic import FORMATS


def words(text):
    return tuple(int(word, 16) for word in text.split())


def test_block_function():
    assert philox.block(0, 0) == words("6627e8d5 e169c58d bc57ac4c 9b00dbd8")
    assert philox.block(2**128 - 1, 2**64 - 1) == words("408f276d 41c83b0e a20bc7c6 6d5451fd")


@pytest.mark.parametrize(
    ("seeds", "expected"),
    [
        ((1, 2), "e73404cf 8cedc5d3 3f071736 0a0afddd b7b4c173 db04b052 44541f91 0e0b3cf3"),
        ((-1, 0), "72a47709 15474739 9f41b01f 22799a5a 19fed511 4b67e034 9d2c02e2 9fe857b4"),
        ((87654321, 2**40 + 5), "571fee28 328817fc 02cb3a85 edd78055 062e4436 d20b5640 1234c1e6 c0aa2522"),
    ],
)
def test_streams(seeds, expected):
    resolved = philox.resolve_seeds(*seeds)
    stream = philox.Stream(*resolved)
    assert stream.words() + stream.words() == words(expected)
    assert tuple(vectorized.blocks(*resolved, 0, 2).ravel().tolist()) == words(expected)


@pytest.mark.parametrize(
    ("kind", "dtype", "expected"),
    [
        ("uniforms", "float16", [0.2021484375, 0.4560546875, 0.802734375, 0.4658203125]),
        ("uniforms", "float32", [0.40639675, 0.8575996, 0.05539584, 0.08587229]),
        ("uniforms", "float64", [0.2511744980841868, 0.44316677020093853]),
        ("normals", "float16", [-1.046875, 0.83984375, 1.2353515625, 2.064453125]),
        ("normals", "float32", [-1.0467793, 0.8397046, 1.2358364, 2.0637853]),
        ("normals", "float64", [0.58105877128258, -1.557429113677359]),
    ],
)
def test_numbers(kind, dtype, expected):
    expected = np.array(expected, dtype)
    assert getattr(philox.Stream(1, 2), kind)(FORMATS[dtype]) == expected.tolist()
    numbers = getattr(vectorized, kind)(vectorized.blocks(1, 2, 0, 1), np.dtype(dtype))
    np.testing.assert_allclose(numbers, expected, rtol=1e-15, strict=True)


def test_blocks_across_chunks_and_a_carry():
    seeds, start = (2**64 - 3, 2**63 + 1), 2**32 - 9000
    blocks = vectorized.blocks(*seeds, start, 17_000)
    for offset in (0, 8191, 8192, 8999, 9000, 16_999):
        assert tuple(blocks[offset].tolist()) == philox.Stream(*seeds, start + offset).words()


def test_a_zero_uniform_gives_a_finite_normal():
    assert vectorized.normals(np.zeros((1, 4), np.uint32), np.float32)[1] == pytest.approx(5.6777, abs=1e-4)


def test_only_two_zero_seeds_are_unpredictable():
    assert philox.resolve_seeds(0, 0) != philox.resolve_seeds(0, 0)
    assert philox.resolve_seeds(0, -1) == (0, 2**64 - 1)
