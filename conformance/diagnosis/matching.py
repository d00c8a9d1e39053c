"""Finds the catalogued fault, if there is one, that gives the same outputs as a failing kernel.

A fault is named only if it reproduces most of the failures that it shares with the kernel, passes the cases that
the kernel passes (all but a few, for a random op), and no other fault does as well.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np

from opconform.backends.arrays import Array

from ..catalogue import Kernel, following
from ..judge import UNSEEDED
from ..ops import Op
from ..outcome import Outcome, attempt_all
from ..record import Record
from ..trial import Trial

_MOST_PROBES = 8
"""How many unexplained failures are tried against the whole catalogue."""
_LEAST_CASES_RUN = 20
"""Too few cases cannot tell faults apart."""


def match_faults(
    op: Op, failing: Sequence[Record], passing: Sequence[Record], trial_of: Callable[[str], Trial]
) -> list[tuple[Kernel, list[Record]]]:
    """Both lists have the smallest case first."""
    if len(failing) + len(passing) < _LEAST_CASES_RUN:
        return []
    left = [record for record in failing if record.outcomes and record.result.verdict == "fail"]
    passing = [record for record in passing if not record.traits.get(UNSEEDED)]  # they may have passed by luck
    faults = [kernel for kernel in op.kernels if not kernel.is_sound and kernel.repeatable]

    def compare(kernel: Kernel, record: Record) -> str:
        """Whether the fault `passes` this case, or fails it in the `same` way as the record or in an `other`."""
        trial = trial_of(record.result.case)
        # Values are judged after the random choices that they rest on, so those are sound and can be borrowed.
        lent = [outcome.outputs for outcome in record.outcomes if record.result.kind == "value"]
        with np.errstate(all="ignore"):
            outcomes = attempt_all(following(kernel.function, lent), trial.calls)
            ruling = trial.rule(outcomes)
            if ruling.deviation is None:
                return "passes"
            alike = ruling.deviation.kind == record.result.kind and len(outcomes) == len(record.outcomes)
            numbers = range(len(outcomes)) if ruling.call_number is None else [ruling.call_number]
            same = alike and all(_same(trial, i, outcomes[i], record) for i in numbers)
        return "same" if same else "other"

    def reproduced(kernel: Kernel) -> list[Record]:
        same, others = [], 0
        for record in left:
            answer = compare(kernel, record)
            same += [record] * (answer == "same")
            others += answer == "other"
            if others > len(same) + 10:
                return []
        # Large cases take long, and are needed only if the fault shows nowhere else.
        only_large = all(record.result.level == "large" for record in same)
        checks = (record for record in passing if only_large or record.result.level != "large")
        contrary = (record for record in checks if compare(kernel, record) != "passes")
        lucky = len(same) // 10 if op.judge.random else 0  # other random numbers hide a fault in a few other cases
        return same if len(same) > others and next(islice(contrary, lucky, None), None) is None else []

    matches: list[tuple[Kernel, list[Record]]] = []
    probed: set[str] = set()
    for _ in range(_MOST_PROBES):
        probe = _next_probe(left, probed)
        if probe is None:
            break
        probed.add(probe.result.case)
        candidates = [kernel for kernel in faults if compare(kernel, probe) == "same"]
        ranked = sorted(((kernel, reproduced(kernel)) for kernel in candidates), key=lambda pair: -len(pair[1]))
        faults = [kernel for kernel in faults if kernel not in candidates]
        if ranked and len(ranked[0][1]) > (len(ranked[1][1]) if ranked[1:] else 0):
            matches.append(ranked[0])
            taken = {record.result.case for record in ranked[0][1]}
            left = [record for record in left if record.result.case not in taken]

    # A case that a named fault fails as well, with the same symptom, is no sign of another cause.
    for kernel, group in matches:
        kinds = {record.result.kind for record in group}
        alike = {r.result.case for r in left if r.result.kind in kinds and compare(kernel, r) != "passes"}
        group += [record for record in left if record.result.case in alike]
        left = [record for record in left if record.result.case not in alike]
    # A few matches beside a mass of unexplained failures are likely a corner of the same, uncatalogued fault.
    unexplained = Counter(record.result.kind for record in left)
    return [(kernel, group) for kernel, group in matches if 20 * len(group) > unexplained[group[0].result.kind]]


def _next_probe(left: Sequence[Record], probed: set[str]) -> Record | None:
    """Spread over the symptoms and the smaller sizes. Of the large cases, only the very smallest are tried."""
    fresh = [record for record in left if record.result.case not in probed]
    kinds_tried = {record.result.kind for record in left if record.result.case in probed}
    pool = [record for record in fresh if record.result.kind not in kinds_tried] or fresh
    small = [record for record in pool if record.result.level != "large"]
    if small:
        return small[len(small) * (len(probed) % 4 + 1) // 5]
    return pool[0] if pool and sum(record.result.level == "large" for record in left) - len(pool) < 2 else None


def _same(trial: Trial, number: int, ours: Outcome, record: Record) -> bool:
    theirs = record.outcomes[number]
    if ours.status != theirs.status:
        return False
    if ours.status != "returned" or trial.case.level == "errors":
        return True
    if any((a.shape, a.dtype) != (b.shape, b.dtype) for a, b in zip(ours.outputs, theirs.outputs)):
        return False
    if trial.judge.random and record.result.kind in ("shape", "dtype"):
        return True  # the values depend on the generator
    expected = trial.expected(number)
    return all(_close(a, b, expected.get("exact"), expected.get("bound")) for a, b in zip(ours.outputs, theirs.outputs))


def _close(ours: Array, theirs: Array, exact: Array | None, bound: Array | None) -> bool:
    """Two kernels with one fault still round differently, but by far less than either is wrong."""
    a, b = ours.astype(np.float64), theirs.astype(np.float64)
    apart = np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, np.abs(a - b))
    if not apart.any():
        return True
    if ours.dtype.kind in "iu":
        return False
    roundings = 16 * np.nan_to_num(np.spacing(np.abs(ours)).astype(np.float64), posinf=0)
    if exact is None or bound is None or exact.shape != a.shape:
        return bool((apart <= roundings + np.median(roundings)).all())
    error = np.nan_to_num(np.abs(a - exact), nan=0.0)
    wrong = error > bound
    return bool((apart <= 2 * bound + roundings).all() and (apart[wrong].sum() <= error[wrong].sum() / 4))
