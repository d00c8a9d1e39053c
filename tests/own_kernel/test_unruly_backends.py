"""Each way of misbehaving gets its own verdict, and the next case is judged as if nothing had happened."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from opconform.conformance import assert_conforms
from opconform.conformance.case import Call
from opconform.conformance.record import Record
from opconform.conformance.trial import Trial
from opconform.conformance.worker import LOG_BYTES, Worker

ONE_CASE = "lrn/core/float32/one-element"
SOUND_WAYS = {
    "floods": "sys.stdout.write('x' * 20_000_000); os.write(2, b'\\xff' * 100_000)",
    "reads stdin": "assert sys.stdin.read() == ''",
    "forks, and both return": "os.fork()",
    "returns what NumPy converts": "return memoryview(y)",
    "returns a tuple of one": "return (y,)",
    "returns other strides and byte order": "return np.asfortranarray(y).astype('>f4')",
}
# What it does, then the verdict, the kind and part of the message.
UNRULY_WAYS = {
    "aborts": ("os.abort()", "crash", "crash", "signal 6"),
    "exits": ("sys.exit(0)", "crash", "crash", "status 0"),
    "exits with a thread alive": (
        "import threading; threading.Thread(target=time.sleep, args=[99]).start(); sys.exit(3)",
        *("crash", "crash", "status 3"),
    ),
    "raises KeyboardInterrupt": ("raise KeyboardInterrupt", "crash", "crash", "status 1"),
    "dies while its child prints": (
        "os.fork() and os.abort(); [print('.' * 999) for _ in iter(int, 1)]",
        *("crash", "crash", "signal 6"),
    ),
    "hangs": ("time.sleep(99)", "timeout", "timeout", "no answer within"),
    "floods for ever": ("[print('.' * 999) for _ in iter(int, 1)]", "timeout", "timeout", "no answer within"),
    "changes its input": ("x[0, 0, 0, 0] += 1", "fail", "changed-input", "`input`"),
    "returns None": ("return None", "fail", "malformed", "NoneType"),
    "returns text": ("return 'y'", "fail", "malformed", "str"),
    "returns two": ("return y, y", "fail", "malformed", "2 values; required 1"),
    "returns another shape": ("return y[0]", "fail", "shape", "required [1, 2, 3, 4]"),
    "returns another dtype": ("return y.astype('float64')", "fail", "dtype", "float64; required float32"),
    "returns a vast view": ("return np.broadcast_to(y, (2**40, 2, 3, 4))", "fail", "malformed", "the limit is"),
    "returns a list of views": ("return [np.broadcast_to(0, 2**25)] * 9999", "fail", "malformed", "the limit is"),
    "raises": ("raise KeyError('oh')", "fail", "refused", "KeyError: 'oh'"),
}
WAYS = [*SOUND_WAYS.values(), *(way[0] for way in UNRULY_WAYS.values())]
X = np.linspace(-1, 2, 24, dtype="float32").reshape(1, 2, 3, 4)


@pytest.fixture(scope="module")
def worker(tmp_path_factory):
    """Its `bias` picks the way in which it misbehaves."""
    path = tmp_path_factory.mktemp("unruly") / "unruly.py"
    lines = ["import os, sys, time, numpy as np", "from opconform.backends import load", "def lrn(x, **attrs):"]
    lines += ["    y = load('numpy').lrn(x, **attrs)", "    print('bias', attrs['bias'])"]
    lines += [f"    if attrs['bias'] == {number}: {way}" for number, way in enumerate(WAYS, 1)]
    path.write_text("\n".join([*lines, "    return y"]))
    with Worker(str(path)) as worker:
        yield worker


def judged(worker, bias, timeout=60):
    trial = Trial.of_call(Call("lrn", (X,), {"bias": bias}))
    worker.describe()
    worker.timeout = timeout
    return Record.of("unruly", trial, *worker.run(trial.calls)).result


@pytest.mark.parametrize("way", SOUND_WAYS)
def test_odd_but_sound(worker, way):
    assert judged(worker, WAYS.index(SOUND_WAYS[way]) + 1).verdict == "pass"
    assert judged(worker, 0.5).verdict == "pass"


@pytest.mark.parametrize("way", UNRULY_WAYS)
def test_unruly(worker, way):
    code, verdict, kind, message = UNRULY_WAYS[way]
    bias = WAYS.index(code) + 1
    result = judged(worker, bias, 0.5 if verdict == "timeout" else 60)
    assert (result.verdict, result.kind) == (verdict, kind)
    assert message in result.message
    assert len(result.log) <= LOG_BYTES
    assert "print" in code or result.log.startswith(f"bias {bias}")
    assert judged(worker, 0.5).verdict == "pass"


@pytest.mark.parametrize("culprit", range(3))
def test_a_crash_names_the_call_that_caused_it(worker, culprit):
    aborts = WAYS.index("os.abort()") + 1
    calls = [Call("lrn", (X,), {"bias": aborts if number == culprit else 0.5}) for number in range(3)]
    trial = Trial(Trial.of_call(calls[0]).case, calls)
    worker.timeout = 60
    result = Record.of("unruly", trial, *worker.run(calls)).result
    assert result.message.startswith(f"call {culprit + 1} of 3: ") and f"bias={aborts}" in result.call


def test_a_reused_buffer_is_judged_as_it_was_returned(opconform, backend):
    body = (
        "buffer = kept.setdefault(0, np.empty(10**5, y.dtype))[: y.size].reshape(y.shape); buffer[...] = y; y = buffer"
    )
    run = opconform("run", "--backend", backend(body), "--op", "lrn", "--level", "core", "--dtype", "float32")
    assert run.status == 0


def test_its_output_is_kept_and_does_not_garble_ours(opconform, backend):
    body = "print('\\x1b[2Jchatter'); y = y + 1"
    run = opconform("run", "--backend", backend(body), "-k", ONE_CASE)
    assert "\x1b" not in run.text
    assert run.text.count("chatter") == 1
    assert "chatter" in run.report["results"][0]["log"]


def test_text_that_the_terminal_cannot_encode(backend):
    name = backend("raise ValueError('Zo\\xeb \\ud800')")
    command = [sys.executable, "-m", "opconform.conformance", "run", "--backend", name, "-k", ONE_CASE]
    done = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "ascii"}, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "")
    assert r"Zo\xeb \ufffd" in done.stdout


def test_the_rerun_of_a_timeout_has_the_same_limit(opconform, backend):
    run = opconform("run", "--backend", backend("time.sleep(5)"), "-k", ONE_CASE, "--timeout", "0.2")
    assert run.results[ONE_CASE]["rerun"].endswith(" --timeout 0.2")


@pytest.mark.parametrize("jobs", [1, 2])
def test_results_are_kept_if_it_cannot_load_again_after_a_crash(opconform, backend, jobs):
    name = backend("open(f'lost-by-{os.getppid()}', 'w').close(); os.abort()")
    with Path(name).open("a") as source:
        source.write("assert not os.path.exists(f'lost-by-{os.getppid()}'), 'device lost'")
    run = opconform("run", "--backend", name, "--op", "lrn", "--level", "core", "--jobs", jobs)
    assert (run.status, run.report["complete"], run.report["results"][0]["verdict"]) == (2, False, "crash")
    assert "device lost" in run.text


def is_alive(process):
    state = subprocess.run(["ps", "-o", "stat=", "-p", process], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def wait_until(condition):
    for _ in range(600):
        if condition():
            return
        time.sleep(0.1)
    pytest.fail("it never happened")


def interrupted(arguments, number, when):
    with subprocess.Popen(
        [sys.executable, "-m", *arguments],
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
    ) as process:
        try:
            wait_until(when)
            os.killpg(process.pid, number)
            text = process.communicate(timeout=60)[0]
        finally:
            process.kill()
    return process.returncode, text


@pytest.mark.parametrize(
    ("command", "number"),
    [
        ("opconform.conformance run --jobs 1 --timeout 9999", signal.SIGINT),
        ("opconform.conformance run --jobs 1 --timeout 9999", signal.SIGTERM),
        ("pytest --pyargs opconform.conformance --case-timeout 9999", signal.SIGINT),
    ],
)
def test_an_interruption_keeps_the_results_and_leaves_no_process(backend, command, number):
    body = """
        kept[len(kept)] = 1
        if len(kept) == 4:
            if child := os.fork():
                open('draft', 'w').write(f'{os.getpid()} {child}')
                os.rename('draft', 'processes')
            time.sleep(9999)
    """
    arguments = [*command.split(), "--backend", backend(body), "--op=lrn", "--level=core", "--json=report.json"]
    status, text = interrupted(arguments, number, Path("processes").exists)
    report = json.loads(Path("report.json").read_text())
    assert (status, report["complete"]) == (1, False)
    assert [result["verdict"] for result in report["results"]] == ["pass"] * 3
    assert "INCOMPLETE" in text
    wait_until(lambda: not any(map(is_alive, Path("processes").read_text().split())))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_ends_every_job(backend, number):
    body = """
        kept[len(kept)] = 1
        if len(kept) == 4:
            open(f'{os.getpid()} {os.getppid()}.hung', 'w').close()
            time.sleep(9999)
    """
    arguments = ["run", "--jobs=2", "--timeout=9999", "--backend", backend(body), "--op=lrn", "--level=core"]
    status, text = interrupted(
        ["opconform.conformance", *arguments], number, lambda: len([*Path().glob("*.hung")]) == 2
    )
    assert (status, "INCOMPLETE" in text) == (1, True)
    wait_until(lambda: not any(is_alive(each) for path in Path().glob("*.hung") for each in path.stem.split()))


def test_own_tensors_past_the_limit_are_refused_before_any_allocation():
    vast = np.broadcast_to(np.float32(1), (2**20, 2**20, 1, 1))
    with pytest.raises(ValueError, match=r"input has 1,099,511,627,776 elements; the limit is 67,108,864"):
        assert_conforms("lrn", [vast], {}, vast)
    with pytest.raises(AssertionError, match=r"output has .* the limit"):
        assert_conforms("lrn", [X], {}, vast)
    padded = {"strides": [1, 1, 1, 1], "padding": "EXPLICIT", "explicit_paddings": [0, 0, 10**5, 0, 10**5, 0, 0, 0]}
    with pytest.raises(ValueError, match=r"output has .* the limit"):
        assert_conforms("conv2d", [X, np.ones((1, 1, 4, 1), "float32")], padded, X)
