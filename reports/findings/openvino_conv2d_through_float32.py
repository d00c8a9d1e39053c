import numpy as np
import openvino
from openvino import opset13 as ops

wrong = 0
for value in (np.int32(2**24 + 1), np.float64(1 + 2**-40), np.float64(1e300)):
    x = ops.parameter([1, 1, 1, 1], value.dtype)
    y = ops.convolution(x, np.ones((1, 1, 1, 1), value.dtype), [1, 1], [0, 0], [0, 0], [1, 1])
    model = openvino.compile_model(openvino.Model(y, [x]), "CPU", {"EXECUTION_MODE_HINT": "ACCURACY"})
    got = model(np.full((1, 1, 1, 1), value))[0].item()
    print(value.dtype, "times 1: got", got, "required", value)
    wrong += got != value
assert not wrong
