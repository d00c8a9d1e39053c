"""Finding and loading a user's Python backend."""

from pathlib import Path

import pytest

ONE_CASE = ("-k", "lrn/core/float32/one-element")
SOUND = "from opconform.backends.numpy import lrn\n"


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("\nimport not_installed", ["No module named 'not_installed'", 'kernel.py", line 2']),
        ("def lrn(x:", ["SyntaxError", "line 1"]),
        ("import sys; sys.exit(0)", ["SystemExit: 0", "sys.exit(0)"]),
        ("import os; print('last words'); os.abort()", ["signal 6", "last words"]),
        ("def lrn(x, radius): ...", ["lrn(x, radius)", "expected lrn(input, *, depth_radius, bias, alpha, beta)"]),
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


def test_a_backend_that_refuses_everything_passes_nothing(opconform):
    Path("kernel.py").write_text("def lrn(x, **attrs):\n    import not_installed")
    run = opconform("run", "--backend", "kernel.py", "--op", "lrn", "--level", "errors")
    assert {result["verdict"] for result in run.results.values()} == {"fail"}
