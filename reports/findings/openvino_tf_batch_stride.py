import openvino
import tensorflow as tf


@tf.function(input_signature=[tf.TensorSpec((2, 3, 3, 1))])
def convolve(x):
    return tf.raw_ops.Conv2D(input=x, filter=tf.ones((1, 1, 1, 1)), strides=[2, 1, 1, 1], padding="VALID")


model = openvino.convert_model(convolve)
raise AssertionError(f"got a model with output {model.output().shape}; required a refusal of the batch stride")
