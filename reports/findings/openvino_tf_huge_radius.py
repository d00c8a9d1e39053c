import numpy as np
import openvino
import tensorflow as tf

function = tf.function(lambda x: tf.raw_ops.LRN(input=x, depth_radius=2**31), [tf.TensorSpec((1, 1, 1, 3))])
got = openvino.compile_model(openvino.convert_model(function), "CPU")(np.ones((1, 1, 1, 3), "float32"))[0]
raise AssertionError(f"got {got.ravel()}; required a refusal")
