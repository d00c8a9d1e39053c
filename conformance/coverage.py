"""Ways to choose the rows of a table of cases."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import Any

from .recipes import Source


def around_powers_of_two(smallest: int, largest: int) -> list[int]:
    """Sizes where vector tails and tile seams fall: each power of two in the range, and its neighbours."""
    powers = (2**exponent for exponent in range(largest.bit_length()) if 2**exponent >= smallest)
    return sorted({size for power in powers for size in (power - 1, power, power + 1) if size > 0})


def pairwise(**choices: Sequence[Any]) -> Iterator[dict[str, Any]]:
    """Rows in which any two values, of any two names, meet at least once. The order is fixed."""
    sizes = [len(values) for values in choices.values()]
    unmet = {
        (a, i, b, j): None
        for a, b in combinations(range(len(sizes)), 2)
        for i, j in product(range(sizes[a]), range(sizes[b]))
    }
    while unmet:
        a, i, b, j = next(iter(unmet))
        row = {a: i, b: j}
        for column, size in enumerate(sizes):
            if column not in row:
                # Ties rotate, so that no value becomes the filler of every late row.
                candidates = [(value + len(unmet)) % size for value in range(size)]
                gains = [sum(_pair(column, value, *held) in unmet for held in row.items()) for value in candidates]
                row[column] = candidates[gains.index(max(gains))]
        for first, second in combinations(row.items(), 2):
            unmet.pop(_pair(*first, *second), None)
        yield {name: values[row[column]] for column, (name, values) in enumerate(choices.items())}


def _pair(a: int, i: int, b: int, j: int) -> tuple[int, int, int, int]:
    return (a, i, b, j) if a < b else (b, j, a, i)


def scattered(count: int, **choices: Sequence[Any]) -> Iterator[dict[str, Any]]:
    """Rows drawn at random, the same on any machine. They reach the triples that `pairwise` leaves out.

    A value that is listed twice comes up twice as often.
    """
    source = Source("int64", (count,), (count, len(choices)))
    columns = [[values[i] for i in source.integers(0, len(values) - 1)] for values in choices.values()]
    return (dict(zip(choices, row)) for row in zip(*columns))
