"""QuantizedInstanceNorm: each plane of 8-bit codes is brought to mean 0 and variance 1, and quantized again."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from .arithmetic import FLOAT32, Real, mp
from .attributes import Attributes
from .rules import Rule
from .tensor import Tensor, indices

NAME = "QuantizedInstanceNorm"
INPUTS = ("x", "x_min", "x_max")
OUTPUTS = ("y", "y_min", "y_max")
DTYPES = ("uint8",)
"""TensorFlow's quint8."""


@dataclass(frozen=True)
class Attrs(Attributes):
    output_range_given: bool = False
    given_y_min: float = 0.0
    given_y_max: float = 0.0
    variance_epsilon: float = 1e-5
    min_separation: float = 1e-3


# Rules of validity
DTYPE = Rule("instance_norm.dtype", "x is uint8, and x_min and x_max are float32")
RANK = Rule("instance_norm.rank", "x has rank 4, and x_min and x_max have rank 0")
INPUT_RANGE = Rule("instance_norm.input_range", "x_min < x_max")
GIVEN_RANGE = Rule("instance_norm.given_range", "given_y_min < given_y_max if output_range_given is set")

# Rules of meaning
NORMALISE = Rule(
    "instance_norm.normalise",
    "z = (value - mean) / sqrt(variance + variance_epsilon), from the exact statistics of one image's channel",
)
RANGE = Rule("instance_norm.range", "the output range is the given one, or else spans the z of the whole tensor")
SEPARATION = Rule("instance_norm.separation", "in a range narrower than min_separation, y_max alone is raised")
CODES = Rule("instance_norm.codes", "y = clamp(round(z * k) - round(y_min * k)), with k = 255 / (y_max - y_min)")
TIES = Rule("instance_norm.ties", "both roundings take a tie away from zero")
UNDEFINED = Rule(
    "instance_norm.undefined",
    "no pixels, an infinite range, or variance + variance_epsilon <= 0 allows any value, or a refusal",
)


def quantized_instance_norm(x: Tensor, x_min: Tensor, x_max: Tensor, attrs: Attrs) -> tuple[Tensor, Tensor, Tensor]:
    # Validate
    validate(x, x_min, x_max, attrs)
    # Shape
    shape = x.shape
    # Compute
    exact = normalised(x, x_min, x_max, attrs)
    # Round
    z = [FLOAT32.round(value) for value in exact]
    y_min, y_max = output_range(min(z, default=0.0), max(z, default=0.0), attrs)
    k = codes_per_unit(y_min, y_max)
    y = [min(max(steps(value, k) - steps(y_min, k), 0), 255) for value in z]  # instance_norm.codes
    return Tensor("uint8", shape, y), Tensor("float32", (), [y_min]), Tensor("float32", (), [y_max])


def validate(x: Tensor, x_min: Tensor, x_max: Tensor, attrs: Attrs) -> None:
    DTYPE.require(
        x.dtype == "uint8" and x_min.dtype == x_max.dtype == "float32",
        x=x.dtype,
        x_min=x_min.dtype,
        x_max=x_max.dtype,
    )
    RANK.require(
        len(x.shape) == 4 and x_min.shape == x_max.shape == (),
        x=x.shape,
        x_min=x_min.shape,
        x_max=x_max.shape,
    )
    INPUT_RANGE.require(x_min[()] < x_max[()], x_min=x_min[()], x_max=x_max[()])
    GIVEN_RANGE.require(
        not attrs.output_range_given or attrs.given_y_min < attrs.given_y_max,
        given_y_min=attrs.given_y_min,
        given_y_max=attrs.given_y_max,
    )


def normalised(x: Tensor, x_min: Tensor, x_max: Tensor, attrs: Attrs) -> list[Real]:
    """Every z, unrounded, in row-major order (instance_norm.normalise)."""
    batch, height, width, channels = x.shape
    statistics = {}
    for image, channel in indices((batch, channels) if height * width else (0, 0)):
        plane = [x[image, row, column, channel] for row, column in indices((height, width))]
        statistics[image, channel] = mean_and_gain(plane, x_min[()], x_max[()], attrs.variance_epsilon)

    z = []
    for image, row, column, channel in indices(x.shape):
        mean, gain = statistics[image, channel]
        z.append((x[image, row, column, channel] - mean) * gain)
    return z


def mean_and_gain(plane: Sequence[int], x_min: float, x_max: float, epsilon: float) -> tuple[Real, Real]:
    """For a code q of this plane, z = (q - mean) * gain. Only the input range's width matters."""
    step = (mp.mpf(x_max) - x_min) / 255
    n, total, total_of_squares = len(plane), sum(plane), sum(q * q for q in plane)
    mean = mp.mpf(total) / n
    variance = step**2 * (n * total_of_squares - total**2) / n**2  # over n, not n - 1
    defined = mp.isfinite(step) and variance + epsilon > 0
    return mean, step / mp.sqrt(variance + epsilon) if defined else 0  # instance_norm.undefined


def output_range(least_z: float, greatest_z: float, attrs: Attrs) -> tuple[float, float]:
    """instance_norm.range. It is not widened to hold zero."""
    low, high = (attrs.given_y_min, attrs.given_y_max) if attrs.output_range_given else (least_z, greatest_z)
    if FLOAT32.round(high - low) < attrs.min_separation:  # instance_norm.separation, of a given range too
        high = FLOAT32.round(low + attrs.min_separation)
    return low, high


def codes_per_unit(y_min: float, y_max: float) -> float:
    """The factor k."""
    return 0.0 if y_min == y_max else FLOAT32.round(255 / FLOAT32.round(y_max - y_min))


def steps(value: float, k: float) -> int:
    """round(value * k), the product in float32 (instance_norm.ties)."""
    product = FLOAT32.round(value * k)
    if not math.isfinite(product):
        return 0 if math.isnan(product) else int(math.copysign(2**128, product))
    whole, fraction = divmod(abs(product), 1)
    return int(math.copysign(whole + (fraction >= 0.5), product))
