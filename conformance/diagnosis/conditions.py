"""Finds what failing cases share and passing ones lack.

A condition is a conjunction of up to three tests on the cases' traits. Its worth is the log-likelihood that it
gains in telling failures from passes, less a toll for each test. The toll is the log of the number of tests on
offer, plus a margin, so that a condition found by chance is not worth stating.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from ..judge import EMPTY_RESULT
from ..record import Record

_MOST_TESTS = 3
_BEAM = 24
_LEAST_PRECISION = 0.75
"""A condition of several tests must mostly fail. Otherwise it is a patchwork round a cause that no trait names."""
_MARGIN = 2.0
_MOST_GROUPS = 4


class _Condition(NamedTuple):
    tests: tuple[str, ...]
    holds: int
    """A bit for each case, the failing ones first."""


class _Group(NamedTuple):
    cases: list[Record]
    condition: str = ""
    precision: float = 0.0
    """The share of the cases that meet the condition which fail."""


def shared_condition(failing: Sequence[Record], passing: Sequence[Record]) -> str:
    """A condition that every failing case meets, or nothing."""
    return _best(failing, passing, whole=True).condition


def split_by_condition(failing: Sequence[Record], passing: Sequence[Record]) -> list[tuple[list[Record], str]]:
    """Groups of failing cases, each with its condition. The last may have none."""
    whole = _best(failing, passing, whole=True)
    # Where most cases fail, almost any condition picks out failures, and none is a sign of a separate cause.
    if whole.precision >= _LEAST_PRECISION or len(failing) > len(passing):
        return [(list(failing), whole.condition)]
    groups: list[tuple[list[Record], str]] = []
    left = list(failing)
    while len(groups) < _MOST_GROUPS and (part := _best(left, passing, whole=False)).precision >= _LEAST_PRECISION:
        groups.append((part.cases, part.condition.removeprefix("only ")))
        taken = {record.result.case for record in part.cases}
        left = [record for record in left if record.result.case not in taken]
    if len(left) > len(failing) / 3:
        return [(list(failing), whole.condition)]
    return groups + [(left, "")] * bool(left)


def _best(failing: Sequence[Record], passing: Sequence[Record], whole: bool) -> _Group:
    failing = [record for record in failing if record.traits]
    if not any(record.traits.get(EMPTY_RESULT) for record in failing):
        passing = [record for record in passing if not record.traits.get(EMPTY_RESULT)]
    records = [*failing, *(record for record in passing if record.traits)]
    if len(failing) < 3:
        return _Group([])
    failures = (1 << len(failing)) - 1
    tests = [test for test in _tests(records) if test.holds & failures == failures or not whole]
    toll = math.log(len(tests) + 1) + _MARGIN

    def worth(condition: _Condition) -> float:
        inside, bad = condition.holds.bit_count(), (condition.holds & failures).bit_count()
        if bad < 3 or bad * len(records) <= len(failing) * inside:
            return -math.inf
        split = _surprise(bad, inside) + _surprise(len(failing) - bad, len(records) - inside)
        return _surprise(len(failing), len(records)) - split - toll * len(condition.tests)

    def is_telling(condition: _Condition) -> bool:
        inside, bad = condition.holds.bit_count(), (condition.holds & failures).bit_count()
        if len(condition.tests) == 1 and 2 * (inside - bad) <= len(records) - len(failing):
            return True  # it rules out most of the passes
        return bad >= _LEAST_PRECISION * inside

    beam, found = [_Condition((), (1 << len(records)) - 1)], []
    for _ in range(_MOST_TESTS):
        longer: dict[int, _Condition] = {}
        for start in beam:
            for test in tests:  # of two that pick the same cases, the earlier and plainer is kept
                holds = start.holds & test.holds
                longer.setdefault(holds, _Condition(start.tests + test.tests, holds))
        beam = sorted(longer.values(), key=worth, reverse=True)[:_BEAM]
        found += [each for each in beam if is_telling(each)]
    best = max(found, key=worth, default=None)
    if best is None or worth(best) <= 0:
        return _Group([])
    group = [record for i, record in enumerate(failing) if best.holds >> i & 1]
    tally = f"{len(group)} such cases fail and {best.holds.bit_count() - len(group)} pass"
    in_order = [test.tests[0] for test in tests if test.tests[0] in best.tests]
    return _Group(group, f"only with {' and '.join(in_order)} ({tally})", len(group) / best.holds.bit_count())


def _surprise(bad: int, total: int) -> float:
    return -sum(count * math.log(count / total) for count in (bad, total - bad) if count)


def _tests(records: Sequence[Record]) -> Iterator[_Condition]:
    names = dict.fromkeys(name for record in records for name in record.traits)
    cases_by_value: dict[str, dict[Any, int]] = {name: {} for name in names}
    for i, record in enumerate(records):
        for name, value in record.traits.items():
            cases_by_value[name][value] = cases_by_value[name].get(value, 0) | 1 << i

    def test(name: str, text: str, accepts: Callable[[Any], bool]) -> _Condition:
        return _Condition((text,), sum(cases for value, cases in cases_by_value[name].items() if accepts(value)))

    numeric = []
    for name, cases in cases_by_value.items():
        if set(map(type, cases)) == {str}:
            yield from (_Condition((f"{name} {value}",), holds) for value, holds in cases.items())
            yield from (test(name, f"{name} other than {value}", value.__ne__) for value in cases)
        elif all(str(value) in ("True", "False") for value in cases):
            yield test(name, name, bool)
            yield test(name, f"the absence of {name}", lambda value: not value)
        else:
            numeric.append(name)
    for name in numeric:
        values = sorted(value for value in cases_by_value[name] if value == value)
        above = sum(cases_by_value[name][value] for value in values)
        everything = above
        for value in values[:-1]:
            above -= cases_by_value[name][value]
            yield _Condition((f"{name} above {value:.7g}",), above)
            at_most = f"{name} {value:.7g}" + (" or less" if value != values[0] else "")
            yield _Condition((at_most,), everything - above)
    for name in numeric:
        yield from (_Condition((f"{name} {value:.7g}",), holds) for value, holds in cases_by_value[name].items())
        if all(isinstance(value, int) for value in cases_by_value[name]):
            for step in (2, 4, 8, 16, 32, 64):
                off = test(name, f"{name} odd" if step == 2 else f"{name} not a multiple of {step}", step.__rmod__)  # type: ignore[arg-type]
                yield off
                on = f"{name} even" if step == 2 else f"{name} a multiple of {step}"
                yield _Condition((on,), sum(cases_by_value[name].values()) - off.holds)
