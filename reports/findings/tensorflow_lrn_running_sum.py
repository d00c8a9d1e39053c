import numpy as np
import tensorflow as tf

for depth in (384, 385):
    x = np.ones((1, 1, 1, depth), "float32")
    x[..., 0] = 1e4
    y = tf.raw_ops.LRN(input=x, depth_radius=1).numpy().ravel()
    print("depth", depth, "channel 100: got", y[100], "required 0.5")
assert np.isclose(y[100], 0.5)
