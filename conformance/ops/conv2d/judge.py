"""Judges Conv2D."""

import math
from collections.abc import Sequence

import numpy as np

from opconform.backends.arrays import Array, to_array, to_tensor, view
from opconform.backends.numpy.convolution import convolve, geometry_of
from opconform.spec import conv2d as spec
from opconform.spec.arithmetic import FLOAT64, wrap_int32
from opconform.spec.tensor import Index, indices

from ...case import Call, Outputs, Tensors
from ...elementwise import compare, expectation
from ...judge import EMPTY_RESULT, Accuracy, Judge, Trait
from ...precision import Arithmetic
from .bound import expect


def _geometry(call: Call) -> spec.Geometry:
    return geometry_of(call.inputs[0], call.inputs[1], call.attrs)


def _exactly(integers: Array) -> Tensors:
    """Wrapping sums are the same in any order."""
    return expectation(integers.astype(np.float64), np.zeros(integers.shape))


def _overhangs(axis: spec.Axis) -> bool:
    return (axis.taps - 1) * axis.dilation + 1 > axis.before + axis.size + axis.after


class Conv2DJudge(Judge):
    def golden(self, call: Call, level: str) -> Tensors:
        input, filter = call.inputs
        geometry = _geometry(call)
        output = to_array(spec.conv2d(to_tensor(input), to_tensor(filter), call.typed_attrs))
        if input.dtype == np.int32:
            return {"output": output, **_exactly(output)}

        def by_spec(x: Array, w: Array) -> Array:
            operands = to_tensor(x), to_tensor(w)
            sums = [FLOAT64.round(spec.element(*operands, geometry, index)) for index in indices(output.shape)]
            return np.array(sums, np.float64).reshape(output.shape)

        return {"output": output, **expect(input, filter, geometry, by_spec, convolve_is_exact=True)}

    def reference(self, call: Call, arithmetic: Arithmetic) -> Tensors:
        input, filter = call.inputs
        geometry = _geometry(call)
        if input.dtype == np.int32:
            return _exactly(convolve(input, filter, geometry, np.int32, np.int32))

        def by_numpy(x: Array, w: Array) -> Array:
            return convolve(x, w, geometry, np.float64, np.float64)

        return expect(input, filter, geometry, by_numpy, convolve_is_exact=False, arithmetic=arithmetic)

    def exact_at(self, call: Call, indices: Sequence[Index]) -> list[float]:
        input, filter = map(view, call.inputs)
        settle = wrap_int32 if input.dtype == "int32" else FLOAT64.round
        return [settle(spec.element(input, filter, _geometry(call), index)) for index in indices]

    def check(self, call: Call, outputs: Outputs, expected: Tensors) -> Accuracy:
        return compare(outputs[0], call.inputs[0].dtype, expected, spec.SUM)

    def may_refuse(self, call: Call) -> bool:
        geometry = _geometry(call)
        return call.attrs["padding"] != "SAME" and (_overhangs(geometry.rows) or _overhangs(geometry.columns))

    def traits(self, call: Call) -> dict[str, Trait]:
        geometry = _geometry(call)
        rows, columns = axes = geometry.rows, geometry.columns
        return {
            "padding": call.attrs["padding"],
            "layout": call.typed_attrs.data_format,
            "use_cudnn_on_gpu": call.typed_attrs.use_cudnn_on_gpu,
            "stride": max(a.stride for a in axes),
            "dilation": max(a.dilation for a in axes),
            "groups": geometry.groups,
            "unequal strides": rows.stride != columns.stride,
            "unequal dilations": rows.dilation != columns.dilation,
            "some padding": any(a.before or a.after for a in axes),
            "uneven padding": any(a.before != a.after for a in axes),
            EMPTY_RESULT: 0 in geometry.output_shape,
            "NaN or an infinity": not all(np.isfinite(each).all() for each in call.inputs),
            "filter": f"{rows.taps}x{columns.taps}",
            "filter taps": rows.taps * columns.taps,
            "terms in a sum": rows.taps * columns.taps * geometry.group_inputs,
            "batch size": geometry.batch,
            "input channels": geometry.groups * geometry.group_inputs,
            "output channels": geometry.groups * geometry.group_outputs,
            "input channels per group": geometry.group_inputs,
            "output channels per group": geometry.group_outputs,
            "output height": rows.output_size,
            "output width": columns.output_size,
            "output elements": math.prod(geometry.output_shape),
            "input elements": call.inputs[0].size,
        }

    def axes(self, call: Call) -> tuple[str, ...]:
        names = {"N": "image", "H": "row", "W": "column", "C": "channel"}
        return tuple(names[letter] for letter in call.typed_attrs.data_format)


JUDGE = Conv2DJudge()
