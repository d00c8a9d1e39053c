import numpy as np
import tensorflow as tf

x = tf.constant(np.zeros((1, 2, 3, 0)), tf.quint8)
print("required a result or an exception", flush=True)
print("got", tf.raw_ops.QuantizedInstanceNorm(x=x, x_min=0.0, x_max=1.0))
