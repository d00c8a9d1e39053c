"""Says where in the output the errors of a group of failures lie."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..result import Result

_EVIDENCE = math.log(1e4)
"""A place is named only if errors scattered at random would keep to it less than once in 10,000 times."""

Place = tuple[str, Callable[[int], range]]
"""A description, and the indices that it means on an axis of a given size."""


def locate(results: Sequence[Result]) -> str:
    maps = [result.error_map for result in results if result.error_map]
    if not maps or len(maps) < len(results) / 2:
        return ""
    names = dict.fromkeys(axis["name"] for each in maps for axis in each["axes"])
    places = [place for name in names if (place := _place_along(name, maps))]
    if places:
        return "the errors lie " + " and ".join(places)
    if sum(each["wrong"] / each["elements"] for each in maps) > 0.9 * len(maps):
        return "nearly every element is wrong"
    return ""


def _place_along(name: str, maps: Sequence[dict[str, Any]]) -> str:
    found = [(axis, each["wrong"]) for each in maps for axis in each["axes"] if axis["name"] == name]
    if len(found) != len(maps):
        return ""

    def evidence(place: Place) -> float:
        total, telling = 0.0, 0
        for axis, wrong in found:
            inside = place[1](axis["size"])
            if axis["first"] not in inside or axis["last"] not in inside:
                return 0.0
            # Errors in one tensor are far from independent, so only a few of them count.
            total += min(wrong, 3) * math.log(axis["size"] / len(inside))
            telling += len(inside) < axis["size"]
        return total if 2 * telling >= len(found) else 0.0  # not a place that mostly is the whole axis

    best = max(_places(name, min(axis["first"] for axis, _ in found)), key=evidence)
    return best[0] if evidence(best) > _EVIDENCE else ""


def _places(name: str, earliest: int) -> Iterator[Place]:
    yield f"in the first {name}", lambda size: range(1)
    yield f"in the last {name}", lambda size: range(size - 1, size)
    yield f"before the last {name}", lambda size: range(size - 1)
    if earliest:
        yield f"from {name} {earliest} on", lambda size: range(earliest, size)
    for step in (4, 8, 16, 32, 64):
        yield _tail(name, step)


def _tail(name: str, step: int) -> Place:
    return f"in the {name}s left over from a multiple of {step}", lambda size: range(size - size % step, size)
