"""opconform run"""

import argparse
import sys

from .. import runner
from ..errors import SetupError
from ..ledger import Ledger
from ..selection import arithmetic_named
from . import options as shared
from .conclusion import Conclusion


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    shared.add_backend(add)
    shared.add_timeout(add)
    shared.add_selection(add)
    shared.add_stop_early(add)
    shared.add_jobs(add, runner.default_jobs())
    shared.add_reporting(add)


def main(options: argparse.Namespace) -> int:
    arithmetic, selection = arithmetic_named(options.arithmetic), shared.selection_of(options)
    conclusion = Conclusion(options, options.backend)
    with runner.started(options.backend, options.timeout, lambda note: print(note, file=sys.stderr)) as backends:
        ledger = Ledger(arithmetic, [backend.description for backend in backends])
        try:
            runner.run(
                backends,
                selection,
                ledger,
                options.jobs,
                lambda result: options.stop_early and conclusion.is_new_failure(result),
            )
        except SetupError:  # as when a crash leaves a device unusable, so that the backend cannot load again
            if ledger.records:
                ledger.complete = False
                conclusion.deliver(ledger, print)
            raise
    return conclusion.deliver(ledger, print)
