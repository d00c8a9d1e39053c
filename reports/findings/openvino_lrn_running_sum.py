import numpy as np
import openvino
from openvino import opset13 as ops

image = np.ones((1, 32, 8, 8), "float32")
image[:, 0] = 1e4
x = ops.parameter(image.shape, np.float32)
y = ops.lrn(x, np.array([1]), alpha=5.0, beta=0.75, bias=1.0, size=5)
got = openvino.compile_model(openvino.Model(y, [x]), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(image)[0]
print("channel 20: got", got[0, 20, 0, 0], "required", 6**-0.75)
assert np.isclose(got[0, 20, 0, 0], 6**-0.75)
