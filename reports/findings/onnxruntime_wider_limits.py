import numpy as np
import onnx.parser
import onnxruntime

model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 22]>
    conv (float[1, 1, 2, 2] x) => (float[1, 1, 1, 1] y) { y = Conv <strides = [2147483648, 1]> (x, x) }""")
y = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": np.ones((1, 1, 2, 2), "float32")})
raise AssertionError(f"got {y} for a stride of 2^31; TensorFlow refuses it")
