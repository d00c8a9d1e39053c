import torch

y = torch.nn.init.trunc_normal_(torch.empty(3), std=-1)
raise AssertionError(f"got {y} for a stdev of -1; required a refusal")
