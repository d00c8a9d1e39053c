import numpy as np
import openvino
from openvino import opset13 as ops

x = ops.parameter([1, 1, 1, 1], openvino.Type.bf16)
weight, image = (openvino.Tensor(openvino.Type.bf16, [1, 1, 1, 1]) for _ in range(2))
weight.data.view("uint16")[...], image.data.view("uint16")[...] = 0x7F80, 0x3F00  # infinity and 0.5
y = ops.convolution(x, openvino.op.Constant(weight), [1, 1], [0, 0], [0, 0], [1, 1])
model = openvino.compile_model(openvino.Model(y, [x]), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
got = (model(image)[0].view("uint16").astype("uint32") << 16).view("float32").item()
print("0.5 times infinity: got", got, "required inf")
assert got == np.inf
