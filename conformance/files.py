"""Reading and writing the suite's files: text, JSON and safetensors."""

import gzip
import io
import json
import math
import os
import secrets
import shutil
import tempfile
import zlib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from opconform.backends.arrays import Array

from .errors import SetupError

MAX_FILE_BYTES = 256 * 2**20

SPELLING = {
    "non_finite": 'A float that is not finite is the string "NaN", "Infinity" or "-Infinity".',
    "large_integers": "An integer beyond 2^53 in magnitude, such as a 64-bit seed, is a string of decimal digits.",
}
_SAFETENSORS_DTYPES = {
    "BOOL": "bool",
    "BF16": "bfloat16",
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"U{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}


def write_atomically(path: Path, content: str | bytes) -> None:
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    target = path.resolve()
    temporary = target.with_name(f".{target.name}.{secrets.token_hex(4)}.tmp")
    try:
        if _is_stream(path):
            with path.open("ab") as stream:
                stream.write(data)
            return
        temporary.write_bytes(data)
        if target.exists():
            shutil.copymode(target, temporary)
        os.replace(temporary, target)
    except OSError as error:
        raise SetupError(f"cannot write {path}: {error.strerror}") from None
    finally:
        if os.path.exists(temporary):
            temporary.unlink()


def _is_stream(path: Path) -> bool:
    """A pipe or a device is written to, never replaced. So is /dev/stdout, even when it leads to a file."""
    return path.exists() and (not path.is_file() or str(path).startswith(("/dev/std", "/dev/fd/")))


def require_writable(path: Path | None) -> None:
    """Refuse before a long run, not after it."""
    if path and path.is_dir():
        raise SetupError(f"cannot write {path}: it is a folder")
    if path and not path.parent.is_dir():
        raise SetupError(f"cannot write {path}: there is no folder {path.parent}")
    if path and not _is_stream(path):
        try:
            tempfile.TemporaryFile(dir=path.resolve().parent).close()
        except OSError as error:
            raise SetupError(f"cannot write {path}: {error.strerror}") from None


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        size = path.stat().st_size
        if size > limit:
            raise SetupError(f"{path} has {size:,} bytes; the limit is {limit:,}")
        if not path.is_file():
            raise SetupError(f"{path} is not a regular file")
        return path.read_bytes()
    except OSError as error:
        raise SetupError(f"cannot read {path}: {error.strerror}") from None


def read_json(path: Path, limit: int = MAX_FILE_BYTES) -> Any:
    """A file whose name ends in `.gz` is unpacked."""
    data = read_bytes(path, limit)
    try:
        return json.loads(
            _unpacked(data, path, limit) if path.suffix.lower() == ".gz" else data, object_pairs_hook=_without_repeats
        )
    except ValueError as error:
        raise SetupError(f"{path} is not valid JSON: {error}") from None
    except RecursionError:
        raise SetupError(f"{path} is nested too deeply") from None


def _unpacked(data: bytes, path: Path, limit: int) -> bytes:
    try:
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limit + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise SetupError(f"{path} is not a whole gzip file: {error}") from None
    if len(data) > limit:
        raise SetupError(f"{path} unpacks to more than the limit of {limit:,} bytes")
    return data


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries = dict(pairs)
    if len(entries) < len(pairs):
        raise ValueError(f"an object repeats the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r:.60}")
    return entries


def spelled(value: Any) -> Any:
    """The value with the numbers that JSON cannot carry spelled as `SPELLING` says."""
    if isinstance(value, float):
        return value if math.isfinite(value) else json.dumps(value)
    if isinstance(value, int):
        return value if abs(value) <= 2**53 else str(value)
    if isinstance(value, dict):
        return {key: spelled(entry) for key, entry in value.items()}
    return [spelled(entry) for entry in value] if isinstance(value, list | tuple) else value


def json_by_lines(document: Mapping[str, Any]) -> str:
    """JSON in which each entry of a top-level list has one line: compact, and easy to search and to diff."""

    def text(value: Any) -> str:
        return json.dumps(spelled(value), separators=(",", ":"), allow_nan=False)

    def lines(value: Any) -> str:
        return "[\n" + ",\n".join(map(text, value)) + "\n]" if isinstance(value, list) and value else text(value)

    return "{\n" + ",\n".join(f"{text(key)}: {lines(value)}" for key, value in document.items()) + "\n}\n"


def tensors_to_bytes(tensors: Mapping[str, Array]) -> bytes:
    # safetensors would write a strided array in the wrong order, without complaint.
    return safetensors.numpy.save({name: np.asarray(tensor, order="C") for name, tensor in tensors.items()})


def tensors_from_bytes(data: bytes, source: object) -> dict[str, Array]:
    """`source` names the data in an error. The arrays are read-only."""
    try:
        return {
            name: np.frombuffer(bytes(entry["data"]), _SAFETENSORS_DTYPES[entry["dtype"]]).reshape(entry["shape"])
            for name, entry in safetensors.deserialize(data)
        }
    except (safetensors.SafetensorError, ValueError) as error:
        raise SetupError(f"{source} is not a whole safetensors file: {error}") from None
    except KeyError as error:
        raise SetupError(f"{source} holds a tensor of dtype {error}, which no op has") from None
