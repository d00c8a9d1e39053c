"""Keeps a backend in a process of its own, so that a crash or a hang is one case's verdict."""

import contextlib
import os
import pickle
import selectors
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from typing import Any, Self

from .case import Call
from .description import Description
from .errors import SetupError
from .outcome import Outcome
from .result import printable
from .worker_main import LOADING_TIMEOUT, note_progress, read_progress

DEFAULT_TIMEOUT = 60.0
LOG_BYTES = 4000
"""How much of the end of a backend's output is kept."""


class _Process:
    """One life of a worker."""

    def __init__(self, name: str, timeout: float) -> None:
        self.connection, theirs = socket.socketpair()
        self.progress = tempfile.TemporaryFile()  # noqa: SIM115
        with theirs:
            descriptors = [theirs.fileno(), self.progress.fileno()]
            arguments = [f"{__package__}.worker_main", name, *map(str, descriptors), str(timeout)]
            self.child = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=descriptors,
                start_new_session=True,  # Ctrl-C is for us, and the group can be killed as one
            )
        assert self.child.stdout
        self.output = self.child.stdout
        self.connection.settimeout(max(timeout, DEFAULT_TIMEOUT))
        self.channel = self.connection.makefile("rwb")
        self.selector = selectors.DefaultSelector()
        self.selector.register(self.connection, selectors.EVENT_READ)
        self.selector.register(self.output, selectors.EVENT_READ)
        self.log = b""

    def send(self, message: Any) -> None:
        self.log = b""
        note_progress(self.progress.fileno(), 0)
        pickle.dump(message, self.channel, pickle.HIGHEST_PROTOCOL)
        self.channel.flush()

    def receive(self, timeout: float) -> Any:
        """Raises TimeoutError, or EOFError if the process has ended. Meanwhile its output is drained."""
        deadline = time.monotonic() + timeout
        while (left := deadline - time.monotonic()) > 0:
            ended = self.child.poll() is not None  # its own children may hold the socket open, and go on printing
            ready = [key.fileobj for key, _ in self.selector.select(0 if ended else min(left, 0.5))]
            if self.output in ready:
                chunk = os.read(self.output.fileno(), 1 << 20)
                self.log = (self.log + chunk)[-LOG_BYTES:]
                if not chunk:
                    self.selector.unregister(self.output)
            if self.connection in ready:
                return pickle.load(self.channel)
            if ended:
                raise EOFError
        raise TimeoutError

    def ending(self) -> str:
        try:
            status = self.child.wait(5)
        except subprocess.TimeoutExpired:
            return "the process stopped answering"
        if status < 0:
            return f"the process was ended by signal {-status} ({signal.strsignal(-status)})"
        return f"the process exited with status {status}"

    def close(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.child.pid, signal.SIGKILL)
        self.child.wait()
        for each in (self.selector, self.channel, self.connection, self.output, self.progress):
            with contextlib.suppress(OSError):
                each.close()


_LOST = (EOFError, ConnectionError, pickle.UnpicklingError)


class Worker:
    """It starts loading at once, and starts again after a crash or a hang."""

    def __init__(self, name: str, timeout: float = DEFAULT_TIMEOUT) -> None:
        self.name, self.timeout = name, timeout
        self._process: _Process | None = None
        self._description: Description | None = None
        self.start()

    def start(self) -> _Process:
        self._process = self._process or _Process(self.name, self.timeout)
        return self._process

    def describe(self) -> Description:
        """Wait until the backend is loaded."""
        if self._description is None:
            process = self.start()
            patience = max(self.timeout, LOADING_TIMEOUT)
            try:
                answer = process.receive(patience)
            except TimeoutError:
                answer = f"it was still loading after {patience:g} s"
            except _LOST:
                answer = f"{process.ending()} while loading\n{printable(process.log.decode(errors='replace'))}".rstrip()
            if isinstance(answer, str):
                self.close()
                raise SetupError(f"backend {self.name} cannot be set up: {answer}")
            self._description = answer
        return self._description

    def run(self, calls: Sequence[Call]) -> tuple[list[Outcome], str]:
        """The outcomes, and the end of what the backend printed."""
        self.describe()
        process = self.start()
        try:
            process.send([Call(call.op, call.inputs, call.attrs) for call in calls])
            # The worker times each call. This limit is for a backend that has taken over its alarm.
            outcomes = process.receive(self.timeout * len(calls) + 1)
        except (TimeoutError, *_LOST) as error:
            ending = "" if isinstance(error, TimeoutError) else process.ending()
            if ending and process.child.returncode != -signal.SIGALRM:
                last = Outcome("crash", message=ending)
            else:
                last = Outcome("timeout", message=f"no answer within {self.timeout:g} s")
            # The earlier calls' outputs went with the process.
            outcomes = [Outcome("returned")] * read_progress(process.progress.fileno()) + [last]
            self.close()
        return outcomes, process.log.decode(errors="replace")

    def close(self) -> None:
        process, self._process, self._description = self._process, None, None
        if process:
            process.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
