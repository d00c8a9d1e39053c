"""A backend for a converter: here tf.lite's, with the model run as LiteRT runs it by default, through XNNPACK.

opconform run --backend examples/converter/xnnpack.py
"""

import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

from opconform.backends.adapters import one_op_graph, unsupported_if

VERSION = tf.__version__
ROUTE = "a TensorFlow graph of one op, converted by tf.lite and run by LiteRT with its default delegates"


def run(op, inputs, attrs):
    graph = one_op_graph(op, inputs, attrs)
    with unsupported_if("op is neither a custom op nor a flex op|Unsupported TensorFlow type"):
        model = tf.lite.TFLiteConverter.from_concrete_functions([graph.function]).convert()
    interpreter = Interpreter(model_content=model)
    interpreter.allocate_tensors()
    for port in interpreter.get_input_details():
        interpreter.set_tensor(port["index"], graph.feeds[port["name"]])
    interpreter.invoke()
    [port] = interpreter.get_output_details()
    return np.empty(port["shape"], port["dtype"]) if 0 in port["shape"] else interpreter.get_tensor(port["index"])


def conv2d(input, filter, **attrs):
    return run("conv2d", [input, filter], attrs)


def lrn(input, **attrs):
    return run("lrn", [input], attrs)
