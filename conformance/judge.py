"""What an op's judge must do, and what it answers with."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from opconform.backends.arrays import Array, dtype_name
from opconform.spec import Rule
from opconform.spec.every_op import OUTPUT_TYPES
from opconform.spec.tensor import Index, Shape

from .case import Call, Case, Outputs, Tensors
from .precision import Arithmetic

Trait = bool | int | float | str
UNSEEDED = "both seeds zero"
"""The trait of a call that need not repeat."""
EMPTY_RESULT = "an empty result"
"""The name of a trait that every op has. A pass on such a call is no evidence about other calls."""


@dataclass
class Deviation(Exception):
    """A kernel broke a rule. The message stands alone: it gives what came back and what was required."""

    rule: Rule
    kind: str
    """One word for the symptom, such as `value`, `shape` or `distribution`. Failures are grouped by it."""
    message: str
    index: Index | None = None
    """The worst element, with its value, the value required and the bound, where these apply."""
    value: float | None = None
    required: float | None = None
    bound: float | None = None
    wrong: Array | None = None
    """Which elements of the first output are wrong."""
    share: float | None = None
    ulps: float | None = None

    def __str__(self) -> str:
        return f"{self.message}\n{self.rule.label}: {self.rule.text}"


class Accuracy(NamedTuple):
    """The worst error of a conforming result, as a share of its bound and in units in the last place."""

    share: float
    ulps: float


class Judge(ABC):
    """Everything that the machinery needs to know about one op. Its methods run with NumPy's warnings off."""

    random = False
    """A random op's results depend on the generator, so they are not compared with a catalogued fault's."""

    @abstractmethod
    def golden(self, call: Call, level: str) -> Tensors:
        """What `check` needs for a small call, from the spec alone, the same bits on any machine."""

    @abstractmethod
    def reference(self, call: Call, arithmetic: Arithmetic) -> Tensors:
        """The same for a call of any size, from the NumPy backend's arithmetic in float64.

        If it has `exact`, it has `bound` of the same shape, and `exact_at` vouches for it.
        """

    def exact_at(self, call: Call, indices: Sequence[Index]) -> list[float]:
        """A few elements of the reference's `exact`, computed by the spec."""
        raise NotImplementedError

    @abstractmethod
    def check(self, call: Call, outputs: Outputs, expected: Tensors) -> Accuracy | None:
        """Raise a Deviation unless the outputs conform. They are arrays, as many as the op has, of any type."""

    def check_together(self, case: Case, calls: Sequence[Call], outputs: Sequence[Outputs]) -> None:  # noqa: B027
        """Raise a Deviation unless the calls of a case, each of which passed `check`, agree as they must."""

    def may_refuse(self, call: Call) -> bool:
        """Whether a ruling lets a kernel refuse this call, which breaks no rule of validity."""
        return False

    @abstractmethod
    def traits(self, call: Call) -> dict[str, Trait]:
        """What a diagnosis may tell calls apart by: the same keys for every valid call, and quick.

        A key reads well in "only with KEY" (a bool), "only with KEY VALUE" (a string) and
        "only with KEY above 8" (a number). The machinery adds the dtype.
        """

    @abstractmethod
    def axes(self, call: Call) -> tuple[str, ...]:
        """What one step along each axis of the first output is called, such as `row`."""


def require_type(name: str, output: Array, shape: Shape, dtype: Any) -> None:
    """`dtype` is a NumPy dtype or its name."""
    if output.dtype != dtype:
        raise Deviation(OUTPUT_TYPES, "dtype", f"{name} has dtype {dtype_name(output.dtype)}; required {dtype}")
    if output.shape != shape:
        raise Deviation(OUTPUT_TYPES, "shape", f"{name} has shape {list(output.shape)}; required {list(shape)}")
