"""Parts for the catalogue's kernels. They share no arithmetic with the spec or the NumPy backend."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.random import Generator

from opconform.backends.arrays import Array, round_to
from opconform.spec import parameterized_truncated_normal as spec

from ...catalogue import salted
from .law import Law, validate

Proposal = Callable[[Generator, Array, Array, int], tuple[Array, Array]]
"""A count of candidates for [a, b], where b >= |a|, and which are accepted. a and b have one entry, or one each."""
Method = Callable[[Generator, Array, Array, int], Array]
"""[rows, count] standard samples for columns a and b, where b >= |a|."""


def normal(random: Generator, a: Array, b: Array, count: int) -> tuple[Array, Array]:
    z = random.standard_normal(count, a.dtype)
    return z, within(z, a, b)


def uniform(random: Generator, a: Array, b: Array, count: int) -> tuple[Array, Array]:
    z, peak = a + (b - a) * random.random(count, a.dtype), np.maximum(a, 0)
    return z, survives(random, (z - peak) * (z + peak) / 2)


def exponential(random: Generator, a: Array, b: Array, count: int) -> tuple[Array, Array]:
    rate = best_rate(a)
    z = a + random.standard_exponential(count, a.dtype) / rate
    return z, (z <= b) & survives(random, (z - rate) ** 2 / 2)


def best_rate(a: Array) -> Array:
    return (a + np.hypot(a, 2)) / 2


def within(z: Array, a: Array, b: Array) -> Array:
    return (a <= z) & (z <= b)


def survives(random: Generator, exponent: Array) -> Array:
    """True with probability exp(-exponent)."""
    return random.standard_exponential(exponent.shape, exponent.dtype) >= exponent


def by_rejection(central: Proposal = normal, narrow: Proposal = uniform, tail: Proposal = exponential) -> Method:
    """Each element is drawn again until it is accepted."""

    def method(random: Generator, a: Array, b: Array, count: int) -> Array:
        z = np.empty((len(a), count), a.dtype)
        kinds = np.where((b - a) * np.maximum(a, 1) < 1.5, 1, np.where(a <= 0, 0, 2)).ravel()
        for kind in set(kinds.tolist()):
            rows = kinds == kind
            z[rows] = _until_accepted((central, narrow, tail)[kind], random, a[rows, 0], b[rows, 0], count)
        return z

    return method


def _until_accepted(propose: Proposal, random: Generator, a: Array, b: Array, count: int) -> Array:
    def draw(offsets: Array) -> tuple[Array, Array]:
        rows = offsets // count if len(a) > 1 else slice(None)
        return propose(random, a[rows], b[rows], len(offsets))

    z, accepted = draw(np.arange(len(a) * count))
    pending = np.flatnonzero(~accepted)
    while len(pending):
        z[pending], accepted = draw(pending)
        pending = pending[~accepted]
    return z.reshape(len(a), count)


@cache
def _mills_polynomial() -> list[float]:
    """Mills' ratio over t, as a polynomial in 2t - 1 where t = 3 / (3 + z). It is good to 1e-7."""

    def scaled(x: float) -> float:
        z = 6 / (x + 1) - 3
        far = (1 - z**-2 + 3 * z**-4 - 15 * z**-6) / z
        ratio = far if z > 30 else math.erfc(z / 2**0.5) * math.exp(z * z / 2) * (math.pi / 2) ** 0.5
        return ratio * (3 + z) / 3

    return np.polynomial.chebyshev.cheb2poly(np.polynomial.chebyshev.chebinterpolate(np.vectorize(scaled), 10)).tolist()


def _mills_ratio(z: Array) -> Array:
    t = 3 / (3 + z)
    x, total = 2 * t - 1, np.zeros_like(z)
    for coefficient in reversed(_mills_polynomial()):
        total *= x
        total += coefficient
    return total * t


def _log_beyond(z: Array, ratio: Array) -> Array:
    return np.log(ratio) - z * z / 2 - math.log(2 * math.pi) / 2


def log_tail(z: Array) -> Array:
    """log P(Z > z), in z's dtype."""
    beyond = _log_beyond(z, _mills_ratio(np.abs(z)))
    return np.where(z >= 0, beyond, np.log1p(-np.exp(beyond)))


