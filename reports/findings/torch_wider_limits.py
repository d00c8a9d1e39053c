import torch
from torch.nn.functional import conv2d, local_response_norm

x = torch.ones(1, 1, 2, 2)
results = [conv2d(x.long(), x.long()), conv2d(x, x, stride=2**31), local_response_norm(x.double(), 3)]
results.append(torch.nn.init.trunc_normal_(torch.empty(())))
raise AssertionError(f"got {results}; TensorFlow refuses all four calls")
