import os

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
import tensorflow as tf

try:
    y = tf.raw_ops.Conv2D(input=tf.ones((1, 2, 2, 0)), filter=tf.ones((1, 1, 1, 2)), strides=[1] * 4, padding="VALID")
except tf.errors.InvalidArgumentError as error:
    print("refused, as required:", error)
else:
    raise AssertionError(f"got {y.numpy().ravel()} from 0 channels and a filter for 1; required a refusal")
