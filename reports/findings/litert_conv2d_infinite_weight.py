import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

function = tf.function(lambda x: tf.nn.conv2d(x, tf.constant([[[[np.inf, 1.0]]]]), 1, "VALID"))
converter = tf.lite.TFLiteConverter.from_concrete_functions([function.get_concrete_function(tf.ones((1, 1, 1, 1)))])
model = Interpreter(model_content=converter.convert())
[index] = [each["index"] for each in model.get_tensor_details() if list(each["shape"]) == [2, 1, 1, 1]]
weights = model.get_tensor(index)
print("the converted weights: got", weights.ravel(), "required [inf 1]")
assert np.isinf(weights).any()
