"""Collects a run's results, and makes the report."""

from collections import defaultdict
from dataclasses import dataclass, field

from .case import LEVELS
from .description import Description
from .diagnosis import diagnose
from .ops import OPS
from .precision import Arithmetic
from .record import Record
from .report import Report, new_report

_EVIDENCE_BYTES = 256 * 2**20
"""Past this much, the outputs of failing cases are not kept."""


@dataclass
class Ledger:
    arithmetic: Arithmetic
    backends: list[Description]
    records: list[Record] = field(default_factory=list)
    complete: bool = True
    _kept_bytes: int = 0

    def add(self, record: Record) -> None:
        size = sum(output.nbytes for outcome in record.outcomes for output in outcome.outputs)
        if size > 2**16 and self._kept_bytes + size > _EVIDENCE_BYTES:
            record.outcomes = []
        else:
            self._kept_bytes += size
        self.records.append(record)

    def interrupt(self) -> None:
        """After Ctrl-C the report must come at once, so the outputs that a slow diagnosis works on are dropped."""
        self.complete = False
        for record in self.records:
            record.outcomes = []

    def report(self) -> Report:
        groups: dict[tuple[str, str], list[Record]] = defaultdict(list)
        for record in self.records:
            groups[record.result.backend, record.result.op].append(record)
        report = new_report(self.arithmetic.name, self.backends)
        report.complete = self.complete
        for key in ((backend.name, op) for backend in self.backends for op in OPS):
            records = sorted(groups[key], key=lambda record: (LEVELS.index(record.result.level), record.result.case))
            report.results += [record.result for record in records]
            report.findings += diagnose(records, self.arithmetic)
        return report
