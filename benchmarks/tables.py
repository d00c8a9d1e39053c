"""The benchmark's results, as Markdown."""

import platform
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib.metadata import packages_distributions, version
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from contenders import CONTENDERS, PEERS, TENSORFLOW
from tabulate import tabulate
from workloads import Workload

from opconform import spec
from opconform.backends.processors import available_processors

MEGABYTE = 1e6


class Result(NamedTuple):
    seconds: float
    peak_bytes: int | None


@dataclass
class Row:
    workload: Workload
    tensor_bytes: int = 0
    results: dict[str, Result] = field(default_factory=dict)
    absent: dict[str, str] = field(default_factory=dict)
    departures: dict[str, str] = field(default_factory=dict)

    def speed(self, contender: str, rivals: Iterable[str] = PEERS) -> float | None:
        """How many times as fast the contender is as the fastest rival, whether or not the rival conforms."""
        times = [self.results[name].seconds for name in rivals if name in self.results]
        return min(times) / self.results[contender].seconds if times and contender in self.results else None

    def share_of_memory_limit(self) -> float | None:
        peak = self.results["numpy"].peak_bytes if "numpy" in self.results else None
        return None if peak is None else peak / (4 * self.tensor_bytes + 64 * MEGABYTE)


def render(rows: list[Row], contenders: list[str]) -> str:
    ops = {spec.OPS[row.workload.op].NAME: [r for r in rows if r.workload.op == row.workload.op] for row in rows}
    parts = [_setting(contenders), _summary(ops), *_numpy_targets(rows)]
    for name, op_rows in ops.items():
        parts += [f"### {name}", _details(op_rows, contenders), *_notes(op_rows)]
    return "\n\n".join(parts)


def _setting(contenders: list[str]) -> str:
    cpuinfo = Path("/proc/cpuinfo").read_text() if platform.system() == "Linux" else ""
    model = next(iter(re.findall(r"model name\s*: (.*)", cpuinfo)), platform.machine())
    vectors = next((name for name in ("avx512f", "avx2", "asimd") if name in cpuinfo.split()), platform.machine())
    packages = sorted({"numpy"} | {CONTENDERS[name].package for name in contenders if name in PEERS})
    distributions = packages_distributions()
    versions = ", ".join(f"{package} {version(distributions[package][0])}" for package in packages)
    return f"{model} ({vectors}), {available_processors()} processors; {versions}."


def _table(lines: list[list[str]], headers: list[str], text_columns: int) -> str:
    alignment = ["left"] * text_columns + ["right"] * (len(headers) - text_columns)
    return tabulate(lines, headers, tablefmt="pipe", colalign=alignment, disable_numparse=True)


def _ratio(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}x"


def _summary(ops: dict[str, list[Row]]) -> str:
    def ratios(rows: list[Row], contender: str, *, cliffs: bool) -> list[tuple[float, str]]:
        chosen = [row for row in rows if (row.workload.role == "cliff") == cliffs]
        return [(speed, row.workload.kind) for row in chosen if (speed := row.speed(contender))]

    def mean(pairs: list[tuple[float, str]]) -> str:
        return _ratio(geometric_mean(speed for speed, _ in pairs) if pairs else None)

    def lowest(pairs: list[tuple[float, str]]) -> str:
        return f"{_ratio(min(pairs)[0])} ({min(pairs)[1]})" if pairs else "-"

    lines = []
    for name, rows in ops.items():
        realistic, cliffs = ratios(rows, "c", cliffs=False), ratios(rows, "c", cliffs=True)
        lines.append(
            [name, mean(realistic), lowest(realistic), lowest(cliffs), mean(ratios(rows, "numpy", cliffs=False))]
        )
    return _table(lines, ["Op", "c, mean", "c, lowest", "c, lowest cliff check", "numpy, mean"], text_columns=1)


def _numpy_targets(rows: list[Row]) -> list[str]:
    notes = []
    dense = [row for row in rows if row.workload.is_dense_layer]
    if speeds := [speed for row in dense if (speed := row.speed("numpy", TENSORFLOW))]:
        notes.append(
            f"On dense float32 Conv2D layers, `numpy` runs at {_ratio(geometric_mean(speeds))} of TensorFlow's speed "
            f"(lowest {_ratio(min(speeds))}; the target is 0.33x)."
        )
    if shares := [share for row in rows if (share := row.share_of_memory_limit()) is not None]:
        notes.append(f"`numpy` peaks at {max(shares):.0%} of its memory limit, 4 x (inputs + outputs) + 64 MB.")
    return notes


def _details(rows: list[Row], contenders: list[str]) -> str:
    def milliseconds(row: Row, name: str) -> str:
        if name not in row.results:
            return "-"
        value = row.results[name].seconds * 1e3
        return (f"{value:.3g}" if value < 100 else f"{value:.0f}") + (" †" if name in row.departures else "")

    def megabytes(row: Row, name: str) -> str:
        peak = row.results[name].peak_bytes if name in row.results else None
        return "-" if peak is None else f"{peak / MEGABYTE:.0f}"

    lines = [
        [
            f"*{row.workload.kind}*" if row.workload.role == "cliff" else row.workload.kind,
            row.workload.name,
            *(milliseconds(row, name) for name in contenders),
            _ratio(row.speed("c")),
            " / ".join(megabytes(row, name) for name in contenders),
        ]
        for row in rows
    ]
    headers = ["Kind", "Workload", *(f"{name}, ms" for name in contenders), "c's speed", "Peak MB"]
    return _table(lines, headers, text_columns=2)


def _notes(rows: list[Row]) -> list[str]:
    """Each contender's first departure, and its reasons for giving no result."""
    notes: dict[tuple[str, str], str] = {}
    for row in rows:
        for name, message in row.departures.items():
            notes.setdefault((name, ""), f"- † {name} departs from the spec, first on {row.workload.name}: `{message}`")
        for name, reason in row.absent.items():
            notes.setdefault((name, reason), f"- {name} gave no result, first on {row.workload.name}: `{reason}`")
    return ["\n".join(notes.values())] if notes else []
