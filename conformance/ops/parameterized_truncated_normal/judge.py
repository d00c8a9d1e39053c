"""Judges ParameterizedTruncatedNormal, under any generator and any method."""

import math
from collections.abc import Sequence

import numpy as np

from opconform.backends.arrays import Array, to_array, to_tensor, view
from opconform.spec import parameterized_truncated_normal as spec

from ...case import Call, Case, Outputs, Tensors
from ...elementwise import compare, expectation
from ...judge import UNSEEDED, Accuracy, Deviation, Judge, Trait, require_type
from ...precision import Arithmetic
from ...seeds import check_seeds
from .distribution import check_law, check_resolution, check_scatter
from .independence import check_independence, strides_of
from .law import Law, validate

_MOST_ROWS = 1 << 11
"""Of more laws than this, the statistics take the first and the last. Every sample is still held to its bounds."""


def _shape(call: Call) -> tuple[int, ...]:
    return tuple(call.inputs[0].tolist())


def _law(call: Call) -> Law:
    return Law.of(call.inputs[1:])


def _check_bounds(law: Law, output: Array) -> None:
    samples = output.reshape(len(law), -1)
    if samples.itemsize == 2:
        samples = samples.astype(np.float32)
    low, high = law.limits
    wrong = ~((samples >= low.astype(samples.dtype)) & (samples <= high.astype(samples.dtype)) | law.undefined)
    if wrong.any():
        offset = int(wrong.argmax())
        index = tuple(map(int, np.unravel_index(offset, output.shape)))
        row, value = offset // samples.shape[1], float(output[index])
        nearest = float(low[row, 0] if value < low[row, 0] else high[row, 0])
        message = (
            f"output{list(index)} = {value!r}; required a finite value within the bounds, with {law.describe(row)}"
        )
        message += f" ({np.count_nonzero(wrong)} of {output.size} samples are outside)"
        raise Deviation(spec.BOUNDS, "bounds", message, index, value, nearest, 0.0, wrong.reshape(output.shape))


def _check_statistics(law: Law, samples: Array, strides: list[int]) -> None:
    rows = law.judged_rows
    if len(rows) > _MOST_ROWS:
        rows = np.append(rows[: _MOST_ROWS // 2], rows[-_MOST_ROWS // 2 :])
    if len(rows) * samples.shape[1] < 2:
        return
    if len(rows) < len(law):
        law, samples = law[rows], samples[rows]
    check_law(law, samples)
    check_independence(law, samples, strides)
    check_resolution(law, samples)
    check_scatter(law, samples)


def _collision(call: Call) -> float:
    """The chance that two independent outputs are equal is at most the product of their samples' atoms."""
    law, size = _law(call), math.prod(_shape(call))
    return float(np.prod(law.atom[law.judged_rows] ** (size // len(law)))) if size else 1.0


class TruncatedNormalJudge(Judge):
    random = True

    def golden(self, call: Call, level: str) -> Tensors:
        """Only `stream` fixes the samples. The spec and a kernel are each within one blur of the unrounded sample."""
        if level != "stream":
            return {}
        output = to_array(spec.Kernel(call.typed_attrs)(*map(to_tensor, call.inputs)))
        law = _law(call)
        bound = 2 * law.blur(output.astype(np.float64).reshape(len(law), -1))
        return {"output": output, "bound": bound.reshape(output.shape).astype(np.float32)}

    def reference(self, call: Call, arithmetic: Arithmetic) -> Tensors:
        """The law follows from the inputs, which only have to be valid. No declared arithmetic loosens it."""
        validate(call.inputs)
        return {}

    def check(self, call: Call, outputs: Outputs, expected: Tensors) -> Accuracy | None:
        output, dtype = outputs[0], call.inputs[1].dtype
        require_type("output", output, _shape(call), dtype)
        if output.size == 0:
            return None
        law = _law(call)
        _check_bounds(law, output)
        if "output" in expected:
            stream = expectation(expected["output"].astype(np.float64), expected["bound"].astype(np.float64))
            return compare(output, dtype, stream, spec.STREAM)
        _check_statistics(law, output.reshape(len(law), -1), strides_of(output.shape))
        return None

    def check_together(self, case: Case, calls: Sequence[Call], outputs: Sequence[Outputs]) -> None:
        """Seeds repeat and differ as they must, and the outputs of different seeds are one independent sample."""
        if len(calls) == 1:
            return
        check_seeds(calls, outputs, spec.SEEDS, _collision)
        distinct = {
            number if attrs.seed == attrs.seed2 == 0 else attrs: outputs[number][0].ravel()
            for number, (step, attrs) in enumerate(zip(case.steps, (call.typed_attrs for call in calls)))
            if step.inputs == case.steps[0].inputs
        }
        law, size = _law(calls[0]), outputs[0][0].size
        if len(distinct) > 1 and len(law) == 1 and size:
            try:
                _check_statistics(law, np.concatenate(list(distinct.values()))[None], [size, 2 * size])
            except Deviation as deviation:
                joined = f"with the outputs of {len(distinct)} pairs of seeds joined end to end, {size} samples each"
                deviation.message = f"{joined}: {deviation.message}"
                raise

    def may_refuse(self, call: Call) -> bool:
        law = _law(call)
        # Invalid parameters are in a valid call only if there is no batch to use them.
        return bool((law.unrepresentable | law.invalid | (np.isinf(law.low) & np.isinf(law.high))).any())

    def traits(self, call: Call) -> dict[str, Trait]:
        law, layout = _law(call), spec.batching(*map(view, call.inputs))
        a, b = law.standardised(np.float64)
        seeds = call.typed_attrs.seed, call.typed_attrs.seed2
        return {
            "samples": math.prod(layout.output_shape),
            "rank": len(layout.output_shape),
            "shape of dtype": call.inputs[0].dtype.name,
            "parameters that differ between batches": len(law) > 1,
            "batches": 1 if layout.shared else layout.batches,
            "an infinite bound": bool(np.isinf([law.low, law.high]).any()),
            "bounds above the mean": bool((a > 0).any()),
            "bounds below the mean": bool((b < 0).any()),
            "stdevs from the mean to the interval": _largest(np.abs(law.slope)),
            "stdevs between the bounds": _largest(b - a),
            "a mean other than 0": bool((law.mean != 0).any()),
            "a stdev other than 1": bool((law.stdev != 1).any()),
            "a negative seed": min(seeds) < 0,
            UNSEEDED: seeds == (0, 0),
        }

    def axes(self, call: Call) -> tuple[str, ...]:
        return ("batch", *(f"index on axis {axis}" for axis in range(1, len(_shape(call)))))


def _largest(values: Array) -> float:
    """To three digits, and finite, so that it reads well and can be stored."""
    return float(f"{min(np.nan_to_num(values).max(initial=0), 1e300):.3g}")


JUDGE = TruncatedNormalJudge()
