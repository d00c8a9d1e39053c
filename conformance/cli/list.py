"""opconform list"""

import argparse
from collections import Counter

from tabulate import tabulate

from opconform.backends import BUILT_IN, adapters, python_loader
from opconform.backends.registry import RUNTIMES

from ..case import LEVELS
from ..errors import SetupError
from ..worker import Worker
from . import options as shared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cases", action="store_true", help="print each case's id and the rules that it exercises")
    shared.add_selection(parser.add_argument)


def main(options: argparse.Namespace) -> int:
    cases = shared.selection_of(options).cases
    if options.cases:
        for case in cases:
            print(case.id, *(rule.label for rule in case.rules), sep="\t")
        return 0

    print(tabulate([(name, _state(name)) for name in (*BUILT_IN, *python_loader.installed())], ["backend", "state"]))
    counts = Counter((case.op, case.level) for case in cases)
    rows = {op: [counts[op, level] for level in LEVELS] for op, _ in counts}
    rows["all"] = [sum(column) for column in zip(*rows.values())]
    print()
    print(tabulate([(op, *row, sum(row)) for op, row in rows.items()], ["op", *LEVELS, "cases"]))
    return 0


def _state(name: str) -> str:
    if name in RUNTIMES:  # importing them all would take many seconds
        reason = adapters.missing(name)
        return f"unavailable: {reason}" if reason else "installed"
    try:
        with Worker(name) as worker:
            return f"available: {worker.describe().route}".rstrip(": ")
    except SetupError as error:
        return f"unavailable: {str(error).partition('set up: ')[2].strip()}"
