import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

x = np.ones((1, 2, 3, 64), "float32")
function = tf.function(lambda x: tf.raw_ops.LRN(input=x, depth_radius=-16)).get_concrete_function(tf.constant(x))
model = Interpreter(model_content=tf.lite.TFLiteConverter.from_concrete_functions([function]).convert())
model.allocate_tensors()
model.set_tensor(model.get_input_details()[0]["index"], x)
print("required an exception", flush=True)
model.invoke()
print("got", model.get_tensor(model.get_output_details()[0]["index"]).ravel())
