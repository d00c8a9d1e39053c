"""The worker process: loads one backend, then runs each list of calls that it is sent."""

import contextlib
import os
import pickle
import resource
import signal
import socket
import sys
import traceback
from collections.abc import Callable
from itertools import count
from typing import Any

from opconform.backends import Unavailable, load

from .description import describe
from .outcome import attempt_all

LOADING_TIMEOUT = 180.0


def main(name: str, descriptor: int, progress: int, timeout: float) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    connection = socket.socket(fileno=descriptor)
    connection.set_inheritable(False)
    channel = connection.makefile("rwb")
    own_id = os.getpid()

    def reply(message: Any) -> None:
        if os.getpid() != own_id:  # the backend forked, and its child came back too
            os._exit(0)
        signal.alarm(0)
        pickle.dump(message, channel, pickle.HIGHEST_PROTOCOL)
        channel.flush()

    # The alarm ends the process, even inside compiled code, and even if the parent is gone.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, max(timeout, LOADING_TIMEOUT) + 10)
    try:
        backend = load(name)
        description = describe(name, backend)
    except Unavailable as error:
        return reply(str(error))
    except BaseException as error:
        return reply(_users_traceback(error))
    reply(description)

    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            calls = pickle.load(channel)
            try:
                outcomes = attempt_all(_watched(getattr(backend, calls[0].op), progress, timeout), calls)
            except BaseException as error:  # an ordinary exit would wait for the backend's threads
                print(_users_traceback(error).lstrip("\n"), file=sys.__stderr__)
                code = error.code if isinstance(error, SystemExit) else 1
                os._exit(code % 256 if isinstance(code, int) else int(code is not None))
            reply(outcomes)


def _watched(function: Callable[..., Any], progress: int, timeout: float) -> Callable[..., Any]:
    numbers = count()

    def call(*inputs: Any, **attrs: Any) -> Any:
        note_progress(progress, next(numbers))
        signal.setitimer(signal.ITIMER_REAL, timeout)
        return function(*inputs, **attrs)

    return call


def note_progress(descriptor: int, call_number: int) -> None:
    """In a file, which outlives the process and so can tell which call ended it."""
    os.pwrite(descriptor, call_number.to_bytes(4), 0)


def read_progress(descriptor: int) -> int:
    return int.from_bytes(os.pread(descriptor, 4, 0))


def _users_traceback(error: BaseException) -> str:
    frames = [
        (frame, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if str(frame.f_globals.get("__package__")).partition(".")[0] not in ("opconform", "importlib")
    ]
    lines = traceback.StackSummary.extract(frames).format()
    return "".join(["\n", *lines, *traceback.format_exception_only(error)]).rstrip()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4]))
