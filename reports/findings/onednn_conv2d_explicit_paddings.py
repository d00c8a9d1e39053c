import os

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"
import tensorflow as tf

x, w, pads = tf.ones((1, 3, 3, 1)), tf.ones((1, 1, 1, 1)), [4, 0, 0, 0, 0, 0, 0, 0]
try:
    y = tf.raw_ops.Conv2D(input=x, filter=w, strides=[1] * 4, padding="EXPLICIT", explicit_paddings=pads)
except tf.errors.InvalidArgumentError as error:
    print("refused, as required:", error)
else:
    raise AssertionError(f"got shape {y.shape} for padding on the batch axis; required a refusal")
