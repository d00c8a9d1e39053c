"""Writes a failing call as a small script."""

import math
import textwrap
from pathlib import Path
from typing import Any

from opconform.backends.arrays import Array

from .ops import OPS
from .result import printable
from .trial import Ruling, Trial


def script(backend: str, trial: Trial, ruling: Ruling) -> str:
    """It fails while the fault is there. With a `.py` backend and a wrong value, it does not need opconform."""
    call, deviation = trial.calls[0], ruling.deviation
    assert deviation
    names = OPS[call.op].spec.INPUTS
    imports = ["import ml_dtypes  # for bfloat16"] * any(each.dtype == "bfloat16" for each in call.inputs)
    imports.append("import numpy as np")
    if backend.endswith(".py"):
        path = Path(backend)
        imports = ["import runpy", "import sys", *imports]
        loading = f"sys.path.insert(0, {str(path.parent)!r})\nkernel = runpy.run_path({backend!r})[{call.op!r}]"
    else:
        imports.append("from opconform.backends import load")
        loading = f"kernel = load({backend!r}).{call.op}"

    lines = [f"{name} = {_array(each)}" for name, each in zip(names, call.inputs)]
    lines.append("attrs = dict(" + ", ".join(f"{name}={_literal(value)}" for name, value in call.attrs.items()) + ")")
    one_element = deviation.kind == "value" and len(OPS[call.op].spec.OUTPUTS) == 1 and not trial.judge.random
    if one_element and deviation.index and math.isfinite(deviation.required or 0):
        lines.append(f"value = float(np.asarray(kernel({', '.join(names)}, **attrs)){list(deviation.index)})")
        lines.append(f"required, bound = {deviation.required!r}, {deviation.bound!r}")
        lines.append('assert abs(value - required) <= bound, f"got {value}; required {required} within {bound}"')
    else:
        imports.append("from opconform.conformance import assert_conforms")
        lines.append(f"inputs = [{', '.join(names)}]")
        lines.append("outputs = kernel(*[each.copy() for each in inputs], **attrs)")
        if deviation.kind == "changed-input":
            lines[-1] = "before = [each.tobytes() for each in inputs]\noutputs = kernel(*inputs, **attrs)"
            lines.append('assert before == [each.tobytes() for each in inputs], "the call changed an input"')
        lines.append(f"assert_conforms({call.op!r}, inputs, attrs, outputs, arithmetic={trial.arithmetic.name!r})")

    heading = textwrap.indent(printable(f"Found by opconform fuzz.\n{deviation}"), "# ", lambda line: True)
    return "\n\n".join([heading, "\n".join(imports), loading, "\n".join(lines)]) + "\n"


def _array(array: Array) -> str:
    values = [_literal(value) for value in array.ravel().tolist()]
    if array.dtype == "float32":  # the shortest digits that give the same float32
        values = [str(each) if math.isfinite(each) else text for each, text in zip(array.ravel(), values)]
    if len(set(values)) == 1:
        return f"np.full({array.shape}, {values[0]}, {array.dtype.name!r})"
    body = textwrap.fill(", ".join(values), 100, subsequent_indent="    ", break_on_hyphens=False)
    return f"np.array([{body}], {array.dtype.name!r}).reshape({array.shape})"


def _literal(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_literal, value))}{',' * (len(value) == 1)})"
    if isinstance(value, float) and not math.isfinite(value):
        return "np.nan" if math.isnan(value) else "np.inf" if value > 0 else "-np.inf"
    return repr(value)
