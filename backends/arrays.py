"""Moves between NumPy arrays and the spec's tensors."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from opconform.spec import Tensor

Array = NDArray[Any]
BFLOAT16 = np.dtype(ml_dtypes.bfloat16)  # importing ml_dtypes also teaches NumPy the name "bfloat16"


@cache
def dtype_name(dtype: np.dtype[Any]) -> str:
    """`dtype.name` takes microseconds, which a tiny call would feel."""
    return dtype.name


def as_array(value: Any, plain_dtype: Any = None) -> Array:
    """An array in this machine's byte order. Plain Python numbers and lists take `plain_dtype`."""
    array = np.asarray(value, dtype=None if hasattr(value, "dtype") else plain_dtype)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder())


def as_parameters(*values: Any) -> list[Array]:
    """Plain Python numbers take the dtype of the first array among the values, or else float32."""
    dtype = next((value.dtype for value in values if hasattr(value, "dtype")), np.float32)
    return [as_array(value, dtype) for value in values]


class _Values(Sequence[Any]):
    def __init__(self, array: Array) -> None:
        self.array = array

    def __len__(self) -> int:
        return self.array.size

    def __getitem__(self, offset: Any) -> Any:
        return self.array.item(offset)


def view(array: Array) -> Tensor:
    """The array as the spec sees it, without a copy: for validation, and for reading a few elements."""
    return Tensor(dtype_name(array.dtype), array.shape, _Values(array))


def to_tensor(array: Array) -> Tensor:
    """A copy, which is quicker than `view` when every element is read."""
    return Tensor(dtype_name(array.dtype), array.shape, array.ravel().tolist())


def to_array(tensor: Tensor) -> Array:
    return np.array(tensor.values, dtype=tensor.dtype).reshape(tensor.shape)


def round_to(values: Array, dtype: Any) -> Array:
    """Round once to the nearest value of `dtype`. Overflow gives an infinity, quietly."""
    with np.errstate(over="ignore", invalid="ignore"):
        if values.dtype == np.float64 and np.dtype(dtype) == BFLOAT16:
            # ml_dtypes goes by way of float32, which rounds twice.
            last_place = np.maximum(np.frexp(values)[1], -125) - 8
            values = np.asarray(np.ldexp(np.rint(np.ldexp(values, -last_place)), last_place))
        return values.astype(dtype, copy=False)
