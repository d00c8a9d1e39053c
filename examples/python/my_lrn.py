"""A backend with one op. Judge it with `opconform run --backend my_lrn.py`."""

import numpy as np

VERSION = "1.0"
CLAIMS = ["defaults"]


def lrn(input, *, depth_radius=5, bias=1.0, alpha=1.0, beta=0.5):
    if input.dtype.name not in ("float32", "float16", "bfloat16"):
        raise TypeError(f"LRN is not defined for {input.dtype}")
    if input.ndim != 4 or not 0 <= depth_radius < 2**31 - 1:
        raise ValueError(f"invalid shape {input.shape} or depth_radius {depth_radius}")

    bias, alpha, beta = np.float32([bias, alpha, beta])  # attributes are float32, whatever the dtype
    x = input.astype(np.float64)
    energy = np.empty_like(x)
    for channel in range(x.shape[-1]):
        window = x[..., max(0, channel - depth_radius) : channel + depth_radius + 1]
        energy[..., channel] = np.square(window).sum(axis=-1)
    return (x * (bias + alpha * energy) ** -beta).astype(input.dtype)
