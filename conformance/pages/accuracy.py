"""How each backend's errors are spread, as shares of their bounds."""

import bisect
import statistics
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ..result import Result
from .matrix import values_of
from .runs import Runs

EDGES = [0.0, *(10 ** (quarter / 4) for quarter in range(-12, 13))]
"""A bin holds the shares above one edge, up to the next. The first holds 0, and the last all above 1000."""
BINS = len(EDGES) + 1
BINS_WITHIN_BOUND = EDGES.index(1) + 1
TICKS = [(0.4, "0"), (6, "0.01"), (10, "0.1"), (14, "1"), (18, "10"), (22, "100"), (26.4, ">1000")]
"""Labels, with their places on an axis that is BINS long."""


class Bar(NamedTuple):
    bin: int
    height: float
    """From 0 to 1, by the square root of the count, so that a few cases show beside many."""
    label: str


class Spread(NamedTuple):
    backend: str
    bars: list[Bar]
    median: float | None
    """Of the cases within their bounds, like `worst`."""
    worst: float | None
    beyond: int


def spreads(runs: Runs) -> dict[str, list[Spread]]:
    """By op, for the ops and backends with a case that was held to a bound."""
    by_op = {}
    for op in values_of("op", runs.cases):
        shares = {backend: _shares(results, op) for backend, results in runs.results.items()}
        if rows := [_spread(backend, values) for backend, values in shares.items() if values]:
            by_op[op] = rows
    return by_op


def _shares(results: Sequence[Result], op: str) -> list[float]:
    """A failure is beyond its bound, even if its share was rounded to 1."""
    measured = [(result.share, result.failed) for result in results if result.op == op and result.share is not None]
    return [max(share, 1.001) if failed else share for share, failed in measured]


def _spread(backend: str, shares: Sequence[float]) -> Spread:
    counts = Counter(bisect.bisect_left(EDGES, share) if share <= EDGES[-1] else BINS - 1 for share in shares)
    tallest = max(counts.values())
    bars = [Bar(bin, (count / tallest) ** 0.5, f"{_span(bin)}: {count}") for bin, count in sorted(counts.items())]
    within = [share for share in shares if share <= 1]
    median = statistics.median(within) if within else None
    return Spread(backend, bars, median, max(within, default=None), len(shares) - len(within))


def _span(bin: int) -> str:
    if bin == 0:
        return "exact"
    return f"above {EDGES[-1]:.0f}" if bin == BINS - 1 else f"{EDGES[bin - 1]:.3g} to {EDGES[bin]:.4g}"
