"""Compiles the kernels into the user's cache, once for each source, compiler and processor."""

import hashlib
import os
import platform
import shlex
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from ..abi import HEADER
from ..processors import available_processors
from ..registry import Unavailable

SOURCES = Path(__file__).parent
FLAGS = ("-std=gnu11", "-O3", "-fPIC", "-pthread", "-fvisibility=hidden", "-ffp-contract=off", "-fno-math-errno")


class Build(NamedTuple):
    library: Path
    compiler: str
    flags: list[str]


def build() -> Build:
    try:
        return _build()
    except (OSError, ValueError) as error:
        raise Unavailable(f"the C kernels cannot be built: {error}") from error


def _build() -> Build:
    import fcntl  # Windows lacks it

    compiler = shlex.split(os.environ.get("CC", "")) or ["cc"]
    flags = shlex.split(os.environ.get("CFLAGS", ""))
    if not any(flag.startswith(("-march=", "-mcpu=")) for flag in compiler + flags):
        flags.insert(0, "-mcpu=native" if platform.machine() in ("aarch64", "arm64") else "-march=native")
    command = [*compiler, *FLAGS, *flags]

    # The predefined macros hold the compiler's version and every feature that it found in the processor.
    macros = _run([*command, "-dM", "-E", "-x", "c", os.devnull])
    if "__FAST_MATH__" in macros or "__FINITE_MATH_ONLY__ 1" in macros:
        raise Unavailable("CFLAGS asks for fast math, under which the kernels cannot conform")
    sources = [path.read_bytes() for path in (HEADER, *sorted(SOURCES.glob("*.[ch]")))]
    key = hashlib.sha256(repr((command, sorted(macros.splitlines()), sources)).encode()).hexdigest()

    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "opconform"
    library = cache / f"kernels-{key[:24]}.so"
    if not library.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with library.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # of several workers, one compiles and the others wait
            if not library.exists():
                _compile(command, library)
    return Build(library, _run([*compiler, "--version"]).partition("\n")[0], flags)


def _compile(command: list[str], library: Path) -> None:
    with tempfile.TemporaryDirectory(dir=library.parent) as scratch:

        def compile_one(source: Path) -> str:
            output = f"{scratch}/{source.stem}.o"
            _run([*command, f"-I{HEADER.parent}", "-c", str(source), "-o", output])
            return output

        with ThreadPoolExecutor(available_processors()) as threads:
            objects = list(threads.map(compile_one, sorted(SOURCES.glob("*.c"))))
        _run([*command, "-shared", *objects, "-lm", "-o", f"{scratch}/{library.name}"])
        os.replace(f"{scratch}/{library.name}", library)


def _run(command: list[str]) -> str:
    # A sanitizer that is preloaded for the kernels' sake would slow the compiler down.
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", env=environment)
    except FileNotFoundError:
        raise Unavailable(f"there is no C compiler {command[0]!r}: install gcc or clang, or set CC") from None
    if done.returncode:
        raise Unavailable(f"{command[0]} failed with status {done.returncode}: {done.stderr.strip()[:4000]}")
    return done.stdout
