import numpy as np
import openvino
import tensorflow as tf

function = tf.function(lambda x: tf.raw_ops.LRN(input=x, depth_radius=1), [tf.TensorSpec((1, 1, 1, 3))])
model = openvino.convert_model(function)
got = openvino.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(np.ones((1, 1, 1, 3), "float32"))[0]
print([node.get_attributes() for node in model.get_ops() if node.get_type_name() == "LRN"])
print("the middle channel: got", got.ravel()[1], "required 0.5")
assert np.isclose(got.ravel()[1], 0.5)
