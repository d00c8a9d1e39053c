"""opconform export"""

import argparse
import shlex
from pathlib import Path

from tqdm import tqdm

from ..exchange.export import write_export
from ..trial import Trial
from . import options as shared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")
    shared.add_selection(parser.add_argument)


def main(options: argparse.Namespace) -> int:
    selection = shared.selection_of(options)
    with tqdm(selection.cases, unit="case", leave=False, disable=None) as cases:
        size = write_export(options.folder, map(Trial.of, cases), selection.named_levels)
    print(f"Cases written to {options.folder}: {len(selection.cases)} ({size / 1e6:.1f} MB).")
    print(f"Once your program has answered them, run: opconform check {shlex.quote(str(options.folder))}")
    return 0
