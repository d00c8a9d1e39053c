"""Reads what a user's program wrote into an export."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from opconform.spec.every_op import OUTPUT_TYPES

from ..case import CLAIMED_LEVELS, Call
from ..description import Description
from ..errors import SetupError
from ..files import read_bytes, read_json, tensors_from_bytes
from ..judge import Deviation
from ..ops import OPS
from ..outcome import MAX_MESSAGE, Outcome, Status, returned
from ..record import Record
from ..report import from_json
from ..result import MISSING, UNREADABLE, result_of
from ..selection import ops_named
from ..trial import Ruling, Trial
from ..worker import LOG_BYTES
from .export import CASE, listed_calls

BACKEND = "backend.json"
MAX_JSON_BYTES = 2**20
_STATUSES: dict[str, Status] = {
    "refused": "refused",
    "unsupported": "unsupported",
    "crashed": "crash",
    "timeout": "timeout",
}


@dataclass
class _BackendFile:
    name: str = ""
    version: str = ""
    ops: list[str] = field(default_factory=list)
    claims: list[str] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)


@dataclass
class _StatusFile:
    status: str
    message: str | None = None
    log: str | None = None


_File = TypeVar("_File", _BackendFile, _StatusFile)


class _NoAnswer(Exception):
    pass


def read_description(root: Path) -> Description:
    path = root / BACKEND
    said = _read(_BackendFile, _within(root, path)) if path.exists() else _BackendFile()
    name, claims = said.name.strip() or root.resolve().name, [claim.strip().lower() for claim in said.claims]
    try:
        if not name.isprintable() or len(name) > 100:
            raise SetupError("the name is not one line of at most 100 characters")
        if not set(claims) <= set(CLAIMED_LEVELS):
            raise SetupError(f"it claims {said.claims}; a backend can claim {' and '.join(CLAIMED_LEVELS)}")
        ops = [op.name for op in ops_named(said.ops)]
    except SetupError as error:
        raise SetupError(f"{path}: {error}") from None
    return Description(name, ops, claims, said.version, "a program, through exported files", said.settings)


def judge_answers(root: Path, backend: str, trial: Trial, digest: str) -> tuple[Record, str]:
    """The record, and what is wrong with the case's files, if anything."""
    folder, command = root / trial.case.id, ["opconform", "check", str(root)]
    listed = listed_calls(trial.calls, digest)
    outcomes: list[Outcome] = []
    try:
        _require_same_calls(_within(root, folder / CASE), listed)
        for call, names in zip(trial.calls, listed):
            inputs, outputs, status = (_within(root, folder / names[key]) for key in ("inputs", "outputs", "status"))
            _require_same_inputs(inputs, call)
            outcome, log = _read_answer(call.op, outputs, status)
            outcomes.append(outcome)
            if outcome.status != "returned":
                break
    except (_NoAnswer, SetupError) as error:
        kind = MISSING if isinstance(error, _NoAnswer) else UNREADABLE
        ruling = Ruling("fail", Deviation(OUTPUT_TYPES, kind, str(error)), call_number=len(outcomes))
        return Record(result_of(backend, trial, ruling, command=command)), str(error)
    return Record.of(backend, trial, outcomes, log, command), ""


def _read_answer(op: str, outputs: Path, status: Path) -> tuple[Outcome, str]:
    if outputs.exists() and status.exists():
        raise SetupError(f"{outputs} and {status.name} both answer one call; write only one of them")
    if status.exists():
        said = _read(_StatusFile, status)
        word = said.status.strip().lower()
        if word not in _STATUSES:
            raise SetupError(f"{status} has the status {said.status!r:.60}; the valid ones are {', '.join(_STATUSES)}")
        message = (said.message or f"the program wrote the status {word}")[:MAX_MESSAGE]
        return Outcome(_STATUSES[word], message=message), (said.log or "")[-LOG_BYTES:]
    if outputs.exists():
        tensors, names = tensors_from_bytes(read_bytes(outputs), outputs), OPS[op].spec.OUTPUTS
        if set(tensors) != set(names):
            raise SetupError(f"{outputs} holds the tensors {sorted(tensors)!r:.200}; required {', '.join(names)}")
        return returned(op, tuple(tensors[name] for name in names)), ""
    call = outputs.name.rpartition("-")[0]
    stale = next(outputs.parent.glob(f"{call}-*"), None)
    hint = f"; {stale.name} has another name, so it may answer another export" if stale else ""
    raise _NoAnswer(f"there is no {outputs}, nor {status.name}{hint}")


def _read(kind: type[_File], path: Path) -> _File:
    """A key that is not known may be a misspelt one, so it is refused."""
    document, keys = read_json(path, MAX_JSON_BYTES), [each.name for each in dataclasses.fields(kind)]
    if not isinstance(document, dict):
        raise SetupError(f"{path} does not hold a JSON object")
    if unknown := [key for key in document if key not in keys]:
        raise SetupError(f"{path} has the key {unknown[0]!r:.60}; the valid ones are {', '.join(keys)}")
    try:
        return from_json(kind, document, "object")
    except ValueError as error:
        raise SetupError(f"{path}: {error}") from None


def _within(root: Path, path: Path) -> Path:
    try:
        if path.resolve().is_relative_to(root.resolve()):
            return path
    except RuntimeError:  # a loop of links
        pass
    raise SetupError(f"{path} is a link that does not lead into {root}")


def _require_same_calls(path: Path, listed: Sequence[dict[str, Any]]) -> None:
    document = read_json(path, MAX_JSON_BYTES)
    if not isinstance(document, dict) or document.get("calls") != listed:
        raise SetupError(f"{path} has changed since it was exported")


def _require_same_inputs(path: Path, call: Call) -> None:
    found = tensors_from_bytes(read_bytes(path), path)
    for name, wanted in zip(OPS[call.op].spec.INPUTS, call.inputs):
        held = found.get(name)
        if held is None or (held.dtype, held.shape, held.tobytes()) != (wanted.dtype, wanted.shape, wanted.tobytes()):
            raise SetupError(f"{path} has changed since it was exported")
