"""Known failures, and JUnit XML."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

from opconform.conformance.description import Description
from opconform.conformance.errors import SetupError
from opconform.conformance.junit import junit_xml
from opconform.conformance.known_failures import MAX_WILDCARDS, KnownFailures
from opconform.conformance.report import new_report
from opconform.conformance.result import Result

SINGLE, HALF, BRAIN = (f"lrn/core/{dtype}/one-element" for dtype in ("float32", "float16", "bfloat16"))


def report_of(**backends):
    report = new_report("strict", [Description(name, ["lrn"]) for name in backends])
    for name, verdicts in backends.items():
        report.results += [Result(name, "lrn", case, "core", "", verdict) for case, verdict in verdicts.items()]
    return report


def test_written_failures_stay_visible_but_do_not_fail_or_stop_the_run(opconform, backend):
    run = ("run", "--backend", backend("if x.dtype != 'float32': y = -y"), "--op", "lrn", "-k", "/one-element")
    first = opconform(*run, "--write-known-failures", "known.txt")
    assert (first.status, first.results[HALF]["verdict"]) == (1, "fail")

    second = opconform(*run, "-x", "--known-failures", "known.txt", "--junit", "junit.xml")
    assert (second.status, second.results.keys()) == (0, first.results.keys())
    assert second.results[HALF]["verdict"] == "fail"
    assert f"known: {second.results[HALF]['known']}" in second.text
    assert ElementTree.parse("junit.xml").find(f".//*[@name='{HALF}']/skipped").get("message").startswith("known")

    Path("known.txt").write_text(f"{HALF}\n{SINGLE}")
    third = opconform(*run, "--known-failures", "known.txt")
    assert third.status == 1
    assert f"known.txt, line 2: {SINGLE} passes" in third.text


def test_stale_entries_are_reported_but_not_those_that_were_not_selected():
    lines = [SINGLE, HALF, BRAIN, "lrn/core/float32/*", "lrn/core/none", "relu/*", "lrn/edge/*", "[other]", SINGLE]
    report = report_of(mine={SINGLE: "pass", HALF: "unsupported"})
    found = [(entry.line, state) for entry, state in KnownFailures("\n".join(lines)).stale(report)]
    assert found == [(1, "passes"), (2, "is unsupported"), (5, "matches no case"), (6, "matches no case")]
    assert KnownFailures(f"[other]\n{SINGLE}", "file").notes(report) == ["file: no entry is for mine"]


def test_a_section_excuses_its_own_backend_alone():
    known = KnownFailures(f"{HALF} # all\n[./A]\n*/float32/* # a's\n{SINGLE} # exact")
    report = report_of(a={SINGLE: "fail", HALF: "crash"}, b={SINGLE: "fail", HALF: "timeout", BRAIN: "pass"})
    assert list(map(known.reason, report.results)) == ["exact", "all", None, "all", None]

    written = KnownFailures(KnownFailures().updated(report_of(a={SINGLE: "fail"}, b={HALF: "fail"})))
    assert list(map(written.reason, report.results)) == ["fail", None, None, "fail", None]


def test_writing_loses_nothing():
    text = f"# ours\r\n{SINGLE}  # ticket 1\r\n\r\nconv2d/*  # not run\r\n{HALF} # ticket 2\r\n"
    report = report_of(mine={SINGLE: "fail", HALF: "pass", BRAIN: "crash"})
    updated = KnownFailures(text).updated(report)
    assert updated == text.replace(HALF, f"# now passes: {HALF}") + f"{BRAIN}  # crash\r\n"
    assert KnownFailures(updated).updated(report) == updated


def test_a_file_from_windows_reads_the_same():
    Path("known.txt").write_bytes(f"\r\n  [MINE]\r\n\t{SINGLE.upper()}\t#  why \r\n".encode("utf-8-sig"))
    assert KnownFailures.read(Path("known.txt")).reason(report_of(mine={SINGLE: "fail"}).results[0]) == "why"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"\n{SINGLE} {HALF}".encode(), "line 2"),
        (SINGLE.encode("utf-16"), "not UTF-8"),
        (b"a*\n" * (MAX_WILDCARDS + 1), "the limit"),
    ],
)
def test_a_bad_file_is_refused_and_not_overwritten(opconform, content, message):
    Path("known.txt").write_bytes(content)
    with pytest.raises(SetupError, match=message):
        KnownFailures.read(Path("known.txt"))
    assert opconform("run", "-k", SINGLE, "--write-known-failures", "known.txt").status == 2
    assert opconform("run", "-k", SINGLE, "--known-failures", "x", "--junit", "x").status == 2
    assert Path("known.txt").read_bytes() == content


def test_junit_is_valid_whatever_a_backend_printed():
    report = report_of(**{"<a>\0": {SINGLE: "fail", HALF: "crash", BRAIN: "pass"}, "b": {SINGLE: "unsupported"}})
    report.results[0].log = report.results[0].message = "]]></failure>&\0\x1b\ud800\uffff"
    root = ElementTree.fromstring(junit_xml(report).encode())
    assert [root.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["5", "1", "2", "1"]
    assert root.find(".//system-out").text.startswith("]]></failure>&")
    assert root[1].find(".//error").get("message") == "the backend ran no case"
    report.complete = False
    assert junit_xml(report).count("ended before") == 2
