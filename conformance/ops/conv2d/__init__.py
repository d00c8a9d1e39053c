"""Conv2D's cases, judge and catalogued kernels."""
