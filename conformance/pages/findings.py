"""Every failure under exactly one finding: a traced one if any covers it, else the run's own diagnosis."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ..report import Finding
from ..result import Result
from .kinds import KINDS, kind_of
from .runs import Runs
from .traced import RULES, Traced

_MOST_IN_FULL = 60
"""Past this many diagnosed findings, the rest get one line each, which bounds the size of a page."""


@dataclass
class Entry:
    """A finding as the pages show it."""

    id: str
    title: str
    kind: str
    failures: list[Result]
    """The smallest first."""
    rules: dict[str, str]
    clues: list[str] = field(default_factory=list)
    traced: Traced | None = None
    script: str = ""
    backends: dict[str, int] = field(default_factory=dict)
    """With the number of cases that each fails."""
    why_no_case: str = ""
    in_full: bool = True

    @property
    def known(self) -> list[str]:
        return list(dict.fromkeys(failure.known for failure in self.failures if failure.known))[:5]


@dataclass
class Findings:
    entries: list[Entry]
    idle: list[Traced]
    """Those that should cover a failure, and cover none."""
    tracing: bool
    """Whether traced findings were given, so that the others count as untraced."""

    def by_kind(self) -> dict[str, list[Entry]]:
        """That nothing crashed is worth saying, but not that a live run has no missing file."""
        groups = {kind: [entry for entry in self.entries if entry.kind == kind] for kind in KINDS}
        return {kind: group for kind, group in groups.items() if group or (self.entries and kind != "missing")}

    @property
    def untraced(self) -> list[Entry]:
        return [entry for entry in self.entries if self.tracing and not entry.traced]


def gather(runs: Runs, traced: Sequence[tuple[Traced, str]] | None) -> Findings:
    left = {(result.backend, result.case): result for result in runs.report.results if result.failed}
    rank = {(found.backend, case): place for found in runs.report.findings for place, case in enumerate(found.cases)}
    entries, idle = [], []
    for finding, script in traced or ():
        applies = finding.applies_to(runs.report.processor)
        needs_case = applies and not finding.found_by
        keys = [key for key in left if applies and finding.covers(left[key])]
        failures = [left.pop(key) for key in sorted(keys, key=lambda key: rank.get(key, len(rank)))]
        counts = Counter(failure.backend for failure in failures)
        shown = [name for name in runs.results if counts[name] or (not needs_case and name in finding.backends)]
        if shown:
            rules = {finding.rule: RULES[finding.rule]}
            entry = Entry(finding.id, finding.title, finding.kind, failures, rules, traced=finding, script=script)
            entry.backends = {name: counts[name] for name in shown}
            entry.why_no_case = "found by fuzzing" if applies else "not on this processor"
            entries.append(entry)
        elif needs_case:
            idle.append(finding)

    diagnosed = sorted(_diagnosed(runs, left), key=lambda entry: (list(KINDS).index(entry.kind), -len(entry.failures)))
    for number, entry in enumerate(diagnosed, 1):
        entry.id, entry.in_full = f"_{number}", number <= _MOST_IN_FULL  # no traced finding's id starts like this
    return Findings(entries + diagnosed, idle, traced is not None)


def _diagnosed(runs: Runs, left: dict[tuple[str, str], Result]) -> Iterator[Entry]:
    for finding in runs.report.findings:
        failures = [left.pop(key) for case in finding.cases if (key := (finding.backend, case)) in left]
        if len(failures) < len(finding.cases):  # what was said of the whole group need not hold for a part
            finding = dataclasses.replace(finding, condition="", location="")
        if failures:
            yield _entry(finding, failures)
    groups = defaultdict(list)
    for failure in left.values():  # a report that another tool wrote may have no diagnosis
        groups[failure.backend, failure.op, KINDS[kind_of(failure)].lower()].append(failure)
    for (backend, op, symptom), failures in groups.items():
        yield _entry(Finding(backend, op, symptom, []), failures)


def _entry(finding: Finding, failures: list[Result]) -> Entry:
    kinds = set(map(kind_of, failures))
    kind = next(kind for kind in KINDS if kind in kinds)
    rules = {failure.rule: failure.rule_text for failure in failures if failure.rule}
    title = f"{finding.op}: {finding.symptom}"
    return Entry("", title, kind, failures, rules, finding.clues(), backends={finding.backend: len(failures)})
