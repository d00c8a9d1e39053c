"""Marks the kernels, wrong and sound, on which the suite measures its own power."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Function = Callable[..., Any]


@dataclass(frozen=True)
class Kernel:
    """A function with a backend's signature. Its docstring, one sentence, describes it."""

    function: Function
    is_sound: bool
    claims_stream: bool = False
    arithmetic: str = "strict"
    repeatable: bool = True
    """False if its result depends on earlier calls, so that no diagnosis can match it."""

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or "").split())


def fault(*, claims_stream: bool = False, repeatable: bool = True) -> Callable[[Function], Kernel]:
    return lambda function: Kernel(function, False, claims_stream, repeatable=repeatable)


def sound(*, claims_stream: bool = False, arithmetic: str = "strict") -> Callable[[Function], Kernel]:
    return lambda function: Kernel(function, True, claims_stream, arithmetic)
