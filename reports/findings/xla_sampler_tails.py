import tensorflow as tf


@tf.function(jit_compile=True)
def draw(low, high):
    return tf.raw_ops.ParameterizedTruncatedNormal(shape=[1000], means=0.0, stdevs=1.0, minvals=low, maxvals=high)


y = draw(6.0, 9.0).numpy()
print("got samples from", y.min(), "to", y.max(), "with mean", y.mean(), "required a mean of 6.158")
assert abs(y.mean() - 6.158) < 0.05
