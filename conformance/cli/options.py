"""Options that several commands, and the pytest entry, share."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..case import LEVELS
from ..precision import ARITHMETICS
from ..selection import Selection, select
from ..worker import DEFAULT_TIMEOUT

Add = Callable[..., Any]
"""argparse's `add_argument`, or pytest's `addoption`."""


def positive(kind: Callable[[str], Any]) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        if not 0 < kind(text) <= 10**9:
            raise argparse.ArgumentTypeError(f"{text} is not a positive number of at most a billion")
        return kind(text)

    return number


def add_op(add: Add) -> None:
    add("--op", action="append", default=[], help="only this op (repeatable)")


def add_filters(add: Add) -> None:
    add_op(add)
    add("--level", action="append", default=[], help=f"only this level (repeatable): {', '.join(LEVELS)}")
    add_dtype(add)


def add_dtype(add: Add) -> None:
    add("--dtype", action="append", default=[], help="only this dtype (repeatable)")


def add_selection(add: Add) -> None:
    add_filters(add)
    add("-k", dest="text", default="", help="only cases whose id holds this text; a whole id means that case alone")


def selection_of(options: argparse.Namespace) -> Selection:
    return select(options.op, options.level, options.dtype, options.text)


def add_backend(add: Add) -> None:
    add(
        "--backend",
        action="append",
        default=[],
        help="a built-in name, .py file, module, entry point or shared library (repeatable; default: numpy and c)",
    )


def add_timeout(add: Add, name: str = "--timeout") -> None:
    add(name, type=positive(float), default=DEFAULT_TIMEOUT, metavar="SECONDS", help="for one call (default 60)")


def add_arithmetic(add: Add) -> None:
    add("--arithmetic", default="strict", help=f"what the kernels use inside: {', '.join(ARITHMETICS)}")


def add_jobs(add: Add, default: int) -> None:
    add("--jobs", type=positive(int), default=default, metavar="N", help=f"cases at a time (default {default})")


def add_stop_early(add: Add) -> None:
    add("-x", dest="stop_early", action="store_true", help="stop at the first failure that is not a known one")


def add_reporting(add: Add) -> None:
    add_arithmetic(add)
    add("--json", type=Path, metavar="FILE", help="write the JSON report, gzipped if FILE ends in .gz")
    add("--junit", type=Path, metavar="FILE", help="write the results as JUnit XML")
    add("--known-failures", type=Path, metavar="FILE", help="the failures listed there do not fail the run")
    add("--write-known-failures", type=Path, metavar="FILE", help="add this run's failures to that list")
