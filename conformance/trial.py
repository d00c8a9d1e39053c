"""Rules on what a kernel did with a case's calls. Every way into the suite ends here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from opconform.spec import every_op

from . import reference
from .case import Call, Case, Tensors
from .goldens import store
from .judge import Accuracy, Deviation, Trait
from .ops import OPS
from .outcome import Outcome
from .precision import STRICT, Arithmetic

_SYMPTOMS = {
    "crash": every_op.ACCEPTS,
    "timeout": every_op.ACCEPTS,
    "changed-input": every_op.INPUTS_UNCHANGED,
    "malformed": every_op.OUTPUT_TYPES,
}


class Ruling(NamedTuple):
    verdict: str
    deviation: Deviation | None = None
    accuracy: Accuracy | None = None
    reason: str = ""
    """Why the case is unsupported."""
    call_number: int | None = None
    """From 0, if one call alone is at fault."""


@dataclass
class Trial:
    """A case with its tensors made. What each call must give is worked out when first needed, and kept."""

    case: Case
    calls: list[Call]
    arithmetic: Arithmetic = STRICT
    from_goldens: bool = False

    def __post_init__(self) -> None:
        self.judge = OPS[self.case.op].judge
        self._expected: dict[int, Tensors] = {}
        self._traits: dict[int, dict[str, Trait]] = {}

    @classmethod
    def of(cls, case: Case, arithmetic: Arithmetic = STRICT) -> Self:
        """For one of the suite's own cases."""
        goldens = store.load(case.op)
        entries = goldens.entry(case)["calls"]
        if case.level == "large":
            return cls(case, case.make_calls(), arithmetic, True)
        inputs = [tuple(goldens.named(entry["inputs"]).values()) for entry in entries]
        calls = [Call(case.op, tensors, case.attrs_of(step)) for tensors, step in zip(inputs, case.steps)]
        return cls(case, calls, arithmetic, True)

    @classmethod
    def of_call(cls, call: Call, arithmetic: Arithmetic = STRICT) -> Self:
        """For any valid call."""
        return cls(Case(call.op, "core", "", "", (), ()), [call], arithmetic)

    @np.errstate(all="ignore")
    def expected(self, number: int) -> Tensors:
        if number not in self._expected:
            self._expected[number] = self._work_out(number)
        return self._expected[number]

    def _work_out(self, number: int) -> Tensors:
        call = self.calls[number]
        if not self.from_goldens:
            return reference.vouched_reference(call, self.arithmetic)
        goldens = store.load(call.op)
        entry = goldens.entries[self.case.id]["calls"][number]
        if self.case.level == "large":
            return reference.vouched_reference(call, self.arithmetic, entry["sample"])
        if self.arithmetic == STRICT or self.judge.random:
            return goldens.named(entry["expected"])
        return self.judge.reference(call, self.arithmetic)

    @np.errstate(all="ignore")
    def traits(self, number: int) -> dict[str, Trait]:
        if number not in self._traits:
            self._traits[number] = {"dtype": self.case.dtype, **self.judge.traits(self.calls[number])}
        return self._traits[number]

    @np.errstate(all="ignore")
    def may_refuse(self) -> bool:
        return self.judge.may_refuse(self.calls[0])

    @np.errstate(all="ignore")
    def rule(self, outcomes: Sequence[Outcome]) -> Ruling:
        """The outcomes are those of the calls in order, up to the first that did not return."""
        last = outcomes[-1]
        if last.status in ("crash", "timeout"):
            deviation = Deviation(_SYMPTOMS[last.status], last.status, last.message)
            return Ruling(last.status, deviation, call_number=len(outcomes) - 1)
        if self.case.level == "errors" and last.status != "unsupported":
            return self._rule_on_refusal(outcomes)

        accuracies = []
        try:
            for number, (call, outcome) in enumerate(zip(self.calls, outcomes)):
                if outcome.status == "unsupported":
                    return Ruling("unsupported", reason=outcome.message)
                if outcome.status in _SYMPTOMS:
                    raise Deviation(_SYMPTOMS[outcome.status], outcome.status, outcome.message)
                if outcome.status == "refused":
                    if self.judge.may_refuse(call):
                        return Ruling("pass")
                    raise Deviation(every_op.ACCEPTS, "refused", f"a valid call was refused: {outcome.message}")
                if self.case.level != "errors":
                    accuracies.append(self.judge.check(call, outcome.outputs, self.expected(number)))
        except Deviation as deviation:
            return Ruling("fail", deviation.with_traceback(None), call_number=number)
        try:
            self.judge.check_together(self.case, self.calls, [outcome.outputs for outcome in outcomes])
        except Deviation as deviation:
            return Ruling("fail", deviation.with_traceback(None))
        measured = [accuracy for accuracy in accuracies if accuracy]
        return Ruling("pass", accuracy=Accuracy(*map(max, zip(*measured))) if measured else None)

    def _rule_on_refusal(self, outcomes: Sequence[Outcome]) -> Ruling:
        """A refusal counts only from a kernel that has just run a valid call."""
        last = outcomes[-1]
        if len(outcomes) == 1:
            rule = _SYMPTOMS.get(last.status, every_op.ACCEPTS)
            what = "was refused" if last.status == "refused" else "went wrong"
            message = f"the valid call that comes before the invalid one {what}: {last.message}"
            return Ruling("fail", Deviation(rule, last.status, message), call_number=0)
        if last.status == "refused":
            return Ruling("pass")
        shapes = ", ".join(str(list(output.shape)) for output in last.outputs)
        message = "an invalid call was not refused: " + (last.message or f"it returned shape {shapes}")
        return Ruling("fail", Deviation(self.case.rules[0], "accepted", message), call_number=1)
