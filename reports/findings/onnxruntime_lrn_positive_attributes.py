import onnx.parser
import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import Fail

model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 22]>
    lrn (float[1, 4, 1, 1] x) => (float[1, 4, 1, 1] y) { y = LRN <size = 3, alpha = 0.0> (x) }""")
try:
    onnxruntime.InferenceSession(model.SerializeToString())
except Fail as error:
    raise AssertionError("got a refusal; required y = x") from error
