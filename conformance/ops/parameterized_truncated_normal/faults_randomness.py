"""Samplers whose samples depend on each other, that misuse their seeds, or that leave TensorFlow's stream."""

import itertools
import math
from typing import Any

import numpy as np
from numpy.random import Generator

from opconform.backends.arrays import Array
from opconform.backends.numpy import parameterized_truncated_normal as on_stream
from opconform.spec import parameterized_truncated_normal as spec

from ...catalogue import fault, salted
from .law import validate
from .samplers import Job, by_inversion, by_rejection, within


@fault()
def batches_restart_the_generator(*inputs: Array, **attrs: Any) -> Array:
    """Batches with their own parameters all use the same random numbers."""
    return Job(inputs, attrs).run(by_inversion(lambda random, shape: np.tile(random.random(shape[1]), (shape[0], 1))))


@fault()
def antithetic_halves(*inputs: Array, **attrs: Any) -> Array:
    """The second half of a batch uses 1 - u for each uniform u of the first."""

    def antithetic(random: Generator, shape: tuple[int, int]) -> Array:
        half = random.random((shape[0], -(-shape[1] // 2)))
        return np.hstack([half, 1 - half])[:, : shape[1]]

    return Job(inputs, attrs).run(by_inversion(antithetic))


@fault()
def stratified_uniforms(*inputs: Array, **attrs: Any) -> Array:
    """A batch takes one uniform from each of as many equal strata, in shuffled order."""

    def stratified(random: Generator, shape: tuple[int, int]) -> Array:
        return (random.random(shape).argsort(axis=1) + random.random(shape)) / shape[1]

    return Job(inputs, attrs).run(by_inversion(stratified))


@fault()
def blocks_mirrored(*inputs: Array, **attrs: Any) -> Array:
    """Each 1024 samples of a batch are 512 new ones, then the same backwards."""
    job = Job(inputs, attrs)
    columns = np.arange(job.count)
    return job.finished(job.standard()[:, np.where(columns & 512, columns ^ 1023, columns)])


@fault()
def neighbours_correlated(*inputs: Array, **attrs: Any) -> Array:
    """Each normal takes in 3% of the one before."""

    def leaky(random: Generator, a: Array, b: Array, count: int) -> tuple[Array, Array]:
        fresh = random.standard_normal(count + 1)
        z = (fresh[1:] + 0.03 * fresh[:-1]) / math.hypot(1, 0.03)
        return z, within(z, a, b)

    return Job(inputs, attrs).run(by_rejection(central=leaky))


@fault()
def pairs_share_an_angle(*inputs: Array, **attrs: Any) -> Array:
    """Box-Muller's pairs have new radii and signs, but two pairs in a row share an angle."""

    def shared(random: Generator, a: Array, b: Array, count: int) -> tuple[Array, Array]:
        cosines = np.cos(np.pi / 2 * random.random(-(-count // 2))).repeat(2)[:count]
        z = np.copysign(random.rayleigh(size=count) * cosines, random.random(count) - 0.5)
        return z, within(z, a, b)

    return Job(inputs, attrs).run(by_rejection(central=shared))


@fault()
def seam_repeats_a_sample(*inputs: Array, **attrs: Any) -> Array:
    """Every 100th sample of a batch repeats the one before."""
    job = Job(inputs, attrs)
    z = job.standard()
    z[:, 100::100] = z[:, 99:-1:100]
    return job.finished(z)


@fault()
def spare_sample_used_twice(*inputs: Array, **attrs: Any) -> Array:
    """A batch of odd length, over 32, passes its last standard sample on to the next batch of the same standard law."""
    job = Job(inputs, attrs)
    z, (a, b) = job.standard(), job.standardised(np.float64)
    if job.count > 32 and job.count % 2:
        z[1:, :1] = np.where((a[1:] == a[:-1]) & (b[1:] == b[:-1]), z[:-1, -1:], z[1:, :1])
    return job.finished(z)


@fault()
def threads_overlap(*inputs: Array, **attrs: Any) -> Array:
    """Past 2^16 samples, a second thread starts on random numbers that the first also reaches."""
    job = Job(inputs, attrs)
    z, half = job.standard(), job.count // 2
    if job.count > 2**16:
        z[:, half : half + 777] = z[:, half - 777 : half]
    return job.finished(z)


@fault()
def stratified(*inputs: Array, **attrs: Any) -> Array:
    """Each two samples in a row take one uniform from each half of (0, 1)."""

    def balanced(random: Generator, shape: tuple[int, int]) -> Array:
        upper = random.integers(2, size=(shape[0], -(-shape[1] // 2))).repeat(2, axis=1)[:, : shape[1]]
        return (random.random(shape) + (upper ^ np.arange(shape[1]) % 2)) / 2

    return Job(inputs, attrs).run(by_inversion(balanced))


def _reseeded(job: Job, seed: int, seed2: int) -> Array:
    """With these in place of the seeds, unless both were zero."""
    if job.attrs != spec.Attrs():
        job.random = np.random.default_rng([salted(seed, 1).generate_state(4), salted(seed2, 1).generate_state(4)])
    return job.run()


@fault()
def seed2_ignored(*inputs: Array, **attrs: Any) -> Array:
    """seed2 is ignored."""
    job = Job(inputs, attrs)
    return _reseeded(job, job.attrs.seed, 0)


@fault()
def seeds_cut_to_32_bits(*inputs: Array, **attrs: Any) -> Array:
    """Only the low 32 bits of each seed are used."""
    job = Job(inputs, attrs)
    return _reseeded(job, job.attrs.seed % 2**32, job.attrs.seed2 % 2**32)


@fault()
def seeds_folded(*inputs: Array, **attrs: Any) -> Array:
    """Only the exclusive or of the seeds counts."""
    job = Job(inputs, attrs)
    return _reseeded(job, job.attrs.seed ^ job.attrs.seed2, 0)


@fault()
def large_unseeded_calls_repeat(*inputs: Array, **attrs: Any) -> Array:
    """From 4096 samples on, seeds (0, 0) give the same samples every time."""
    job = Job(inputs, attrs)
    if job.attrs == spec.Attrs() and math.prod(job.shape) >= 4096:
        job.random = np.random.default_rng(0)
    return job.run()


@fault()
def seed_signs_dropped(*inputs: Array, **attrs: Any) -> Array:
    """A negative seed acts as its absolute value."""
    job = Job(inputs, attrs)
    return _reseeded(job, abs(job.attrs.seed), abs(job.attrs.seed2))


@fault()
def zero_seeds_fixed(*inputs: Array, **attrs: Any) -> Array:
    """Seeds (0, 0) give the same samples every time."""
    return Job(inputs, {"seed": 87654321} if spec.Attrs(**attrs) == spec.Attrs() else attrs).run()


@fault(repeatable=False)
def one_zero_seed_unseeds(*inputs: Array, **attrs: Any) -> Array:
    """A zero `seed` is taken as no seed, whatever seed2 is."""
    return Job(inputs, attrs if spec.Attrs(**attrs).seed else {}).run()


@fault()
def seed2_is_an_offset(*inputs: Array, **attrs: Any) -> Array:
    """seed2's low byte only skips that many samples, so the streams of neighbouring seeds overlap."""
    job = Job(inputs, attrs)
    rest, skipped = divmod(job.attrs.seed2, 256)
    if job.attrs != spec.Attrs():
        job.random = np.random.default_rng(salted(job.attrs.seed, 2 * rest + 1))
    job.random.random(skipped)
    return job.run(by_inversion(lambda random, shape: random.random(shape)))


@fault()
def first_sample_follows_seed(*inputs: Array, **attrs: Any) -> Array:
    """The first uniform is a small multiple of the seeds, as in an unmixed linear congruential generator."""
    job = Job(inputs, attrs)

    def unmixed(random: Generator, shape: tuple[int, int]) -> Array:
        uniforms = random.random(shape)
        uniforms.flat[:1] = ((16807 * job.attrs.seed + 48271 * job.attrs.seed2) % (2**31 - 1) + 0.5) / 2**31
        return uniforms

    return job.run(by_inversion(unmixed))


_calls = itertools.count()


@fault(repeatable=False)
def generator_outlives_the_kernel(*inputs: Array, **attrs: Any) -> Array:
    """A generator is kept from call to call, so equal seeds do not repeat."""
    job = Job(inputs, attrs)
    job.random.random(next(_calls) % 1000)
    return job.run()


@fault(claims_stream=True)
def stream_seeds_exchanged(*inputs: Array, **attrs: Any) -> Array:
    """seed2 is Philox's key, and seed the top of its counter."""
    typed = spec.Attrs(**attrs)
    return on_stream(*inputs, seed=typed.seed2, seed2=typed.seed)


@fault(claims_stream=True)
def stream_without_batches_of_100(*inputs: Array, **attrs: Any) -> Array:
    """With shared parameters the output is one batch, so no candidate is dropped after each 100 samples."""
    validate(inputs)
    shape, mean, stdev, low, high = inputs
    if mean.size == stdev.size == 1 and low.ndim == high.ndim == 0:
        return on_stream([1, shape.prod()], mean, stdev, low[None], high, **attrs).reshape(shape)
    return on_stream(*inputs, **attrs)


@fault(claims_stream=True)
def stream_length_1_as_scalar(*inputs: Array, **attrs: Any) -> Array:
    """Bounds of length 1 are batched as scalars are."""
    shape, *parameters = inputs
    return on_stream(shape, *(each.reshape(()) if each.shape == (1,) else each for each in parameters), **attrs)
