import numpy as np
import tensorflow as tf

for stdev in (1 / 250, 1 / 260):
    mean, stdev, low, high = np.float16([0, stdev, 1, 2])
    try:
        y = tf.raw_ops.ParameterizedTruncatedNormal(shape=[99], means=mean, stdevs=stdev, minvals=low, maxvals=high)
    except tf.errors.InternalError as error:
        raise AssertionError(f"stdev {stdev:.5f}: got a refusal; required values near 1") from error
    print(f"stdev {stdev:.5f}: got", y.numpy()[:4])
