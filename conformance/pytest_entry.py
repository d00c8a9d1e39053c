"""Runs the cases as pytest items, through the same code as `opconform run`.

Under pytest-xdist each worker judges its own items, and sends their records to the controller for one report.
"""

import contextlib
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from . import runner
from .case import Case
from .cli import options as shared
from .cli.conclusion import Conclusion
from .description import Description
from .errors import SetupError
from .goldens import store
from .known_failures import KnownFailures
from .ledger import Ledger
from .record import Record
from .report import from_json, to_json
from .selection import arithmetic_named, select

_SETUP_ERROR = 2
_KNOWN_FAILURES = "opconform_known_failures"


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("opconform").addoption
    shared.add_backend(add)
    shared.add_timeout(add, "--case-timeout")  # pytest-timeout has --timeout
    shared.add_filters(add)
    shared.add_reporting(add)


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(Run(config), "opconform-run")


class Run:
    def __init__(self, config: pytest.Config) -> None:
        self.options = config.option
        self.config = config
        self.is_controller = not hasattr(config, "workerinput")
        self.workers = contextlib.ExitStack()
        self.set_up = True
        self.lines: list[str] = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        try:
            self.ledger = Ledger(arithmetic_named(self.options.arithmetic), [])
            self.selection = select(self.options.op, self.options.level, self.options.dtype)
            if self.is_controller:
                self.conclusion = Conclusion(self.options, self.options.backend)
                self.known = self.conclusion.known
            else:
                self.known = KnownFailures(vars(self.config)["workerinput"][_KNOWN_FAILURES])
        except SetupError as error:
            self.set_up = False
            pytest.exit(str(error), _SETUP_ERROR)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[_KNOWN_FAILURES] = self.known.text  # another machine does not have the file

    def pytest_collect_directory(self, path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        is_ours = path.resolve() == Path(__file__).resolve().parent
        return Cases.from_parent(parent, path=path, run=self) if is_ours else None

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self.set_up &= not report.failed

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        report = yield
        if isinstance(item, CaseItem) and call.when == "call":
            report.opconform = item.record and (to_json(item.backend.description), item.record.packed())
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not (self.is_controller and hasattr(report, "opconform")):
            return
        if report.opconform is None:  # the item ended without a verdict
            self.set_up = False
            return
        description, record = report.opconform
        if description["name"] not in (backend.name for backend in self.ledger.backends):
            self.ledger.backends.append(from_json(Description, description, "backend"))
        self.ledger.add(Record.unpacked(record))

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        self.workers.close()
        if not self.is_controller:
            return
        if not self.set_up or exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = _SETUP_ERROR
        elif not self.options.collectonly:
            heard = {backend.name for backend in self.ledger.backends}
            if not self.options.keyword:
                self.ledger.backends += [Description(name, []) for name in self.options.backend if name not in heard]
            self.ledger.backends.sort(key=lambda backend: backend.name)
            stopped = session.shouldstop or session.shouldfail or exitstatus > pytest.ExitCode.TESTS_FAILED
            self.ledger.complete = not stopped and len(self.ledger.records) >= session.testscollected
            try:
                status = self.conclusion.deliver(self.ledger, self.lines.append)
            except SetupError as error:
                self.lines.append(str(error))
                status = _SETUP_ERROR
            # pytest gives 2 for a run that -x stopped under xdist, and 0 for one in which all was skipped.
            session.exitstatus = status or exitstatus

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.lines:
            terminalreporter.section("opconform")
            terminalreporter.line("\n".join(self.lines))


class Cases(pytest.Directory):
    def __init__(self, *, run: Run, **details: Any) -> None:
        super().__init__(**details)
        self.run = run

    def collect(self) -> Iterator[pytest.Item]:
        run, options = self.run, self.run.options
        try:
            for op in {case.op for case in run.selection.cases}:
                store.load(op)
            backends = run.workers.enter_context(
                runner.started(options.backend, options.case_timeout, run.lines.append)
            )
        except SetupError as error:
            raise self.CollectError(str(error)) from None
        for case in run.selection.cases:
            for backend in backends:
                if run.selection.includes(case, backend.description):
                    name = f"{case.id}[{backend.description.name}]"
                    # The id holds no path, since paths differ between machines.
                    yield CaseItem.from_parent(self, name=name, nodeid=f"opconform::{name}", case=case, backend=backend)


class CaseItem(pytest.Item):
    def __init__(self, *, case: Case, backend: runner.Backend, **details: Any) -> None:
        super().__init__(**details)
        self.case, self.backend = case, backend
        self.record: Record | None = None

    def runtest(self) -> None:
        assert isinstance(self.parent, Cases)
        run = self.parent.run
        (self.record,) = runner.run_case(self.case, [self.backend], run.ledger.arithmetic)
        result = self.record.result
        if result.verdict == "unsupported":
            pytest.skip(f"unsupported: {result.message}")
        if reason := run.known.reason(result):
            pytest.xfail(reason)
        if result.failed:
            pytest.fail(result.explanation(), pytrace=False)

    def teardown(self) -> None:
        self.record = None

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
