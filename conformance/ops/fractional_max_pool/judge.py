"""Judges FractionalMaxPool: the sequences by their structure and law, and the output exactly, given the sequences."""

import math
from collections.abc import Sequence

import numpy as np

from opconform.backends.arrays import Array, to_array, to_tensor, view
from opconform.backends.numpy.fractional_pooling import pool, pool_spreading_nan
from opconform.spec import fractional_max_pool as spec
from opconform.spec.tensor import Shape

from ...case import Call, Case, Outputs, Tensors
from ...judge import EMPTY_RESULT, UNSEEDED, Deviation, Judge, Trait, require_type
from ...precision import Arithmetic
from ...seeds import check_seeds
from . import chance

SEQUENCES = spec.OUTPUTS[1:]
DRAWS = "draws-"
"""Starts the name of a case whose calls differ only in their seeds, which are unrelated or (0, 0)."""
VARIANTS = "seed-variants-"
"""Starts the name of a case that has ROUNDS rounds for `chance.check_variants`."""
ROUNDS = 5


def _output_shape(call: Call) -> Shape:
    return spec.shape(view(call.inputs[0]), call.typed_attrs)


def _collision(call: Call) -> float:
    sizes = zip(call.inputs[0].shape[1:3], _output_shape(call)[1:3])
    return math.prod(chance.likeliest(n, m, call.typed_attrs.pseudo_random) for n, m in sizes)


