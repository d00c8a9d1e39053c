import torch
from torch.nn.functional import local_response_norm

got = local_response_norm(torch.ones(0, 4, 2, 3), size=-1)
raise AssertionError(f"got shape {list(got.shape)}; required a refusal")
