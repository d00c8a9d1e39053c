"""QuantizedInstanceNorm's cases, judge and catalogued kernels."""
