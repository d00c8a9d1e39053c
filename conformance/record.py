"""A result, with the evidence that a diagnosis needs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from .files import tensors_from_bytes, tensors_to_bytes
from .judge import Trait
from .outcome import Outcome
from .report import from_json, to_json
from .result import Result, result_of
from .trial import Trial


@dataclass
class Record:
    result: Result
    traits: dict[str, Trait] = field(default_factory=dict)
    """Of the call that failed, or else of the first. None if it is invalid, or passed and could have been refused."""
    size: int = 0
    outcomes: list[Outcome] = field(default_factory=list)
    """Kept for a failure."""

    @classmethod
    def of(
        cls, backend: str, trial: Trial, outcomes: Sequence[Outcome], log: str = "", command: list[str] | None = None
    ) -> Self:
        ruling = trial.rule(outcomes)
        result = result_of(backend, trial, ruling, log, command)
        # Where any answer passes, a pass is no evidence.
        is_open = trial.case.level == "edge" and not result.failed and trial.may_refuse()
        traits = {} if is_open or trial.case.level == "errors" else trial.traits(ruling.call_number or 0)
        size = sum(each.size for call in trial.calls for each in call.inputs)
        size += sum(each.size for outcome in outcomes for each in outcome.outputs)
        return cls(result, traits, size, list(outcomes) if result.failed else [])

    def packed(self) -> tuple[Any, ...]:
        """As plain values, which pytest-xdist can send between machines."""
        kept = self.outcomes if self.result.kind != "dtype" else []  # safetensors lacks some dtypes
        outcomes = [(each.status, tensors_to_bytes(dict(zip("0123456789", each.outputs)))) for each in kept]
        traits = {name: np.asarray(value).item() for name, value in self.traits.items()}
        return to_json(self.result), traits, self.size, outcomes

    @classmethod
    def unpacked(cls, packed: Sequence[Any]) -> Self:
        result, traits, size, outcomes = packed
        record = cls(from_json(Result, result, "result"), traits, size)
        for status, data in outcomes:
            outputs = tensors_from_bytes(data, "a worker's record")
            record.outcomes.append(Outcome(status, tuple(outputs[name] for name in sorted(outputs))))
        return record
