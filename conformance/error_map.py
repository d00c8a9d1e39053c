"""Where in a tensor the wrong elements lie, in a few hundred bytes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from opconform.backends.arrays import Array

_MOST_CELLS = 32


def error_map(wrong: Array, names: Sequence[str]) -> dict[str, Any] | None:
    """A strip for each axis, and a grid over the two axes that say most.

    A strip or a row of the grid has a digit for each of up to 32 equal runs of its axis:
    0 where nothing is wrong, else 1 to 9 by the share of elements that are.
    """
    if wrong.ndim != len(names) or wrong.ndim == 0 or not wrong.any():
        return None
    profiles = [_shares(wrong, axis) for axis in range(wrong.ndim)]
    axes = []
    for name, profile in zip(names, profiles):
        places = np.flatnonzero(profile)
        span = {"first": int(places[0]), "last": int(places[-1])}
        axes.append({"name": name, "size": len(profile), **span, "strip": _digits(_binned(profile, 0))})
    result = {"wrong": int(np.count_nonzero(wrong)), "elements": wrong.size, "axes": axes}
    if wrong.ndim > 1:
        telling = sorted(range(wrong.ndim), key=lambda axis: (profiles[axis].std(), wrong.shape[axis]))
        pair = sorted(telling[-2:])
        result["grid"] = {"axes": pair, "rows": list(map(_digits, _binned(_binned(_shares(wrong, *pair), 0), 1)))}
    return result


def _shares(wrong: Array, *kept: int) -> Array:
    return wrong.mean(axis=tuple(axis for axis in range(wrong.ndim) if axis not in kept))


def _binned(shares: Array, axis: int) -> Array:
    runs = np.array_split(shares, min(shares.shape[axis], _MOST_CELLS), axis)
    return np.stack([run.mean(axis) for run in runs], axis)


def _digits(shares: Array) -> str:
    return "".join(map(str, np.ceil(shares * 9).astype(int).clip(0, 9)))
