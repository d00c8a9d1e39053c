"""The ops in vectorized NumPy. In float64, this arithmetic is also the reference for large tensors."""

import numpy as np

from .convolution import conv2d

__all__ = ["conv2d"]

CLAIMS = ("defaults", "stream")
ROUTE = "opconform's vectorized NumPy kernels"
VERSION = f"NumPy {np.__version__}"
