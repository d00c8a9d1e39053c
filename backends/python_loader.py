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
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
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
    sys.path.insert(0, str(path.parent))  # as for a script, so that it can import its neighbours
    name = path.stem if path.stem not in sys.modules else f"opconform_backend_{len(sys.modules)}"
    found = importlib.util.spec_from_file_location(name, path)
    assert found and found.loader
    module = sys.modules[name] = importlib.util.module_from_spec(found)
    found.loader.exec_module(module)
    return module
