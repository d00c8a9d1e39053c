"""Adapters, which put each call to a real runtime's own kernel. They translate, and neither compute nor validate."""

import importlib
from importlib.util import find_spec
from typing import Any, NamedTuple

from ..registry import Unavailable
from .base import unsupported_if
from .graph import OneOpGraph, one_op_graph

__all__ = ["OneOpGraph", "missing", "one_op_graph", "open_backend", "unsupported_if"]


class _Entry(NamedTuple):
    module: str
    adapter: str
    needs: tuple[str, ...]


_ADAPTERS = {
    "tensorflow": _Entry("tensorflow", "Eager", ("tensorflow",)),
    "tensorflow-onednn": _Entry("tensorflow", "OneDnn", ("tensorflow",)),
    "tensorflow-xla": _Entry("tensorflow", "Xla", ("tensorflow",)),
    "torch": _Entry("torch", "Torch", ("torch",)),
    "jax": _Entry("jax", "Jax", ("jax", "jaxlib")),
    "onnxruntime": _Entry("onnxruntime", "OnnxRuntime", ("onnxruntime", "onnx")),
    "openvino": _Entry("openvino", "OpenVino", ("openvino",)),
    "openvino-tf": _Entry("openvino", "TensorFlowImporter", ("openvino", "tensorflow")),
    "litert": _Entry("litert", "LiteRt", ("ai_edge_litert", "tensorflow")),
}


def missing(runtime: str) -> str | None:
    """Why a runtime's backend is unavailable, or None if its packages are installed. It imports none of them."""
    absent = [package for package in _ADAPTERS[runtime].needs if find_spec(package) is None]
    return f"needs {' and '.join(absent)}: install the extra opconform[{runtime}]" if absent else None


def open_backend(runtime: str, device: str | None = None) -> Any:
    """The backend for a runtime, on the CPU unless a device is named."""
    if reason := missing(runtime):
        raise Unavailable(f"{runtime} {reason}")
    entry = _ADAPTERS[runtime]
    try:
        return getattr(importlib.import_module(f"{__name__}.{entry.module}"), entry.adapter)(device or "cpu")
    except Unavailable:
        raise
    except Exception as error:
        raise Unavailable(f"{runtime} is installed but cannot start: {type(error).__name__}: {error}") from error
