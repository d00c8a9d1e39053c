"""Makes the goldens' files from the spec."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from opconform.backends import load
from opconform.backends.arrays import Array
from opconform.spec import InvalidArgument

from ..case import Call, Case, Tensors
from ..errors import SetupError
from ..files import SPELLING, json_by_lines, tensors_to_bytes, write_atomically
from ..ops import OPS
from ..pool import process_pool
from ..precision import STRICT
from ..reference import sample_by_spec
from .store import FOLDER, FORMAT, MANIFEST, SCHEMA, file_names, recipe_digest, sha256


def write(ops: Sequence[str], folder: Path, jobs: int) -> None:
    for name, content in _files(ops, folder, jobs):
        write_atomically(folder / name, content)


def differing(ops: Sequence[str], folder: Path, jobs: int) -> list[str]:
    """The files that do not regenerate byte for byte."""
    files = _files(ops, folder, jobs)
    return [name for name, data in files if not (folder / name).is_file() or (folder / name).read_bytes() != data]


def _files(ops: Sequence[str], folder: Path, jobs: int) -> Iterator[tuple[str, bytes]]:
    with process_pool(jobs) as pool:
        for op in ops:
            cases, entries, tensors = OPS[op].cases, [], {}
            for entry, own in tqdm(pool.map(_entry, cases, chunksize=8), op, len(cases), unit="case", disable=None):
                entries.append(entry)
                tensors.update(own)
            index_name, tensors_name = file_names(op)
            index = {"format": FORMAT, "op": op, "tensors": tensors_name, "cases": entries}
            yield index_name, json_by_lines(index).encode()
            yield tensors_name, tensors_to_bytes(tensors)

    if folder != FOLDER:
        yield SCHEMA, (FOLDER / SCHEMA).read_bytes()
    paths = [folder / name for op in OPS for name in file_names(op)]
    manifest = {
        "format": FORMAT,
        "schema": SCHEMA,
        "spelling": SPELLING,
        "ops": [{"op": op, "cases": file_names(op)[0]} for op in OPS if (folder / file_names(op)[0]).is_file()],
        "sha256": {path.name: sha256(path.read_bytes()) for path in paths if path.is_file()},
    }
    yield MANIFEST, json_by_lines(manifest).encode()


@np.errstate(all="ignore")
def _entry(case: Case) -> tuple[dict[str, Any], Tensors]:
    op = OPS[case.op]
    tensors: Tensors = {}

    def stored(named: Tensors) -> dict[str, str]:
        keyed = {name: _keyed(tensor) for name, tensor in named.items()}
        tensors.update(keyed.values())
        return {name: key for name, (key, _) in keyed.items()}

    calls = []
    for number, (step, call) in enumerate(zip(case.steps, case.make_calls())):
        entry: dict[str, Any] = {"attrs": call.attrs}
        if case.level == "large":
            entry["recipes"] = {name: str(recipe) for name, recipe in zip(op.spec.INPUTS, step.inputs)}
            entry["sample"] = sample_by_spec(call, op.judge.reference(call, STRICT), 8)
        else:
            entry["inputs"] = stored(dict(zip(op.spec.INPUTS, call.inputs)))
            if case.level != "errors":
                entry["expected"] = stored(op.judge.golden(call, case.level))
        if case.level == "errors" and number == 1:
            _confirm_invalid(case, call)
            entry["refusal"] = "required"
        elif op.judge.may_refuse(call):
            entry["refusal"] = "permitted"
        calls.append(entry)
    rules = [rule.label for rule in case.rules]
    return {"id": case.id, "rules": rules, "recipe_digest": recipe_digest(case), "calls": calls}, tensors


def _keyed(tensor: Array) -> tuple[str, Array]:
    """Named by its content, so that equal tensors are stored once."""
    tensor = np.array(tensor, order="C")
    if tensor.dtype.kind not in "biu":
        tensor[np.isnan(tensor)] = np.nan  # processors differ in the sign of the NaN that they make
    return sha256(f"{tensor.dtype.name}{tensor.shape}".encode() + tensor.tobytes())[:12], tensor


def _confirm_invalid(case: Case, call: Call) -> None:
    try:
        getattr(load("spec"), case.op)(*call.inputs, **call.attrs)
    except InvalidArgument as error:
        if str(error).startswith(f"{case.rules[0].label}:"):
            return
    raise SetupError(f"the spec does not refuse {case.id} by the rule {case.rules[0].label}")
