import numpy as np
import tensorflow as tf

convolve = tf.function(lambda x, w: tf.nn.conv2d(x, w, 1, "SAME"), jit_compile=True)
for dtype in ("float32", "float64"):
    x = np.ones((1, 3, 4, 3), dtype)
    x[..., 0] = np.nan
    y = convolve(x, np.ones((3, 3, 1, 3), dtype)).numpy()[0, 0, 0]
    print(dtype, "got", y, "required [nan 4 4]")
assert y[1] == y[2] == 4
