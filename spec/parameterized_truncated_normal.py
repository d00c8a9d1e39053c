"""ParameterizedTruncatedNormal: samples of normal distributions, each kept within its own bounds.

The law is what any implementation must follow. The rejection sampler below, with every step
rounded as TensorFlow rounds it, also fixes which samples a pair of seeds gives.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple

from .arithmetic import FLOAT16, FLOAT32, FLOAT64, FORMATS, Format, Real, mp
from .attributes import Attributes
from .philox import Stream, resolve_seeds
from .rules import Rule
from .tensor import Shape, Tensor

NAME = "ParameterizedTruncatedNormal"
INPUTS = ("shape", "means", "stdevs", "minvals", "maxvals")
OUTPUTS = ("output",)
DTYPES = ("float32", "float16", "bfloat16", "float64")


@dataclass(frozen=True)
class Attrs(Attributes):
    seed: int = 0
    seed2: int = 0


# Rules of validity
DTYPE = Rule(
    "truncated_normal.dtype",
    f"shape is int32 or int64, and the four parameters have the same dtype, one of {', '.join(DTYPES)}",
)
SHAPE = Rule("truncated_normal.shape", "shape is a vector of at least one dimension, and none is negative")
SIZE = Rule("truncated_normal.size", "the output has fewer than 2^31 elements")
PARAMETER_SHAPE = Rule(
    "truncated_normal.parameter_shape", "a parameter is a scalar, or a vector of length 1 or shape[0]"
)
PARAMETERS = Rule("truncated_normal.parameters", "each batch has stdev > 0 and minval < maxval")

# Rules of meaning
LAW = Rule("truncated_normal.law", "a sample follows the normal law conditioned on its bounds, far tails included")
BOUNDS = Rule("truncated_normal.bounds", "every sample lies within its bounds")
BATCHES = Rule("truncated_normal.batches", "output[j] takes element j of each parameter that has one per batch")
INDEPENDENCE = Rule("truncated_normal.independence", "samples are independent, within and between batches")
RESOLUTION = Rule("truncated_normal.resolution", "samples are about as fine as their dtype allows")
WIDER = Rule(
    "truncated_normal.wider",
    "bfloat16, and standardised bounds that overflow or collapse in the dtype, are computed wider and rounded",
)
REPRESENTABLE = Rule(
    "truncated_normal.representable",
    "standardised bounds that are NaN, or overflow or collapse even in float64, may be refused",
)
UNBOUNDED = Rule("truncated_normal.unbounded", "bounds of (-inf, inf) give the plain normal law, or a refusal")
EMPTY = Rule("truncated_normal.empty", "a shape with a zero gives an empty output")
SEEDS = Rule(
    "truncated_normal.seeds",
    "equal seeds repeat, every bit of both matters, and (0, 0) varies between kernels",
)
STREAM = Rule("truncated_normal.stream", "seeded samples are those of TensorFlow's CPU kernel on one thread")

SHARED_BATCH_SIZE = 100
"""With one set of parameters for the whole output, it is still filled in batches, of this many samples."""
NORMAL_METHOD_REACH = 1.3
"""Plain normals are drawn if the interval holds the mean, and reaches this many stdevs to one side."""
WORKING_FORMATS = {
    "float16": (FLOAT16, FLOAT32, FLOAT64),
    "bfloat16": (FLOAT32, FLOAT64),
    "float32": (FLOAT32, FLOAT64),
    "float64": (FLOAT64,),
}
"""A batch is computed in the first of these that can hold its standardised bounds (truncated_normal.wider)."""


class Batching(NamedTuple):
    """The output, in row-major order, is this many `batches` of `size` samples. The last may be cut short."""

    output_shape: Shape
    batches: int
    size: int
    shared: bool


class Plan(NamedTuple):
    """How a batch is sampled: z is drawn from [a, b], and the sample is z * scale + mean."""

    format: Format
    method: Literal["normal", "uniform", "exponential"]
    a: float
    b: float
    rate: float
    """Of the exponential method's proposals."""
    scale: float
    mean: float


def parameterized_truncated_normal(
    shape: Tensor, means: Tensor, stdevs: Tensor, minvals: Tensor, maxvals: Tensor, attrs: Attrs
) -> Tensor:
    """The first call of a new kernel."""
    return Kernel(attrs)(shape, means, stdevs, minvals, maxvals)


class Kernel:
    """One instance of the op, called any number of times. Its stream goes on from call to call."""

    def __init__(self, attrs: Attrs) -> None:
        self.seeds = resolve_seeds(attrs.seed, attrs.seed2)  # truncated_normal.seeds
        self.position = 0

    def __call__(self, shape: Tensor, means: Tensor, stdevs: Tensor, minvals: Tensor, maxvals: Tensor) -> Tensor:
        parameters = (means, stdevs, minvals, maxvals)
        # Validate
        validate(shape, *parameters)
        # Shape
        layout = batching(shape, *parameters)
        # A call reserves far more blocks than it needs, whatever it then uses (truncated_normal.stream).
        stream = Stream(*self.seeds, self.position)
        self.position += 500 * layout.batches * (layout.size + 3)

        output: list[float] = []
        for j in range(layout.batches):
            # Compute
            mean, stdev, low, high = batch_parameters(parameters, j)
            plan = plan_batch(means.dtype, mean, stdev, low, high)
            wanted = min(layout.size, math.prod(layout.output_shape) - len(output))
            for z in islice(standard_samples(plan, stream), wanted):
                # Round, then clamp, since rounding can cross a bound (truncated_normal.bounds)
                sample = plan.format.round(plan.format.round(z * plan.scale) + plan.mean)
                output.append(min(max(FORMATS[means.dtype].round(sample), low), high))
        return Tensor(means.dtype, layout.output_shape, output)


