import numpy as np
import tensorflow as tf

x = np.float32([1, 1, 1, 1, np.nan]).reshape(1, 1, 1, 5)
y = tf.raw_ops.LRN(input=x, depth_radius=1).numpy().ravel()
print("got", y, "required NaN in the last two channels only")
assert np.isfinite(y[:3]).all()
