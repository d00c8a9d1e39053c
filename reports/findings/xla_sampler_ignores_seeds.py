import tensorflow as tf


def draw():
    return tf.raw_ops.ParameterizedTruncatedNormal(
        shape=[3], means=0.0, stdevs=1.0, minvals=-2.0, maxvals=2.0, seed=1, seed2=2
    )


first, second = (tf.function(draw, jit_compile=True)().numpy() for _ in range(2))
print("got", first, "and", second, "from two new functions; required the same samples")
assert (first == second).all()
