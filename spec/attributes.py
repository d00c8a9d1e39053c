"""The base of every op's `Attrs`: an immutable record of attributes, typed as TensorFlow types them."""

import dataclasses
import numbers
from collections.abc import Iterable
from typing import Any, Self, get_args

from .arithmetic import FLOAT32
from .rules import Rule

ATTRIBUTE_TYPE = Rule("attribute.type", "an attribute has its declared type, and an integer fits in 64 bits")


@dataclasses.dataclass(frozen=True)
class Attributes:
    """Lists become tuples, and every float is rounded to float32, before any rule looks at them."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, _stored(field.name, field.type, getattr(self, field.name)))

    def replace(self, **changes: Any) -> Self:
        """A changed copy. Calls chain as the setters of TensorFlow's builders do."""
        return dataclasses.replace(self, **changes)


def _stored(name: str, kind: Any, value: Any) -> Any:
    if hasattr(value, "tolist"):  # an array library's scalar or vector
        value = value.tolist()
    if kind is int:
        fits = isinstance(value, int) and -(2**63) <= value < 2**63
    elif kind is float:
        fits = isinstance(value, numbers.Real)
    elif kind in (bool, str):
        fits = isinstance(value, kind)
    else:
        fits = isinstance(value, Iterable) and not isinstance(value, str)
    ATTRIBUTE_TYPE.require(fits, **{name: value})
    if get_args(kind):
        return tuple(_stored(name, get_args(kind)[0], entry) for entry in value)
    return FLOAT32.round(value) if kind is float else value
