"""LRNGrad's cases, judge and catalogued kernels. What it shares with LRN is in that package."""
