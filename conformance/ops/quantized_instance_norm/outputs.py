"""Holds the returned range to the bounds on z, and the codes to the returned range."""

import math

import numpy as np

from opconform.backends.arrays import Array
from opconform.backends.numpy.instance_norm import codes, from_planes, round_half_away, to_planes
from opconform.spec import Rule
from opconform.spec import quantized_instance_norm as spec
from opconform.spec.arithmetic import FLOAT32

from ...case import Tensors
from ...judge import Accuracy, Deviation
from .bound import U

SCALING = 4 * U
"""The error of a product with k: the range's width, a division, perhaps a reciprocal, and the product itself."""


def check_range(y_min: float, y_max: float, attrs: spec.Attrs, expected: Tensors) -> float:
    """The worse error of the two, as a share of its bound."""
    tiny = FLOAT32.smallest_normal
    if attrs.output_range_given:
        low, high = spec.output_range(0.0, 0.0, attrs)
        _check_end("y_min", y_min, low, tiny * (abs(low) < tiny), spec.RANGE)
        rule = spec.RANGE if high == attrs.given_y_max else spec.SEPARATION
        _check_end("y_max", y_max, high, tiny * (min(abs(high), high - low) < tiny), rule)
        return 0.0

    z, bound = expected["exact"], expected["bound"]
    low, high = float(z.min()), float(z.max())
    # Every z lies within its bound, and a bound is largest at one end of its plane.
    share = _check_end("y_min", y_min, low, low - float((z - bound).min()), spec.RANGE)
    slack, rule = float((z + bound).max()) - high, spec.RANGE
    if (raised := y_min + attrs.min_separation) > high:
        slack, high, rule = max(high + slack - raised, 0.0), raised, spec.SEPARATION
    if attrs.min_separation > high - slack - y_min - 4 * U * (abs(y_min) + abs(high)):
        slack += 2 * U * (abs(y_min) + abs(high)) + tiny  # the width that is compared, and the sum
    share = max(share, _check_end("y_max", y_max, high, slack, rule))
    # However uncertain z is, the two ends are in order and at least min_separation apart.
    if y_max < (lowest := y_min + max(0.0, attrs.min_separation)):
        _check_end("y_max", y_max, lowest, 2 * U * (abs(y_min) + abs(lowest)) + tiny, spec.SEPARATION)
    return share


def _check_end(name: str, value: float, required: float, bound: float, rule: Rule) -> float:
    if value == required:
        return 0.0
    share = abs(value - required) / bound if bound and math.isfinite(value) else math.inf
    if share <= 1:
        return share
    message = f"{name} = {value:.9g}; required {required:.9g}" + (f" within {bound:.3g}" if bound else " exactly")
    raise Deviation(rule, "range", message, None, value, required, bound, share=share)


def check_codes(x: Array, y: Array, y_min: float, y_max: float, given: bool, expected: Tensors) -> Accuracy:
    """A code that differs from the spec's must be explained by errors that carry a product across a half."""
    k = 255 / (y_max - y_min) if y_max != y_min else 0.0
    if not k * max(abs(y_min), 1) < FLOAT32.largest / 2 or not abs(y_max - y_min) < FLOAT32.largest:
        return Accuracy(0.0, 0.0)  # an intermediate overflows
    planes, returned = to_planes(x), to_planes(y)
    mean, gain, absolute, relative = (expected[name].ravel() for name in ("mean", "gain", "absolute", "relative"))
    nominal = codes(planes, mean, gain, y_min, y_max)
    places = np.flatnonzero(nominal != returned)
    places = places[np.isfinite(absolute[places // planes.shape[1]])]
    if not len(places):
        return Accuracy(0.0, 0.0)

    plane, found, required = places // planes.shape[1], returned.take(places), nominal.take(places)
    product, offset = (planes.take(places) - mean[plane]) * gain[plane] * k, y_min * k
    exact_k = given and _is_float32(y_max - y_min) and _is_float32(k)
    exact = (absolute[plane] == 0) & exact_k & _is_float32(product)
    slack = k * absolute[plane] + abs(product) * (relative[plane] + np.where(exact, 0, SCALING))
    offset_slack = 0.0 if exact_k and _is_float32(offset) else SCALING * abs(offset)
    least_offset, most_offset = round_half_away(np.array([offset - offset_slack, offset + offset_slack]))
    least = (round_half_away(product - slack) - most_offset).clip(0, 255)
    most = (round_half_away(product + slack) - least_offset).clip(0, 255)
    wrong = ((found < least) | (found > most)) & (abs(product) + slack < FLOAT32.largest)

    # How far z * k must have moved to give the code that was found.
    too_high = np.where(found > 0, found + least_offset - 0.5 - product, 0)
    too_low = np.where(found < 255, product - (found + most_offset + 0.5), 0)
    shares = np.nan_to_num(np.maximum(too_high, too_low).clip(0) / slack, nan=0.0, posinf=np.inf)
    distance = float(abs(found.astype(int) - required).max())
    if not wrong.any():
        return Accuracy(min(float(shares.max()), 1.0), distance)

    worst = int(np.where(wrong, shares, -1).argmax())
    mask = np.zeros(planes.shape, bool)
    mask.put(places[wrong], True)
    batch, height, width, channels = x.shape
    image, channel, row, column = map(int, np.unravel_index(places[worst], (batch, channels, height, width)))
    index, low, high = (image, row, column, channel), int(least[worst]), int(most[worst])
    message = f"y{list(index)} = {found[worst]}; required {low}" + (f" to {high}" if high > low else "")
    is_constant = slack[worst] == 0 and np.ptp(planes[plane[worst]]) == 0
    margin = "exactly, as the plane is constant," if is_constant else f"within {slack[worst]:.2g}"
    message += f", as z * k = {product[worst]:.6f} {margin} and y_min * k = {offset:.6f}"
    message += f" in the returned range ({np.count_nonzero(wrong)} of {y.size} codes are wrong)"
    at_tie = (offset_slack == 0 and offset % 1 == 0.5) or (exact[worst] and product[worst] % 1 == 0.5)
    rule = spec.TIES if at_tie and distance <= 2 else spec.CODES
    values = float(found[worst]), float(required[worst]), float(high - low)
    raise Deviation(rule, "value", message, index, *values, from_planes(mask, x.shape), float(shares[worst]), distance)


def _is_float32(value: Array | float) -> Array:
    return np.asarray(value, np.float32) == np.asarray(value, np.float64)
