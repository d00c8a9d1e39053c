"""How `run`, `check` and the pytest entry end: the report's files, the summary and the exit status."""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path

from ..errors import SetupError
from ..files import require_writable, write_atomically
from ..junit import junit_xml
from ..known_failures import KnownFailures
from ..ledger import Ledger
from ..result import Result
from ..summary import summary


class Conclusion:
    def __init__(self, options: argparse.Namespace, inputs: Iterable[str | Path]) -> None:
        """Takes the options of `add_reporting`, and the files being judged. Refuses bad ones before any case runs."""
        self.options = options
        for path in (options.json, options.junit, options.write_known_failures):
            require_writable(path)
        lists = {path.resolve() for path in (options.known_failures, options.write_known_failures) if path}
        files = [*lists, *(path.resolve() for path in (options.json, options.junit) if path)]
        if len(set(files)) < len(files):
            raise SetupError("--json, --junit and the known failures each need a file of their own")
        for path in map(Path, inputs):
            if path.is_file() and path.resolve() in files:
                raise SetupError(f"{path} is an input of this command, so no report may be written over it")
        self.known = KnownFailures.read(options.known_failures) if options.known_failures else KnownFailures()
        self._written_so_far()

    def _written_so_far(self) -> KnownFailures:
        path = self.options.write_known_failures
        return KnownFailures.read(path) if path and path.is_file() else KnownFailures()

    def is_new_failure(self, result: Result) -> bool:
        return result.failed and self.known.reason(result) is None

    def deliver(self, ledger: Ledger, show: Callable[[str], None]) -> int:
        try:
            report = ledger.report()
        except KeyboardInterrupt:  # during a long diagnosis
            ledger.interrupt()
            report = ledger.report()
        for result in report.results:
            result.known = self.known.reason(result)
        report.stale_entries = self.known.notes(report)
        if path := self.options.json:
            report.save(path)
        if path := self.options.junit:
            write_atomically(path, junit_xml(report))
        if path := self.options.write_known_failures:
            write_atomically(path, self._written_so_far().updated(report))
        show(summary(report))
        if path := self.options.write_known_failures:
            show(f"The failures are listed in {path}. Pass it as --known-failures to expect them.")
        return 0 if report.conforms() else 1
