"""Draws valid calls with Hypothesis, puts them before the same judge, and shrinks the first that fails."""

import contextlib
import math
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity, strategies
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.errors import Flaky

from .case import Case, Step
from .ops import Op
from .precision import Arithmetic
from .trial import Ruling, Trial
from .worker import Worker

_BATCH = 300
_SHRINKING_SECONDS = 60


@dataclass
class Hunt:
    verdicts: Counter[str] = field(default_factory=Counter)
    """Of the calls drawn up to the first failure."""
    failure: tuple[Trial, Ruling] | None = None
    stands_alone: bool = True
    """False if the failing call passes in a new process."""
    interrupted: bool = False


class _Failed(Exception):
    pass


class _Enough(BaseException):
    """Not an Exception, so that Hypothesis lets it through."""


def fuzz(
    op: Op,
    worker: Worker,
    arithmetic: Arithmetic,
    *,
    dtypes: Sequence[str] = (),
    seed: int = 0,
    seconds: float = math.inf,
    count: float = math.inf,
    on_call: Callable[[], object] = lambda: None,
) -> Hunt:
    """Stop at the first failure, or after `seconds` or `count` calls. Shrinking comes on top."""
    hunt = Hunt()
    deadline = time.monotonic() + seconds

    def attempt(step: Step, data_seed: int) -> None:
        nonlocal deadline
        if time.monotonic() > deadline or (hunt.verdicts.total() >= count and not hunt.failure):
            raise _Enough
        if dtypes and next(r.dtype for r in step.inputs if r.dtype in op.spec.DTYPES) not in dtypes:
            return
        trial = Trial.of_call(Case(op.name, "core", "", str(data_seed), (step,), ()).make_calls()[0], arithmetic)
        ruling = trial.rule(worker.run(trial.calls)[0])
        if hunt.failure is None:
            hunt.verdicts[ruling.verdict] += 1
            on_call()
            if ruling.deviation:
                deadline = time.monotonic() + _SHRINKING_SECONDS
        if ruling.deviation:
            if hunt.failure is None or _size(trial) <= _size(hunt.failure[0]):
                hunt.failure = trial, ruling
            raise _Failed

    settings = hypothesis.settings(
        max_examples=_BATCH,
        deadline=None,
        database=None,
        derandomize=False,
        phases=[Phase.generate, Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    # Hypothesis would otherwise leave a cache in the current folder.
    with tempfile.TemporaryDirectory() as home, contextlib.suppress(_Enough, _Failed, Flaky):
        set_hypothesis_home_dir(home)
        try:
            for batch in range(2**32):
                search = hypothesis.given(op.steps(), strategies.integers(0, 2**32))(attempt)
                hypothesis.seed(seed << 32 | batch)(settings(search))()
        except KeyboardInterrupt:  # a failure that is half shrunk is still worth having
            hunt.interrupted = True
        finally:
            set_hypothesis_home_dir(None)
    if hunt.failure and not hunt.interrupted:
        worker.close()
        trial = hunt.failure[0]
        hunt.stands_alone = trial.rule(worker.run(trial.calls)[0]).deviation is not None
    return hunt


def _size(trial: Trial) -> int:
    return sum(each.size for each in trial.calls[0].inputs)
