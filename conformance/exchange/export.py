"""Writes an export, and reads its index.

Every name in an export follows from a case of the suite, so no path is ever taken from a file.
"""

import hashlib
import json
import secrets
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ..case import CLAIMED_LEVELS, Call
from ..errors import SetupError
from ..files import SPELLING, json_by_lines, read_json, spelled, tensors_to_bytes
from ..ops import OPS
from ..report import from_json, to_json
from ..trial import Trial

FORMAT = 1
INDEX = "export.json"
CASE = "case.json"


@dataclass
class Entry:
    id: str
    """Also the case's folder."""
    op: str
    level: str
    dtype: str
    optional: bool
    """It is judged only for a program that claims its level."""
    digest: str


def digest_of(calls: Sequence[Call]) -> str:
    """It is part of each answer's name, so that an answer to other inputs is never taken for one to these."""
    digest = hashlib.sha256()
    for call in calls:
        layouts = [(each.dtype.name, each.shape) for each in call.inputs]
        digest.update(json.dumps([call.op, call.attrs, layouts], sort_keys=True).encode())
        for each in call.inputs:
            digest.update(each.tobytes())
    return digest.hexdigest()[:12]


def listed_calls(calls: Sequence[Call], digest: str) -> list[dict[str, Any]]:
    """The calls as case.json has them."""
    return [
        {
            "attrs": spelled(call.attrs),
            "inputs": f"inputs-{number}.safetensors",
            "outputs": f"answer-{number}-{digest}.safetensors",
            "status": f"answer-{number}-{digest}.json",
        }
        for number, call in enumerate(calls, 1)
    ]


def write_export(folder: Path, trials: Iterable[Trial], named_levels: Sequence[str]) -> int:
    """Returns the number of bytes written. If it cannot finish, it leaves nothing."""
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise SetupError(f"{folder} is not an empty folder; export to a new one")
        unfinished = folder / f".unfinished-{secrets.token_hex(4)}"
        unfinished.mkdir(parents=True)
        try:
            entries = [_write_case(unfinished, trial, named_levels) for trial in trials]
            index = {"format": FORMAT, "suite_version": version("opconform"), "spelling": SPELLING}
            (unfinished / INDEX).write_text(json_by_lines({**index, "cases": to_json(entries)}))
            for path in sorted(unfinished.iterdir(), key=Path.is_file):  # the index last
                path.rename(folder / path.name)
        finally:
            shutil.rmtree(unfinished)
        return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    except OSError as error:
        raise SetupError(f"cannot write {folder}: {error.strerror}") from None


def _write_case(root: Path, trial: Trial, named_levels: Sequence[str]) -> Entry:
    case, spec = trial.case, OPS[trial.case.op].spec
    optional = case.level in CLAIMED_LEVELS and case.level not in named_levels
    entry = Entry(case.id, case.op, case.level, case.dtype, optional, digest_of(trial.calls))
    calls = listed_calls(trial.calls, entry.digest)
    folder = root / case.id
    folder.mkdir(parents=True)
    for call, listed in zip(trial.calls, calls):
        (folder / listed["inputs"]).write_bytes(tensors_to_bytes(dict(zip(spec.INPUTS, call.inputs))))
    names = {"input_names": spec.INPUTS, "output_names": spec.OUTPUTS}
    (folder / CASE).write_text(json_by_lines({"format": FORMAT, **to_json(entry), **names, "calls": calls}))
    return entry


def read_index(folder: Path) -> dict[str, Entry]:
    path = folder / INDEX
    if not path.exists():
        raise SetupError(f"{folder} is not an export: it has no {INDEX}")
    index = read_json(path)
    found = index.get("format") if isinstance(index, dict) else None
    if found != FORMAT:
        newer = "; upgrade opconform to read it" if isinstance(found, int) and found > FORMAT else ""
        raise SetupError(f"{path} is not the index of an export of format {FORMAT}{newer}")
    try:
        return {entry.id: entry for entry in from_json(list[Entry], index.get("cases"), "cases")}
    except ValueError as error:
        raise SetupError(f"{path} is damaged: {error}") from None
