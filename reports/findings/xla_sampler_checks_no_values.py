import tensorflow as tf


@tf.function(jit_compile=True)
def draw(stdev, low, high):
    return tf.raw_ops.ParameterizedTruncatedNormal(shape=[3], means=0.0, stdevs=stdev, minvals=low, maxvals=high)


y = draw(*tf.unstack([-1.0, 2.0, -2.0])).numpy()
raise AssertionError(f"got {y} for stdev -1 and bounds [2, -2]; required a refusal")
