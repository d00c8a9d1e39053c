"""`opconform run`, `list`, `fuzz` and `audit`, as a user calls them."""

import json
import shlex
import subprocess
import sys

import pytest

from opconform.conformance.cli import main
from opconform.conformance.report import load_report

FLIPPED = """
from opconform.backends import load

def conv2d(x, w, **attrs):
    return load("numpy").conv2d(x, w[::-1], **attrs)
"""
EDGES = ["--op", "conv2d", "--level", "edge", "--dtype", "float32"]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my kernel.py").write_text(FLIPPED)


def results_of(*arguments):
    status = main(["run", *arguments, "--json", "report.json"])
    with open("report.json") as file:
        return status, json.load(file, parse_constant=pytest.fail)["results"]


def test_a_failure_says_what_is_wrong_and_how_to_see_it_again(tmp_path, capsys):
    status, results = results_of("--backend", "my kernel.py", *EDGES)
    failure = next(result for result in results if result["verdict"] == "fail" and result["share"] != "Infinity")
    assert status == 1
    assert abs(failure["value"] - failure["required"]) > failure["bound"]
    assert (failure["rule"], len(failure["index"])) == ("conv2d.sum", 4)
    assert "rerun with: opconform run --backend 'my kernel.py' -k conv2d/edge/" in capsys.readouterr().out
    assert results_of(*shlex.split(failure["rerun"])[2:]) == (1, [failure])

    report = load_report(tmp_path / "report.json")
    report.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_bytes() == (tmp_path / "report.json").read_bytes()


def test_results_do_not_depend_on_the_number_of_jobs():
    backends = ["--backend", "my kernel.py", "--backend", "numpy", "--backend", "spec"]
    assert results_of(*backends, *EDGES, "--jobs", "1") == results_of(*backends, *EDGES, "--jobs", "2")


def test_stopping_early(tmp_path):
    status, results = results_of("--backend", "my kernel.py", "--op", "conv2d", "-x", "--jobs", "1")
    assert (status, [result["verdict"] for result in results].count("fail")) == (1, 1)
    assert not load_report(tmp_path / "report.json").complete


@pytest.mark.parametrize(
    ("option", "a_valid_one"),
    [("backend", "numpy"), ("op", "lrn_grad"), ("level", "edge"), ("dtype", "bfloat16"), ("arithmetic", "tf32")],
)
def test_an_unknown_name_is_refused_with_the_valid_ones(option, a_valid_one, capsys):
    assert main(["run", f"--{option}", "nonsense"]) == 2
    assert a_valid_one in capsys.readouterr().err


def test_a_backend_that_runs_no_case_does_not_pass():
    status, results = results_of("--backend", "my kernel.py", "--op", "LRN", "--level", "errors")
    assert (status, {result["verdict"] for result in results}) == (1, {"unsupported"})


def test_refusing_everything_does_not_pass_at_errors(tmp_path):
    (tmp_path / "no.py").write_text("def conv2d(x, w, **attrs):\n    raise ValueError('no')\n")
    _, results = results_of("--backend", "no.py", "--op", "conv2d", "--level", "errors")
    assert {result["verdict"] for result in results} == {"fail"}


def test_optional_levels_run_only_when_claimed_or_named():
    few = ["--op", "conv2d", "-k", "without-"]
    assert results_of("--backend", "my kernel.py", *few) == (1, [])
    assert len(results_of("--backend", "my kernel.py", *few, "--level", "defaults")[1]) == 5
    assert len(results_of("--backend", "numpy", *few)[1]) == 5


def test_without_a_compiler_c_is_missing_and_the_rest_works(monkeypatch, capsys):
    monkeypatch.setenv("CC", "no-such-compiler")
    status, results = results_of(*EDGES)
    assert (status, {result["backend"] for result in results}) == (0, {"numpy"})
    assert main(["run", "--backend", "c", *EDGES]) == 2
    capsys.readouterr()
    assert main(["list"]) == 0
    assert "no-such-compiler" in capsys.readouterr().out


def test_fuzzing_shrinks_a_fault_to_a_script(tmp_path):
    assert main(["fuzz", "--backend", "my kernel.py", "--count", "300"]) == 1
    (script,) = tmp_path.glob("fuzz_conv2d_*.py")
    assert len(script.read_text()) < 1500 and "import opconform" not in script.read_text()
    assert "AssertionError: got" in subprocess.run([sys.executable, script], capture_output=True, text=True).stderr
    (tmp_path / "my kernel.py").write_text(FLIPPED.replace("[::-1]", ""))
    subprocess.run([sys.executable, script], check=True)
    assert not (tmp_path / ".hypothesis").exists()


def test_fuzzing_finds_nothing_in_numpy(capsys):
    assert main(["fuzz", "--backend", "numpy", "--count", "40"]) == 0
    assert capsys.readouterr().out.count(": 40 pass") == 6


def test_the_audit_reports_a_fault_with_the_case_that_caught_it(capsys):
    assert main(["audit", "--op", "conv2d", "-k", "filter_flipped", "-v"]) == 0
    assert "caught by conv2d/core/" in capsys.readouterr().out


def test_a_fuzz_script_passes_attributes_as_the_suite_does(tmp_path):
    guarded = FLIPPED.replace("w[::-1]", "-w if attrs['strides'] == (1, 1, 1, 1) else w")
    (tmp_path / "my kernel.py").write_text(guarded)
    assert main(["fuzz", "--backend", "my kernel.py", "--dtype", "float32", "--count", "100"]) == 1
    (script,) = tmp_path.glob("fuzz_conv2d_*.py")
    assert "AssertionError" in subprocess.run([sys.executable, script], capture_output=True, text=True).stderr


def test_a_report_on_standard_output_keeps_the_log_that_it_goes_to(tmp_path):
    (tmp_path / "log").write_text("earlier\n")
    command = "run --backend numpy -k conv2d/core/float32/valid-nhwc --json /dev/stdout"
    with open("log", "a") as log:
        subprocess.run([sys.executable, "-m", "opconform.conformance", *command.split()], stdout=log, check=True)
    assert (tmp_path / "log").read_text().startswith('earlier\n{\n"format": 1')
