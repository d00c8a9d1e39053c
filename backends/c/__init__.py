"""The six ops in C. The spec checks each call and shapes its outputs, and the kernels do the arithmetic."""

import math
import os
import pickle
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np

from opconform import spec
from opconform.spec import parameterized_truncated_normal as sampler

from ..abi import Call, Refused, address, dense
from ..arrays import Array, as_array, as_parameters, dtype_name, view
from ..layouts import output_layouts
from ..processors import available_processors
from ..registry import Unavailable
from ..shared_library import Library
from .build import build

THREADS_VARIABLE = "OPCONFORM_THREADS"
MAX_THREADS = 1024
MAX_PLANS = 1024
CACHE_LINE = 64
ALIGN_FROM_BYTES = 1 << 16
"""A smaller output gains less from starting on a cache line than it costs to arrange."""


class Plan(NamedTuple):
    """What all valid calls with the same dtypes, shapes and attributes share."""

    call: Call
    outputs: list[tuple[tuple[int, ...], np.dtype[Any], int]]


class Backend:
    CLAIMS = ("defaults", "stream")
    ROUTE = "opconform's own C kernels, through opconform.h"

    def __init__(self) -> None:
        threads = _thread_count()
        built = build()
        library = Library(built.library)
        library.handle.set_thread_limit(threads)
        self._kernels = library.kernels
        self._plans: dict[Any, Plan] = {}
        self.VERSION = version("opconform")
        flags = " ".join(flag for flag in built.flags if os.sep not in flag)
        self.SETTINGS = {"compiler": built.compiler, "flags": flags, "threads": str(threads)}

    def conv2d(self, input: Any, filter: Any, **attrs: Any) -> Array:
        return self._run("conv2d", _parameters(input, filter), attrs)[0]

    def lrn(self, input: Any, **attrs: Any) -> Array:
        return self._run("lrn", _parameters(input), attrs)[0]

    def lrn_grad(self, input_grads: Any, input_image: Any, output_image: Any, **attrs: Any) -> Array:
        return self._run("lrn_grad", _parameters(input_grads, input_image, output_image), attrs)[0]

    def fractional_max_pool(self, value: Any, **attrs: Any) -> tuple[Array, ...]:
        return tuple(self._run("fractional_max_pool", [as_array(value)], attrs))

    def parameterized_truncated_normal(
        self, shape: Any, means: Any, stdevs: Any, minvals: Any, maxvals: Any, **attrs: Any
    ) -> Array:
        shape, parameters = as_array(shape), _parameters(means, stdevs, minvals, maxvals)
        try:
            return self._run("parameterized_truncated_normal", [shape, *parameters], attrs, shape.tobytes())[0]
        except Refused as refusal:  # the kernel found a batch that it cannot plan, and the spec says why
            batch = int(str(refusal).split()[-1])
            values = sampler.batch_parameters(tuple(map(view, parameters)), batch)
            sampler.plan_batch(dtype_name(parameters[0].dtype), *values)
            raise

    def quantized_instance_norm(self, x: Any, x_min: Any, x_max: Any, **attrs: Any) -> tuple[Array, ...]:
        low, high = as_array(x_min, "float32"), as_array(x_max, "float32")
        ordered = low.ndim == high.ndim == 0 and low.dtype == high.dtype == np.float32 and low.item() < high.item()
        return tuple(self._run("quantized_instance_norm", [as_array(x), low, high], attrs, ordered))

    def _run(self, op: str, inputs: list[Array], attrs: dict[str, Any], values: Any = None) -> list[Array]:
        """`values` stands for whatever in the inputs' values decides the call's validity or its shapes."""
        key = [op, values, _spelling(attrs)]
        arrays = []
        for array in inputs:
            key += array.dtype, array.shape
            arrays.append(dense(array))
        plan = self._plans.get(tuple(key))
        if plan is None:
            if len(self._plans) >= MAX_PLANS:
                self._plans.clear()
            plan = self._plans[tuple(key)] = _plan(op, arrays, attrs)
        outputs = [
            np.empty(shape, dtype) if size < ALIGN_FROM_BYTES else _aligned(shape, dtype, size)
            for shape, dtype, size in plan.outputs
        ]
        plan.call.make(self._kernels[op], arrays + outputs)
        return outputs


def open_backend() -> Backend:
    return Backend()


def _thread_count() -> int:
    text = os.environ.get(THREADS_VARIABLE, "").strip()
    if not text:
        return min(available_processors(), MAX_THREADS)
    if not (text.isdecimal() and 1 <= int(text) <= MAX_THREADS):
        raise Unavailable(f"{THREADS_VARIABLE} must be a whole number from 1 to {MAX_THREADS}; got {text!r}")
    return int(text)


def _parameters(*values: Any) -> list[Array]:
    for value in values:
        if type(value) is not np.ndarray or not value.dtype.isnative:
            return as_parameters(*values)
    return list(values)


def _spelling(attrs: dict[str, Any]) -> Any:
    """A quick key that tells 1 from 1.0 and True, inside lists too, as equality does not. It is never unpickled."""
    try:
        return pickle.dumps(attrs)
    except (pickle.PicklingError, TypeError, AttributeError):
        return object()  # equal to no other key


def _plan(op: str, inputs: list[Array], keywords: dict[str, Any]) -> Plan:
    attrs = spec.OPS[op].Attrs(**keywords)
    layouts = output_layouts(op, inputs, attrs)
    if op == "conv2d":  # the kernel is told the spec's padding, always as EXPLICIT
        geometry = spec.conv2d.shape(view(inputs[0]), view(inputs[1]), attrs)
        before = geometry.arrange(0, geometry.rows.before, geometry.columns.before, 0)
        after = geometry.arrange(0, geometry.rows.after, geometry.columns.after, 0)
        attrs = attrs.replace(padding="EXPLICIT", explicit_paddings=sum(zip(before, after), ()))
    outputs = [(shape, np.dtype(dtype), np.dtype(dtype).itemsize * math.prod(shape)) for dtype, shape in layouts]
    if any(size >= 2**62 for _, _, size in outputs):
        raise MemoryError(f"no memory can hold the outputs {layouts}")
    return Plan(Call([(dtype_name(array.dtype), array.shape) for array in inputs], attrs, layouts), outputs)


def _aligned(shape: tuple[int, ...], dtype: np.dtype[Any], size: int) -> Array:
    buffer = np.empty(size + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, buffer, -address(buffer) % CACHE_LINE)
