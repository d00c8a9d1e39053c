import numpy as np
import tensorflow as tf

mean, stdev, low, high = np.float16([-3, 0.7, -1, np.inf])
y = tf.raw_ops.ParameterizedTruncatedNormal(
    shape=[10000], means=mean, stdevs=stdev, minvals=low, maxvals=high, seed=1, seed2=2
).numpy()
print("got", (y < low).sum(), "samples below -1, down to", float(y.min()), "required none")
assert y.min() >= low
