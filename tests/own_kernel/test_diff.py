"""`opconform diff`."""

from pathlib import Path

import pytest

from opconform.conformance.report import new_report
from opconform.conformance.result import Result


def save(path, *rows, arithmetic="strict", complete=True):
    """A row is a backend, a case, a verdict and perhaps a share of the bound."""
    report = new_report(arithmetic, [])
    report.complete = complete
    for name, case, verdict, *share in map(str.split, rows):
        report.results.append(Result(name, "lrn", case, "core", "float32", verdict, *map(float, share)))
    report.save(Path(path))
    return path


@pytest.mark.parametrize(
    ("was", "now", "status", "heading"),
    [
        *(("pass", verdict, 1, "Regressions") for verdict in ("fail", "crash", "timeout", "unsupported")),
        ("fail", "pass", 0, "Fixes"),
        ("unsupported", "pass", 0, "Fixes"),
        ("fail", "unsupported", 0, "Other changes"),
        ("pass 0.1", "pass 0.5", 0, "Drift"),
        ("pass 0", "pass 0.5", 0, "Drift"),
        ("pass 0.1", "pass 0.11", 0, "Cases in both"),
        ("pass 0", "pass 0", 0, "Cases in both"),
        ("fail", "fail", 0, "Cases in both"),
    ],
)
def test_changes_between_two_backends_of_any_names(opconform, was, now, status, heading):
    diff = opconform("diff", save("old", f"v1.py x {was}"), save("new", f"v2.py x {now}"))
    assert (diff.status, diff.text[: len(heading)]) == (status, heading)


def test_a_pass_that_is_missing_is_a_regression_unless_waived(opconform):
    files = save("old", "a x pass", "a y pass"), save("new", "a x pass", complete=False)
    diff = opconform("diff", *files)
    assert diff.status == 1
    assert "missing now (1):\n  a y" in diff.text
    assert "new is from an incomplete run" in diff.text
    assert opconform("diff", *files, "--shared-only").status == 0


def test_several_backends_are_paired_by_name(opconform):
    old = save("old", "a x pass", "b x fail")
    assert opconform("diff", old, save("new", "b x fail", "a x pass")).status == 0
    assert opconform("diff", old, save("new", "b x pass", "a x fail")).status == 1
    assert opconform("diff", old, save("new", "b x fail")).status == 1


def test_reports_that_cannot_be_compared(opconform):
    old = save("old", "a x pass")
    Path("text").write_text("[]")
    for new in (save("1", "a x pass", arithmetic="tf32"), save("2", "a y pass"), save("3", *["a x pass"] * 2), "text"):
        assert opconform("diff", old, new).status == 2
