"""LiteRT's built-in kernels, on a TensorFlow graph of one op converted by `tf.lite`."""

from importlib.metadata import version
from typing import Any

import numpy as np

from ..arrays import Array
from .base import Adapter, Attributes, cpu_only, need, one_or_tuple, unsupported_if
from .graph import one_op_graph
from .tensorflow import import_tensorflow

NO_KERNEL = r"'[\w.]+' op is neither a custom op nor a flex op|Unsupported TensorFlow type"


class LiteRt(Adapter):
    ROUTE = "a TensorFlow graph of one op, converted by tf.lite and run by LiteRT's built-in kernels"

    def __init__(self, device: str) -> None:
        cpu_only("litert", device)
        self.tf = import_tensorflow()
        from ai_edge_litert import interpreter

        self.litert = interpreter
        self.VERSION = version("ai-edge-litert")
        self.SETTINGS = {
            "device": "cpu",
            "TensorFlow": self.tf.__version__,
            "supported_ops": "TFLITE_BUILTINS",
            "delegates": "none",
        }

    def run(self, op: str, inputs: list[Array], attrs: Attributes) -> Any:
        graph = one_op_graph(op, inputs, attrs)
        converter = self.tf.lite.TFLiteConverter.from_concrete_functions([graph.function])
        with unsupported_if(NO_KERNEL):
            model = converter.convert()
        # The converter folds an empty result into a constant, which must not pass for a kernel that LiteRT lacks.
        if any(0 in output.shape for output in graph.function.outputs):
            need(
                op in ("conv2d", "lrn") and inputs[0].dtype == np.float32, "LiteRT has no kernel for this op and dtype"
            )
        interpreter = self.litert.Interpreter(
            model_content=model,
            experimental_op_resolver_type=self.litert.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        )
        interpreter.allocate_tensors()
        for port in interpreter.get_input_details():
            interpreter.set_tensor(port["index"], graph.feeds[port["name"]])
        interpreter.invoke()
        outputs = [
            # get_tensor cannot hand over a tensor that has no buffer.
            np.empty(port["shape"], port["dtype"]) if 0 in port["shape"] else interpreter.get_tensor(port["index"])
            for port in interpreter.get_output_details()
        ]
        return one_or_tuple(outputs)
