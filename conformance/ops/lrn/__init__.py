"""LRN's cases, judge and catalogued kernels, and all that LRNGrad shares with them."""
