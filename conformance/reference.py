"""For tensors too large for the spec, NumPy's float64 is the reference, and the spec vouches for a sample of it."""

from typing import Any

import numpy as np

from .case import Call, Tensors
from .errors import SetupError
from .ops import OPS
from .precision import Arithmetic
from .recipes import Source

Sample = dict[str, list[Any]]
"""Row-major `offsets` into the result, and the spec's `exact` values there."""


def sample_by_spec(call: Call, reference: Tensors, count: int) -> Sample:
    exact = reference.get("exact")
    if exact is None or exact.size == 0:
        return {"offsets": [], "exact": []}
    drawn = Source("int64", (count - 2,), (exact.size, 0)).integers(0, exact.size - 1)
    offsets = sorted({0, exact.size - 1, *drawn.tolist()})
    indices = [tuple(map(int, np.unravel_index(offset, exact.shape))) for offset in offsets]
    return {"offsets": offsets, "exact": OPS[call.op].judge.exact_at(call, indices)}


def vouched_reference(call: Call, arithmetic: Arithmetic, sample: Sample | None = None) -> Tensors:
    """Without a stored sample, the spec computes one now."""
    reference = OPS[call.op].judge.reference(call, arithmetic)
    sample = sample or sample_by_spec(call, reference, 3)
    for offset, by_spec in zip(sample["offsets"], map(float, sample["exact"])):
        by_numpy, bound = reference["exact"].flat[offset], reference["bound"].flat[offset]
        agree = bound == np.inf or by_numpy == by_spec or (np.isnan(by_numpy) and np.isnan(by_spec))
        if not (agree or abs(by_numpy - by_spec) <= bound / 2):
            raise SetupError(
                f"no verdict: at offset {offset} of a {call.op} result NumPy's reference is {by_numpy}, "
                f"but the spec gives {by_spec}; NumPy's BLAS may be wrong on this processor"
            )
    return reference
