"""Cases, judging, running and reporting. `assert_conforms` judges one call on your own tensors."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .own_tensors import assert_conforms

__all__ = ["assert_conforms"]


def __getattr__(name: str) -> Any:
    # Every pytest run imports this package, for its plug-in, and should not pay for NumPy.
    if name == "assert_conforms":
        from .own_tensors import assert_conforms

        return assert_conforms
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
