import signal
import time

import tensorflow as tf

lrn = tf.function(lambda x, radius: tf.raw_ops.LRN(input=x, depth_radius=radius), jit_compile=True)
print("each radius covers all 385 channels; SIGALRM ends the wait after 5 seconds", flush=True)
for radius in (2**18, 2**20, 2**30):
    signal.alarm(5)
    start = time.monotonic()
    lrn(tf.ones((1, 1, 1, 385)), radius).numpy()
    print("radius", radius, f"took {time.monotonic() - start:.2f} s", flush=True)
