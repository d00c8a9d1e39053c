"""Loads a user's Python backend: a file, an installed entry point or a module."""

import importlib
import importlib.util
import os
import sys
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

ENTRY_POINT_GROUP = "opconform.backends"


class BackendNotFound(Exception):
    """Nothing has that name, as opposed to something that has it and fails to import."""


def installed() -> list[str]:
    return sorted(entry_points(group=ENTRY_POINT_GROUP).names)


def load_python(name: str) -> Any:
    if name.endswith(".py"):
        return _load_file(Path(name))
    for entry_point in entry_points(group=ENTRY_POINT_GROUP, name=name):
        return entry_point.load()
    if not all(part.isidentifier() for part in name.split(".")):
        raise BackendNotFound(f"unknown backend {name!r}")
    sys.path.insert(0, os.getcwd())  # as for `python -m`, so that an older installed copy is not judged in its place
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if f"{name}.".startswith(f"{error.name}."):
            raise BackendNotFound(f"unknown backend {name!r}") from None
        raise


def _load_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise BackendNotFound(f"there is no file {str(path)!r}")
    path = path.resolve()
    # As for a script, its neighbours come first. But a file named torch.py must not hide torch from itself.
    is_taken = _names_another_module(path)
    sys.path.insert(len(sys.path) if is_taken else 0, str(path.parent))
    name = f"opconform_backend_{len(sys.modules)}" if is_taken else path.stem
    found = importlib.util.spec_from_file_location(name, path)
    assert found
    module = sys.modules[name] = importlib.util.module_from_spec(found)
    # From the source, since cached bytecode misses an edit of the same length in the same second.
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module


def _names_another_module(path: Path) -> bool:
    if path.stem in sys.modules or "." in path.stem:
        return True
    found = importlib.util.find_spec(path.stem)
    return bool(found and found.origin and Path(found.origin).resolve() != path)
