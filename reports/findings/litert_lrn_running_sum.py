import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

x = np.float32([1e4, 1, 1, 1, 1]).reshape(1, 1, 1, 5)
function = tf.function(lambda x: tf.raw_ops.LRN(input=x, depth_radius=1)).get_concrete_function(tf.constant(x))
model = Interpreter(model_content=tf.lite.TFLiteConverter.from_concrete_functions([function]).convert())
model.allocate_tensors()
model.set_tensor(model.get_input_details()[0]["index"], x)
model.invoke()
got = model.get_tensor(model.get_output_details()[0]["index"]).ravel()[3]
print("channel 3: got", got, "required 0.5")
assert np.isclose(got, 0.5)
