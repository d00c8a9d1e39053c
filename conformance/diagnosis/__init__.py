"""Groups one backend's failures on one op by cause, and says what it can about each group."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache

from ..ops import OPS
from ..precision import ARITHMETICS, STRICT, Arithmetic
from ..record import Record
from ..report import Finding
from ..trial import Trial
from .conditions import shared_condition, split_by_condition
from .location import locate
from .matching import match_faults

_SYMPTOMS = {
    "value": "wrong values",
    "shape": "wrong shape",
    "dtype": "wrong dtype",
    "refused": "valid calls refused",
    "accepted": "invalid calls accepted",
    "changed-input": "inputs changed",
    "malformed": "malformed results",
    "missing": "no answer written",
    "unreadable": "files that cannot be judged",
    "crash": "crashes",
    "timeout": "no answer in time",
}


def diagnose(
    records: Sequence[Record], arithmetic: Arithmetic, trial_of: Callable[[str], Trial] | None = None
) -> list[Finding]:
    """`trial_of` gives a case's trial by its id, for a caller that has them made already."""
    failing = sorted((record for record in records if record.result.failed), key=lambda record: record.size)
    if not failing:
        return []
    passing = sorted((record for record in records if record.result.verdict == "pass"), key=lambda record: record.size)
    backend, op = failing[0].result.backend, OPS[failing[0].result.op]
    cases = {case.id: case for case in op.cases}
    trial_of = trial_of or lru_cache(4)(lambda case_id: Trial.of(cases[case_id], arithmetic))

    def finding(group: Sequence[Record], condition: str) -> Finding:
        symptom = ", ".join(dict.fromkeys(_symptom(record) for record in group))
        ids = [record.result.case for record in group]
        found = Finding(backend, op.name, symptom, ids, condition, locate([record.result for record in group]))
        if arithmetic == STRICT and not op.judge.random:
            found.passes_under = _passes_under(group, trial_of)
        return found

    findings = []
    for kernel, group in match_faults(op, failing, passing, trial_of):
        findings.append(finding(group, shared_condition(group, passing)))
        findings[-1].fault, findings[-1].matches = kernel.name, kernel.description

    explained = {case for found in findings for case in found.cases}
    by_symptom = defaultdict(list)
    for record in failing:
        if record.result.case not in explained:
            by_symptom[_symptom(record)].append(record)
    for alike in by_symptom.values():
        findings += [finding(group, condition) for group, condition in split_by_condition(alike, passing)]
    return sorted(findings, key=lambda found: -len(found.cases))


def _symptom(record: Record) -> str:
    result = record.result
    symptom = _SYMPTOMS.get(result.kind, f"breaks {result.rule}")
    return f"{symptom} on invalid calls" if result.level == "errors" and result.verdict != "fail" else symptom


def _passes_under(group: Sequence[Record], trial_of: Callable[[str], Trial]) -> str:
    def passes(record: Record, arithmetic: Arithmetic) -> bool:
        if not record.outcomes or record.result.level == "errors":
            return False
        strict = trial_of(record.result.case)
        return Trial(strict.case, strict.calls, arithmetic, True).rule(record.outcomes).verdict == "pass"

    declared = (each for each in ARITHMETICS.values() if each != STRICT)
    return next((each.name for each in declared if all(passes(record, each) for record in group)), "")
