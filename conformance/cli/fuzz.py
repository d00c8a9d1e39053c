"""opconform fuzz"""

import argparse
import hashlib
import math
from pathlib import Path

from tqdm import tqdm

from ..files import require_writable, write_atomically
from ..fuzz import fuzz
from ..reproducer import script
from ..result import describe_call, printable
from ..selection import arithmetic_named, dtypes_named, ops_named
from ..worker import Worker
from . import options as shared

_DEFAULT_SECONDS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--backend", required=True, help="as for `opconform run`")
    shared.add_op(add)
    shared.add_dtype(add)
    add("--seconds", type=shared.positive(float), help=f"for each op (default {_DEFAULT_SECONDS}, unless --count)")
    add("--count", type=shared.positive(int), metavar="N", help="calls for each op")
    add("--seed", type=int, default=0, help="the same seed draws the same calls (default 0)")
    add("--out", type=Path, default=Path(), metavar="DIR", help="where scripts are saved (default: here)")
    shared.add_arithmetic(add)
    shared.add_timeout(add)


def main(options: argparse.Namespace) -> int:
    dtypes, arithmetic = dtypes_named(options.dtype), arithmetic_named(options.arithmetic)
    ops = [op for op in ops_named(options.op) if not dtypes or set(dtypes) & set(op.spec.DTYPES)]
    require_writable(options.out / "script.py")
    seconds = options.seconds or (math.inf if options.count else _DEFAULT_SECONDS)
    judged = failed = False
    with Worker(options.backend, options.timeout) as worker:
        for op in [op for op in ops if op.name in worker.describe().ops]:
            with tqdm(desc=op.name, total=options.count, unit="call", leave=False, disable=None) as progress:
                limits = {"seed": options.seed, "seconds": seconds, "count": options.count or math.inf}
                hunt = fuzz(op, worker, arithmetic, dtypes=dtypes, on_call=progress.update, **limits)
            judged |= hunt.verdicts["pass"] > 0
            print(
                f"{op.name}:", ", ".join(f"{count} {verdict}" for verdict, count in hunt.verdicts.items()) or "no call"
            )
            if hunt.failure:
                failed = True
                trial, ruling = hunt.failure
                text = script(options.backend, trial, ruling)
                if not hunt.stands_alone:
                    note = f"Alone it passes: the fault is random, or needs earlier calls (--seed {options.seed})."
                    text = f"# {note}\n{text}"
                    print(f"  {note}")
                # Named by its content, so that it replaces no other file.
                path = options.out / f"fuzz_{op.name}_{hashlib.sha256(text.encode()).hexdigest()[:8]}.py"
                write_atomically(path, text)
                for line in (describe_call(trial.calls[0]), *str(ruling.deviation).splitlines()):
                    print(f"  {printable(line)}")
                print(f"  saved as {path}")
            if hunt.interrupted:
                raise KeyboardInterrupt
    if not (judged or failed):
        print(f"{options.backend} ran no call.")
    return 0 if judged and not failed else 1
