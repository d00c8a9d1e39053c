import numpy as np
import tensorflow as tf

for side in (256, 257):
    x = tf.constant(np.full((1, side, side, 1), 255), tf.quint8)
    y_min = tf.raw_ops.QuantizedInstanceNorm(x=x, x_min=0.0, x_max=255.0).y_min.numpy()
    print(f"a constant {side} x {side} plane: got y_min", y_min, "required 0")
assert abs(y_min) < 0.01
