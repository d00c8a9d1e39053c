import numpy as np
import openvino
from openvino import opset13 as ops

# Both factors are bfloat16 numbers. Their product, 1.2256, lies between 1.21875 and 1.2265625.
x = ops.parameter([1, 1, 1, 1], openvino.Type.bf16)
w = ops.constant(np.full((1, 1, 1, 1), 1.0390625), openvino.Type.bf16)
y = ops.convolution(x, w, [1, 1], [0, 0], [0, 0], [1, 1])
model = openvino.compile_model(openvino.Model(y, [x]), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
image = openvino.Tensor(openvino.Type.bf16, [1, 1, 1, 1])
image.data.view("uint16")[...] = np.float32(1.1796875).view("uint32") >> 16
got = (model(image)[0].view("uint16").astype("uint32") << 16).view("float32").item()
print("got", got, "required 1.2265625")
assert got == 1.2265625
