"""A run's report, and its JSON form."""

import dataclasses
import gzip
import platform
import re
import types
import typing
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from .description import Description
from .errors import SetupError
from .files import json_by_lines, read_json, write_atomically
from .goldens import store
from .result import VERDICTS, Result

FORMAT = 1
PROCESSOR_FLAGS = ("avx2", "avx512f", "avx512_bf16", "asimd", "sve")
"""The vector extensions that a report records."""


@dataclass
class Finding:
    """Failures that seem to have one cause. A field is empty where the evidence is weak."""

    backend: str
    op: str
    symptom: str
    cases: list[str]
    """The smallest first."""
    condition: str = ""
    location: str = ""
    matches: str = ""
    """The description of the catalogued fault that gives the same outputs."""
    fault: str = ""
    """Its name."""
    passes_under: str = ""
    """An arithmetic under which all these cases pass."""

    def clues(self) -> list[str]:
        matches = self.matches and f"matches: {self.matches}"
        passes_under = self.passes_under and f"these cases pass with --arithmetic {self.passes_under}"
        return [clue for clue in (matches, self.condition, self.location, passes_under) if clue]


@dataclass
class Report:
    suite_version: str
    goldens_digest: str
    processor: str
    arithmetic: str
    complete: bool = True
    """False if the run was interrupted or stopped early."""
    stale_entries: list[str] = field(default_factory=list)
    """Remarks on entries of the known-failures file that excuse nothing."""
    backends: list[Description] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)

    def idle_backends(self) -> list[str]:
        """Those that ran no case."""
        busy = {result.backend for result in self.results if result.verdict != "unsupported"}
        return [backend.name for backend in self.backends if backend.name not in busy]

    def conforms(self) -> bool:
        unexcused = any(result.failed and result.known is None for result in self.results)
        return self.complete and not unexcused and not self.idle_backends()

    def save(self, path: Path) -> None:
        """A name that ends in `.gz` gets a gzipped file."""
        data = json_by_lines({"format": FORMAT, **to_json(self)}).encode()
        write_atomically(path, gzip.compress(data, mtime=0) if path.suffix.lower() == ".gz" else data)


def new_report(arithmetic: str, backends: list[Description]) -> Report:
    return Report(version("opconform"), store.digest(), processor(), arithmetic, backends=backends)


def processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    model = re.search(r"model name\s*: (.*)", text)
    vectors = [flag for flag in PROCESSOR_FLAGS if re.search(rf"\b{flag}\b", text)]
    return ", ".join(filter(None, [model[1] if model else platform.processor(), platform.machine(), *vectors]))


def to_json(value: Any) -> Any:
    """Records become objects, without the fields that hold nothing."""
    if dataclasses.is_dataclass(value):
        fields = [(each, getattr(value, each.name)) for each in dataclasses.fields(value)]
        return {each.name: to_json(held) for each, held in fields if not (held in (None, "") and held == each.default)}
    return [to_json(entry) for entry in value] if isinstance(value, list) else value


def load_report(path: Path) -> Report:
    document = read_json(path)
    found = document.get("format") if isinstance(document, dict) else None
    if found != FORMAT or "results" not in document:
        newer = "; upgrade opconform to read it" if isinstance(found, int) and found > FORMAT else ""
        raise SetupError(f"{path} is not an opconform report of format {FORMAT}{newer}")
    try:
        report: Report = from_json(Report, document, "report")
    except (ValueError, OverflowError) as error:
        raise SetupError(f"{path} is damaged: {error}") from None
    for result in report.results:
        if result.verdict not in VERDICTS:
            raise SetupError(f"{path} is damaged: {result.case} has the unknown verdict {result.verdict!r}")
    return report


def from_json(kind: Any, value: Any, where: str) -> Any:
    """The inverse of `to_json`. Raises ValueError, naming the place, if the value is not of that kind."""
    if isinstance(kind, types.UnionType):  # X | None
        return None if value is None else from_json(typing.get_args(kind)[0], value, where)
    if kind is Any:
        return value
    if kind is float and (type(value) in (int, float) or value in ("NaN", "Infinity", "-Infinity")):
        return float(value)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind) and isinstance(value, dict):
        kinds = {each.name: each.type for each in dataclasses.fields(kind) if each.name in value}
        try:
            return kind(**{name: from_json(each, value[name], f"{where}.{name}") for name, each in kinds.items()})
        except TypeError as error:
            raise ValueError(f"{where} is {str(error).partition('() ')[2]}") from None
    if type(value) is not (typing.get_origin(kind) or kind):
        raise ValueError(f"{where} should not be {value!r:.60}")
    if isinstance(value, list):
        return [from_json(typing.get_args(kind)[0], entry, f"{where}[{i}]") for i, entry in enumerate(value)]
    if isinstance(value, dict):
        return {key: from_json(typing.get_args(kind)[1], entry, f"{where}.{key}") for key, entry in value.items()}
    return value
