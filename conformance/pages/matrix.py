"""Tables of backends against ops, levels or dtypes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from opconform.spec import OPS

from ..case import CLAIMED_LEVELS, LEVELS
from ..description import Description
from ..result import Result
from .kinds import KINDS, kind_of, state_of
from .runs import CaseKey, Runs

LEGEND = [
    ("wrong-result", "wrong", "some results are wrong"),
    ("crash", "crashes", "some calls crash or hang"),
    ("missing", "missing", "some outputs of exported cases are missing or unreadable"),
    ("refusal", "refusals", "it differs in what it refuses: a valid call is refused, or an invalid one accepted"),
    ("pass", "pass", "every case passes"),
    ("partial", "pass", "all that ran pass, but some did not run or are unsupported"),
    ("unsupported", "unsupported", "the backend has no equivalent: not a pass"),
    ("not-run", "not run", "left out, or an optional level that is not claimed: not a pass"),
]
"""Each state of a cell, with its word and its meaning. A cell takes the first that applies."""
_WORDS = {state: word for state, word, _ in LEGEND}
_SINGULAR = {**_WORDS, "crash": "crash", "refusal": "refusal"}
_USUAL = {
    "op": list(OPS),
    "level": list(LEVELS),
    "dtype": sorted({dtype for op in OPS.values() for dtype in op.DTYPES}, key=lambda name: ("int" in name, name)),
}
_REASONS_PER_OP = 3


class Cell(NamedTuple):
    state: str
    """A key of `MARKS`."""
    headline: str
    notes: list[str]


class Row(NamedTuple):
    backend: str
    cells: list[Cell]


class Matrix(NamedTuple):
    axis: str
    columns: list[str]
    rows: list[Row]
    op: str
    """The one op that it is about, if any."""


class Gap(NamedTuple):
    backend: str
    op: str
    reasons: list[tuple[str, int]]
    others: int
    """The unsupported cases whose reasons are not listed."""


def values_of(axis: str, cases: Iterable[CaseKey]) -> list[str]:
    """The ops, levels or dtypes of the cases, in the usual order."""
    present = {getattr(case, axis) for case in cases}
    return [value for value in _USUAL[axis] if value in present] + sorted(present - set(_USUAL[axis]))


@dataclass
class Matrices:
    runs: Runs

    def __post_init__(self) -> None:
        self._counts = {backend.name: self._count(backend) for backend in self.runs.report.backends}
        self.broken = {name: why for name, results in self.runs.results.items() if (why := _why_broken(results))}
        """Each broken set-up's symptom, and the commonest message."""

    def _count(self, backend: Description) -> Counter[tuple[CaseKey, str]]:
        """By state and by kind of case, which is a key without an id."""
        results = self.runs.results[backend.name]
        done = {result.case for result in results}
        unclaimed = set(CLAIMED_LEVELS) - set(backend.claims) - {result.level for result in results}
        counts = Counter((CaseKey("", each.op, each.level, each.dtype), state_of(each)) for each in results)
        counts.update((CaseKey("", r.op, r.level, r.dtype), "known") for r in results if r.known is not None)
        for case in self.runs.cases:
            if case.id not in done:
                counts[CaseKey("", *case[1:]), "unclaimed" if case.level in unclaimed else "not-run"] += 1
        return counts

    def by(self, axis: str, op: str = "") -> Matrix:
        found = values_of(axis, (case for case in self.runs.cases if op in ("", case.op)))
        columns = found if op else list(dict.fromkeys(_USUAL[axis] + found))
        rows = []
        for backend, counts in self._counts.items():
            states: dict[str, Counter[str]] = defaultdict(Counter)
            for (case, state), count in counts.items():
                if op in ("", case.op):
                    states[getattr(case, axis)][state] += count
            rows.append(Row(backend, [_cell(states[column], axis) for column in columns]))
        return Matrix(axis, columns, rows, op)

    def gaps(self) -> list[Gap]:
        """Why cases are unsupported."""
        reasons: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for backend, results in self.runs.results.items():
            for result in results:
                if result.verdict == "unsupported":
                    reasons[backend, result.op][result.message[:200] or "no reason given"] += 1
        gaps = []
        for (backend, op), counts in reasons.items():
            listed = counts.most_common(_REASONS_PER_OP)
            gaps.append(Gap(backend, op, listed, counts.total() - sum(count for _, count in listed)))
        return gaps


def _cell(counts: Counter[str], axis: str) -> Cell:
    present = [state for state in _WORDS if counts[state]]
    if not present:
        return Cell("not-run", "not claimed" if axis == "level" and counts["unclaimed"] else "not run", [])
    state = present[0]
    headline, *notes = (f"{counts[each]:,} {(_SINGULAR if counts[each] == 1 else _WORDS)[each]}" for each in present)
    if state in KINDS and counts["known"]:
        notes.append(f"({counts['known']:,} known)")
    if state == "pass" and notes:
        state = "partial"
    return Cell(state, _WORDS[state] if state in ("unsupported", "not-run") else headline, notes)


def _why_broken(results: Sequence[Result]) -> tuple[str, str] | None:
    ran = [result for result in results if result.verdict != "unsupported"]
    if not ran:
        return "it ran no case", _commonest_message(results)
    # At `errors`, a crash or a hang may have come after the valid call returned.
    stopped = [each for each in ran if each.failed and (each.level, kind_of(each)) != ("errors", "crash")]
    if stopped and not any(map(_shows_a_return, ran)):
        return "no valid call returned", _commonest_message(stopped)
    return None


def _shows_a_return(result: Result) -> bool:
    if result.verdict == "pass":  # at `edge`, a refusal can pass
        return result.level != "edge" or result.share is not None
    return kind_of(result) == "wrong-result" or result.kind == "accepted"


def _commonest_message(results: Sequence[Result]) -> str:
    return Counter(result.message for result in results).most_common(1)[0][0] if results else ""
