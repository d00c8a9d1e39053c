"""The C backend as a library: its build, its threads, and the arrays and attributes that it takes."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from opconform.backends import Unavailable, load
from opconform.backends.c import build
from opconform.spec import InvalidArgument

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")

X = np.random.default_rng(0).normal(size=(3, 41, 43, 37)).astype(np.float32)
CODES = (X * 40 + 128).clip(0, 255).astype(np.uint8)


def every_op(c, x=X, codes=CODES):
    pooling = {"pooling_ratio": [1, 1.4, 1.7, 1], "deterministic": True, "seed": 1}
    results = [
        c.lrn(x, beta=0.6),
        c.lrn_grad(x, x, x),
        *c.fractional_max_pool(x, **pooling),
        c.parameterized_truncated_normal([150_000], 0, 1, -2, 2, seed=1),
        c.parameterized_truncated_normal([4, 9001], [0, 1, 1, 4], 1, -1, 1, seed=1),
        *c.quantized_instance_norm(codes, 0, 1),
    ]
    return [result.tobytes() for result in results]


@pytest.fixture
def small_build(tmp_path, monkeypatch):
    """The build, on a source that compiles at once."""
    (tmp_path / "one.c").write_text("int one = 1;")
    monkeypatch.setattr(sys.modules[build.__module__], "SOURCES", tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("CFLAGS", raising=False)
    return tmp_path / "one.c"


def test_the_cache_is_keyed_by_source_and_flags(small_build, monkeypatch):
    with ThreadPoolExecutor(3) as threads:
        (first,) = set(threads.map(lambda _: build().library, range(3)))
    written = first.stat().st_mtime_ns
    assert build().library.stat().st_mtime_ns == written
    small_build.write_text("int one = 2;")
    second = build().library
    monkeypatch.setenv("CFLAGS", "-O1")
    assert len({first, second, build().library}) == 3


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("CC", "no-such-compiler", "there is no C compiler 'no-such-compiler'"),
        ("CFLAGS", "-Done=1", "one.c"),
        ("CFLAGS", "-ffast-math", "fast math"),
        ("CFLAGS", "'", "cannot be built"),
        ("OPCONFORM_THREADS", "0", "OPCONFORM_THREADS must be a whole number"),
    ],
)
def test_a_bad_set_up_says_why(small_build, monkeypatch, variable, value, cause):
    monkeypatch.setenv(variable, value)
    with pytest.raises(Unavailable, match=cause):
        load("c")


def test_the_thread_count_does_not_matter(monkeypatch):
    results = []
    for threads in ("1", "7", "2"):
        monkeypatch.setenv("OPCONFORM_THREADS", threads)
        results.append(every_op(load("c")))
    assert results[0] == results[1] == results[2]


def test_calls_from_several_threads():
    c = load("c")
    expected = every_op(c)
    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(lambda _: every_op(c) == expected, range(12)))


def test_the_child_of_a_fork_has_threads_of_its_own():
    script = """
import os, signal, threading, numpy as np
from opconform.backends import load
c, x = load("c"), np.ones((8, 32, 32, 64), np.float32)
expected = c.lrn(x)
threading.Thread(target=lambda: [c.lrn(x) for _ in range(100)]).start()
for _ in range(5):
    if os.fork() == 0:
        signal.alarm(20)
        os._exit(0 if np.array_equal(c.lrn(x), expected) else 1)
    assert os.wait()[1] == 0
"""
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"OPCONFORM_THREADS": "3"}, check=True)


def misaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "disguise",
    [
        misaligned,
        np.asfortranarray,
        lambda array: np.repeat(array, 2, axis=2)[:, :, ::2],
        lambda array: np.broadcast_to(array, array.shape),
        lambda array: array.astype(array.dtype.newbyteorder()),
    ],
    ids=["misaligned", "column-major", "strided", "read-only", "byte-swapped"],
)
def test_any_array_works(disguise):
    c = load("c")
    assert every_op(c, disguise(X), disguise(CODES)) == every_op(c)


def test_a_remembered_plan_lets_no_invalid_call_through():
    c, x = load("c"), X[:1, :4, :4]
    pooling = {"pooling_ratio": [1, 2, 2, 1]}
    for function, valid, invalid in [
        (lambda radius: c.lrn(x, depth_radius=radius), 1, 1.0),
        (lambda radius: c.lrn(x, depth_radius=radius), np.int32(0), np.float32(0)),
        (lambda flag: c.fractional_max_pool(x, overlapping=flag, **pooling), True, 1),
        (lambda high: c.quantized_instance_norm(CODES, 0, high), 1, 0),
        (lambda size: c.parameterized_truncated_normal([size], 0, 1, -1, 1), 3, -3),
        (lambda stdevs: c.parameterized_truncated_normal([2], 0, stdevs, -1, 1), [1, 1], [1, 0]),
    ]:
        function(valid)
        with pytest.raises(InvalidArgument):
            function(invalid)


@pytest.mark.parametrize("padding", [2**26, 2**40])
def test_an_output_too_large_is_a_memory_error(padding):
    one = np.ones((1, 1, 1, 1), np.float32)
    with pytest.raises(MemoryError):
        load("c").conv2d(one, one, strides=[1] * 4, padding="EXPLICIT", explicit_paddings=[0, 0, *[padding] * 4, 0, 0])
