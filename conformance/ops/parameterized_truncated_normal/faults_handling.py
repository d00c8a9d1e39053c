"""Samplers that mishandle batches, sizes, dtypes, state or validation."""

import math
from typing import Any

import numpy as np

from opconform.backends.arrays import Array
from opconform.spec import parameterized_truncated_normal as spec

from ...catalogue import fault
from .samplers import Job


@fault()
def first_stdev_for_all(*inputs: Array, **attrs: Any) -> Array:
    """Every batch takes the first batch's stdev."""
    job = Job(inputs, attrs)
    job.stdev[:] = job.stdev[:1]
    return job.run()


@fault()
def batches_on_the_last_axis(*inputs: Array, **attrs: Any) -> Array:
    """Vectors of parameters are broadcast along the last axis where its length fits."""
    job = Job(inputs, attrs)
    return job.run().swapaxes(0, -1).copy() if job.shape[0] == job.shape[-1] else job.run()


@fault()
def batch_index_of_16_bits(*inputs: Array, **attrs: Any) -> Array:
    """The batch index wraps at 2^16."""
    job = Job(inputs, attrs)
    rows = np.arange(len(job.mean)) % 2**16
    job.mean, job.stdev, job.low, job.high = job.mean[rows], job.stdev[rows], job.low[rows], job.high[rows]
    return job.run()


@fault()
def plan_kept_while_bounds_match(*inputs: Array, **attrs: Any) -> Array:
    """A batch with the bounds and stdev of the one before reuses its mean too."""
    job = Job(inputs, attrs)
    for j in range(1, len(job.mean)):
        if all(each[j] == each[j - 1] for each in (job.low, job.high, job.stdev)):
            job.mean[j] = job.mean[j - 1]
    return job.run()


@fault()
def stdevs_compared_at_the_ends(*inputs: Array, **attrs: Any) -> Array:
    """Past 16 batches, a vector of stdevs whose ends are equal is taken as constant."""
    job = Job(inputs, attrs)
    if len(job.stdev) > 16 and job.stdev[0] == job.stdev[-1]:
        job.stdev[:] = job.stdev[0]
    return job.run()


@fault()
def vector_tail_unwritten(*inputs: Array, **attrs: Any) -> Array:
    """From 64 samples on, those after the last whole vector of 8 stay zero."""
    output = Job(inputs, attrs).run()
    if output.size >= 64:
        output.reshape(-1)[output.size // 8 * 8 :] = 0
    return output


@fault()
def odd_sample_is_the_mean(*inputs: Array, **attrs: Any) -> Array:
    """Normals come in pairs, and an odd last sample is left at the mean."""
    job = Job(inputs, attrs)
    z = job.standard()
    z[:, job.count // 2 * 2 :] = 0
    return job.finished(z)


@fault()
def one_lane_has_no_sign(*inputs: Array, **attrs: Any) -> Array:
    """Where the bounds are symmetric, one lane in 16 never gives a sample below the mean."""
    job = Job(inputs, attrs)
    z, (a, b) = job.standard(), job.standardised(np.float64)
    z[:, 15::16] = np.where(a == -b, np.abs(z[:, 15::16]), z[:, 15::16])
    return job.finished(z)


@fault()
def float16_returned_as_float32(*inputs: Array, **attrs: Any) -> Array:
    """float16 parameters give float32 samples."""
    output = Job(inputs, attrs).run()
    return output.astype(np.float32) if output.dtype == np.float16 else output


@fault()
def output_is_a_matrix(*inputs: Array, **attrs: Any) -> Array:
    """Above rank 2, the output is left as batches by samples."""
    output = Job(inputs, attrs).run()
    return output.reshape(len(output), math.prod(output.shape[1:])) if output.ndim > 2 else output


@fault()
def bounds_standardised_in_place(*inputs: Array, **attrs: Any) -> Array:
    """The mean is subtracted from the caller's own vector of minvals."""
    output = Job(inputs, attrs).run()
    if inputs[3].size > 1:
        np.subtract(inputs[3], inputs[1], out=inputs[3])
    return output


_last_stdev: dict[object, Array] = {}


@fault(repeatable=False)
def stdev_cached_by_seeds(*inputs: Array, **attrs: Any) -> Array:
    """A call with the seeds and shape of an earlier one takes that one's stdev."""
    job = Job(inputs, attrs)
    if job.attrs != spec.Attrs():
        job.stdev = _last_stdev.setdefault((job.attrs, job.shape, len(job.stdev)), job.stdev)
    return job.run()


@fault()
def default_seed2_is_1(*inputs: Array, **attrs: Any) -> Array:
    """seed2 defaults to 1."""
    return Job(inputs, {"seed2": 1, **attrs}).run()


@fault()
def empty_output_refused(*inputs: Array, **attrs: Any) -> Array:
    """A shape with a zero is refused."""
    job = Job(inputs, attrs)
    spec.SHAPE.require(0 not in job.shape, shape=job.shape)
    return job.run()


@fault()
def negative_stdev_accepted(*inputs: Array, **attrs: Any) -> Array:
    """A negative stdev acts as its absolute value."""
    return Job((*inputs[:2], np.asarray(np.abs(inputs[2])), *inputs[3:]), attrs).run()


@fault()
def only_first_batch_validated(*inputs: Array, **attrs: Any) -> Array:
    """Only the first batch's stdev is checked for its sign."""
    stdevs = inputs[2].copy()
    stdevs.reshape(-1)[1:] = np.abs(stdevs.reshape(-1)[1:])
    return Job((*inputs[:2], stdevs, *inputs[3:]), attrs).run()


@fault()
def nan_bound_is_open(*inputs: Array, **attrs: Any) -> Array:
    """A NaN maxval passes validation, and acts as no bound."""
    maxvals = inputs[4].copy()
    if np.isnan(maxvals).any():
        maxvals[np.isnan(maxvals)] = np.inf
    return Job((*inputs[:4], maxvals), attrs).run()


@fault()
def long_vectors_accepted(*inputs: Array, **attrs: Any) -> Array:
    """A vector of parameters may be longer than shape[0]."""
    shape, *parameters = inputs
    batches = max(int(shape.flat[0]), 1) if shape.size else 1
    return Job((shape, *(each[:batches] if each.ndim == 1 else each for each in parameters)), attrs).run()
