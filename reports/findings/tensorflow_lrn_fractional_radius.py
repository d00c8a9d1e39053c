import tensorflow as tf

try:
    y = tf.raw_ops.LRN(input=tf.ones((1, 1, 1, 5)), depth_radius=1.7)
except TypeError as error:
    print("refused, as required:", error)
else:
    raise AssertionError(f"got {y.numpy().ravel()}, the result for radius 1; required a refusal")
