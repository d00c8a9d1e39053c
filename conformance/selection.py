"""Which cases a command asks for."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from .case import CLAIMED_LEVELS, LEVELS, Case
from .description import Description
from .errors import SetupError
from .ops import OPS, Op
from .precision import ARITHMETICS, Arithmetic


def _named(kind: str, name: str, valid: Collection[str]) -> str:
    """Letter case and underscores do not matter, so `LRNGrad` is `lrn_grad`."""
    for each in valid:
        if each.replace("_", "") == name.lower().replace("_", ""):
            return each
    raise SetupError(f"unknown {kind} {name!r}; the valid ones are {', '.join(valid)}")


def op_named(name: str) -> Op:
    return OPS[_named("op", name, OPS)]


def ops_named(names: Sequence[str]) -> list[Op]:
    """No names means every op."""
    chosen = [op_named(name) for name in names]
    return [op for op in OPS.values() if op in chosen or not chosen]


def dtypes_named(names: Sequence[str]) -> list[str]:
    valid = dict.fromkeys(dtype for op in OPS.values() for dtype in op.spec.DTYPES)
    return [_named("dtype", name, valid) for name in names]


def arithmetic_named(name: str) -> Arithmetic:
    return ARITHMETICS[_named("arithmetic", name, ARITHMETICS)]


@dataclass(frozen=True)
class Selection:
    cases: list[Case]
    named_levels: list[str]

    def includes(self, case: Case, backend: Description) -> bool:
        if case.level in CLAIMED_LEVELS:
            return case.level in self.named_levels or case.level in backend.claims
        return not (case.level == "large" and backend.name == "spec")


def select(
    ops: Sequence[str] = (), levels: Sequence[str] = (), dtypes: Sequence[str] = (), text: str = ""
) -> Selection:
    """`text` is part of a case's id. If it is a whole id, it means that case alone, at whatever level."""
    chosen_ops = ops_named(ops)
    levels = [_named("level", level, LEVELS) for level in levels]
    dtypes = dtypes_named(dtypes)
    text = text.lower()
    first, slash, _ = text.partition("/")
    if slash and first in OPS:  # spares building the other ops' cases
        chosen_ops = [op for op in chosen_ops if op.name == first]

    cases = [
        case
        for op in chosen_ops
        for case in sorted(op.cases, key=lambda case: LEVELS.index(case.level))
        if text in case.id and (not levels or case.level in levels) and (not dtypes or case.dtype in dtypes)
    ]
    if not cases:
        raise SetupError("no case matches; `opconform list --cases` shows them all")
    for case in cases:
        if case.id == text:
            return Selection([case], [case.level])
    return Selection(cases, levels)
