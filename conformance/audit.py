"""Measures the suite on its own catalogue: every fault must be caught, and no sound kernel may fail."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .case import Case
from .catalogue import Kernel, set_salt
from .diagnosis import diagnose
from .ops import OPS
from .outcome import Outcome, attempt_all
from .precision import ARITHMETICS, STRICT
from .record import Record
from .selection import select
from .trial import Trial


@dataclass
class Score:
    op: str
    name: str
    description: str
    is_sound: bool
    is_deterministic: bool
    failed_case: str = ""
    """The first that it fails."""
    message: str = ""
    diagnosed: list[str] | None = None
    """The faults that the diagnosis names, if it was asked for."""

    @property
    def as_it_should_be(self) -> bool:
        return self.is_sound != bool(self.failed_case) and set(self.diagnosed or ()) <= {self.name}


def audit(op: str, text: str = "", *, with_diagnosis: bool = False) -> list[Score]:
    """Each kernel whose name holds `text` runs until its first failure."""
    kernels = [kernel for kernel in OPS[op].kernels if text in kernel.name]
    scores = _first_failures(op, kernels)
    if with_diagnosis:
        trials = {case.id: Trial.of(case) for case in select([op]).cases}
        for kernel, score in zip(kernels, scores):
            if not kernel.is_sound:
                score.diagnosed = _diagnosed(kernel, trials)
    return scores


def false_alarms(op: str, text: str = "") -> list[Score]:
    """One run of a random op's sound kernels, on random numbers that no run has seen."""
    salt = secrets.randbits(63)
    set_salt(salt)
    scores = _first_failures(op, [kernel for kernel in OPS[op].kernels if kernel.is_sound and text in kernel.name])
    set_salt(0)
    for score in scores:
        score.message += f" (salt {salt})" * bool(score.failed_case)
    return scores


def _first_failures(op: str, kernels: Sequence[Kernel]) -> list[Score]:
    random = OPS[op].judge.random
    scores = [Score(op, each.name, each.description, each.is_sound, each.repeatable and not random) for each in kernels]
    for case in sorted(select([op]).cases, key=lambda case: case.level == "large"):
        trials: dict[str, Trial] = {}
        for kernel, score in zip(kernels, scores):
            if score.failed_case or not _runs(kernel, case):
                continue
            if kernel.arithmetic not in trials:
                trials[kernel.arithmetic] = Trial.of(case, ARITHMETICS[kernel.arithmetic])
            trial = trials[kernel.arithmetic]
            if deviation := trial.rule(_outcomes(kernel, trial)).deviation:
                score.failed_case, score.message = case.id, deviation.message
    return scores


def _diagnosed(kernel: Kernel, trials: dict[str, Trial]) -> list[str]:
    chosen = (trial for trial in trials.values() if _runs(kernel, trial.case))
    records = [Record.of(kernel.name, trial, _outcomes(kernel, trial)) for trial in chosen]
    return [finding.fault for finding in diagnose(records, STRICT, trials.__getitem__) if finding.fault]


def _runs(kernel: Kernel, case: Case) -> bool:
    return case.level != "stream" or kernel.claims_stream


@np.errstate(all="ignore")
def _outcomes(kernel: Kernel, trial: Trial) -> list[Outcome]:
    return attempt_all(kernel.function, trial.calls)
