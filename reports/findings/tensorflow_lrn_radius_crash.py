import tensorflow as tf

print("required", 386**-0.5, flush=True)  # the next line fills 8 GB of memory
print("got", tf.raw_ops.LRN(input=tf.ones((1, 1, 1, 385)), depth_radius=2**30).numpy().ravel()[0])
