"""The ops in vectorized NumPy. In float64, this arithmetic is also the reference for large tensors."""

import numpy as np

from .convolution import conv2d
from .fractional_pooling import fractional_max_pool
from .instance_norm import quantized_instance_norm
from .response_normalization import lrn, lrn_grad
from .truncated_normal import parameterized_truncated_normal

__all__ = [
    "conv2d",
    "fractional_max_pool",
    "lrn",
    "lrn_grad",
    "parameterized_truncated_normal",
    "quantized_instance_norm",
]

CLAIMS = ("defaults", "stream")
ROUTE = "opconform's vectorized NumPy kernels"
VERSION = f"NumPy {np.__version__}"
