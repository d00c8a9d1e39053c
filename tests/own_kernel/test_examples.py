"""Each example passes, and fails usefully once a bug is put in."""

import shutil
import subprocess
from pathlib import Path

import pytest

GSON = Path("/usr/share/java/gson.jar")
SMALL = ("--op", "lrn", "--level", "core", "--level", "edge", "--level", "errors")


def with_bug(source, old, new):
    text = source.read_text()
    assert text.count(old) == 1
    Path(source.name).write_text(text.replace(old, new))
    return source.name


def test_python(opconform, examples):
    source = examples / "python" / "my_lrn.py"
    run = opconform("run", "--backend", source, *SMALL, "--level", "defaults")
    assert (run.status, {result["verdict"] for result in run.results.values()}) == (0, {"pass"})

    bug = with_bug(source, "alpha * energy", "alpha / (2 * depth_radius + 1) * energy")
    run = opconform("run", "--backend", bug, "--op", "lrn", "--level", "core", "--dtype", "float32")
    assert run.status == 1
    assert "alpha" in run.report["findings"][0]["matches"]


@pytest.mark.skipif(not (shutil.which("javac") and GSON.exists()), reason="needs a JDK and Gson")
def test_java(opconform, examples):
    def java(*arguments):
        return subprocess.run(["java", "-XX:TieredStopAtLevel=1", "-cp", GSON, *arguments]).returncode

    source = examples / "java" / "Lrn.java"
    opconform("export", "cases", *SMALL, "--dtype", "float32")
    assert java(source, "cases") == 0
    sound = opconform("check", "cases")
    assert (sound.status, sound.report["backends"][0]["name"]) == (0, "java-lrn")

    opconform("export", "defaults", "--op", "lrn", "--level", "defaults")
    assert java(source, "defaults") == 0
    assert {result["verdict"] for result in opconform("check", "defaults").results.values()} == {"unsupported"}

    halt = 'if (x.limit() == 1 && new java.io.File("once").mkdir()) Runtime.getRuntime().halt(9);'
    bug = with_bug(source, "int depth =", f"{halt} int depth =")
    assert java(bug, "cases") == 9
    assert "no answer written" in opconform("check", "cases").text
    assert java(bug, "cases", "--resume") == 0
    resumed = opconform("check", "cases")
    changed = [result["verdict"] for case, result in resumed.results.items() if result != sound.results[case]]
    assert (resumed.status, changed) == (1, ["crash"])
