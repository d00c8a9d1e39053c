"""How `run`, `check` and the pytest entry end: the report's files, the summary and the exit status."""

import argparse
from collections.abc import Callable

from ..files import require_writable
from ..ledger import Ledger
from ..result import Result
from ..summary import summary


class Conclusion:
    def __init__(self, options: argparse.Namespace) -> None:
        """Takes the options of `add_reporting`, and refuses bad ones before any case runs."""
        self.options = options
        require_writable(options.json)

    def is_new_failure(self, result: Result) -> bool:
        return result.failed

    def deliver(self, ledger: Ledger, show: Callable[[str], None]) -> int:
        report = ledger.report()
        if self.options.json:
            report.save(self.options.json)
        show(summary(report))
        return 0 if report.conforms() else 1
