"""Tail bounds for judging random ops. They hold at every sample size: none is an approximation.

One check rejects a sound kernel with probability at most FALSE_ALARM. By the union bound, so do N checks
with at most N times that, however they depend on each other. Each function here counts the checks that
its result is for, so that a test can hold an op's cases to MOST_CHECKS.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from opconform.backends.arrays import Array

FALSE_ALARM = 1e-12
MOST_CHECKS = 490_000
"""For one op in a whole run. With two random ops, a sound kernel fails less than one run in a million."""

_EXPONENT = math.log(2 / FALSE_ALARM)
"""Each side of a two-sided check gets exp(-_EXPONENT). For a normal variable that is 7.5 standard deviations."""


@dataclass(eq=False)
class Tally:
    checks: int = 0


_tallies: list[Tally] = []


@contextmanager
def counting() -> Iterator[Tally]:
    """Count the checks that are made inside the `with` block."""
    _tallies.append(Tally())
    try:
        yield _tallies[-1]
    finally:
        _tallies.pop()


def spend(checks: int) -> None:
    """Record checks that each reject a sound kernel with probability at most FALSE_ALARM."""
    for tally in _tallies:
        tally.checks += checks


def binomial_surprise(successes: Any, trials: Any, least: Any, most: Any = None) -> Array:
    """Above 1 where the count is implausible. The arguments broadcast, and each element is one check.

    The trials are independent, with values in [0, 1], and their average chance of success lies from `least`
    to `most` (by default, `least`). Chernoff's bound, as in Hoeffding (1963), theorem 1: a share s beyond p
    has probability at most exp(-trials * KL(s, p)). It also holds for draws without replacement,
    and for dependent trials if the limits hold for each one whatever came before.
    """
    share = np.asarray(successes / np.maximum(trials, 1))
    chance = np.minimum(np.maximum(share, least), least if most is None else most)
    with np.errstate(divide="ignore", invalid="ignore"):
        hits = np.where(share > 0, share * np.log(share / chance), 0)
        misses = np.where(share < 1, (1 - share) * (np.log1p(-share) - np.log1p(-chance)), 0)
        surprise = np.where(np.greater(trials, 0), trials * (hits + misses) / _EXPONENT, 0)
    spend(surprise.size)
    return surprise
