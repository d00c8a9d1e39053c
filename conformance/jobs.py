"""Shares a list of items among forked processes. Threads would queue for the interpreter's lock."""

import contextlib
import multiprocessing
import os
import signal
from collections.abc import Callable, Generator, Iterator, Sequence
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from .errors import SetupError

Item = TypeVar("Item")
Answer = TypeVar("Answer")


def in_jobs(
    work: Callable[[Iterator[Item]], Generator[Answer, None, None]], items: Sequence[Item], jobs: int
) -> Generator[Answer, None, None]:
    """Each job runs `work` once, on the items that it gets to first. Closing this generator closes theirs."""
    context = multiprocessing.get_context("fork")
    taken = context.Value("q", 0)
    running: dict[Any, Any] = {}

    def share() -> Iterator[Item]:
        while True:
            with taken.get_lock():
                number, taken.value = taken.value, taken.value + 1
            if number >= len(items):
                return
            yield items[number]

    def job(sender: Connection) -> None:
        os.setpgid(0, 0)  # only the parent interrupts a job, and only once, so that it can clean up
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        for receiver in running:  # so that the pipe breaks if the parent is killed
            receiver.close()
        with contextlib.suppress(KeyboardInterrupt, BrokenPipeError), contextlib.closing(work(share())) as answers:
            try:
                for answer in answers:
                    sender.send(answer)
            except SetupError as error:
                sender.send(error)

    try:
        for _ in range(jobs):
            receiver, sender = context.Pipe(duplex=False)
            with sender:
                running[receiver] = context.Process(target=job, args=[sender])
                running[receiver].start()
        while running:
            for ready in wait(list(running)):
                yield from _receive(ready, running)
    finally:
        started = [process for process in running.values() if process.pid]
        for process in started:
            process.terminate()
        for process in started:
            process.join()


def _receive(receiver: Any, running: dict[Any, Any]) -> Iterator[Any]:
    try:
        answer = receiver.recv()
    except (EOFError, OSError):
        process = running.pop(receiver)
        process.join()
        if process.exitcode:
            raise SetupError(f"one of the suite's own processes ended with status {process.exitcode}") from None
        return
    if isinstance(answer, SetupError):
        raise answer
    yield answer
