"""Finding and loading a user's Python backend."""

import os
import py_compile
from pathlib import Path

import pytest

ONE_CASE = ("-k", "lrn/core/float32/one-element")
SOUND = "from opconform.backends.numpy import lrn\n"
DECORATED = """import functools
from opconform.backends import numpy
def decorate(function):
    return functools.wraps(function)(lambda *inputs, **attrs: function(*inputs, {}))
@decorate
def lrn(x, radius, bias, alpha, beta):
    return numpy.lrn(x, depth_radius=radius, bias=bias, alpha=alpha, beta=beta)
"""


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("\nimport not_installed", ["No module named 'not_installed'", 'kernel.py", line 2']),
        ("def lrn(x:", ["SyntaxError", "line 1"]),
        ("import sys; sys.exit(0)", ["SystemExit: 0", "sys.exit(0)"]),
        ("import os; print('last words'); os.abort()", ["signal 6", "last words"]),
        ("def lrn(x, radius): ...", ["lrn(x, radius)", "expected lrn(input, *, depth_radius, bias, alpha, beta)"]),
        (DECORATED.format("**attrs"), ["lrn(x, radius, bias, alpha, beta) does not fit", "expected lrn(input"]),
        ("lrn = 3", ["not a function"]),
        (SOUND + "CLAIMS = ['fast']", ["['fast']", "defaults and stream"]),
    ],
)
def test_a_broken_set_up_is_an_error_and_no_verdict(opconform, source, shown):
    Path("kernel.py").write_text(source)
    run = opconform("run", "--backend", "kernel.py", "--op", "lrn", "--level", "errors")
    assert (run.status, run.results) == (2, {})
    assert [text for text in shown if text not in run.text] == []
    assert "importlib" not in run.text


@pytest.mark.parametrize("module", ["json", "sched", "tabulate"])
def test_a_file_may_have_the_name_of_a_module_that_it_imports(opconform, module):
    Path("neighbour.py").write_text(SOUND)
    Path(f"{module}.py").write_text(f"from neighbour import lrn\nimport {module}\nassert 'lrn' not in dir({module})")
    assert opconform("run", "--backend", f"{module}.py", *ONE_CASE).status == 0


def test_a_file_imports_its_neighbours_first(opconform):
    Path("port").mkdir()
    Path("port/sched.py").write_text(SOUND)
    Path("port/kernel.py").write_text("from sched import lrn\nVERSION = 7")
    run = opconform("run", "--backend", "port/kernel.py", *ONE_CASE)
    assert (run.status, run.report["backends"][0]["version"]) == (0, "7")


def test_a_module_and_an_entry_point(opconform, monkeypatch, tmp_path):
    Path("site/port-1.dist-info").mkdir(parents=True)
    Path("site/port-1.dist-info/METADATA").write_text("Name: port\nVersion: 1\n")
    Path("site/port-1.dist-info/entry_points.txt").write_text("[opconform.backends]\nmy-port = port:backend\n")
    Path("site/port.py").write_text(SOUND + "import types\nbackend = types.SimpleNamespace(lrn=lrn)")
    Path("package").mkdir()
    Path("package/inner.py").write_text(SOUND)
    Path("package/kernel.py").write_text("from .inner import lrn")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    run = opconform("run", "--backend", "my-port", "--backend", "package.kernel", *ONE_CASE)
    assert [(each["backend"], each["verdict"]) for each in run.report["results"]] == [
        ("my-port", "pass"),
        ("package.kernel", "pass"),
    ]


def test_a_decorator_may_adapt_the_arguments(opconform):
    Path("kernel.py").write_text(DECORATED.format("attrs.pop('depth_radius'), **attrs"))
    assert opconform("run", "--backend", "kernel.py", *ONE_CASE).status == 0


def test_the_kernel_judged_is_the_one_just_edited(opconform, backend, monkeypatch, tmp_path):
    path = Path(backend("y = y * 1"))
    py_compile.compile(path, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    written = path.stat()
    backend("y = y * 2")
    os.utime(path, ns=(written.st_atime_ns, written.st_mtime_ns))
    assert opconform("run", "--backend", path, *ONE_CASE).status == 1

    Path("site").mkdir()
    Path("site/port.py").write_text(SOUND)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    backend("y = y * 2", "port.py")
    assert opconform("run", "--backend", "port", *ONE_CASE).status == 1


def test_no_report_is_written_over_the_kernel(opconform):
    Path("kernel.py").write_text(SOUND)
    run = opconform("run", "--backend", "kernel.py", *ONE_CASE, "--junit", "./kernel.py")
    assert (run.status, Path("kernel.py").read_text()) == (2, SOUND)


def test_refusals_that_are_permitted_give_no_false_clue(opconform):
    Path("kernel.py").write_text("def lrn(x, **attrs):\n    raise RuntimeError('no device')")
    run = opconform("run", "--backend", "kernel.py", "--op", "lrn")
    assert [finding.get("condition") for finding in run.report["findings"]] == [None]


def test_a_backend_that_refuses_everything_passes_nothing(opconform):
    Path("kernel.py").write_text("def lrn(x, **attrs):\n    import not_installed")
    run = opconform("run", "--backend", "kernel.py", "--op", "lrn", "--level", "errors")
    assert {result["verdict"] for result in run.results.values()} == {"fail"}
