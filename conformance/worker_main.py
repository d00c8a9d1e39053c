"""The worker process: loads one backend, then runs each list of calls that it is sent."""

import contextlib
import math
import pickle
import resource
import signal
import socket
import sys
import traceback
from typing import Any

from opconform.backends import Unavailable, load

from .description import describe
from .outcome import attempt_all


def main(name: str, descriptor: int, timeout: float) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    connection = socket.socket(fileno=descriptor)
    connection.set_inheritable(False)
    channel = connection.makefile("rwb")

    def reply(message: Any) -> None:
        pickle.dump(message, channel, pickle.HIGHEST_PROTOCOL)
        channel.flush()

    try:
        backend = load(name)
        description = describe(name, backend)
    except Unavailable as error:
        return reply(str(error))
    except Exception as error:
        frames = [each for each in traceback.extract_tb(error.__traceback__) if each.name == "<module>"][1:]
        return reply("".join(["\n", *traceback.format_list(frames), *traceback.format_exception_only(error)]).rstrip())
    reply(description)

    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            calls = pickle.load(channel)
            # The parent enforces the time limit. This ends a hung worker whose parent was killed.
            signal.alarm(math.ceil(timeout) + 10)
            outcomes = attempt_all(getattr(backend, calls[0].op), calls)
            signal.alarm(0)
            reply(outcomes)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), float(sys.argv[3]))
