"""Puts calls to a kernel in this process, and records what happened. Nothing is judged here."""

import math
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from opconform.backends.arrays import BFLOAT16, Array, as_array
from opconform.backends.misbehaviour import Misbehaviour
from opconform.spec import OPS

from .case import Call, Outputs

Status = Literal["returned", "refused", "unsupported", "crash", "timeout", "changed-input", "malformed"]
MAX_MESSAGE = 600
MAX_ELEMENTS = 2**26
"""In one tensor. Judging one this large takes a few gigabytes."""
_MAX_RANK = 64


@dataclass(frozen=True)
class Outcome:
    status: Status
    outputs: Outputs = ()
    message: str = ""


def attempt_all(function: Callable[..., Any], calls: Sequence[Call]) -> list[Outcome]:
    """One outcome a call, up to the first that does not return."""
    outcomes = []
    for call in calls:
        outcomes.append(attempt(function, call))
        if outcomes[-1].status != "returned":
            break
    return outcomes


def attempt(function: Callable[..., Any], call: Call) -> Outcome:
    inputs = [np.array(each, order="C") for each in call.inputs]
    try:
        result = function(*inputs, **call.attrs)
    except NotImplementedError as error:
        return Outcome("unsupported", message=str(error)[:MAX_MESSAGE])
    except Misbehaviour as error:
        return Outcome("malformed", message=str(error))
    except Exception as error:
        return Outcome("refused", message=_describe(error))

    for name, given, original in zip(OPS[call.op].INPUTS, inputs, call.inputs):
        if (given.shape, given.dtype) != (original.shape, original.dtype) or given.tobytes() != original.tobytes():
            return Outcome("changed-input", message=f"the call changed its input `{name}`")
    return returned(call.op, result)


def returned(op: str, result: Any) -> Outcome:
    """The result is copied at once, so a kernel is free to reuse its buffers."""
    names = OPS[op].OUTPUTS
    several = isinstance(result, tuple) or (len(names) > 1 and isinstance(result, list))
    values = result if several else (result,)
    if len(values) != len(names):
        got = f"{len(values)} values" if several else f"one {type(result).__name__}"
        return Outcome("malformed", message=f"the call returned {got}; required {len(names)}: {', '.join(names)}")
    outputs = []
    for name, value in zip(names, values):
        try:
            if excess := excess_size(name, value):
                return Outcome("malformed", message=excess)
            outputs.append(_numeric_copy(value))
        except Exception as error:
            return Outcome("malformed", message=f"{name} is not an array of numbers: {error}"[:MAX_MESSAGE])
    return Outcome("returned", tuple(outputs))


def excess_size(name: str, value: Any) -> str:
    """Why the value is too large, if it is. Nothing is allocated: a broadcast or lazy array may be vast."""
    count = 1
    for _ in range(_MAX_RANK):
        if isinstance(value, list | tuple | range) and value:
            count, value = count * len(value), value[0]
    count *= math.prod(map(int, getattr(value, "shape", ())))
    return f"{name} has {count:,} elements; the limit is {MAX_ELEMENTS:,}" if count > MAX_ELEMENTS else ""


def _numeric_copy(value: Any) -> Array:
    array = as_array(value)
    if array.size > MAX_ELEMENTS:
        raise ValueError(excess_size("it", array))
    if array.dtype.kind not in "biufc" and array.dtype != BFLOAT16:
        raise TypeError(f"its type is {type(value).__name__}")
    return np.array(array, order="C")


def _describe(error: Exception) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    text = " ".join(str(error)[: 4 * MAX_MESSAGE].split())[:MAX_MESSAGE]
    return f"{type(error).__name__}: {text} ({Path(frame.filename).name}, line {frame.lineno})"
