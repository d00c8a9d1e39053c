import numpy as np
import openvino
from openvino import opset13 as ops

integers, doubles = np.ones((1, 1, 2, 2), "int64"), np.ones((1, 1, 2, 2), "float64")
x, z = ops.parameter(integers.shape, np.int64), ops.parameter(doubles.shape, np.float64)
outputs = [ops.convolution(x, integers, [2**31, 1], [0, 0], [0, 0], [1, 1]), ops.lrn(z, np.array([1]), size=3)]
results = openvino.compile_model(openvino.Model(outputs, [x, z]), "CPU")([integers, doubles])
raise AssertionError(f"got {results.to_tuple()}; TensorFlow refuses both calls")
