"""Judges QuantizedInstanceNorm."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from opconform.backends.arrays import Array, to_array, to_tensor
from opconform.backends.numpy.instance_norm import Statistics, code_moments, extreme_z, statistics, to_planes
from opconform.spec import quantized_instance_norm as spec
from opconform.spec.arithmetic import FLOAT64, Format, Real
from opconform.spec.tensor import Index

from ...case import Call, Outputs, Tensors
from ...judge import EMPTY_RESULT, Accuracy, Judge, Trait, require_type
from ...precision import Arithmetic
from .bound import exact_planes, z_errors
from .outputs import check_codes, check_range


def _x_range(call: Call) -> tuple[float, float]:
    return float(call.inputs[1]), float(call.inputs[2])


def _by_numpy(call: Call, planes: Array) -> Statistics:
    x_min, x_max = _x_range(call)
    return statistics(planes, (x_max - x_min) / 255, call.typed_attrs.variance_epsilon)


def _by_spec(call: Call, plane: Array) -> tuple[Real, Real]:
    return spec.mean_and_gain(plane.tobytes(), *_x_range(call), call.typed_attrs.variance_epsilon)


def _has_infinite_range(call: Call) -> bool:
    return not all(map(math.isfinite, (*_x_range(call), *spec.output_range(0.0, 0.0, call.typed_attrs))))


def _expect(call: Call, planes: Array, moments: Statistics, narrow: Format | None = None) -> Tensors:
    """Each tensor is [image, channel]. `exact` and `bound` add an axis: a plane's least and greatest z."""
    mean, gain, code_variance = moments
    n, x_range, attrs = planes.shape[1], _x_range(call), call.typed_attrs
    absolute, relative = z_errors(code_variance, n, x_range, attrs.variance_epsilon, narrow)
    if not narrow:
        exact = exact_planes(mean, code_variance, n, x_range, attrs) & np.isfinite(absolute)
        absolute[exact] = relative[exact] = 0
    z = extreme_z(planes, mean, gain)
    bound = absolute[:, None] + relative[:, None] * abs(z)
    tensors = {"mean": mean, "gain": gain, "absolute": absolute, "relative": relative, "exact": z, "bound": bound}
    return {name: each.reshape(call.inputs[0].shape[::3] + each.shape[1:]) for name, each in tensors.items()}


class QuantizedInstanceNormJudge(Judge):
    def golden(self, call: Call, level: str) -> Tensors:
        x, x_min, x_max = map(to_tensor, call.inputs)
        outputs = dict(
            zip(spec.OUTPUTS, map(to_array, spec.quantized_instance_norm(x, x_min, x_max, call.typed_attrs)))
        )
        if 0 in x.shape:
            return outputs
        planes = to_planes(call.inputs[0])
        mean, gain = np.array([[*map(FLOAT64.round, _by_spec(call, plane))] for plane in planes]).T
        return outputs | _expect(call, planes, Statistics(mean, gain, code_moments(planes)[1]))

    def reference(self, call: Call, arithmetic: Arithmetic) -> Tensors:
        planes = to_planes(call.inputs[0])
        return _expect(call, planes, _by_numpy(call, planes), arithmetic.narrow) if planes.size else {}

    def exact_at(self, call: Call, indices: Sequence[Index]) -> list[float]:
        @cache
        def extremes(image: int, channel: int) -> list[float]:
            plane = call.inputs[0][image, :, :, channel]
            mean, gain = _by_spec(call, plane)
            return [FLOAT64.round((int(code) - mean) * gain) for code in (plane.min(), plane.max())]

        return [extremes(image, channel)[end] for image, channel, end in indices]

    def check(self, call: Call, outputs: Outputs, expected: Tensors) -> Accuracy | None:
        x, attrs = call.inputs[0], call.typed_attrs
        require_type("y", outputs[0], x.shape, "uint8")
        for name, end in zip(spec.OUTPUTS[1:], outputs[1:]):
            require_type(name, end, (), "float32")
        if x.size == 0 or _has_infinite_range(call):
            return None  # instance_norm.undefined
        if not attrs.output_range_given and np.isinf(expected["absolute"]).any():
            return None  # the range, and so every code, depends on a plane that is not judged
        y_min, y_max = float(outputs[1]), float(outputs[2])
        share = check_range(y_min, y_max, attrs, expected)
        accuracy = check_codes(x, outputs[0], y_min, y_max, attrs.output_range_given, expected)
        return Accuracy(max(share, accuracy.share), accuracy.ulps)

    def may_refuse(self, call: Call) -> bool:
        x = call.inputs[0]
        return x.size == 0 or _has_infinite_range(call) or not _by_numpy(call, to_planes(x)).gain.all()

    def traits(self, call: Call) -> dict[str, Trait]:
        (batch, height, width, channels), attrs = call.inputs[0].shape, call.typed_attrs
        x_min, x_max = _x_range(call)
        return {
            "output_range_given": attrs.output_range_given,
            "variance_epsilon": attrs.variance_epsilon,
            "min_separation": attrs.min_separation,
            "an input range without 0": x_min > 0 or x_max < 0,
            "input range width": x_max - x_min,
            "a square image": height == width,
            EMPTY_RESULT: call.inputs[0].size == 0,
            "a multiple of 16 channels": channels % 16 == 0,
            "batch size": batch,
            "height": height,
            "width": width,
            "channels": channels,
            "pixels in a plane": height * width,
            "input elements": call.inputs[0].size,
        }

    def axes(self, call: Call) -> tuple[str, ...]:
        return "image", "row", "column", "channel"


JUDGE = QuantizedInstanceNormJudge()
