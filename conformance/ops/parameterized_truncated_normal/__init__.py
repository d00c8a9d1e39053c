"""ParameterizedTruncatedNormal's cases, judge and catalogued kernels."""
