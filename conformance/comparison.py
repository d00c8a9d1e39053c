"""What changed between two reports."""

from dataclasses import dataclass, field
from typing import NamedTuple

from .errors import SetupError
from .report import Report
from .result import Result

DRIFT = 2
"""A passing case has drifted if its worst error, as a share of its bound, grew or shrank by this factor."""


class Pair(NamedTuple):
    old: Result
    new: Result


@dataclass
class Comparison:
    shared: int = 0
    regressions: list[Pair] = field(default_factory=list)
    fixes: list[Pair] = field(default_factory=list)
    other_changes: list[Pair] = field(default_factory=list)
    """From one verdict that is not a pass to another."""
    drift: list[Pair] = field(default_factory=list)
    """The largest change first."""
    only_old: list[Result] = field(default_factory=list)
    only_new: list[Result] = field(default_factory=list)


def compare(old: Report, new: Report) -> Comparison:
    """Backends are paired by name, unless each report has just one."""
    if old.arithmetic != new.arithmetic:
        raise SetupError(f"the reports were judged by different bounds: {old.arithmetic} and {new.arithmetic}")
    by_name = any(len({result.backend for result in report.results}) > 1 for report in (old, new))
    before, after = (_keyed(report, by_name) for report in (old, new))
    pairs = [Pair(result, after[key]) for key, result in before.items() if key in after]
    if not pairs:
        raise SetupError("the reports have no case in common" + " for a backend of the same name" * by_name)

    found = Comparison(len(pairs))
    found.only_old = [result for key, result in before.items() if key not in after]
    found.only_new = [result for key, result in after.items() if key not in before]
    for pair in pairs:
        was, now = pair.old.verdict, pair.new.verdict
        if was != now:
            (found.regressions if was == "pass" else found.fixes if now == "pass" else found.other_changes).append(pair)
        elif was == "pass" and pair.old.share is not None and pair.new.share is not None:
            low, high = sorted((pair.old.share, pair.new.share))
            if high > 0 and high >= DRIFT * low:
                found.drift.append(pair)
    found.drift.sort(key=lambda pair: -abs((pair.new.share or 0) - (pair.old.share or 0)))
    return found


def _keyed(report: Report, by_name: bool) -> dict[tuple[str, str], Result]:
    keyed: dict[tuple[str, str], Result] = {}
    for result in report.results:
        if keyed.setdefault((result.backend if by_name else "", result.case), result) is not result:
            raise SetupError(f"a report has two results for {result.case!r} on {result.backend!r}")
    return keyed