def _check_structure(name: str, cuts: Array, n: int, pseudo_random: bool) -> None:
    m = len(cuts) - 1
    if cuts[0] != 0 or cuts[-1] != n:
        raise Deviation(spec.SEQUENCE, "sequence", f"{name} runs from {cuts[0]} to {cuts[-1]}; required 0 to {n}")
    gaps = cuts[1:] - cuts[:-1]
    if gaps.min() < n // m or gaps.max() > n // m + 1:
        i = int(((gaps < n // m) | (gaps > n // m + 1)).argmax())
        message = f"{name}[{i}:{i + 2}] = {cuts[i : i + 2].tolist()}; required {n // m} or {n // m + 1} apart"
        raise Deviation(spec.SEQUENCE, "sequence", message)
    if pseudo_random:
        distances = abs(cuts * m - np.arange(0, n * m + 1, n))
        if distances[i := int(distances.argmax())] > 2 * m:
            message = f"{name}[{i}] = {cuts[i]}; required {i * n / m:.2f} within 2"
            raise Deviation(spec.PSEUDO_RANDOM, "sequence", message)


def _check_maxima(value: Array, output: Array, rows: Array, columns: Array, overlapping: bool) -> None:
    spread = pool_spreading_nan(value, rows, columns, overlapping)
    wrong = output != spread
    if not wrong.any():
        return
    required = pool(value, rows, columns, overlapping)
    if value.dtype.kind == "f":
        # A kernel that reads subnormals as zero sees them all as equal, and may keep any of them.
        tiny = np.finfo(value.dtype).smallest_normal
        wrong = (output != required) & ~((abs(output) < tiny) & (abs(required) < tiny))
        wrong &= ~(np.isnan(output) & np.isnan(spread))
        if not wrong.any():
            return
    index = _, row, column, _ = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
    rule = spec.OVERLAP if overlapping else spec.MAXIMUM
    message = f"output{list(index)} = {output[index]!s}; required {required[index]!s} exactly"
    message += ", or NaN" if np.isnan(spread[index]) else ""
    message += f", from the cell that starts at row {rows[row]}, column {columns[column]}"
    message += f" ({np.count_nonzero(wrong)} of {wrong.size} elements are wrong)"
    rule = rule if np.isfinite(spread[index]) and not np.isnan(output[index]) else spec.NON_FINITE
    raise Deviation(rule, "value", message, index, float(output[index]), float(required[index]), 0.0, wrong)


def _check_draws(call: Call, rows: Array, columns: Array) -> None:
    pseudo_random = call.typed_attrs.pseudo_random
    for name, draws in zip(SEQUENCES, (rows, columns)):
        chance.check_varied(name, draws, chance.likeliest(int(draws[0, -1]), draws.shape[1] - 1, pseudo_random))
        if not pseudo_random:
            chance.check_uniform(name, draws)
    chance.check_varied("the two sequences", np.hstack([rows, columns]), _collision(call))
    chance.check_unshared(rows, columns)
    chance.check_independent(chance.cut_late(rows), chance.cut_late(columns), "calls that cut late")
    if not pseudo_random and rows.shape == columns.shape and rows[0, -1] == columns[0, -1]:
        chance.check_uniform("either sequence", np.vstack([rows, columns]))


class FractionalMaxPoolJudge(Judge):
    random = True

    def golden(self, call: Call, level: str) -> Tensors:
        if level != "stream":
            return {}
        outputs = spec.fractional_max_pool(to_tensor(call.inputs[0]), call.typed_attrs)
        return dict(zip(spec.OUTPUTS, map(to_array, outputs)))

    def reference(self, call: Call, arithmetic: Arithmetic) -> Tensors:
        """Nothing can be known before the sequences are. Choosing a maximum involves no arithmetic."""
        return {}

    def check(self, call: Call, outputs: Outputs, expected: Tensors) -> None:
        (value,), attrs, shape = call.inputs, call.typed_attrs, _output_shape(call)
        output, rows, columns = outputs
        if output.ndim == 4 and output.shape[1:3] != shape[1:3] and output.shape[::3] == shape[::3]:
            message = f"{value.shape[1]}x{value.shape[2]} pixels gave {output.shape[1]}x{output.shape[2]} cells"
            raise Deviation(spec.SIZE, "shape", f"{message}; required {shape[1]}x{shape[2]}")
        require_type("output", output, shape, value.dtype)
        for name, cuts, n, m in zip(SEQUENCES, (rows, columns), value.shape[1:], shape[1:]):
            require_type(name, cuts, (m + 1,), "int64")
            _check_structure(name, cuts, n, attrs.pseudo_random)
            if name in expected and (differs := cuts != expected[name]).any():
                i = int(differs.argmax())
                raise Deviation(spec.STREAM, "stream", f"{name}[{i}] = {cuts[i]}; required {expected[name][i]}")
            if not attrs.pseudo_random and m >= chance.FEWEST_CELLS and n % m:
                chance.check_arrangement(name, chance.wide_cells(cuts))
        if not attrs.pseudo_random and (shared := min(shape[1:3])) >= chance.FEWEST_CELLS:
            wide = [chance.wide_cells(cuts)[:shared] for cuts in (rows, columns)]
            chance.check_independent(wide[0], wide[1], "cells that are wide")
        _check_maxima(value, output, rows, columns, attrs.overlapping)

    def check_together(self, case: Case, calls: Sequence[Call], outputs: Sequence[Outputs]) -> None:
        if case.name.startswith(DRAWS):
            _check_draws(calls[0], *(np.stack([each[axis] for each in outputs]) for axis in (1, 2)))
        elif case.name.startswith(VARIANTS):
            results = [
                ((call.attrs["seed"], call.attrs["seed2"]), rows.tobytes() + columns.tobytes())
                for call, (_, rows, columns) in zip(calls, outputs)
            ]
            size = len(results) // ROUNDS
            chance.check_variants([results[i : i + size] for i in range(0, len(results), size)])
        elif len(calls) > 1 and case.level != "errors":
            check_seeds(calls, outputs, spec.SEEDS, _collision)

    def may_refuse(self, call: Call) -> bool:
        return call.inputs[0].size == 0

    def traits(self, call: Call) -> dict[str, Trait]:
        (value,), attrs, shape = call.inputs, call.typed_attrs, _output_shape(call)
        ratios = attrs.pooling_ratio[1:3]
        return {
            "pseudo_random": attrs.pseudo_random,
            "overlapping": attrs.overlapping,
            "deterministic": attrs.deterministic,
            "a negative seed": min(attrs.seed, attrs.seed2) < 0,
            UNSEEDED: attrs.seed == attrs.seed2 == 0,
            "ratio": max(ratios),
            "unequal ratios": ratios[0] != ratios[1],
            "whole ratios": all(ratio.is_integer() for ratio in ratios),
            "a square image": value.shape[1] == value.shape[2],
            EMPTY_RESULT: value.size == 0,
            "NaN or an infinity": not np.isfinite(value).all(),
            "batch size": shape[0],
            "output height": shape[1],
            "output width": shape[2],
            "channels": shape[3],
            "longest side": max(value.shape[1:3]),
            "input elements": value.size,
        }

    def axes(self, call: Call) -> tuple[str, ...]:
        return "image", "row", "column", "channel"


JUDGE = FractionalMaxPoolJudge()
