import torch

for channels in (2, 1):
    x = torch.ones(1, channels, 12, 14, dtype=torch.bfloat16)
    x[0, 0, 6, 7] = torch.nan
    y = torch.nn.functional.conv2d(x, torch.ones(8, channels, 3, 3, dtype=torch.bfloat16))
    spoilt = int(y[0, 0].isnan().sum())
    print(channels, "channels: got", spoilt, "pixels of NaN; required 9")
assert spoilt == 9
