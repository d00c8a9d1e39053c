import numpy as np
import openvino
from openvino import opset13 as ops

x = ops.parameter([1, 1, 1, 1], np.float32)
y = ops.lrn(x, np.array([1]), alpha=1.0, beta=1.0, bias=2.9, size=1)
model = openvino.compile_model(openvino.Model(y, [x]), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
got = model(np.ones((1, 1, 1, 1), "float32"))[0].item()
print("the model's bias is", y.get_attributes()["bias"], "got", got, "required", 1 / 3.9)
assert np.isclose(got, 1 / 3.9)
