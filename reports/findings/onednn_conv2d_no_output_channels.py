import os

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"
import tensorflow as tf

try:
    y = tf.raw_ops.Conv2D(input=tf.ones((1, 3, 3, 1)), filter=tf.ones((1, 1, 1, 0)), strides=[1] * 4, padding="VALID")
except tf.errors.InvalidArgumentError as error:
    raise AssertionError("got a refusal; required shape (1, 3, 3, 0)") from error
print("got shape", y.shape)
