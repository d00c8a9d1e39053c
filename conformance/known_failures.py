"""A user's file of expected failures. docs/ci.md gives its format."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Self

from .case import CLAIMED_LEVELS
from .description import Description
from .errors import SetupError
from .files import read_bytes
from .ops import OPS
from .report import Report
from .result import MISSING, UNREADABLE, Result

MAX_BYTES = 8 * 2**20
MAX_WILDCARDS = 1000
"""Each pattern with a `*` is tried on every result."""

_EVERY_BACKEND = "*"
_HEADING = re.compile(r"\[(?P<backend>.+?)\]\s*(#.*)?")
_ENTRY = re.compile(r"(?P<pattern>[a-zA-Z0-9_./*+-]{1,200})\s*(#(?P<reason>.*))?")
_PREAMBLE = "# Known failures. Each line is a case's id, in which * stands for any text, then # and the reason."
_NO_REASON = "no reason given"


@dataclass(frozen=True)
class Entry:
    line: int
    backend: str
    pattern: str
    reason: str

    def is_for(self, backend: str) -> bool:
        return self.backend in (_EVERY_BACKEND, _plain(backend))

    def matches(self, case: str) -> bool:
        return fnmatchcase(case, self.pattern)


def _plain(backend: str) -> str:
    """`./Mine.py` is `mine.py`."""
    return os.path.normpath(backend.strip()).lower()


class KnownFailures:
    def __init__(self, text: str = "", source: str = "") -> None:
        self.text, self.source = text, source
        self.lines = re.split(r"\r\n|\r|\n", text.rstrip()) if text.strip() else []
        self.headings: dict[int, str] = {}
        self.entries: list[Entry] = []
        backend = _EVERY_BACKEND
        for number, line in enumerate(map(str.strip, self.lines), 1):
            if heading := _HEADING.fullmatch(line):
                backend = self.headings[number] = _plain(heading["backend"])
            elif entry := _ENTRY.fullmatch(line):
                reason = (entry["reason"] or "").strip() or _NO_REASON
                self.entries.append(Entry(number, backend, entry["pattern"].lower(), reason))
            elif line and not line.startswith("#"):
                raise SetupError(f"{source}, line {number}: {line!r:.100} is not `PATTERN  # reason` or `[BACKEND]`")
        self._wild = [entry for entry in self.entries if "*" in entry.pattern]
        if len(self._wild) > MAX_WILDCARDS:
            raise SetupError(f"{source} has {len(self._wild):,} patterns with a *; the limit is {MAX_WILDCARDS:,}")
        self._by_pattern: dict[str, list[Entry]] = defaultdict(list)
        for each in self.entries:
            self._by_pattern[each.pattern].append(each)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls(read_bytes(path, MAX_BYTES).decode("utf-8-sig"), str(path))
        except UnicodeDecodeError as error:
            raise SetupError(f"{path} is not UTF-8 text: {error}") from None

    def _covering(self, result: Result) -> list[Entry]:
        entries = [*self._by_pattern.get(result.case, ()), *(each for each in self._wild if each.matches(result.case))]
        return [entry for entry in entries if entry.is_for(result.backend)]

    def reason(self, result: Result) -> str | None:
        """Why this failure is expected, if it is. An entry for the case itself comes before a pattern."""
        return next((entry.reason for entry in self._covering(result)), None) if _can_be_known(result) else None

    def stale(self, report: Report) -> Iterator[tuple[Entry, str]]:
        """The entries that the run shows to excuse nothing, each with what was found."""
        covered: dict[Entry, list[Result]] = defaultdict(list)
        for result in report.results:
            for entry in self._covering(result):
                covered[entry].append(result)
        levels = {case.id: case.level for op in self._ops_named() for case in OPS[op].cases}
        for entry in self.entries:
            results = covered[entry]
            if any(result.failed for result in results):
                continue
            cases = list(filter(entry.matches, levels)) if "*" in entry.pattern else levels.keys() & {entry.pattern}
            backends = [backend for backend in report.backends if entry.is_for(backend.name)]
            if not cases:
                yield entry, "matches no case"
            elif results and _all_ran({case: levels[case] for case in cases}, backends, results):
                yield entry, "passes" if any(result.verdict == "pass" for result in results) else "is unsupported"

    def _ops_named(self) -> list[str]:
        """Building every op's cases would slow the rerun of one."""
        starts = {pattern.partition("/")[0] for pattern in self._by_pattern}
        return [op for op in OPS if op in starts or any("*" in start for start in starts)]

    def notes(self, report: Report) -> list[str]:
        notes = [f"{self.source}, line {entry.line}: {entry.pattern} {state}" for entry, state in self.stale(report)]
        present = {_EVERY_BACKEND, *(_plain(backend.name) for backend in report.backends)}
        if self.entries and not any(entry.backend in present for entry in self.entries):
            notes.append(f"{self.source}: no entry is for {' or '.join(backend.name for backend in report.backends)}")
        return notes

    def updated(self, report: Report) -> str:
        """The text with the report's other failures added. Entries that now pass become comments."""
        lines = list(self.lines)
        for entry, state in self.stale(report):
            if state == "passes":
                lines[entry.line - 1] = f"# now passes: {lines[entry.line - 1].strip()}"
        lines = lines or [_PREAMBLE]
        reasons = {
            (finding.backend, case): "; ".join([finding.symptom, *finding.clues()[:1]])
            for finding in report.findings
            for case in finding.cases
        }
        # A file for one backend has no headings, so that it serves that kernel under any name.
        has_sections = len(report.backends) > 1 or bool(self.headings)
        section = next(reversed(self.headings.values()), _EVERY_BACKEND)
        for result in report.results:
            if _can_be_known(result) and self.reason(result) is None:
                if has_sections and section != _plain(result.backend):
                    section = _plain(result.backend)
                    lines += ["", f"[{result.backend}]"]
                reason = result.known or reasons.get((result.backend, result.case), result.verdict)
                lines.append(f"{result.case}  # {' '.join(reason.split())}")
        newline = "\r\n" if "\r\n" in self.text else "\n"
        return newline.join([*lines, ""])


def _can_be_known(result: Result) -> bool:
    """An answer that is missing or unreadable says nothing about the kernel."""
    return result.failed and result.kind not in (MISSING, UNREADABLE)


def _all_ran(levels: dict[str, str], backends: Sequence[Description], results: Sequence[Result]) -> bool:
    ran = {(result.backend, result.case) for result in results}
    return all(
        (backend.name, case) in ran
        for backend in backends
        for case, level in levels.items()
        if level not in CLAIMED_LEVELS or level in backend.claims
    )
