"""OpenVINO's CPU plug-in, on a model built from its own opset or read by its TensorFlow importer."""

import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ..arrays import BFLOAT16, Array
from .base import Adapter, Attributes, cpu_only, need, one_or_tuple, unsupported_if
from .graph import one_op_graph
from .tensorflow import import_tensorflow
from .translation import Translator, channels_first, channels_last, convolution, window

# Importing openvino sends an event. The variable stops that in recent releases of its telemetry package;
# hiding that package stops it in all, as openvino then takes a stub of its own.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]

import openvino  # noqa: E402
from openvino import opset13 as opset  # noqa: E402

CONFIG = {"INFERENCE_PRECISION_HINT": "f32", "EXECUTION_MODE_HINT": "ACCURACY"}
"""By default float32 runs as bfloat16 or float16 on processors that have them."""
NO_KERNEL = "No translator found|No conversion rule found"


class OpenVino(Translator):
    VERSION = openvino.__version__
    ROUTE = "a model of one Convolution, GroupConvolution or LRN from OpenVINO's opset, compiled for CPU"
    LACKS: ClassVar = {
        "lrn_grad": "OpenVINO has no gradients",
        "fractional_max_pool": "OpenVINO has no fractional pooling",
        "parameterized_truncated_normal": "OpenVINO has no truncated normal",
        "quantized_instance_norm": "OpenVINO's MVN is not quantized",
    }

    def __init__(self, device: str) -> None:
        cpu_only("openvino", device)
        self.core = openvino.Core()
        self.SETTINGS = {"device": "cpu", **CONFIG}

    def run_conv2d(self, input: Array, filter: Array, attrs: Any) -> Array:
        call = convolution(input, filter, attrs)
        weights, build = call.weights, opset.convolution
        if call.groups > 1:
            outputs, left_over = divmod(len(weights), call.groups)
            need(not left_over, "GroupConvolution's weights have an axis of groups, so each has as many outputs")
            weights, build = weights.reshape(call.groups, outputs, *weights.shape[1:]), opset.group_convolution
        images = _parameter(call.images)
        auto_pad = "SAME_UPPER" if call.same else attrs.padding
        constant = openvino.op.Constant(_to_tensor(weights))
        node = build(images, constant, call.strides, call.before, call.after, call.dilations, auto_pad)
        return call.to_data_format(_infer(self.core, openvino.Model(node, [images]), [call.images]))

    def run_lrn(self, input: Array, attrs: Any) -> Array:
        array = channels_first(input)
        images, settings = _parameter(array), window(attrs)
        node = opset.lrn(images, np.array([1]), settings.alpha, settings.beta, settings.bias, settings.size)
        return channels_last(_infer(self.core, openvino.Model(node, [images]), [array]))


class TensorFlowImporter(Adapter):
    ROUTE = "a TensorFlow graph of one op, read by OpenVINO's TensorFlow importer and compiled for CPU"

    def __init__(self, device: str) -> None:
        cpu_only("openvino-tf", device)
        self.core = openvino.Core()
        self.VERSION = openvino.__version__
        self.SETTINGS = {"device": "cpu", "TensorFlow": import_tensorflow().__version__, **CONFIG}

    def run(self, op: str, inputs: list[Array], attrs: Attributes) -> Any:
        graph = one_op_graph(op, inputs, attrs)
        with tempfile.TemporaryDirectory() as folder, unsupported_if(NO_KERNEL):
            path = Path(folder, "graph.pb")
            path.write_bytes(graph.graph_def.SerializeToString())
            model = self.core.read_model(path)
        return _infer(self.core, model, [graph.feeds[port.any_name.partition(":")[0]] for port in model.inputs])


def _infer(core: Any, model: Any, feeds: Sequence[Array]) -> Any:
    request = core.compile_model(model, "CPU", CONFIG).create_infer_request()
    request.infer([_to_tensor(array) for array in feeds])
    # NumPy has no bfloat16 of its own, so OpenVINO hands over its bits under another type.
    outputs = [
        np.array(tensor.data.view(BFLOAT16) if tensor.element_type == openvino.Type.bf16 else tensor.data)
        for tensor in request.output_tensors
    ]
    return one_or_tuple(outputs)


def _element_type(array: Array) -> Any:
    return openvino.Type.bf16 if array.dtype == BFLOAT16 else openvino.Type(array.dtype)


def _parameter(array: Array) -> Any:
    return opset.parameter(array.shape, _element_type(array))


def _to_tensor(array: Array) -> Any:
    tensor = openvino.Tensor(_element_type(array), array.shape)
    tensor.data.view(array.dtype)[...] = array
    return tensor
