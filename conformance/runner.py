"""Runs cases on backends, each in worker processes, and judges them outside those."""

import contextlib
from collections.abc import Callable, Generator, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from tqdm import tqdm

from opconform.backends.processors import available_processors

from .case import Case
from .description import Description
from .errors import SetupError
from .goldens import store
from .jobs import in_jobs
from .ledger import Ledger
from .precision import Arithmetic
from .record import Record
from .result import Result, unsupported
from .selection import Selection
from .trial import Trial
from .worker import DEFAULT_TIMEOUT, Worker

Records = Generator[Record, None, None]

DEFAULT_BACKENDS = ("numpy", "c")
_BACKENDS_AT_ONCE = 2
"""Backends that run together share the work of making inputs and references, but each needs its own memory."""
_CASES_PER_JOB = 20
"""Another job pays for starting its workers only if it has about this many cases."""


def default_jobs() -> int:
    """Each job loads the backend again, which can take a gigabyte, or a share of a device."""
    return min(available_processors(), 4)


class Backend(NamedTuple):
    description: Description
    worker: Worker


@contextlib.contextmanager
def started(names: Sequence[str], timeout: float, note: Callable[[str], None]) -> Iterator[list[Backend]]:
    """Load every backend before any case runs. With no names: `numpy`, and `c` if it can be built."""
    wanted = list(dict.fromkeys(names or DEFAULT_BACKENDS))
    backends = []
    with contextlib.ExitStack() as stack:
        for first in range(0, len(wanted), _BACKENDS_AT_ONCE):
            for worker in [stack.enter_context(Worker(name, timeout)) for name in wanted[first:][:_BACKENDS_AT_ONCE]]:
                try:
                    backends.append(Backend(worker.describe(), worker))
                except SetupError as error:
                    if names or worker.name != "c":
                        raise
                    note(f"left out: {error}")
                if first:
                    worker.close()  # until its turn
        yield backends


def run_case(case: Case, backends: Sequence[Backend], arithmetic: Arithmetic) -> Iterator[Record]:
    trial = None
    for description, worker in backends:
        if case.op in description.ops:
            trial = trial or Trial.of(case, arithmetic)
            record = Record.of(description.name, trial, *worker.run(trial.calls))
            if record.result.verdict == "timeout" and worker.timeout != DEFAULT_TIMEOUT:
                record.result.rerun += f" --timeout {worker.timeout:g}"
            yield record
        else:
            yield Record(unsupported(description.name, case, f"the backend has no function {case.op}"))


def run(
    backends: Sequence[Backend], selection: Selection, ledger: Ledger, jobs: int, stop_at: Callable[[Result], bool]
) -> None:
    """Fill the ledger. On Ctrl-C it keeps what has been judged, and is marked as incomplete."""
    for op in {case.op for case in selection.cases}:
        store.load(op)
    total = sum(selection.includes(case, each.description) for case in selection.cases for each in backends)
    jobs = min(jobs, len(selection.cases) // _CASES_PER_JOB)
    records = _records(backends, selection, ledger.arithmetic, jobs)
    try:
        with tqdm(total=total, unit="case", leave=False, disable=None) as progress, contextlib.closing(records):
            for record in records:
                ledger.add(record)
                progress.update()
                if stop_at(record.result):
                    break
    except KeyboardInterrupt:
        ledger.interrupt()
    ledger.complete = len(ledger.records) == total


def _records(backends: Sequence[Backend], selection: Selection, arithmetic: Arithmetic, jobs: int) -> Records:
    def work(batch: Sequence[Backend], cases: Iterator[Case]) -> Records:
        with contextlib.ExitStack() as stack:
            for each in batch:
                stack.enter_context(each.worker).start()
            for case in cases:
                chosen = [each for each in batch if selection.includes(case, each.description)]
                yield from run_case(case, chosen, arithmetic)

    for first in range(0, len(backends), _BACKENDS_AT_ONCE):
        batch = backends[first:][:_BACKENDS_AT_ONCE]
        if jobs > 1:
            for each in batch:  # each job starts its own
                each.worker.close()
            yield from in_jobs(partial(work, batch), selection.cases, jobs)
        else:
            yield from work(batch, iter(selection.cases))
