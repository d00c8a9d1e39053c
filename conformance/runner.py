"""Runs cases on backends, each in worker processes, and judges them in this one."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import NamedTuple

from tqdm import tqdm

from opconform.backends.processors import available_processors

from .case import Case
from .description import Description
from .errors import SetupError
from .goldens import store
from .ledger import Ledger
from .precision import Arithmetic
from .record import Record
from .result import Result, unsupported
from .selection import Selection
from .trial import Trial
from .worker import Worker

DEFAULT_BACKENDS = ("numpy", "c")
_BACKENDS_AT_ONCE = 2
"""Backends that run together share the work of making inputs and references, but each needs its own memory."""
_CASES_PER_JOB = 20
"""Another job pays for starting its workers only if it has about this many cases."""


def default_jobs() -> int:
    """Judging is done in threads of one process, which more jobs than this would only queue for."""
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
            yield Record.of(description.name, trial, *worker.run(trial.calls))
        else:
            yield Record(unsupported(description.name, case, f"the backend has no function {case.op}"))


def run(
    backends: Sequence[Backend], selection: Selection, ledger: Ledger, jobs: int, stop_at: Callable[[Result], bool]
) -> None:
    """Fill the ledger. On Ctrl-C it keeps what has been judged, and is marked as incomplete."""
    for op in {case.op for case in selection.cases}:
        store.load(op)
    total = sum(selection.includes(case, each.description) for case in selection.cases for each in backends)
    stop = threading.Event()

    with tqdm(total=total, unit="case", leave=False, disable=None) as progress:

        def work(own: list[Backend], queue: Iterator[Case]) -> None:
            for case in queue:
                chosen = [each for each in own if selection.includes(case, each.description)]
                for record in run_case(case, chosen, ledger.arithmetic):
                    if stop.is_set():  # the worker may have been killed under it
                        return
                    ledger.add(record)
                    progress.update()
                    if stop_at(record.result):
                        return stop.set()

        jobs = max(1, min(jobs, len(selection.cases) // _CASES_PER_JOB))
        try:
            for first in range(0, len(backends), _BACKENDS_AT_ONCE):
                if not stop.is_set():
                    batch = list(backends[first:][:_BACKENDS_AT_ONCE])
                    progress.set_description(", ".join(each.description.name for each in batch))
                    _in_threads(work, batch, iter(selection.cases), jobs, stop)
        except KeyboardInterrupt:
            ledger.interrupt()
    ledger.complete = len(ledger.records) == total


def _in_threads(
    work: Callable[[list[Backend], Iterator[Case]], None],
    batch: list[Backend],
    queue: Iterator[Case],
    jobs: int,
    stop: threading.Event,
) -> None:
    """Each job has its own worker for each backend, and all take cases from one queue."""
    with contextlib.ExitStack() as stack:
        teams = [batch] + [
            [
                Backend(description, stack.enter_context(Worker(worker.name, worker.timeout)))
                for description, worker in batch
            ]
            for _ in range(jobs - 1)
        ]
        for each in batch:
            stack.enter_context(each.worker)
        pool = stack.enter_context(ThreadPoolExecutor(jobs))
        try:
            futures = [pool.submit(work, team, queue) for team in teams]
            for future in wait(futures, return_when=FIRST_EXCEPTION).done:
                future.result()
        except BaseException:
            stop.set()
            for team in teams:
                for each in team:
                    each.worker.interrupt()
            raise
