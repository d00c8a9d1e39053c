import numpy as np
import onnx.parser
import onnx.reference
import onnxruntime

model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 22]>
    conv (float[1, 1, 1, 8] x, float[1, 1, 1, 1] w) => (float[1, 1, 1, 2] y) {
        y = Conv <auto_pad = "SAME_UPPER", strides = [1, 4]> (x, w) }""")
feeds = {"x": np.arange(8, dtype="float32").reshape(1, 1, 1, 8), "w": np.ones((1, 1, 1, 1), "float32")}
y = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)[0].ravel()
reference = onnx.reference.ReferenceEvaluator(model).run(None, feeds)[0].ravel()
print("got", y, "required [0. 4.]; ONNX's reference gives", reference)
assert y.tolist() == [0, 4]
