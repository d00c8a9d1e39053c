"""LRN's sound kernels compute LRNGrad too."""

from ..lrn.sound import *  # noqa: F403
