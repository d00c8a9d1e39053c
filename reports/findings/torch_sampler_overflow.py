import torch

y = torch.nn.init.trunc_normal_(torch.empty(1000, dtype=torch.float16), std=0.001, a=1, b=2)
print("got samples with mean", y.float().mean().item(), "required 1.0")
assert y.max() < 1.01
