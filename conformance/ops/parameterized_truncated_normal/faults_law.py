"""Samplers with the wrong law, bounds or resolution."""

from typing import Any

import numpy as np
from numpy.random import Generator

from opconform.backends.arrays import BFLOAT16, Array, round_to
from opconform.spec import parameterized_truncated_normal as spec

from ...catalogue import fault
from .samplers import (
    Job,
    best_rate,
    by_inversion,
    by_rejection,
    inverse_log_tail,
    log_tail,
    normal,
    survives,
    uniforms_of,
    within,
)

Proposed = tuple[Array, Array]


@fault()
def stdev_one_percent_high(*inputs: Array, **attrs: Any) -> Array:
    """The stdev is 1% too large."""
    job = Job(inputs, attrs)
    job.stdev *= 1.01
    return job.run()


@fault()
def mean_one_percent_off(*inputs: Array, **attrs: Any) -> Array:
    """The mean is 1% of a stdev too high."""
    job = Job(inputs, attrs)
    job.mean += job.stdev / 100
    return job.run() if job.holds(np.float64) else Job(inputs, attrs).run()


@fault()
def stdev_taken_as_variance(*inputs: Array, **attrs: Any) -> Array:
    """The stdev is taken for a variance."""
    job = Job(inputs, attrs)
    job.stdev **= 0.5
    return job.run()


@fault()
def mean_added_before_scaling(*inputs: Array, **attrs: Any) -> Array:
    """The mean is added before the stdev multiplies."""
    job = Job(inputs, attrs)
    return job.settled((job.standard() + job.mean) * job.stdev)


@fault()
def clipped_not_truncated(*inputs: Array, **attrs: Any) -> Array:
    """Plain normals are clipped to the bounds."""
    return Job(inputs, attrs).run(lambda random, a, _, count: random.standard_normal((len(a), count)))


@fault()
def clipped_from_three_and_a_half(*inputs: Array, **attrs: Any) -> Array:
    """If both bounds are 3.5 stdevs from the mean or more, normals are clipped to them."""

    def lazy(random: Generator, a: Array, b: Array, count: int) -> Proposed:
        z, accepted = normal(random, a, b, count)
        return z, accepted | (a <= -3.5)

    return Job(inputs, attrs).run(by_rejection(central=lazy))


@fault()
def infinity_is_eight_stdevs(*inputs: Array, **attrs: Any) -> Array:
    """An infinite bound is put eight stdevs from the mean, if that leaves an interval."""

    def finite(random: Generator, a: Array, b: Array, count: int) -> Array:
        return by_rejection()(random, a, np.where(np.isinf(b) & (a < 8), 8, b), count)

    return Job(inputs, attrs).run(finite)


@fault()
def batched_means_in_float32(*inputs: Array, **attrs: Any) -> Array:
    """Means that differ between batches pass through a float32 table."""
    job = Job(inputs, attrs)
    if len(job.mean) > 1:
        job.mean = job.mean.astype(np.float32).astype(np.float64)
    return job.run()


@fault()
def clipped_after_a_few_tries(*inputs: Array, **attrs: Any) -> Array:
    """A normal that is rejected three times is clipped to the bounds."""

    def impatient(random: Generator, a: Array, b: Array, count: int) -> Proposed:
        z, accepted = normal(random, a, b, count)
        for _ in range(2):
            z = np.where(accepted, z, random.standard_normal(count))
            accepted = within(z, a, b)
        return z, np.ones(count, bool)

    return Job(inputs, attrs).run(by_rejection(central=impatient))


@fault()
def inversion_saturates(*inputs: Array, **attrs: Any) -> Array:
    """The distribution function is inverted in float64, where it saturates from about 8 stdevs."""

    def naive(random: Generator, a: Array, b: Array, count: int) -> Array:
        low, high = np.exp(log_tail(-a)), np.exp(log_tail(-b))
        return -inverse_log_tail(np.log(low + (high - low) * random.random((len(a), count))))

    return Job(inputs, attrs).run(naive)


@fault()
def upper_tail_infinite(*inputs: Array, **attrs: Any) -> Array:
    """An interval over 8.3 stdevs above the mean gives inf, though its mirror image works."""
    job = Job(inputs, attrs)
    output = job.run()
    output.reshape(len(job.mean), job.count)[job.standardised(np.float64)[0][:, 0] > 8.3] = np.inf
    return output


@fault()
def far_tail_collapses(*inputs: Array, **attrs: Any) -> Array:
    """Beyond 38 stdevs, where float64's tail underflows, every sample is the near bound."""
    return Job(inputs, attrs).run(lambda random, a, b, count: np.where(a > 38, a, by_rejection()(random, a, b, count)))


@fault()
def normals_end_at_4(*inputs: Array, **attrs: Any) -> Array:
    """The source of normals has no tail beyond 4 stdevs."""

    def short(random: Generator, a: Array, b: Array, count: int) -> Proposed:
        return normal(random, np.maximum(a, -4), np.minimum(b, 4), count)

    return Job(inputs, attrs).run(by_rejection(central=short))


@fault()
def normals_clamped(*inputs: Array, **attrs: Any) -> Array:
    """The source of normals is clamped at 3.9 stdevs."""

    def clamped(random: Generator, a: Array, b: Array, count: int) -> Proposed:
        z = random.standard_normal(count).clip(-3.9, 3.9)
        return z, within(z, a, b)

    return Job(inputs, attrs).run(by_rejection(central=clamped))


