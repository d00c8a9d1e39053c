"""FractionalMaxPool's cases, judge and catalogued kernels."""
