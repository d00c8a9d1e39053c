import json
import signal
import textwrap
from pathlib import Path
from types import SimpleNamespace

import pytest

from opconform.conformance.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def examples():
    return EXAMPLES


@pytest.fixture
def opconform(capfd):
    """Runs a command in this process. For `run` and `check` the answer has the report, and its results by case."""

    def command(*arguments):
        path, judges = Path("report.json"), arguments[0] in ("run", "check")
        if judges:
            path.unlink(missing_ok=True)
        handler = signal.getsignal(signal.SIGTERM)
        try:
            status = main([*map(str, arguments), *(["--json", str(path)] if judges else [])])
        finally:
            signal.signal(signal.SIGTERM, handler)
        report = json.loads(path.read_text()) if judges and path.exists() else {"results": []}
        results = {result["case"]: result for result in report["results"]}
        return SimpleNamespace(status=status, text="".join(capfd.readouterr()), report=report, results=results)

    return command


@pytest.fixture
def backend():
    """Writes a backend whose `lrn` has this body, in which `y` is the right answer."""

    def write(body, name="kernel.py"):
        Path(name).write_text(
            "import os, sys, time\n"
            "import numpy as np\n"
            "from opconform.backends import load\n"
            "kept = {}\n"
            "def lrn(x, **attrs):\n"
            "    y = load('numpy').lrn(x, **attrs)\n"
            f"{textwrap.indent(textwrap.dedent(body), '    ')}\n"
            "    return y\n"
        )
        return name

    return write
