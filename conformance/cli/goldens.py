"""opconform goldens"""

import argparse
from pathlib import Path

from opconform.backends.processors import available_processors

from ..errors import SetupError
from ..goldens import generate, store
from ..selection import ops_named
from . import options as shared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--check", action="store_true", help="write nothing; fail unless the files regenerate byte for byte")
    add("--folder", type=Path, default=store.FOLDER, help="where they are (default: in the installed package)")
    shared.add_op(add)
    shared.add_jobs(add, available_processors())


def main(options: argparse.Namespace) -> int:
    ops, folder = [op.name for op in ops_named(options.op)], options.folder.resolve()
    if not folder.is_dir():
        raise SetupError(f"there is no folder {options.folder}")
    if not options.check:
        if folder != store.FOLDER and any(folder.iterdir()):
            raise SetupError(f"{options.folder} is not empty")
        generate.write(ops, folder, options.jobs)
        print(f"Wrote the goldens to {folder}.")
        return 0
    differing = generate.differing(ops, folder, options.jobs)
    print(f"These do not regenerate: {', '.join(differing)}." if differing else "The goldens regenerate byte for byte.")
    return 1 if differing else 0