@fault()
def sum_of_twelve_uniforms(*inputs: Array, **attrs: Any) -> Array:
    """A normal is the sum of twelve uniforms."""

    def summed(random: Generator, a: Array, b: Array, count: int) -> Proposed:
        z = sum((random.random(count) for _ in range(12)), np.array(-6.0))
        return z, within(z, a, b)

    return Job(inputs, attrs).run(by_rejection(central=summed))


@fault()
def uniform_test_not_halved(*inputs: Array, **attrs: Any) -> Array:
    """Uniform proposals are accepted by exp(-z^2), not exp(-z^2 / 2)."""

    def steep(random: Generator, a: Array, b: Array, count: int) -> Proposed:
        z, peak = a + (b - a) * random.random(count), np.maximum(a, 0)
        return z, survives(random, (z - peak) * (z + peak))

    return Job(inputs, attrs).run(by_rejection(narrow=steep))


@fault()
def uniform_test_misses_the_peak(*inputs: Array, **attrs: Any) -> Array:
    """Uniform proposals are tested against the density at the near bound, even in an interval round the mean."""

    def capped(random: Generator, a: Array, b: Array, count: int) -> Proposed:
        z = a + (b - a) * random.random(count)
        return z, survives(random, (z - a) * (z + a) / 2)

    return Job(inputs, attrs).run(by_rejection(narrow=capped))


@fault()
def narrow_interval_flat(*inputs: Array, **attrs: Any) -> Array:
    """An interval under a tenth of a stdev wide is sampled uniformly, however far out it lies."""

    def flat(random: Generator, a: Array, b: Array, count: int) -> Array:
        return np.where(b - a < 0.1, a + (b - a) * random.random((len(a), count)), by_rejection()(random, a, b, count))

    return Job(inputs, attrs).run(flat)


@fault()
def exponential_test_off_centre(*inputs: Array, **attrs: Any) -> Array:
    """Exponential proposals are tested by their distance from the bound, not from the rate."""

    def off_centre(random: Generator, a: Array, b: Array, count: int) -> Proposed:
        z = a + random.standard_exponential(count) / best_rate(a)
        return z, (z <= b) & survives(random, (z - a) ** 2 / 2)

    return Job(inputs, attrs).run(by_rejection(tail=off_centre))


@fault()
def exponential_untested_past_4(*inputs: Array, **attrs: Any) -> Array:
    """Beyond 4 stdevs, every exponential proposal within the bounds is accepted."""

    def trusting(random: Generator, a: Array, b: Array, count: int) -> Proposed:
        z = a + random.standard_exponential(count) / best_rate(a)
        return z, (z <= b) & ((a > 4) | survives(random, (z - best_rate(a)) ** 2 / 2))

    return Job(inputs, attrs).run(by_rejection(tail=trusting))


@fault()
def far_bound_clipped(*inputs: Array, **attrs: Any) -> Array:
    """In a tail, samples past the far bound are clipped to it, not rejected."""
    job = Job(inputs, attrs)
    return job.run(lambda random, a, b, count: by_rejection()(random, a, np.where(a > 0, np.inf, b), count))


@fault()
def lower_interval_leans_outward(*inputs: Array, **attrs: Any) -> Array:
    """A finite interval below the mean is mirrored about its own middle, so its samples lean the wrong way."""
    job = Job(inputs, attrs)
    samples = job.scaled(job.standard())
    flipped = ((job.high < job.mean) & np.isfinite(job.low))[:, 0]
    samples[flipped] = job.low[flipped] + (job.high[flipped] - samples[flipped])
    return job.settled(samples)


@fault()
def no_final_clamp(*inputs: Array, **attrs: Any) -> Array:
    """Nothing clamps the rescaled sample, so rounding now and then carries it past a bound."""
    job = Job(inputs, attrs)
    return round_to(job.scaled(job.standard(working=job.single_precision())), job.dtype).reshape(job.shape)


@fault()
def float64_drawn_in_float32(*inputs: Array, **attrs: Any) -> Array:
    """float64 samples are float32 standard samples, scaled in float64."""
    job = Job(inputs, attrs)
    return job.finished(job.standard(working=np.float32 if job.holds(np.float32) else np.float64).astype(np.float64))


@fault()
def uniforms_of_16_bits(*inputs: Array, **attrs: Any) -> Array:
    """float32 samples come from uniforms of 16 bits."""
    job = Job(inputs, attrs)
    return job.run(by_inversion(uniforms_of(16)) if job.dtype == np.float32 else None)


@fault()
def bfloat16_truncated(*inputs: Array, **attrs: Any) -> Array:
    """bfloat16 samples are cut from float32, not rounded."""
    job = Job(inputs, attrs)
    samples = job.scaled(job.standard())
    if job.dtype == BFLOAT16:
        samples = (round_to(samples, np.float32).view(np.uint32) & 0xFFFF0000).view(np.float32)
    return job.settled(samples)


@fault()
def never_widened(*inputs: Array, **attrs: Any) -> Array:
    """Standardised bounds that collapse in float32 give the lower bound."""
    job = Job(inputs, attrs)
    collapsed = np.equal(*job.standardised(np.float32)) & (job.dtype != np.float64)
    return job.settled(np.where(collapsed, job.low, job.scaled(job.standard())))


@fault()
def float16_far_tail_refused(*inputs: Array, **attrs: Any) -> Array:
    """float16 is refused where the standardised bounds overflow in it."""
    job = Job(inputs, attrs)
    spec.WIDER.require(job.dtype != np.float16 or job.holds(np.float16), dtype=job.dtype.name)
    return job.run()
