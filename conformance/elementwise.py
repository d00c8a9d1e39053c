"""Holds each element of an output to its own bound."""

from typing import Any

import numpy as np

from opconform.backends.arrays import Array, dtype_name
from opconform.spec import Rule
from opconform.spec.arithmetic import FORMATS

from .case import Tensors
from .judge import Accuracy, Deviation, require_type


def expectation(exact: Array, bound: Array, nan_permitted: Array | None = None) -> Tensors:
    """`exact` is the unrounded result in float64, and `bound` the largest permitted distance from it.

    The bound includes the final rounding. Where it is infinite, the element is not judged.
    Where `nan_permitted` is set, NaN conforms as well.
    """
    tensors = {"exact": exact, "bound": bound}
    if nan_permitted is not None and nan_permitted.any():
        tensors["nan_permitted"] = nan_permitted
    return tensors


def compare(output: Array, dtype: Any, expected: Tensors, rule: Rule, name: str = "output") -> Accuracy:
    """Raise a Deviation unless the output has this dtype and meets the `expectation`."""
    exact, bound = expected["exact"], expected["bound"]
    require_type(name, output, exact.shape, dtype)
    if output.size == 0:
        return Accuracy(0.0, 0.0)
    format = FORMATS.get(dtype_name(output.dtype))
    values = output.astype(np.float64)
    errors = np.abs(values - exact)
    if not np.isfinite(errors.max() + bound.max()):
        settled = (bound == np.inf) | (values == exact) | (np.isnan(values) & np.isnan(exact))
        settled |= np.isnan(values) & expected.get("nan_permitted", False)
        if format:  # a permitted value beyond the dtype's range rounds to an infinity
            settled |= np.isinf(values) & (np.sign(values) * exact + bound > format.largest)
        errors = np.where(settled, 0.0, np.where(np.isnan(errors), np.inf, errors))

    shares = np.nan_to_num(errors / bound, copy=False, nan=0.0, posinf=np.inf) if bound.min() == 0 else errors / bound
    worst = int(shares.argmax())
    ulps = errors
    if format:
        exponents = np.frexp(np.maximum(np.abs(exact), format.smallest_normal))[1]
        ulps = np.ldexp(errors, format.precision - exponents)
    accuracy = Accuracy(float(shares.flat[worst]), float(ulps.max()))
    if accuracy.share <= 1:
        return accuracy

    wrong = errors > bound
    index = tuple(map(int, np.unravel_index(worst, output.shape)))
    value, required, allowed = float(values[index]), float(exact[index]), float(bound[index])
    digits = 17 if output.itemsize == 8 else 10
    message = f"{name}{list(index)} = {value:.{digits}g}; required {required:.{digits}g}"
    message += f" within {allowed:.3g}" if allowed else " exactly"
    if np.isfinite(accuracy.share):
        message += f", but it is off by {accuracy.share:.3g} times that"
    message += f" ({np.count_nonzero(wrong)} of {output.size} elements are wrong)"
    raise Deviation(rule, "value", message, index, value, required, allowed, wrong, *accuracy)
