import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter, OpResolverType

function = tf.function(lambda x: tf.nn.conv2d(x, tf.ones((1, 1, 1, 2)), 1, "VALID"))
converter = tf.lite.TFLiteConverter.from_concrete_functions([function.get_concrete_function(tf.ones((1, 1, 2, 1)))])
built_in = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
model = Interpreter(model_content=converter.convert(), experimental_op_resolver_type=built_in)
model.allocate_tensors()
model.set_tensor(model.get_input_details()[0]["index"], np.float32([np.inf, np.nan]).reshape(1, 1, 2, 1))
model.invoke()
got = model.get_tensor(model.get_output_details()[0]["index"])[0, 0, :, 0]
print("got", got, "required [inf nan]")
assert got[0] == np.inf
