import os

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"
import tensorflow as tf

y = tf.raw_ops.Conv2D(input=tf.ones((1, 3, 3, 1)), filter=tf.ones((4, 1, 1, 1)), strides=[1] * 4, padding="VALID")
print("got shape", y.shape, "holding", y.numpy().ravel(), "required shape (1, 0, 3, 1)")
assert y.shape == (1, 0, 3, 1)
