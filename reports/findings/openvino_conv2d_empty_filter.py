import numpy as np
import openvino
from openvino import opset13 as ops

x = ops.parameter([1, 1, 3, 3], np.float32)
w = openvino.op.Constant(openvino.Tensor(openvino.Type.f32, [1, 1, 0, 1]))
try:
    y = ops.convolution(x, w, [1, 1], [0, 0], [0, 0], [1, 1])
    got = openvino.compile_model(openvino.Model(y, [x]), "CPU")(np.ones((1, 1, 3, 3), "float32"))[0]
except RuntimeError as error:
    print("refused, as required:", error)
else:
    raise AssertionError(f"got shape {got.shape} from a filter of no rows; required a refusal")
