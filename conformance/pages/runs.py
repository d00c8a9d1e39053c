"""Several JSON reports as one, fit to publish."""

import dataclasses
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..description import Description
from ..errors import SetupError
from ..goldens import store
from ..ops import OPS
from ..precision import ARITHMETICS
from ..report import Report, from_json, load_report
from ..result import Result, printable

_SHARED = ("suite_version", "goldens_digest", "arithmetic", "processor")
_LONGEST_TEXT = 600
_STRIP = re.compile("[0-9]{1,32}")


class CaseKey(NamedTuple):
    id: str
    op: str
    level: str
    dtype: str

    @classmethod
    def of(cls, result: Result) -> "CaseKey":
        return cls(result.case, result.op, result.level, result.dtype)


@dataclass
class Runs:
    report: Report
    incomplete: set[str]
    """The backends of runs that ended early."""
    cases: list[CaseKey]
    """Those of the runs, and the rest of the suite's if it is `whole_suite`."""
    whole_suite: bool
    """Whether the runs were made with the installed goldens, so that the cases they left out are known."""
    results: dict[str, list[Result]] = field(init=False)
    """By backend."""

    def __post_init__(self) -> None:
        self.results = {backend.name: [] for backend in self.report.backends}
        for result in self.report.results:
            self.results[result.backend].append(result)


def merge(paths: Sequence[Path]) -> Runs:
    """Refuses runs that one page could not describe truthfully."""
    reports = [_load(path) for path in paths]
    merged = dataclasses.replace(reports[0], stale_entries=[], backends=[], findings=[], results=[])
    backends: dict[str, tuple[Description, Path]] = {}
    sources: dict[tuple[str, str], Path] = {}
    for path, report in zip(paths, reports):
        for name in _SHARED:
            _require_same(name.replace("_", " "), (getattr(merged, name), paths[0]), (getattr(report, name), path))
        for backend in report.backends:
            first, first_path = backends.setdefault(backend.name, (backend, path))
            for name, value in vars(backend).items():
                _require_same(f"the {name} of {backend.name!r}", (getattr(first, name), first_path), (value, path))
        for result in report.results:
            key = result.backend, result.case
            if key in sources:
                raise SetupError(f"{key[0]!r} has two results for {key[1]!r}, in {sources[key]} and in {path}")
            sources[key] = path
        merged.stale_entries += report.stale_entries
        merged.findings += report.findings
        merged.results += report.results
    merged.backends = [backend for backend, _ in backends.values()]
    merged.complete = all(report.complete for report in reports)

    names = _public_names(list(backends))
    incomplete = {names[backend.name] for report in reports if not report.complete for backend in report.backends}
    _make_public(merged, names)
    cases = set(map(CaseKey.of, merged.results))
    whole_suite = merged.goldens_digest == store.digest()
    if whole_suite:
        cases |= {CaseKey(case.id, case.op, case.level, case.dtype) for op in OPS.values() for case in op.cases}
    return Runs(merged, incomplete, sorted(cases), whole_suite)


def _require_same(what: str, one: tuple[object, Path], other: tuple[object, Path]) -> None:
    if one[0] != other[0]:
        raise SetupError(
            f"cannot merge runs that differ in {what}: {one[1]} has {one[0]!r}, and {other[1]} has {other[0]!r}; "
            "render them separately"
        )


def _load(path: Path) -> Report:
    try:
        report = load_report(path)
        _check(report)
    except ValueError as error:
        raise SetupError(f"{path} is damaged: {error}") from None
    return report


def _check(report: Report) -> None:
    """What the pages rely on, beyond the types of the fields."""
    if report.arithmetic not in ARITHMETICS:
        raise ValueError(f"it has the unknown arithmetic {report.arithmetic!r}")
    names = {backend.name for backend in report.backends}
    if not names:
        raise ValueError("it lists no backend")
    for result in report.results:
        if result.backend not in names:
            raise ValueError(f"it has a result of {result.backend!r}, which is not among its backends")
        if not all(map(str.isidentifier, (result.op, result.level, result.dtype))):
            raise ValueError(f"the op, level or dtype of {result.case!r} is not a name")
        if result.error_map is not None and not from_json(ErrorMap, result.error_map, "error_map").is_drawable():
            raise ValueError(f"the error_map of {result.case!r} is malformed")
    failures = {(result.backend, result.case) for result in report.results if result.failed}
    for finding in report.findings:
        for case in finding.cases:
            if (finding.backend, case) not in failures:
                raise ValueError(f"a finding names {case!r}, which {finding.backend!r} did not fail")


@dataclass
class Axis:
    name: str
    size: int
    first: int
    last: int
    strip: str


@dataclass
class Grid:
    axes: list[int]
    rows: list[str]


@dataclass
class ErrorMap:
    """The form of what `error_map.error_map` returns."""

    wrong: int
    elements: int
    axes: list[Axis]
    grid: Grid | None = None

    def is_drawable(self) -> bool:
        strips = [axis.strip for axis in self.axes]
        if grid := self.grid:
            strips += grid.rows
            if len(grid.axes) != 2 or not set(grid.axes) <= set(range(len(self.axes))) or not 0 < len(grid.rows) <= 32:
                return False
        return all(map(_STRIP.fullmatch, strips))


def _public_names(names: Sequence[str]) -> dict[str, str]:
    """A backend given by an absolute path goes by its file's name, numbered if another has that name too."""
    public: dict[str, str] = {}
    seen: Counter[str] = Counter()
    for name in names:
        short = candidate = _public(_without_folders(name))
        while candidate in public.values():
            seen[short] += 1
            candidate = f"{short} ({seen[short] + 1})"
        public[name] = candidate
    return public


def _without_folders(name: str) -> str:
    return os.path.basename(name) if os.path.isabs(name) else name


def _public(text: str) -> str:
    text = printable(text).encode(errors="backslashreplace").decode()
    return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…"


def _make_public(report: Report, names: dict[str, str]) -> None:
    """Drop local folders and control characters, and clip long texts."""
    report.processor = _public(report.processor)
    report.stale_entries = list(dict.fromkeys(map(_public, report.stale_entries)))
    report.backends = [
        dataclasses.replace(
            backend,
            name=names[backend.name],
            version=_public(backend.version),
            route=_public(backend.route),
            settings={_public(key): _public(value) for key, value in backend.settings.items()},
        )
        for backend in report.backends
    ]
    for finding in report.findings:
        finding.backend = names.get(finding.backend, "")
    for result in report.results:
        given, result.backend = result.backend, names[result.backend]
        if result.verdict != "pass":
            file = _without_folders(given)
            result.message = _public(result.message.replace(given, file))
            result.rerun = printable(result.rerun.replace(given, file))
            result.log = printable(result.log.replace(given, file))[-_LONGEST_TEXT:]
            result.known = result.known and _public(result.known)
