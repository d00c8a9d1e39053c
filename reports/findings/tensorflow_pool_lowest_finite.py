import numpy as np
import tensorflow as tf

x = np.full((1, 2, 2, 1), -np.inf, "float32")
y = tf.raw_ops.FractionalMaxPool(value=x, pooling_ratio=[1, 2, 2, 1]).output.numpy().item()
print("got", y, "required -inf")
assert y == -np.inf
