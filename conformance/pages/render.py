"""Fills the templates."""

import base64
import gzip
import json
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ..files import spelled
from ..precision import ARITHMETICS
from ..result import VERDICTS, Result
from . import accuracy, markdown
from .findings import Findings
from .kinds import KINDS, MARKS, state_of
from .matrix import LEGEND, Matrices, values_of
from .runs import CaseKey, Runs

_SHADES = str.maketrans("0123456789", "·░░░▒▒▒▓▓█")


def to_markdown(runs: Runs, findings: Findings) -> str:
    environment = _environment(finalize=markdown.prose)
    environment.filters.update(code=markdown.code, cell=markdown.cell, block=markdown.block, strips=_strips)
    return environment.get_template("report.md.jinja").render(_context(runs, findings))


def to_html(runs: Runs, findings: Findings) -> str:
    environment = _environment()
    environment.filters.update(split_code=markdown.split_code)
    style, script = (Markup((files(__package__) / name).read_text("utf-8")) for name in ("page.css", "page.js"))
    return environment.get_template("report.html.jinja").render(
        _context(runs, findings), style=style, script=script, packed_cases=_packed_cases(runs, findings)
    )


def _environment(**options: Any) -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **options,
    )
    environment.filters.update(counted=counted, share=_share)
    return environment


def _context(runs: Runs, findings: Findings) -> dict[str, Any]:
    return {
        "runs": runs,
        "report": runs.report,
        "versions": {backend.name: backend.version for backend in runs.report.backends},
        "arithmetic": ARITHMETICS[runs.report.arithmetic],
        "values": {axis: values_of(axis, map(CaseKey.of, runs.report.results)) for axis in ("op", "level", "dtype")},
        "matrices": Matrices(runs),
        "findings": findings,
        "spreads": accuracy.spreads(runs),
        "BINS": accuracy.BINS,
        "BINS_WITHIN_BOUND": accuracy.BINS_WITHIN_BOUND,
        "TICKS": accuracy.TICKS,
        "LEGEND": [line for line in LEGEND if line[0] != "missing" or "missing" in findings.by_kind()],
        "VERDICTS": list(VERDICTS),
        "KINDS": KINDS,
        "MARKS": MARKS,
    }


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _share(share: float | None) -> str:
    return "none" if share is None else "exact" if share == 0 else f"{share:.3g}"


def _strips(error_map: dict[str, Any] | None) -> str:
    """An error map in text: a line for each axis, darker where more is wrong."""
    lines = [
        "{name:<8} {0}  at {first} to {last}, size {size}".format(axis["strip"].translate(_SHADES), **axis)
        for axis in (error_map["axes"] if error_map else [])
        if axis["size"] > 1
    ]
    return "\n".join(["\n\nwhere the errors lie:", *lines]) if lines else ""


def _packed_cases(runs: Runs, findings: Findings) -> str:
    """What page.js lists, as gzipped JSON in base 64. A backend has a row for each case, or null if it did not run."""
    cases = sorted(set(map(CaseKey.of, runs.report.results)))
    finding_of = {(each.backend, each.case): entry.id for entry in findings.entries for each in entry.failures}

    def row(result: Result) -> list[Any]:
        numbers = [None if each is None else float(f"{each:.3g}") for each in (result.share, result.ulps)]
        if not result.failed:
            return [result.verdict, result.verdict, *numbers, result.message]
        text = result.explanation() + ("" if result.known is None else f"\nknown: {result.known}")
        finding = finding_of[result.backend, result.case]
        return [result.verdict, state_of(result), *numbers, text, finding, result.known is not None, result.error_map]

    backends = []
    for name, results in runs.results.items():
        rows = {CaseKey.of(result): row(result) for result in results}
        backends.append([name, [rows.get(case) for case in cases]])
    document = json.dumps(spelled({"marks": MARKS, "cases": cases, "backends": backends}), separators=(",", ":"))
    return base64.b64encode(gzip.compress(document.encode(), mtime=0)).decode()
