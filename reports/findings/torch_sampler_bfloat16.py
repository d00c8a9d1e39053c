import torch

torch.manual_seed(0)
u = torch.empty(100_000, dtype=torch.bfloat16).uniform_()
print("uniform_ gave", (u == 0).sum().item(), "zeros and", (u == 1).sum().item(), "ones")
y = torch.nn.init.trunc_normal_(torch.empty(10_000, dtype=torch.bfloat16), mean=-6, a=0, b=3)
print("got", (y > 2).sum().item(), "samples above 2; required none, as the chance of any is under 1%")
assert y.max() <= 2
