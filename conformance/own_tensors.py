"""The suite's judge, for users' own tests."""

import warnings
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from opconform.backends.arrays import Array, as_array
from opconform.backends.layouts import output_layouts
from opconform.spec.arithmetic import FORMATS

from .case import Call, Tensors
from .errors import SetupError
from .outcome import excess_size, returned
from .result import describe_call
from .selection import arithmetic_named, op_named
from .trial import Trial


def assert_conforms(
    op: str, inputs: Sequence[Any], attrs: Mapping[str, Any], outputs: Any, *, arithmetic: str = "strict"
) -> None:
    """Raise AssertionError unless `outputs`, as a kernel returned them, conform for this call.

    `inputs` are in the op's order, and attributes that are left out take their defaults.
    A call that is itself invalid raises `opconform.spec.InvalidArgument`, and one that is too large, ValueError.
    """
    __tracebackhide__ = True
    try:
        module, declared = op_named(op), arithmetic_named(arithmetic)
    except SetupError as error:
        raise ValueError(str(error)) from None
    names = module.spec.INPUTS
    if not isinstance(inputs, list | tuple) or len(inputs) != len(names):
        raise ValueError(f"the inputs of {module.name} are a list or tuple of {len(names)}: {', '.join(names)}")
    _refuse_excess(names, inputs)
    call = Call(module.name, _as_arrays(inputs), dict(attrs))
    layouts = output_layouts(call.op, call.inputs, call.typed_attrs)
    _refuse_excess(module.spec.OUTPUTS, [SimpleNamespace(shape=shape) for _, shape in layouts])
    trial = Trial.of_call(call, declared)
    deviation = trial.rule([returned(call.op, outputs)]).deviation
    if deviation:
        raise AssertionError(f"{deviation}\nin {describe_call(call)}")
    if weakness := _weakness(trial.expected(0)):
        warnings.warn(weakness, stacklevel=2)


def _weakness(expected: Tensors) -> str:
    """Why a pass says little, if it does."""
    if "bound" not in expected:
        return ""
    exact, bound = expected["exact"], expected["bound"]
    if (unjudged := np.count_nonzero(np.isinf(bound))) > bound.size / 2:
        cause = "are undefined, or may overflow or underflow in the permitted arithmetic"
        return f"{unjudged} of {bound.size} elements were not judged: they {cause}"
    if (swamped := np.count_nonzero((bound >= np.abs(exact)) & (exact != 0))) > bound.size / 2:
        return (
            f"{swamped} of {bound.size} elements would pass as zero: the permitted arithmetic may lose all their digits"
        )
    return ""


def _as_arrays(inputs: Sequence[Any]) -> tuple[Array, ...]:
    """A plain number takes the dtype of the first floating-point array, or else float32."""
    arrays = [as_array(each) for each in inputs if hasattr(each, "dtype")]
    dtype = next((each.dtype for each in arrays if each.dtype.name in FORMATS), np.float32)
    return tuple(as_array(each, dtype if isinstance(each, int | float) else None) for each in inputs)


def _refuse_excess(names: Sequence[str], tensors: Sequence[Any]) -> None:
    for name, tensor in zip(names, tensors):
        if excess := excess_size(name, tensor):
            raise ValueError(excess)
