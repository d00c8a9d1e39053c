import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter


@tf.function(input_signature=[tf.TensorSpec((2, 3, 3, 1))])
def convolve(x):
    w = tf.ones((2, 2, 1, 2))
    return tf.raw_ops.Conv2D(input=x, filter=w, strides=[1] * 4, padding="VALID", dilations=[2, 1, 1, 1])


converter = tf.lite.TFLiteConverter.from_concrete_functions([convolve.get_concrete_function()])
model = Interpreter(model_content=converter.convert())
model.allocate_tensors()
raise AssertionError(f"got a model with output {model.get_output_details()[0]['shape']}; required a refusal")
