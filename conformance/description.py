"""What a loaded backend says of itself, and whether it fits the interface."""

import dataclasses
import inspect
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from opconform.backends import Unavailable
from opconform.spec import OPS

from .case import CLAIMED_LEVELS


@dataclass(frozen=True)
class Description:
    name: str
    ops: list[str]
    claims: list[str] = field(default_factory=list)
    version: str = ""
    route: str = ""
    settings: dict[str, str] = field(default_factory=dict)


def describe(name: str, backend: Any) -> Description:
    """Raises Unavailable, since a function that cannot be called is a fault of the set-up, not of a kernel."""
    ops = [op for op in OPS if getattr(backend, op, None) is not None]
    for op in ops:
        _check_signature(op, getattr(backend, op))
    declared = getattr(backend, "CLAIMS", ())
    claims = list(declared) if isinstance(declared, list | tuple | set | frozenset) else [declared]
    if not all(claim in CLAIMED_LEVELS for claim in claims):
        raise Unavailable(f"CLAIMS is {declared!r}; a backend can claim {' and '.join(CLAIMED_LEVELS)}")
    version = getattr(backend, "VERSION", getattr(backend, "__version__", ""))
    settings = {str(key): str(value) for key, value in getattr(backend, "SETTINGS", {}).items()}
    return Description(name, ops, claims, str(version), str(getattr(backend, "ROUTE", "")), settings)


def _check_signature(op: str, function: Any) -> None:
    inputs, attrs = OPS[op].INPUTS, [each.name for each in dataclasses.fields(OPS[op].Attrs)]
    expected = f"expected {op}({', '.join(inputs)}, *, {', '.join(attrs)})"
    if not callable(function):
        raise Unavailable(f"its {op} is a {type(function).__name__}, not a function; {expected}")
    keywords, inner = dict.fromkeys(attrs), inspect.unwrap(function)
    misfit = _misfit(function, inputs, keywords)
    if not misfit and (inner_misfit := _misfit(inner, inputs, keywords)):
        # A decorator may adapt the arguments or just pass them on, and only a call can tell which.
        try:
            function(*[None] * len(inputs), **keywords)
        except Exception as error:
            if isinstance(error, TypeError) and str(error).startswith(f"{getattr(inner, '__qualname__', op)}() "):
                misfit = inner_misfit
    if misfit:
        raise Unavailable(f"its {op}{misfit}; {expected}")


def _misfit(function: Any, inputs: Sequence[str], keywords: dict[str, None]) -> str:
    try:
        signature = inspect.signature(function, follow_wrapped=False)
    except (TypeError, ValueError):  # compiled functions need not have one
        return ""
    try:
        signature.bind(*inputs, **keywords)
    except TypeError as error:
        return f"{signature} does not fit: {error}"
    return ""
