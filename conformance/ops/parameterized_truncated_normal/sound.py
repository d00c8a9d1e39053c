"""Samplers that differ in generator, method and arithmetic, and that must all pass."""

from typing import Any

import numpy as np
from numpy.random import Generator

from opconform.backends import numpy as numpy_backend
from opconform.backends.arrays import Array
from opconform.spec import parameterized_truncated_normal as spec

from ...catalogue import sound
from .samplers import Job, by_inversion, by_rejection, survives, uniforms_of, within


@sound()
def rejection_in_float64(*inputs: Array, **attrs: Any) -> Array:
    """Rejection from PCG64's ziggurat normals, uniforms and exponentials, in float64, rounded once."""
    return Job(inputs, attrs).run()


@sound()
def inversion_in_float32(*inputs: Array, **attrs: Any) -> Array:
    """The logarithm of the tail is inverted in float32, at the Mersenne Twister's uniforms of the dtype's length."""
    job = Job(inputs, attrs, np.random.MT19937)
    bits = {"float16": 10, "float64": 32}.get(job.dtype.name, 23)
    return job.run(by_inversion(uniforms_of(bits)), job.single_precision())


@sound()
def tensorflow_arithmetic(*inputs: Array, **attrs: Any) -> Array:
    """TensorFlow's methods and roundings on another stream, with its refusal of two infinite bounds."""
    job = Job(inputs, attrs)
    spec.UNBOUNDED.require(not (np.isinf(job.low) & np.isinf(job.high)).any(), minval=-np.inf, maxval=np.inf)
    seed, seed2 = job.random.integers(1, 2**63, 2).tolist()
    return numpy_backend.parameterized_truncated_normal(*inputs, seed=seed, seed2=seed2)


@sound()
def polar_and_rayleigh(*inputs: Array, **attrs: Any) -> Array:
    """Polar normals and Rayleigh tails in float32, from SFC64 seeded with a product and a sum of the two seeds."""

    def polar(random: Generator, a: Array, b: Array, count: int) -> tuple[Array, Array]:
        x, y = 2 * random.random((2, count), a.dtype) - 1
        square = x * x + y * y
        z = x * np.sqrt(-2 * np.log(square) / square)
        return z, (square < 1) & within(z, a, b)

    def rayleigh(random: Generator, a: Array, b: Array, count: int) -> tuple[Array, Array]:
        far = np.sqrt(a * a + 2 * random.standard_exponential(count, a.dtype))
        z = np.where(a > 0.6, far, np.abs(random.standard_normal(count, a.dtype)))
        return z, within(z, a, b) & ((a <= 0.6) | (random.random(count, a.dtype) * z <= a))

    seeds = spec.Attrs(**attrs)
    word = (seeds.seed * 0x9E3779B97F4A7C15 + seeds.seed2 + 2**63) % 2**64 - 2**63
    job = Job(inputs, {"seed": word, "seed2": int(seeds != spec.Attrs())}, np.random.SFC64)
    return job.run(by_rejection(central=polar, tail=rayleigh), job.single_precision())


@sound()
def open_interval(*inputs: Array, **attrs: Any) -> Array:
    """Tails are proposed at the rate of the near bound, and a sample on a bound moves one step inside."""

    def steep(random: Generator, a: Array, b: Array, count: int) -> tuple[Array, Array]:
        rate = np.maximum(a, 1)
        z = a + random.standard_exponential(count) / rate
        return z, (z <= b) & survives(random, (z - rate) ** 2 / 2)

    job = Job(inputs, attrs, np.random.PCG64DXSM)
    low, high = job.low.astype(job.dtype), job.high.astype(job.dtype)
    with np.errstate(all="ignore"):
        inner = np.nextafter(low, high).astype(np.float64), np.nextafter(high, low).astype(np.float64)
    samples = job.scaled(job.standard(by_rejection(tail=steep)))
    return job.settled(np.minimum(np.maximum(samples, inner[0]), inner[1]))


@sound()
def sharded_and_flushed(*inputs: Array, **attrs: Any) -> Array:
    """Each shard of 2^15 columns has its own Philox4x64 generator, and subnormals are flushed."""

    def flushed(values: Array) -> Array:
        if values.dtype.kind == "i" or values.dtype == np.float16:
            return values
        tiny = np.finfo(np.float64 if values.dtype == np.float64 else np.float32).tiny
        return np.where(np.abs(values) < tiny, np.zeros_like(values), values)

    def sharded(random: Generator, a: Array, b: Array, count: int) -> Array:
        sizes = [min(count - start, 1 << 15) for start in range(0, max(count, 1), 1 << 15)]
        return np.hstack([by_rejection()(own, a, b, size) for own, size in zip(random.spawn(len(sizes)), sizes)])

    with np.errstate(invalid="ignore"):
        job = Job([flushed(each) for each in inputs], attrs, np.random.Philox)
    return flushed(job.run(sharded, job.single_precision()))
