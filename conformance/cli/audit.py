"""opconform audit"""

import argparse
from collections.abc import Sequence
from functools import partial

from tabulate import tabulate
from tqdm import tqdm

from opconform.backends.processors import available_processors

from ..audit import Score, audit, false_alarms
from ..errors import SetupError
from ..pool import process_pool
from ..selection import ops_named
from . import options as shared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    shared.add_op(add)
    add("-k", dest="text", default="", help="only kernels whose name holds this text")
    add("-v", dest="verbose", action="store_true", help="list every kernel, with the first case that it fails")
    modes = parser.add_mutually_exclusive_group().add_argument
    modes("--diagnose", action="store_true", help="also run each fault on every case, and score the diagnosis (slow)")
    modes("--repeat", type=shared.positive(int), metavar="N", help="run the sound random kernels N times, newly seeded")
    shared.add_jobs(add, available_processors())


def main(options: argparse.Namespace) -> int:
    ops = ops_named(options.op)
    if options.repeat:
        work = partial(false_alarms, text=options.text)
        names = [op.name for op in ops if op.judge.random] * options.repeat
    else:
        work = partial(audit, text=options.text, with_diagnosis=options.diagnose)
        names = [op.name for op in ops]
    with process_pool(options.jobs) as pool:
        batches = tqdm(pool.map(work, names), total=len(names), unit="run", leave=False, disable=None)
        scores = [score for batch in batches for score in batch]
    if not scores:
        raise SetupError("no catalogued kernel matches")

    for score in scores:
        if options.verbose or not score.as_it_should_be:
            print(_line(score))
    rows = [_row(op.name, [score for score in scores if score.op == op.name]) for op in ops if op.name in names]
    headers = ["op", "faults caught", "sound kernels passed", "deterministic faults named", "named wrongly"]
    print(tabulate([row[: 5 if options.diagnose else 3] for row in [*rows, _row("all", scores)]], headers))
    return 0 if all(score.as_it_should_be for score in scores) else 1


def _line(score: Score) -> str:
    if score.is_sound:
        state = f"FALSE ALARM in {score.failed_case}: {score.message}" if score.failed_case else "passes"
    else:
        state = f"caught by {score.failed_case}: {score.message}" if score.failed_case else "NOT CAUGHT"
    named = "" if score.diagnosed is None else f"\n    diagnosed as {', '.join(score.diagnosed) or 'nothing'}"
    return f"{score.op} {score.name}: {score.description}\n    {state}{named}"


def _row(title: str, scores: Sequence[Score]) -> list[str]:
    def share(hits: list[bool]) -> str:
        return f"{sum(hits)} of {len(hits)}"

    faults = [score for score in scores if not score.is_sound]
    return [
        title,
        share([bool(score.failed_case) for score in faults]),
        share([not score.failed_case for score in scores if score.is_sound]),
        share([score.diagnosed == [score.name] for score in faults if score.is_deterministic]),
        share([not set(score.diagnosed or ()) <= {score.name} for score in faults]),
    ]
