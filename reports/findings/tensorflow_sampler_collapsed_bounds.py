import tensorflow as tf

y = tf.raw_ops.ParameterizedTruncatedNormal(shape=[4], means=0.0, stdevs=1e30, minvals=1e-20, maxvals=2e-20).numpy()
print("got", y, "required values from 1e-20 to 2e-20")
assert y.min() > 0
