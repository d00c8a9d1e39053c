import torch
from torch.nn.functional import conv2d

refused = 0
for image, weights in [((1, 1, 0, 5), (1, 1, 3, 3)), ((1, 1, 5, 5), (0, 1, 3, 3))]:
    try:
        print("got", conv2d(torch.ones(image), torch.ones(weights), padding="same"))
    except RuntimeError as error:
        print("required an empty result, got:", error)
        refused += 1
assert not refused
