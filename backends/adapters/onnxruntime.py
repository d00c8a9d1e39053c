"""ONNX Runtime's CPU provider, on a model of one node."""

import os
from typing import Any, ClassVar

import numpy as np
from onnx import helper, numpy_helper

from ..arrays import Array
from .base import cpu_only, unsupported_if
from .translation import Translator, channels_first, channels_last, convolution, padded_window

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library starts, so it is set before the import

import onnxruntime

OPSET = 22
PROVIDER = "CPUExecutionProvider"
NO_KERNEL = r"Could not find an implementation|Type 'tensor\(\w+\)' of input parameter \(images\).* is invalid"


class OnnxRuntime(Translator):
    VERSION = onnxruntime.__version__
    ROUTE = "an ONNX model of one Conv or LRN node, in an InferenceSession"
    LACKS: ClassVar = {
        "lrn_grad": "ONNX Runtime's inference build has no gradients",
        "fractional_max_pool": "ONNX has no fractional pooling",
        "parameterized_truncated_normal": "ONNX has no truncated normal",
        "quantized_instance_norm": "ONNX's InstanceNormalization is not quantized",
    }

    def __init__(self, device: str) -> None:
        cpu_only("onnxruntime", device)
        onnxruntime.disable_telemetry_events()  # for a library that had started already
        self.options = onnxruntime.SessionOptions()
        self.options.log_severity_level = 4  # a refusal is raised, and need not be printed as well
        self.SETTINGS = {
            "device": "cpu",
            "provider": PROVIDER,
            "opset": str(OPSET),
            "graph optimization": self.options.graph_optimization_level.name,
        }

    def run_conv2d(self, input: Array, filter: Array, attrs: Any) -> Array:
        call = convolution(input, filter, attrs)
        padding = {"auto_pad": "SAME_UPPER"} if call.same else {"pads": call.before + call.after}
        node = helper.make_node(
            "Conv",
            ["images", "weights"],
            ["output"],
            strides=call.strides,
            dilations=call.dilations,
            group=call.groups,
            **padding,
        )
        return call.to_data_format(self._infer(node, call.images, weights=call.weights))

    def run_lrn(self, input: Array, attrs: Any) -> Array:
        images = channels_first(input)
        node = helper.make_node("LRN", ["images"], ["output"], **padded_window(images, attrs)._asdict())
        return channels_last(self._infer(node, images))

    def _infer(self, node: Any, images: Array, **constants: Array) -> Array:
        dtype = helper.np_dtype_to_tensor_dtype(images.dtype)
        graph = helper.make_graph(
            [node],
            node.op_type,
            [helper.make_tensor_value_info("images", dtype, images.shape)],
            [helper.make_tensor_value_info("output", dtype, None)],
            [numpy_helper.from_array(array, name) for name, array in constants.items()],
        )
        model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", OPSET)])
        with unsupported_if(NO_KERNEL):
            # The fall-back would build a refused model a second time, and print that it does.
            session = onnxruntime.InferenceSession(
                model.SerializeToString(), self.options, [PROVIDER], enable_fallback=0
            )
        return session.run(None, {"images": np.ascontiguousarray(images)})[0]
