"""How far a sound LRNGrad may be from the exact result. The names are those of LRN's bound.

output[k] is a direct term, g * n^-beta, and m terms 2 * alpha * beta * x[k] * g[j] * y[j] / n[j]. They may cancel,
so each term's error is taken from its own size, and they may be summed in any order, which drifts each by m*u.

- The direct term drifts as LRN's result does.
- Each other term drifts as its n[j] does, and by 8*u: rounding alpha and beta, five products and a reciprocal.
- Its factors may be multiplied in any order. No partial product exceeds the term's *reach*, the product of the
  factors that are above 1. So underflow in six operations loses at most 6 * t * reach, and nothing overflows
  while the sum of the reaches is in range. Otherwise the element is not judged.
- A term with g[j] = 0 may be skipped, so NaN is required only where it is in some other term.
- An element that depends on an infinity is not judged, where the order decides between a number, an infinity and NaN.
  But if only g is infinite, and its terms have normal factors and one sign, every order gives that infinity or NaN.
"""

import numpy as np

from opconform.backends.arrays import Array
from opconform.backends.numpy.response_normalization import bases, energies, gradients, window_sums
from opconform.spec.lrn import Attrs

from ..lrn.bound import Expected, Limits, Scales, anywhere_in_window, count_terms, normalization, spreads_nan
from ..lrn.portable import growth


def expect(inputs: list[Array], attrs: Attrs, limits: Limits, scales: Scales) -> Expected:
    if all(np.isfinite(each).all() for each in inputs):
        return _expect_finite(inputs, attrs, limits, scales)

    def reached(marks: list[Array], counted: Array | bool = True) -> Array:
        """The outputs with a counted term that reads a marked input."""
        in_g, in_x, in_y = marks
        terms = in_g | anywhere_in_window(in_x, attrs.depth_radius) | in_y
        return anywhere_in_window(terms & counted, attrs.depth_radius)

    # With zeros for the NaNs, the formula gives what skipping their terms does.
    exact, bound, _ = _expect_finite([np.where(np.isfinite(each), each, 0) for each in inputs], attrs, limits, scales)
    nans, (g, x, y) = list(map(np.isnan, inputs)), inputs
    nan_permitted = reached(nans)
    if not spreads_nan(attrs, limits):
        return Expected(exact, np.where(reached([~np.isfinite(each) for each in inputs]), np.inf, bound))
    base = bases(energies(x, attrs, np.float64), attrs)
    flushed_x, flushed_y = (np.where(np.abs(each) < limits.smallest_normal, 0, each) for each in (x, y))
    by_ieee = gradients(g, flushed_x, flushed_y, base, scales(base, attrs), attrs)
    inf_required = np.isinf(by_ieee) & np.isfinite(bound) & ~reached([nans[0], ~np.isfinite(x), ~np.isfinite(y)])
    # A subnormal g is a term of the spec's sum, but a kernel may flush it and then skip it.
    bound[reached(list(map(np.isinf, inputs))) | reached(nans, g != 0)] = np.inf
    undefined = anywhere_in_window(base <= 0, attrs.depth_radius)
    nan_required = reached(nans, ~(np.abs(g) < limits.smallest_normal)) & ~undefined
    exact[nan_required], bound[nan_required] = np.nan, 0
    exact[inf_required], bound[inf_required] = by_ieee[inf_required], 0
    return Expected(exact, bound, nan_permitted & ~nan_required | inf_required)


def _expect_finite(inputs: list[Array], attrs: Attrs, limits: Limits, scales: Scales) -> Expected:
    g, x, y = inputs
    radius = attrs.depth_radius
    base, scale, base_drift, scale_drift = normalization(x, attrs, limits, scales)
    exact = gradients(g, x, y, base, scale, attrs)

    g, x, y = map(np.abs, inputs)
    summing = count_terms(g, radius) * limits.drift
    bound = g * scale * growth(scale_drift + summing)

    # exp(a + b) - 1 = (exp(a) - 1) * exp(b) + (exp(b) - 1), with a the drift of n[j], and b all the rest.
    terms, rest = g * y / np.abs(base), growth(summing + (8 + 3 * limits.narrowings) * limits.drift)
    errors = window_sums(terms * growth(base_drift), radius) * (1 + rest) + window_sums(terms, radius) * rest
    bound += errors * x * abs(2 * attrs.alpha * attrs.beta)

    g, x, y = (np.maximum(each, 1) for each in (g, x, y))
    reach = window_sums(g * y / np.minimum(np.abs(base), 1), radius) * x
    reach *= 2 * max(1, abs(attrs.alpha)) * max(1, abs(attrs.beta))
    reach += g * np.maximum(scale, 1)
    bound += 6 * limits.underflow * reach
    bound[reach * (1 + rest) + bound > limits.largest] = np.inf
    return Expected(exact, bound)
