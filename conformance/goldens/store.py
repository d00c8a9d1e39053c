"""Reads the committed goldens. A damaged, missing or stale file is an error, never a verdict."""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import opconform.goldens

from ..case import Case, Tensors
from ..errors import SetupError
from ..files import read_bytes, read_json, tensors_from_bytes

FORMAT = 1
FOLDER = Path(opconform.goldens.__file__).resolve().parent
MANIFEST = "manifest.json"
SCHEMA = "schema.json"
_ADVICE = "reinstall opconform, or run `opconform goldens`"


class Goldens(NamedTuple):
    """One op's entries by case id, and the tensors that they name."""

    entries: dict[str, Any]
    tensors: Tensors

    def entry(self, case: Case) -> Any:
        entry = self.entries.get(case.id)
        if entry is None or entry["recipe_digest"] != recipe_digest(case):
            raise SetupError(f"the goldens were not made from the present case {case.id}; {_ADVICE}")
        return entry

    def named(self, keys: dict[str, str]) -> Tensors:
        return {name: self.tensors[key] for name, key in keys.items()}


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def recipe_digest(case: Case) -> str:
    return sha256(repr(case.steps).encode())[:8]


def file_names(op: str) -> tuple[str, str]:
    return f"{op}.json", f"{op}.safetensors"


def digest() -> str:
    """Identifies all the goldens, since the manifest holds the digest of each file."""
    return sha256(read_bytes(FOLDER / MANIFEST))


@cache
def load(op: str) -> Goldens:
    try:
        manifest = read_json(FOLDER / MANIFEST)
        if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
            raise SetupError(f"{FOLDER / MANIFEST} is not a manifest of format {FORMAT}")
        index, tensors = (_verified(name, manifest.get("sha256")) for name in file_names(op))
    except SetupError as error:
        raise SetupError(f"the goldens are damaged: {error}; {_ADVICE}") from None
    entries = {entry["id"]: entry for entry in json.loads(index)["cases"]}
    return Goldens(entries, tensors_from_bytes(tensors, op))


def _verified(name: str, digests: Any) -> bytes:
    data = read_bytes(FOLDER / name)
    if not isinstance(digests, dict) or digests.get(name) != sha256(data):
        raise SetupError(f"{FOLDER / name} does not match its digest in {MANIFEST}")
    return data
