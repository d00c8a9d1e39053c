import numpy as np
import openvino
from openvino import opset13 as ops

x = ops.parameter([1, 2, 0, 3], np.float32)
y = ops.convolution(x, np.ones((3, 2, 2, 2), "float32"), [1, 1], [2, 0], [1, 0], [1, 1])
# The junk is whatever the memory held, so one model may get zeros by luck.
for _ in range(20):
    got = openvino.compile_model(openvino.Model(y, [x]), "CPU")(np.ones((1, 2, 0, 3), "float32"))[0].ravel()
    print("got", got, "required zeros")
    assert not got.any()
