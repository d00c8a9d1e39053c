import numpy as np
import onnx.parser
import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument

model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 22]>
    conv (float[1, 1, 5, 5] x, float[1, 1, 3, 3] w) => (float[1, 1, 5, 5] y) {
        y = Conv <auto_pad = "SAME_UPPER", dilations = [2, 2]> (x, w) }""")
feeds = {"x": np.ones((1, 1, 5, 5), "float32"), "w": np.ones((1, 1, 3, 3), "float32")}
try:
    print("got", onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds))
except InvalidArgument as error:
    raise AssertionError("got a refusal; required a 5 x 5 result") from error
