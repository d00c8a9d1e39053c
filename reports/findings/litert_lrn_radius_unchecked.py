import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

x = np.ones((1, 1, 1, 8), "float32")
function = tf.function(lambda x: tf.raw_ops.LRN(input=x, depth_radius=2**32 + 2)).get_concrete_function(tf.constant(x))
model = Interpreter(model_content=tf.lite.TFLiteConverter.from_concrete_functions([function]).convert())
model.allocate_tensors()
model.set_tensor(model.get_input_details()[0]["index"], x)
model.invoke()
got = model.get_tensor(model.get_output_details()[0]["index"]).ravel()
raise AssertionError(f"got {got}; required a refusal. Radius 2 gives {tf.nn.lrn(x, 2).numpy().ravel()}")
