"""Times a workload, inside a contender's own process."""

import ctypes
import re
import sys
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from contenders import CONTENDERS, Attrs, Way

from opconform.backends.arrays import Array

MINIMUM_CALLS = 3
PATIENCE = 3
"""A slow contender makes fewer calls, once they have taken this many times the duration asked for."""


class Measurement(NamedTuple):
    seconds: float
    peak_bytes: int | None
    outputs: list[Array]


def measure(contender: str, op: str, inputs: list[Array], attrs: Attrs, duration: float) -> Measurement | str:
    """The contender's fastest way, or why it has none."""
    timed: list[tuple[float, Way, Any]] = []
    reason = "no such call"
    for way in CONTENDERS[contender].ways(op, inputs, attrs):
        try:
            first_result = way.call()  # compiles and warms up
        except Exception as error:
            reason = type(error).__name__
            continue
        timed.append((fastest_call(way.call, duration), way, first_result))
    if not timed:
        return reason
    seconds, way, result = min(timed, key=lambda entry: entry[0])
    return Measurement(seconds, peak_bytes(way.call), way.to_arrays(result))


def fastest_call(call: Callable[[], Any], duration: float) -> float:
    times = [time.perf_counter()]
    while len(times) == 1 or times[-1] - times[0] < duration * (PATIENCE if len(times) <= MINIMUM_CALLS else 1):
        call()
        times.append(time.perf_counter())
    return min(end - start for start, end in pairwise(times))


def peak_bytes(call: Callable[[], Any]) -> int | None:
    """How far one call raises the resident set, its outputs included. Only Linux can tell."""
    if sys.platform != "linux":
        return None

    def high_water_mark() -> int:
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])

    ctypes.CDLL(None).malloc_trim(0)  # else the call would reuse freed pages, unseen
    Path("/proc/self/clear_refs").write_text("5")  # lowers the mark to the present resident set
    before = high_water_mark()
    _outputs = call()
    return max(0, high_water_mark() - before)
