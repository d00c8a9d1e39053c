"""The dtypes and shapes that the spec gives a call's outputs, for kernels that are handed their outputs."""

from collections.abc import Sequence
from typing import Any

from opconform import spec

from .abi import Layout
from .arrays import Array, view


def output_layouts(op: str, inputs: Sequence[Array], attrs: Any) -> list[Layout]:
    """Raises InvalidArgument for an invalid call. The values of the sampler's parameters are not looked at."""
    module = spec.OPS[op]
    tensors = [view(array) for array in inputs]
    first = tensors[0]
    if op == "parameterized_truncated_normal":
        module.validate(*tensors)
        return [(tensors[1].dtype, module.batching(*tensors).output_shape)]
    module.validate(*tensors, attrs)
    if op == "conv2d":
        return [(first.dtype, module.shape(*tensors, attrs).output_shape)]
    if op == "fractional_max_pool":
        shape = module.shape(first, attrs)
        return [(first.dtype, shape), ("int64", (shape[1] + 1,)), ("int64", (shape[2] + 1,))]
    if op == "quantized_instance_norm":
        return [(first.dtype, first.shape), ("float32", ()), ("float32", ())]
    return [(first.dtype, first.shape)]
