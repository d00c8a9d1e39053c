import tempfile

import openvino
import tensorflow as tf

with tf.Graph().as_default() as graph, tempfile.TemporaryDirectory() as folder:
    x, w = tf.compat.v1.placeholder(tf.bfloat16, (1, 1, 1, 1)), tf.constant([[[[2]]]], tf.bfloat16)
    tf.raw_ops.Conv2D(input=x, filter=w, strides=[1] * 4, padding="VALID")
    try:
        print("got", openvino.Core().read_model(tf.io.write_graph(graph, folder, "graph.pb", as_text=False)))
    except RuntimeError as error:
        raise AssertionError("got a refusal; required a model") from error
