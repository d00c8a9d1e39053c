import numpy as np
import tensorflow as tf

x = np.ones((1, 1, 1, 3), "float32")
for radius in (2**31 - 4, 2**31 - 2):
    y = tf.raw_ops.LRN(input=x, depth_radius=radius).numpy().ravel()
    print("radius", radius, "got", y, "required 0.5 throughout")
assert np.allclose(y, 0.5)
