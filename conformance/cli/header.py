"""opconform header"""

import argparse
from importlib.resources import files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--folder", action="store_true", help="print its folder instead, for the compiler's -I")


def main(options: argparse.Namespace) -> int:
    folder = files("opconform.backends") / "include"
    print(folder if options.folder else folder / "opconform.h")
    return 0
