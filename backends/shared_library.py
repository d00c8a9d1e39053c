"""Loads a shared library that follows include/opconform.h, and watches what it does to its tensors."""

import ctypes
import dataclasses
import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from opconform import spec
from opconform.spec import parameterized_truncated_normal as sampler

from . import abi
from .abi import Call, Function, Layout
from .arrays import Array, as_array, dtype_name, to_tensor
from .layouts import output_layouts
from .misbehaviour import Misbehaviour
from .registry import Unavailable

GUARD_BYTES = 1 << 16
"""On each side of each tensor."""
MAX_OUTPUT_BYTES = 1 << 30
PREFILLS = (0x7B, 0x84)
"""The first is huge in every dtype, which exposes a sum or a maximum that starts from whatever the output held.
The second differs from it in every bit, so no value that a kernel writes can pass for both."""


class Library:
    """A library's description and functions."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise Unavailable(f"there is no file {str(path)!r}")
        try:
            self.handle = ctypes.CDLL(str(path.resolve()))
        except OSError as error:
            raise Unavailable(f"{path.name} cannot be loaded: {error}") from None
        description = self._describe(path.name)
        self.version = (description.version or b"").decode(errors="replace")
        self.claims = tuple((description.claims or b"").decode(errors="replace").split())
        if set(self.claims) - {"stream"}:
            raise Unavailable(f"{path.name} claims {' '.join(self.claims)!r}, but a library can claim only 'stream'")
        self.kernels = self._functions("")
        self.shapes = self._functions("_shapes")
        if not self.kernels:
            names = ", ".join(f"opconform_{op}" for op in spec.OPS)
            raise Unavailable(f"{path.name} exports no op. It needs at least one of {names}")

    def _describe(self, name: str) -> abi.Description:
        if not hasattr(self.handle, "opconform_describe"):
            raise Unavailable(f"{name} does not export opconform_describe, which opconform.h requires")
        self.handle.opconform_describe.restype = ctypes.POINTER(abi.Description)
        description = self.handle.opconform_describe()
        if not description:
            raise Unavailable(f"opconform_describe of {name} returned NULL")
        if (version := description.contents.abi_version) != abi.ABI_VERSION:
            raise Unavailable(f"{name} was built for version {version} of opconform.h, not version {abi.ABI_VERSION}")
        return description.contents

    def _functions(self, suffix: str) -> dict[str, Function]:
        found = {op: getattr(self.handle, f"opconform_{op}{suffix}", None) for op in spec.OPS}
        return {op: function for op, function in found.items() if function is not None}


def open_backend(path: Path) -> SimpleNamespace:
    library = Library(path)
    backend = SimpleNamespace(CLAIMS=library.claims, ROUTE="a shared library, through opconform.h")
    if library.version:
        backend.VERSION = library.version
    for op in library.kernels:
        setattr(backend, op, partial(_run, library, op))
    return backend


def _run(library: Library, op: str, /, *values: Any, **keywords: Any) -> Array | tuple[Array, ...]:
    """Only the library may refuse: what stops a call on this side makes it unsupported."""
    module = spec.OPS[op]
    if len(values) != len(module.INPUTS):
        raise TypeError(f"{op} takes the inputs {', '.join(module.INPUTS)}; got {len(values)}")
    inputs = [abi.dense(as_array(value)) for value in values]
    input_layouts = [(dtype_name(array.dtype), array.shape) for array in inputs]
    if unknown := {dtype for dtype, _ in input_layouts} - abi.DTYPE_CODES.keys():
        raise NotImplementedError(f"opconform.h has no dtype {', '.join(sorted(unknown))}")
    attrs = _attributes(module.Attrs, keywords)

    if op in library.shapes:
        blank = Call(input_layouts, attrs, [("float32", ())] * len(module.OUTPUTS))
        for tensor in blank.tensors[len(inputs) :]:
            tensor.dtype, tensor.rank = 0, -1
        stated = blank.make(library.shapes[op], inputs)[len(inputs) :]
        layouts = list(map(_stated_layout, module.OUTPUTS, stated))
    else:
        layouts = _specified_layouts(op, inputs, attrs)
    if (size := sum(map(_byte_count, layouts))) > MAX_OUTPUT_BYTES:
        blame = Misbehaviour if op in library.shapes else NotImplementedError
        raise blame(f"the outputs {layouts} would take {size} bytes, and the limit is {MAX_OUTPUT_BYTES}")

    call = partial(Call(input_layouts, attrs, layouts).make, library.kernels[op])
    # A stray write near an input would otherwise damage the heap, and end some later, innocent case.
    buffers, copies = zip(*(_guarded(layout, PREFILLS[0]) for layout in input_layouts))
    for copy, array in zip(copies, inputs):
        copy[...] = array
    outputs = _watched(call, copies, module.OUTPUTS, layouts)
    for name, buffer, copy, array in zip(module.INPUTS, buffers, copies, inputs):
        _check_guards(f"the input {name}", buffer, PREFILLS[0])
        if copy.tobytes() != array.tobytes():
            array[...] = copy  # for the caller to see
    return outputs[0] if len(outputs) == 1 else tuple(outputs)


def _attributes(kind: Any, keywords: dict[str, Any]) -> Any:
    if missing := [field.name for field in dataclasses.fields(kind) if field.name not in keywords]:
        raise NotImplementedError(f"a library has no defaults of its own: give {', '.join(missing)}")
    try:
        return kind(**keywords)
    except (spec.InvalidArgument, TypeError) as error:
        raise NotImplementedError(f"opconform.h cannot express these attributes: {error}") from None


def _specified_layouts(op: str, inputs: Sequence[Array], attrs: Any) -> list[Layout]:
    try:
        layouts = output_layouts(op, inputs, attrs)
        if spec.OPS[op] is sampler:
            _check_sampler_parameters(inputs)
    except spec.InvalidArgument as error:
        raise NotImplementedError(
            f"the library has no opconform_{op}_shapes, so it is not given invalid calls ({error})"
        ) from None
    return layouts


def _check_sampler_parameters(inputs: Sequence[Array]) -> None:
    """Planning a batch is slow, and only one whose parameters are extreme can be invalid."""
    if not sampler.batching(*map(to_tensor, inputs)).batches:
        return
    batches = np.stack(np.broadcast_arrays(*(array.astype(np.float64).ravel() for array in inputs[1:])))
    mean, stdev, low, high = batches
    with np.errstate(all="ignore"):
        a, b = (low - mean) / stdev, (high - mean) / stdev
        ordinary = (stdev > 0) & (b - a > 1e-300) & (a < 1e150) & (b > -1e150) & (np.isfinite(a) | np.isfinite(b))
    for parameters in np.unique(batches[:, ~ordinary], axis=1).T:
        sampler.plan_batch(dtype_name(inputs[1].dtype), *parameters.tolist())


def _stated_layout(name: str, tensor: abi.Tensor) -> Layout:
    if tensor.dtype not in abi.DTYPE_NAMES or not 0 <= tensor.rank <= abi.MAX_RANK or not tensor.shape:
        raise Misbehaviour(f"the shapes function left {name} with dtype {tensor.dtype} and rank {tensor.rank}")
    shape = tuple(tensor.shape[: tensor.rank])
    if min(shape, default=0) < 0 or math.prod(filter(None, shape)) >= 2**59:
        raise Misbehaviour(f"the shapes function gave {name} the shape {shape}")
    return abi.DTYPE_NAMES[tensor.dtype], shape


def _byte_count(layout: Layout) -> int:
    return np.dtype(layout[0]).itemsize * math.prod(layout[1])


def _guarded(layout: Layout, prefill: int) -> tuple[Array, Array]:
    """A buffer, and the tensor in its middle."""
    buffer = np.full(_byte_count(layout) + 2 * GUARD_BYTES, prefill, np.uint8)
    return buffer, np.ndarray(layout[1], layout[0], buffer, GUARD_BYTES)


def _watched(call: Any, inputs: Sequence[Array], names: Sequence[str], layouts: Sequence[Layout]) -> list[Array]:
    """An element is unwritten if it still holds the prefill after each of two calls. One call usually settles it."""
    suspects: list[Any] = [True] * len(layouts)
    results = []
    for prefill in PREFILLS:
        buffers, outputs = zip(*(_guarded(layout, prefill) for layout in layouts))
        call([*inputs, *outputs])
        results.append(list(outputs))
        for index, (name, buffer, output) in enumerate(zip(names, buffers, outputs)):
            _check_guards(name, buffer, prefill)
            element = f"u{output.itemsize}" if output.itemsize <= 8 else f"V{output.itemsize}"
            elements = buffer[GUARD_BYTES:-GUARD_BYTES].view(element)
            suspects[index] &= elements == buffer[: output.itemsize].view(element)
        if not any(map(np.any, suspects)):
            return results[0]
    name, unwritten, (_, shape) = next(each for each in zip(names, suspects, layouts) if each[1].any())
    first = list(map(int, np.unravel_index(unwritten.argmax(), shape)))
    raise Misbehaviour(
        f"{unwritten.sum()} of the {unwritten.size} elements of {name} were left unwritten, from {first}"
    )


def _check_guards(name: str, buffer: Array, prefill: int) -> None:
    for side, guard in (("before the start", buffer[:GUARD_BYTES][::-1]), ("past the end", buffer[-GUARD_BYTES:])):
        if (changed := np.flatnonzero(guard != prefill)).size:
            raise Misbehaviour(f"the kernel wrote out of bounds, up to {changed[-1] + 1} bytes {side} of {name}")
