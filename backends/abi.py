"""include/opconform.h in ctypes."""

import ctypes
import dataclasses
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, get_args, get_type_hints

from opconform.spec.attributes import Attributes
from opconform.spec.tensor import Shape

from .arrays import Array
from .misbehaviour import Misbehaviour

HEADER = Path(__file__).parent / "include" / "opconform.h"
ABI_VERSION = 1
MAX_RANK = 64
MESSAGE_SIZE = 256
OK, REFUSED, UNSUPPORTED, OUT_OF_MEMORY = range(4)
_DTYPES = "float32 float64 float16 bfloat16 int32 int64 uint8 int8 int16 uint16 uint32 uint64 bool complex64 complex128"
DTYPE_CODES = {name: code for code, name in enumerate(_DTYPES.split(), start=1)}
DTYPE_NAMES = {code: name for name, code in DTYPE_CODES.items()}

Layout = tuple[str, Shape]
"""A tensor's dtype and shape."""
Function = Callable[..., int]


class Refused(ValueError):
    """The library itself found the call invalid."""


class Description(ctypes.Structure):
    _fields_ = (("abi_version", ctypes.c_int32), ("version", ctypes.c_char_p), ("claims", ctypes.c_char_p))


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("rank", ctypes.c_int32),
        ("dtype", ctypes.c_int32),
    )


_Message = ctypes.c_char * MESSAGE_SIZE
_size_at = ctypes.c_size_t.from_address
_OBJECT_HEADER = object.__basicsize__
_TENSOR_SIZE = ctypes.sizeof(Tensor)
_SCALARS: dict[type, Any] = {int: ctypes.c_int64, float: ctypes.c_float, bool: ctypes.c_bool, str: ctypes.c_char_p}


class Call:
    """The arguments of a call but for the tensors' data. Any thread can make it, any number of times."""

    def __init__(self, inputs: Sequence[Layout], attrs: Attributes, outputs: Sequence[Layout]) -> None:
        self.tensors = (Tensor * (len(inputs) + len(outputs)))(*map(_tensor, (*inputs, *outputs)))
        self.attrs = ctypes.byref(_structure(attrs))
        self.outputs_offset = len(inputs) * _TENSOR_SIZE

    def make(self, function: Function, arrays: Sequence[Array]) -> "ctypes.Array[Tensor]":
        """Call with the inputs' data, then the outputs'. Gives the tensors as the function left them."""
        tensors = type(self.tensors).from_buffer_copy(self.tensors)
        for index, array in enumerate(arrays):
            tensors[index].data = address(array)
        message = _Message()
        status = function(tensors, self.attrs, ctypes.byref(tensors, self.outputs_offset), message)
        if status != OK:
            raise _error(status, message.value.decode(errors="replace"))
        return tensors


def address(array: Array) -> int:
    """`array.ctypes.data` in a tenth of the time: NumPy's ABI puts the pointer right after the object's header."""
    return _size_at(id(array) + _OBJECT_HEADER).value


def dense(array: Array) -> Array:
    """The array as the header promises it, copied if need be."""
    flags = array.flags
    return array if flags.c_contiguous and flags.aligned else array.copy(order="C")


def _error(status: int, message: str) -> Exception:
    kinds = {REFUSED: Refused, UNSUPPORTED: NotImplementedError, OUT_OF_MEMORY: MemoryError}
    if status not in kinds:
        return Misbehaviour(f"the library returned {status}, which is not a status of opconform.h. {message}".strip())
    return kinds[status](message or "the library gave no reason")


def _tensor(layout: Layout) -> Tensor:
    dtype, shape = layout
    return Tensor(None, (ctypes.c_int64 * MAX_RANK)(*shape), len(shape), DTYPE_CODES[dtype])


def _structure(attrs: Any) -> ctypes.Structure:
    values = []
    for field in dataclasses.fields(attrs):
        value = getattr(attrs, field.name)
        if isinstance(value, tuple):
            value = ((_SCALARS[get_args(field.type)[0]] * len(value))(*value), len(value))
        values.append(value.encode() if isinstance(value, str) else value)
    return structure_type(attrs.__class__)(*values)


@cache
def structure_type(kind: Any) -> Any:
    """The header's structures have the fields of the spec's `Attrs`, in the same order."""
    if kind in _SCALARS:
        return _SCALARS[kind]
    if get_args(kind):
        fields = [("values", ctypes.POINTER(_SCALARS[get_args(kind)[0]])), ("count", ctypes.c_int64)]
    else:
        fields = [(name, structure_type(member)) for name, member in get_type_hints(kind).items()]
    return type("Structure", (ctypes.Structure,), {"_fields_": fields})
