"""`pytest --pyargs opconform.conformance`, alone, with local workers and with remote ones."""

import contextlib
import json
import subprocess
import sys
from pathlib import Path

import pytest

CHOSEN = ("--op=lrn", "--level=errors")
SERVER = """
from execnet.gateway_base import get_execmodel
from execnet.script import socketserver
socketserver.execmodel = get_execmodel("thread")
listener = socketserver.bind_and_listen(("127.0.0.1", 0), socketserver.execmodel)
print(listener.getsockname()[1], flush=True)
socketserver.startserver(listener)
"""
ACCEPTS_ANY_RANK = """
from opconform.backends import load
def lrn(x, **attrs):
    open("worked-here", "w").close()
    return load("numpy").lrn(x, **attrs) if x.ndim == 4 else x
"""


def run_pytest(*arguments):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:hypothesispytest", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def entry(*arguments):
    return run_pytest("--pyargs", "opconform.conformance", *CHOSEN, "--json=pytest.json", *arguments)


def report():
    return json.loads(Path("pytest.json").read_text())


@pytest.mark.parametrize("workers", [(), ("-n", "2")])
def test_it_gives_the_report_and_status_of_run(opconform, workers):
    Path("kernel.py").write_text(ACCEPTS_ANY_RANK)
    live = opconform("run", "--backend", "kernel.py", *CHOSEN)
    assert entry("--backend", "kernel.py", *workers).returncode == live.status == 1
    assert report() == live.report


@pytest.mark.parametrize("workers", [(), ("-n", "1")])
def test_a_broken_set_up_gives_2(workers):
    Path("kernel.py").write_text("import not_installed")
    done = entry("--backend=kernel.py", *workers)
    assert (done.returncode, Path("pytest.json").exists()) == (2, False)
    assert "not_installed" in done.stdout


def test_a_backend_that_runs_no_case_gives_1():
    Path("kernel.py").touch()
    assert entry("--backend=kernel.py").returncode == 1


def test_its_options_stay_out_of_other_suites():
    Path("conftest.py").write_text("def pytest_addoption(parser): parser.addoption('--backend')")
    done = run_pytest("--backend=theirs", "--help")
    assert (done.returncode, "--backend" in done.stdout, "--known-failures" in done.stdout) == (0, True, False)


def test_two_remote_workers_share_known_failures_and_give_one_report(opconform):
    machines = [Path("."), Path("first"), Path("second")]
    for folder in machines:
        folder.mkdir(exist_ok=True)
        (folder / "kernel.py").write_text(ACCEPTS_ANY_RANK)
    Path("known.txt").write_text("lrn/errors/*rank*  # any rank is accepted")
    options = ("--backend=kernel.py", "--known-failures=known.txt")
    with contextlib.ExitStack() as stack:
        workers = []
        for folder in machines[1:]:
            server = stack.enter_context(
                subprocess.Popen([sys.executable, "-c", SERVER], cwd=folder, stdout=subprocess.PIPE)
            )
            stack.callback(server.kill)
            workers += ["--tx", f"socket=127.0.0.1:{int(server.stdout.readline())}//chdir=."]
        done = entry(*options, "--dist=load", *workers, "-x")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "xfailed" in done.stdout
    assert [(folder / "worked-here").exists() for folder in machines] == [False, True, True]
    assert report() == opconform("run", *options, *CHOSEN).report
