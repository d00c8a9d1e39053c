import numpy as np
import openvino
from openvino import opset13 as ops

x = ops.parameter([1, 1, 0, 5], np.float32)
y = ops.convolution(x, np.ones((1, 1, 3, 3), "float32"), [1, 1], [0, 0], [0, 0], [1, 1], "SAME_UPPER")
try:
    print("got", openvino.compile_model(openvino.Model(y, [x]), "CPU")(np.ones((1, 1, 0, 5), "float32"))[0])
except RuntimeError as error:
    raise AssertionError("got a refusal; required a 0 x 5 result") from error
