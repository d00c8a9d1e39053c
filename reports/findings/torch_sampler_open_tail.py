import math

import torch

try:
    print("got", torch.nn.init.trunc_normal_(torch.empty(4), a=1, b=math.inf))
except RuntimeError as error:
    raise AssertionError("got a refusal; required samples above 1") from error
