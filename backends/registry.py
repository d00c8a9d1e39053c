"""Turns a backend's name into the module or object that has its functions."""

import importlib
from pathlib import Path
from typing import Any

from .python_loader import BackendNotFound, load_python

OWN = ("spec", "numpy", "c")
RUNTIMES = (
    "tensorflow",
    "tensorflow-onednn",
    "tensorflow-xla",
    "torch",
    "jax",
    "onnxruntime",
    "openvino",
    "openvino-tf",
    "litert",
)
BUILT_IN = OWN + RUNTIMES
LIBRARY_SUFFIXES = {".so", ".dylib", ".dll"}


class Unavailable(Exception):
    """A backend cannot be set up. The message says why."""


def load(name: str) -> Any:
    """Load a backend in this process.

    The name is a built-in one (a runtime's may end in `@device`), a `.py` file, a shared library,
    an entry point in the group `opconform.backends`, or an importable module.
    """
    runtime, _, device = name.partition("@")
    if name in OWN:
        backend = importlib.import_module(f"{__package__}.{name}")
        # The C backend is compiled when it is first asked for.
        return backend.open_backend() if name == "c" else backend
    if runtime in RUNTIMES:
        return importlib.import_module(f"{__package__}.adapters").open_backend(runtime, device or None)
    if LIBRARY_SUFFIXES.intersection(Path(name).suffixes) and not name.endswith(".py"):
        return importlib.import_module(f"{__package__}.shared_library").open_backend(Path(name))
    try:
        return load_python(name)
    except BackendNotFound as error:
        raise Unavailable(
            f"{error}. A backend is one of {', '.join(BUILT_IN)}; "
            "or a .py file, a module, an entry point or a shared library"
        ) from None
