"""Implementations of the ops, and the registry that finds them by name."""

from .registry import BUILT_IN, Unavailable, load

__all__ = ["BUILT_IN", "Unavailable", "load"]
