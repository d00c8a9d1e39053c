"""Remakes the published reports: runs the backends and every finding's script, then renders the pages."""

import argparse
import subprocess
import sys
from pathlib import Path

from opconform.backends.registry import RUNTIMES
from opconform.conformance.files import write_atomically
from opconform.conformance.pages.findings import gather
from opconform.conformance.pages.runs import merge
from opconform.conformance.pages.traced import Traced, load_traced
from opconform.conformance.report import load_report, processor

BACKENDS = ("numpy", "c", *RUNTIMES)
REPORTS = Path(__file__).parent
FINDINGS = REPORTS / "findings"
MAX_BYTES = 5_000_000
SCRIPT_SECONDS = 120
CALL_SECONDS = 15
"""A call that takes longer counts as a hang."""


def opconform(*arguments: str | Path) -> int:
    return subprocess.run([sys.executable, "-m", "opconform.conformance", *arguments]).returncode


def saved_run(backend: str) -> Path:
    return REPORTS / "runs" / f"{backend}.json.gz"


def run(backend: str) -> None:
    saved_run(backend).parent.mkdir(exist_ok=True)
    saved_run(backend).unlink(missing_ok=True)  # so that an old run cannot pass for this one
    status = opconform("run", "--backend", backend, "--timeout", str(CALL_SECONDS), "--json", saved_run(backend))
    if status not in (0, 1) or not load_report(saved_run(backend)).complete:
        sys.exit(f"the run of {backend} did not finish")


def shows_its_fault(finding: Traced) -> bool:
    """A crash ends its script with a signal, and any other fault with a failed assertion. An ImportError is neither."""
    command = (sys.executable, "-P", FINDINGS / finding.script)
    ended = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=SCRIPT_SECONDS)
    shown = ended.returncode < 0 if finding.kind == "crash" else "\nAssertionError" in ended.stderr
    print(f"{finding.script}: " + ("shows its fault" if shown else f"does not\n{ended.stdout}{ended.stderr}"))
    return shown


def write_known_failures(findings: list[tuple[Traced, str]]) -> None:
    lines = [
        "# The cases that TensorFlow's own CPU kernels fail, for a port whose aim is to match them:",
        "#     opconform run --backend mine.py --known-failures tensorflow-known-failures.txt",
    ]
    for entry in gather(merge([saved_run("tensorflow")]), findings).entries:
        if entry.failures:
            lines += ["", *sorted(f"{failure.case}  # {entry.title}" for failure in entry.failures)]
    write_atomically(REPORTS / "tensorflow-known-failures.txt", "\n".join([*lines, ""]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backends", nargs="*", metavar="BACKEND", help="redo only these, and their findings' scripts")
    parser.add_argument("--render-only", action="store_true", help="run nothing, and render the saved runs")
    options = parser.parse_args()
    if unknown := set(options.backends) - set(BACKENDS):
        parser.error(f"unknown backend {min(unknown)!r}; the valid ones are {', '.join(BACKENDS)}")
    if options.render_only and options.backends:
        parser.error("--render-only runs no backend, so name none")
    chosen = () if options.render_only else options.backends or BACKENDS

    findings = load_traced(FINDINGS)
    for backend in chosen:
        run(backend)
    faults = [
        f"{finding.script} no longer shows its fault"
        for finding, _ in findings
        if set(finding.backends) & set(chosen) and finding.applies_to(processor()) and not shows_its_fault(finding)
    ]

    pages = ("--markdown", REPORTS / "README.md", "--html", REPORTS / "index.html")
    status = opconform("report", *map(saved_run, BACKENDS), "--findings", FINDINGS, "--require-traced", *pages)
    if status in (0, 1):
        write_known_failures(findings)
    size = sum(path.stat().st_size for path in REPORTS.rglob("*") if path.is_file())
    if size > MAX_BYTES:
        faults.append(f"reports/ holds {size:,} bytes; the limit is {MAX_BYTES:,}")
    sys.exit("\n".join(faults) or status)


if __name__ == "__main__":
    main()
