"""opconform check"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from ..case import Case
from ..description import Description
from ..errors import SetupError
from ..exchange.answers import BACKEND, judge_answers, read_description
from ..exchange.export import INDEX, Entry, digest_of, read_index
from ..ledger import Ledger
from ..ops import OPS
from ..record import Record
from ..result import MISSING, UNREADABLE, printable, unsupported
from ..selection import arithmetic_named, select
from ..trial import Trial
from . import options as shared
from .conclusion import Conclusion

_MOST_NAMED = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="an export, with a program's answers in it")
    shared.add_selection(add)
    shared.add_stop_early(add)
    shared.add_reporting(add)


def main(options: argparse.Namespace) -> int:
    root = options.folder
    conclusion = Conclusion(options, [root / INDEX, root / BACKEND])
    entries, backend = read_index(root), read_description(root)
    ledger = Ledger(arithmetic_named(options.arithmetic), [backend])
    cases, outdated = _chosen(options, entries, backend)
    problems: dict[str, list[str]] = {UNREADABLE: [], MISSING: []}
    try:
        for case in tqdm(cases, unit="case", leave=False, disable=None):
            if case.op not in backend.ops:
                ledger.add(Record(unsupported(backend.name, case, f"the backend has no function {case.op}")))
                continue
            trial, digest = Trial.of(case, ledger.arithmetic), entries[case.id].digest
            if digest != digest_of(trial.calls):
                outdated.append(case.id)
                continue
            record, problem = judge_answers(root, backend.name, trial, digest)
            ledger.add(record)
            if problem:
                problems[record.result.kind].append(problem)
            if options.stop_early and conclusion.is_new_failure(record.result):
                break
    except KeyboardInterrupt:
        ledger.interrupt()
    _name("Files that cannot be judged", problems[UNREADABLE])
    _name("Cases with no answer", problems[MISSING])
    _name("Cases not judged, since this release has changed or dropped them (export them again)", outdated)
    ledger.complete &= len(ledger.records) == len(cases) and not (outdated or any(problems.values()))
    return conclusion.deliver(ledger, print)


def _chosen(
    options: argparse.Namespace, entries: dict[str, Entry], backend: Description
) -> tuple[list[Case], list[str]]:
    """The exported cases to judge, and the ids of those that the suite no longer has."""
    ops = [op for op in OPS if any(entry.op == op for entry in entries.values())]
    selection = select(options.op or ops, options.level, options.dtype, options.text)
    exported = [case for case in selection.cases if case.id in entries]
    cases = [case for case in exported if not entries[case.id].optional or selection.includes(case, backend)]
    is_filtered = options.op or options.level or options.dtype or options.text
    dropped = [] if is_filtered else sorted(entries.keys() - {case.id for case in exported})
    if not (exported or dropped):
        raise SetupError(f"no case in {options.folder} matches")
    return cases, dropped


def _name(heading: str, lines: Sequence[str]) -> None:
    if lines:
        rest = [f"and {len(lines) - _MOST_NAMED} more"] * (len(lines) > _MOST_NAMED)
        print(f"{heading}:", *map(printable, lines[:_MOST_NAMED]), *rest, sep="\n  ", file=sys.stderr)
