"""Tensors as flat, row-major sequences of Python numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

Index = tuple[int, ...]
Shape = tuple[int, ...]


@dataclass(frozen=True)
class Tensor:
    dtype: str
    shape: Shape
    values: Sequence[Any]
    """Floats for a floating-point dtype, which they hold exactly, and ints otherwise."""

    def __getitem__(self, index: Index) -> Any:
        offset = 0
        for position, size in zip(index, self.shape):
            offset = offset * size + position
        return self.values[offset]


def indices(shape: Shape) -> Iterator[Index]:
    """Every index of a tensor, in row-major order."""
    return iter(()) if 0 in shape else product(*map(range, shape))
