"""A report as text for a terminal."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

from tabulate import tabulate

from .ops import OPS
from .precision import ARITHMETICS
from .report import Finding, Report
from .result import Result, printable

_BACKENDS_PER_TABLE = 4


def tally(results: Sequence[Result]) -> str:
    """Such as `512 pass, 3 fail, 40 unsupported`."""
    counts = Counter("known" if result.known is not None else result.verdict for result in results)
    order = ("pass", "fail", "crash", "timeout", "known", "unsupported")
    return ", ".join(f"{counts[word]} {word}" for word in order if counts[word]) or "not run"


def summary(report: Report) -> str:
    results = {(result.backend, result.case): result for result in report.results}
    parts = [_finding(finding, results) for finding in report.findings]
    return "\n\n".join([*parts, *_tables(report), "\n".join(_conclusion(report))])


def _tables(report: Report) -> Iterator[str]:
    ops = [op for op in OPS if any(result.op == op for result in report.results)]
    for first in range(0, len(report.backends), _BACKENDS_PER_TABLE):
        names = [backend.name for backend in report.backends[first:][:_BACKENDS_PER_TABLE]]
        rows = [
            [op, *(tally([r for r in report.results if (r.backend, r.op) == (name, op)]) for name in names)]
            for op in ops
        ]
        yield tabulate(rows, ["op", *map(printable, names)])


def _finding(finding: Finding, results: dict[tuple[str, str], Result]) -> str:
    failures = [results[finding.backend, case] for case in finding.cases]
    count = f"{len(failures)} case{'s' * (len(failures) > 1)}"
    heading = f"{finding.backend}, {finding.op}: {finding.symptom} ({count})"
    reasons = dict.fromkeys(result.known for result in failures if result.known is not None)
    lines = [*finding.clues(), *(f"known: {printable(reason)}" for reason in reasons)]
    if unknown := [result for result in failures if result.known is None]:
        rules = dict.fromkeys(result.rule for result in unknown)
        lines += [f"rules broken: {', '.join(rules)}"] * (len(rules) > 1)
        lines += [f"smallest: {unknown[0].case}", textwrap.indent(unknown[0].explanation(), "  ")]
    return "\n".join([heading, *(textwrap.indent(line, "  ") for line in lines)])


def _conclusion(report: Report) -> Iterator[str]:
    yield f"Arithmetic: {report.arithmetic} ({ARITHMETICS[report.arithmetic].description})."
    for backend in (backend for backend in report.backends if backend.name in report.idle_backends()):
        results = [result for result in report.results if result.backend == backend.name]
        reasons = Counter(result.message for result in [r for r in results if r.op in backend.ops] or results)
        yield f"{backend.name} ran no case" + (f": {reasons.most_common(1)[0][0]}" if reasons else ".")
    yield from (f"Stale known failure: {printable(note)}." for note in report.stale_entries)
    if not report.complete:
        yield "INCOMPLETE: the run ended before every case was judged."
    if report.conforms():
        known = any(result.known is not None for result in report.results)
        yield f"{'No new failures' if known else 'All that ran conforms'}: {tally(report.results)}."
    else:
        yield f"FAILED: {tally(report.results)}."
