"""opconform diff"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from ..comparison import DRIFT, Pair, compare
from ..report import load_report
from ..result import Result, printable

_MOST_LISTED = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("old", type=Path, metavar="OLD", help="a JSON report")
    add("new", type=Path, metavar="NEW", help="a later one")
    add("--shared-only", action="store_true", help="do not count a pass that NEW lacks as a regression")
    add("--all", action="store_true", help=f"list every case, not the first {_MOST_LISTED} of each kind")


def main(options: argparse.Namespace) -> int:
    old, new = load_report(options.old), load_report(options.new)
    found = compare(old, new)
    lost = [] if options.shared_only else [result for result in found.only_old if result.verdict == "pass"]
    grew = sum((pair.new.share or 0) > (pair.old.share or 0) for pair in found.drift)

    def section(heading: str, lines: Sequence[str]) -> None:
        if lines:
            shown = lines if options.all else lines[:_MOST_LISTED]
            rest = [f"and {len(lines) - len(shown)} more (see --all)"] * (len(shown) < len(lines))
            print(
                f"{heading} ({len(lines)}):", *(printable(" ".join(line.split())) for line in shown), *rest, sep="\n  "
            )
            print()

    section("Regressions", list(map(_change, found.regressions)))
    section("Passed before, and missing now", list(map(_name, lost)))
    section("Fixes", list(map(_change, found.fixes)))
    section("Other changes", list(map(_change, found.other_changes)))
    section("Failures in new cases", [f"{_name(each)}: {each.verdict}" for each in found.only_new if each.failed])
    section(
        f"Drift by {DRIFT}x or more in the error's share of its bound, upwards in {grew}",
        [f"{_name(pair.new)}: {pair.old.share:.3g} -> {pair.new.share:.3g}" for pair in found.drift],
    )
    for path, report in ((options.old, old), (options.new, new)):
        if not report.complete:
            print(f"{path} is from an incomplete run.")
    if old.goldens_digest != new.goldens_digest:
        print("The reports come from different versions of the suite's cases.")
    print(f"Cases in both: {found.shared}. Only in OLD: {len(found.only_old)}. Only in NEW: {len(found.only_new)}.")
    if found.regressions or lost:
        print(f"REGRESSED: {len(found.regressions)} no longer pass" + f", {len(lost)} missing" * bool(lost) + ".")
        return 1
    print("No regression.")
    return 0


def _name(result: Result) -> str:
    return f"{result.backend} {result.case}"


def _change(pair: Pair) -> str:
    why = f": {pair.new.message}" if pair.new.message else ""
    return f"{_name(pair.new)}: {pair.old.verdict} -> {pair.new.verdict}{why}"
