"""Times opconform's `numpy` and `c` backends beside TensorFlow, XLA and torch, and checks every result.

Prints Markdown. Exits 1 if one of opconform's own backends gives a wrong result, or none.
"""

import argparse
import multiprocessing
import sys
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from importlib.util import find_spec

from contenders import CONTENDERS, OWN
from measure import measure
from tables import Result, Row, render
from tqdm import tqdm
from workloads import WORKLOADS, Workload

from opconform import spec
from opconform.backends.arrays import Array
from opconform.conformance import assert_conforms


class Processes:
    """One process for each contender, so that none shares a thread pool or a heap with another."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.pools: dict[str, ProcessPoolExecutor] = {}

    def run(self, contender: str, workload: Workload, inputs: list[Array]) -> tuple[Result, list[Array]] | str:
        if contender not in self.pools:
            self.pools[contender] = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        future = self.pools[contender].submit(measure, contender, workload.op, inputs, workload.attrs, self.seconds)
        try:
            measured = future.result()
        except BrokenExecutor:
            del self.pools[contender]
            return "crashed"
        if isinstance(measured, str):
            return measured
        return Result(measured.seconds, measured.peak_bytes), measured.outputs


def departure(workload: Workload, inputs: list[Array], outputs: list[Array]) -> str | None:
    try:
        assert_conforms(workload.op, inputs, workload.attrs, outputs[0] if len(outputs) == 1 else tuple(outputs))
    except AssertionError as error:
        return str(error).splitlines()[0]
    return None


def run_workload(workload: Workload, contenders: list[str], processes: Processes) -> Row:
    inputs = workload.make_inputs()
    row = Row(workload)
    verdicts: dict[object, str | None] = {}
    for contender in contenders:
        outcome = processes.run(contender, workload, inputs)
        if isinstance(outcome, str):
            row.absent[contender] = outcome
            continue
        row.results[contender], outputs = outcome
        row.tensor_bytes = sum(array.nbytes for array in (*inputs, *outputs))
        bits = tuple((array.dtype, array.shape, array.tobytes()) for array in outputs)
        if bits not in verdicts:  # judging takes longer than timing, and contenders often agree to the bit
            verdicts[bits] = departure(workload, inputs, outputs)
        if message := verdicts[bits]:
            row.departures[contender] = message
    return row


def main() -> int:
    installed = [name for name, contender in CONTENDERS.items() if find_spec(contender.package)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--op", action="append", choices=spec.OPS, help="repeatable (default: all)")
    parser.add_argument("--contender", action="append", choices=installed, help="repeatable (default: all)")
    parser.add_argument("-k", default="", metavar="TEXT", help="only workloads whose kind or name holds TEXT")
    parser.add_argument("--quick", action="store_true", help="only the headline workloads")
    parser.add_argument("--seconds", type=float, default=0.1, help="how long to repeat each call (default: 0.1)")
    options = parser.parse_args()

    workloads = [
        workload
        for workload in WORKLOADS
        if workload.op in (options.op or spec.OPS)
        and options.k.lower() in f"{workload.kind} {workload.name}".lower()
        and (workload.role == "headline" or not options.quick)
    ]
    if not workloads:
        parser.error("no workload matches these filters")
    contenders = [name for name in installed if name in (options.contender or installed)]
    processes = Processes(options.seconds)
    rows = [run_workload(workload, contenders, processes) for workload in tqdm(workloads, leave=False, disable=None)]
    print(render(rows, contenders))
    return int(any(name in row.departures or name in row.absent for row in rows for name in OWN))


if __name__ == "__main__":
    sys.exit(main())