def validate(shape: Tensor, *parameters: Tensor) -> None:
    """The parameters' values are checked batch by batch, in `validate_batch`."""
    dtypes = [parameter.dtype for parameter in parameters]
    DTYPE.require(
        shape.dtype in ("int32", "int64") and len(set(dtypes)) == 1 and dtypes[0] in DTYPES,
        shape=shape.dtype,
        parameters=dtypes,
    )
    SHAPE.require(len(shape.shape) == 1 and shape.shape[0] >= 1, shape_of_shape=shape.shape)
    dimensions = tuple(shape.values)
    SHAPE.require(min(dimensions) >= 0, shape=dimensions)
    SIZE.require(math.prod(dimensions) < 2**31, shape=dimensions)
    for name, parameter in zip(INPUTS[1:], parameters):
        fits = parameter.shape in ((), (1,), dimensions[:1])
        PARAMETER_SHAPE.require(fits, **{name: parameter.shape}, shape=dimensions)


def validate_batch(stdev: float, low: float, high: float) -> None:
    """NaN fails both comparisons."""
    PARAMETERS.require(stdev > 0 and low < high, stdev=stdev, minval=low, maxval=high)


def batching(shape: Tensor, means: Tensor, stdevs: Tensor, minvals: Tensor, maxvals: Tensor) -> Batching:
    """A bound of shape [1] is not a scalar here, so it gives other samples from the same law."""
    dimensions = tuple(shape.values)  # truncated_normal.empty
    if len(means.values) == len(stdevs.values) == 1 and minvals.shape == maxvals.shape == ():
        return Batching(dimensions, math.ceil(math.prod(dimensions) / SHARED_BATCH_SIZE), SHARED_BATCH_SIZE, True)
    return Batching(dimensions, dimensions[0], math.prod(dimensions[1:]), False)


def batch_parameters(parameters: tuple[Tensor, ...], j: int) -> list[float]:
    """truncated_normal.batches"""
    return [parameter.values[0 if len(parameter.values) == 1 else j] for parameter in parameters]


def plan_batch(dtype: str, mean: float, stdev: float, low: float, high: float) -> Plan:
    validate_batch(stdev, low, high)
    # Mirror an interval that is open below, or lies below the mean (truncated_normal.unbounded included).
    near, far, scale = (high, low, -stdev) if low == -math.inf or high < mean else (low, high, stdev)
    plans = (_plan_in(format, mean, scale, near, far) for format in WORKING_FORMATS[dtype])
    plan = next(filter(None, plans), None)
    REPRESENTABLE.require(plan is not None, mean=mean, stdev=stdev, minval=low, maxval=high)
    assert plan is not None
    return plan


def _plan_in(format: Format, mean: float, scale: float, near: float, far: float) -> Plan | None:
    """None if the standardised bounds overflow or collapse in this format."""
    r = format.round
    a, b = r(r(near - mean) / scale), r(r(far - mean) / scale)
    overflows = any(math.isfinite(bound) and not math.isfinite(r(bound - mean)) for bound in (near, far))
    if (overflows and format != FLOAT64) or not math.isfinite(mean) or not r(b - a) >= format.smallest_normal:
        return None
    reach = r(NORMAL_METHOD_REACH)
    if (a < -reach and b >= 0) or (b > reach and a <= 0):
        return Plan(format, "normal", a, b, math.nan, scale, mean)

    root = r(math.sqrt(r(r(a * a) + 4)))
    if math.isinf(root):
        return None
    # Below this width, uniform proposals are accepted more often than exponential ones (Robert, 1995).
    cutoff = r(r(2 * _exp(format, r(0.5 + r(r(a * r(a - root)) / 4)))) / r(a + root))
    return Plan(format, "uniform" if r(b - a) < cutoff else "exponential", a, b, r(r(a + root) / 2), scale, mean)


def standard_samples(plan: Plan, stream: Stream) -> Iterator[float]:
    """Accepted values of z, without end (truncated_normal.law, truncated_normal.independence).

    Candidates come in rounds of whole blocks, with the format's own precision (truncated_normal.resolution).
    """
    format, r, a, b = plan.format, plan.format.round, plan.a, plan.b
    while True:
        if plan.method == "normal":
            yield from (z for z in stream.normals(format) if a <= z <= b)
        elif plan.method == "uniform":
            peak = 0 if a < 0 else r(a * a)
            for u, v in zip(stream.uniforms(format), stream.uniforms(format)):
                z = r(r(u * r(b - a)) + a)
                if v <= _exp(format, r(r(peak - r(z * z)) / 2)):
                    yield z
        else:
            uniforms = stream.uniforms(format)
            for u, v in zip(uniforms[0::2], uniforms[1::2]):
                z = r(r(-_library_round(format, mp.log(u)) / plan.rate) + a)
                x = r(plan.rate - z) if a < plan.rate else r(a - plan.rate)
                if z < b and v <= _exp(format, r(r(-x * x) / 2)):
                    yield z


def _exp(format: Format, x: float) -> float:
    return _library_round(format, mp.exp(x))


def _library_round(format: Format, value: Real) -> float:
    """float16 takes its exp and log from float32."""
    return format.round(FLOAT32.round(value) if format == FLOAT16 else value)