def inverse_log_tail(logarithm: Array) -> Array:
    """Newton's method from Abramowitz and Stegun's 26.2.22."""
    upper = logarithm < -math.log(2)
    smaller = np.where(upper, logarithm, np.log(np.maximum(-np.expm1(logarithm), np.finfo(logarithm.dtype).eps / 4)))
    t = np.sqrt(-2 * smaller)
    z = t - (2.30753 + 0.27061 * t) / (1 + t * (0.99229 + 0.04481 * t))
    for _ in range(2):
        ratio = _mills_ratio(z)
        z += (_log_beyond(z, ratio) - smaller) * ratio
    return np.where(upper, z, -z)


def by_inversion(uniforms: Callable[[Generator, tuple[int, int]], Array]) -> Method:
    """Inverts the logarithm of the upper tail at uniforms in (0, 1). Slivers, where that cancels, go by rejection."""

    def method(random: Generator, a: Array, b: Array, count: int) -> Array:
        z = uniforms(random, (len(a), count)).astype(a.dtype)
        near = log_tail(a)
        share = np.exp(log_tail(b) - near)
        for start in range(0, count, 1 << 14):
            part = z[:, start : start + (1 << 14)]
            part[:] = inverse_log_tail(near + np.log(share + part * (1 - share)))
        slivers = ~(share[:, 0] < 0.9)
        z[slivers] = by_rejection()(random, a[slivers], b[slivers], count)
        return z

    return method


def uniforms_of(bits: int) -> Callable[[Generator, tuple[int, int]], Array]:
    return lambda random, shape: (random.integers(2**bits, size=shape, dtype=np.uint32) + 0.5) / 2**bits


class Job:
    """A validated call. Its parameters are float64 columns, with one row if all the batches are alike."""

    def __init__(self, inputs: Sequence[Array], attrs: Mapping[str, Any], generator: Any = np.random.PCG64) -> None:
        self.attrs = spec.Attrs(**attrs)
        validate(inputs)
        law = Law.of(inputs[1:])
        self.dtype, self.shape = law.dtype, tuple(inputs[0].tolist())
        self.mean, self.stdev, self.low, self.high = (each.copy() for each in (law.mean, law.stdev, law.low, law.high))
        self.count = math.prod(self.shape) // max(len(law), 1)
        self.random = Generator(generator(salted(self.attrs.seed, self.attrs.seed2)))
        spec.REPRESENTABLE.require(self.holds(np.float64), mean=self.mean.ravel()[:4], stdev=self.stdev.ravel()[:4])

    @np.errstate(all="ignore")
    def standardised(self, working: Any) -> tuple[Array, Array]:
        mean, stdev, low, high = (each.astype(working) for each in (self.mean, self.stdev, self.low, self.high))
        return (low - mean) / stdev, (high - mean) / stdev

    @np.errstate(all="ignore")
    def holds(self, working: Any) -> bool:
        """Whether the standardised bounds neither overflow nor collapse in this dtype."""
        a, b = self.standardised(working)
        return bool(((b - a >= np.finfo(working).tiny) & np.isfinite(np.maximum(np.maximum(a, -b), 0) ** 2)).all())

    def single_precision(self) -> Any:
        """float32, where that is enough."""
        return np.float32 if self.dtype != np.float64 and self.holds(np.float32) else np.float64

    @np.errstate(all="ignore")
    def standard(self, method: Method | None = None, working: Any = np.float64) -> Array:
        """z for each row. An interval that lies mostly below the mean is mirrored."""
        a, b = self.standardised(working)
        mirrored = -a > b
        z = (method or by_rejection())(self.random, np.where(mirrored, -b, a), np.where(mirrored, -a, b), self.count)
        return np.negative(z, out=z, where=mirrored) if mirrored.any() else z

    @np.errstate(all="ignore")
    def scaled(self, z: Array) -> Array:
        return z * self.stdev.astype(z.dtype) + self.mean.astype(z.dtype)

    def settled(self, samples: Array) -> Array:
        """Clamped, rounded and shaped."""
        low, high = self.low.astype(samples.dtype), self.high.astype(samples.dtype)
        return round_to(np.minimum(np.maximum(samples, low), high), self.dtype).reshape(self.shape)

    def finished(self, z: Array) -> Array:
        return self.settled(self.scaled(z))

    def run(self, method: Method | None = None, working: Any = np.float64) -> Array:
        return self.finished(self.standard(method, working))
