"""Marks the kernels, wrong and sound, on which the suite measures its own power."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np

from opconform.spec.philox import resolve_seeds

from .case import Outputs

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


followed: ContextVar[Outputs] = ContextVar("followed", default=())
"""Another kernel's outputs for the call in progress. A kernel may take its random choices from them."""


def following(function: Function, outputs_of_calls: Iterable[Outputs]) -> Function:
    """So that two kernels with one fault give the same outputs, although their generators differ."""
    remaining = iter(outputs_of_calls)

    def follow(*inputs: Any, **attrs: Any) -> Any:
        before = followed.set(next(remaining, ()))
        try:
            return function(*inputs, **attrs)
        finally:
            followed.reset(before)

    return follow


_salt = 0


def set_salt(salt: int) -> None:
    """Give every sound random kernel other random numbers."""
    global _salt
    _salt = salt


def salted(seed: int, seed2: int) -> np.random.SeedSequence:
    """Where a sound random kernel starts its generator. Seeds (0, 0) give an unpredictable start."""
    # Fixed-width words, since SeedSequence would run integers of different lengths together.
    words = np.array([*resolve_seeds(seed, seed2), _salt], np.uint64).view(np.uint32)
    return np.random.SeedSequence(words.tolist())
