"""Findings that someone has traced to their cause: a folder with `findings.toml` and the scripts."""

import dataclasses
import fnmatch
import re
import tomllib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from opconform.spec import OPS, attributes, every_op
from opconform.spec.rules import rules_of

from ..errors import SetupError
from ..files import read_bytes
from ..report import PROCESSOR_FLAGS, from_json
from ..result import Result
from .kinds import kind_of

RULES = {rule.label: rule.text for module in (attributes, every_op, *OPS.values()) for rule in rules_of(module)}
_KINDS = ("wrong-result", "crash", "refusal")
_MAX_BYTES = 2**20


@dataclass
class Traced:
    """One `[[finding]]`."""

    id: str
    title: str
    kind: str
    rule: str
    backends: list[str]
    cause: str
    script: str
    cases: list[str] = field(default_factory=list)
    symptoms: list[str] = field(default_factory=list)
    message: str = ""
    found_by: str = ""
    processors: str = ""
    """`with FLAG` or `without FLAG`, if the fault is in code that only some processors run."""

    def applies_to(self, processor: str) -> bool:
        word, _, flag = self.processors.partition(" ")
        return not flag or (flag in processor.split(", ")) == (word == "with")

    def covers(self, failure: Result) -> bool:
        return (
            failure.backend in self.backends
            and (self.kind != "refusal" or kind_of(failure) == "refusal")  # a wide pattern must not play down a crash
            and (not self.symptoms or failure.kind in self.symptoms)
            and self.message in failure.message
            and any(pattern.match(failure.case) for pattern in self._patterns)
        )

    @cached_property
    def _patterns(self) -> list[re.Pattern[str]]:
        return [re.compile(fnmatch.translate(pattern), re.IGNORECASE) for pattern in self.cases]


def load_traced(folder: Path) -> list[tuple[Traced, str]]:
    """Each finding, with the text of its script."""
    path = folder / "findings.toml"
    try:
        document = tomllib.loads(_read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f"{path} is not valid TOML: {error}") from None
    except RecursionError:
        raise SetupError(f"{path} is nested too deeply") from None
    entries = document.pop("finding", [])
    if document or not isinstance(entries, list):
        raise SetupError(f"{path} may hold only [[finding]] tables, but has {next(iter(document), '[finding]')!r}")

    findings: dict[str, tuple[Traced, str]] = {}
    for number, entry in enumerate(entries, 1):
        try:
            finding = _finding(entry)
            if finding.id in findings:
                raise ValueError(f"an earlier finding has the id {finding.id!r}")
            if not (folder / finding.script).resolve().is_relative_to(folder.resolve()):
                raise ValueError(f"the script {finding.script!r} is not in {folder}")
        except ValueError as error:
            raise SetupError(f"{path}, finding {number}: {error}") from None
        findings[finding.id] = finding, _read_text(folder / finding.script).strip("\n")
    return list(findings.values())


def _finding(entry: Any) -> Traced:
    finding: Traced = from_json(Traced, entry, "finding")
    keys = [each.name for each in dataclasses.fields(Traced)]
    if unknown := sorted(set(entry) - set(keys)):
        raise ValueError(f"unknown key {unknown[0]!r}; the valid ones are {', '.join(keys)}")
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]*", finding.id):
        raise ValueError(f"the id {finding.id!r} may hold only letters, digits, dots, hyphens and underscores")
    finding.kind, finding.found_by = finding.kind.lower(), finding.found_by.lower()
    finding.processors = " ".join(finding.processors.lower().split())
    finding.symptoms = [symptom.lower() for symptom in finding.symptoms]
    if finding.kind not in _KINDS:
        raise ValueError(f"unknown kind {finding.kind!r}; the valid ones are {', '.join(_KINDS)}")
    if finding.rule not in RULES:
        raise ValueError(f"the spec has no rule {finding.rule!r}")
    if finding.found_by not in ("", "fuzz"):
        raise ValueError(f'found_by is {finding.found_by!r}; it can only be "fuzz"')
    if not re.fullmatch(rf"(with(out)? ({'|'.join(PROCESSOR_FLAGS)}))?", finding.processors):
        valid = f'"with" or "without", then one of {", ".join(PROCESSOR_FLAGS)}'
        raise ValueError(f"processors is {finding.processors!r}; it must be {valid}")
    if not finding.backends or not (finding.cases or finding.found_by):
        raise ValueError('it needs backends, and cases unless it has found_by = "fuzz"')
    return finding


def _read_text(path: Path) -> str:
    try:
        return read_bytes(path, _MAX_BYTES).decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        raise SetupError(f"{path} is not UTF-8 text: {error.reason} at byte {error.start}") from None
