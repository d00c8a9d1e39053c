import numpy as np
import onnx.parser
import onnxruntime

model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 22]>
    lrn (float[1, 4, 1, 1] x) => (float[1, 4, 1, 1] y) { y = LRN <size = 3, alpha = 3.0, beta = 0.5> (x) }""")
x = np.float32([1e4, 1, 1, 1]).reshape(1, 4, 1, 1)
y = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})[0].ravel()
print("the last two channels: got", y[2:], "required [0.5 0.577]")
assert np.allclose(y[2:], [4**-0.5, 3**-0.5])
