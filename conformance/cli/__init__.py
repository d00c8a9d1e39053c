"""The `opconform` command. Each subcommand is a module here with `add_arguments` and `main`."""

import argparse
import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib.metadata import version

from ..environment import use_one_blas_thread
from ..errors import SetupError

COMMANDS = {
    "run": "judge backends on the suite's cases",
    "list": "show the backends, the ops and the cases",
    "fuzz": "look for a failing call at random, and shrink it",
    "export": "write cases as files, for a program in any language",
    "check": "judge the outputs that a program wrote beside exported cases",
    "diff": "list regressions, fixes and drift between two reports",
    "report": "render JSON reports as Markdown or HTML",
    "header": "print the path of the C header",
    "audit": "measure the suite on its catalogue of wrong and sound kernels",
    "goldens": "write the golden vectors from the spec, or check them",
}
INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    use_one_blas_thread()
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = argparse.ArgumentParser(
        prog="opconform",
        description="Is this kernel right, and if not, what is wrong?",
        epilog="Exit status: 0 if all that ran conforms, 1 if something does not, 2 if the command or set-up is wrong.",
    )
    parser.add_argument("--version", action="version", version=f"opconform {version('opconform')}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, purpose in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=purpose, description=purpose)
        if name in arguments[:1]:  # only the one in use is imported, for a quick start
            module = importlib.import_module(f"{__name__}.{name}")
            module.add_arguments(subparser)
            subparser.set_defaults(main=module.main)
    options = parser.parse_args(arguments)

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a backend's text need not fit the terminal's encoding
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a cancelled CI job, too, leaves no worker behind
    try:
        status: int = options.main(options)
        sys.stdout.flush()
    except SetupError as error:
        print(f"opconform: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return status
