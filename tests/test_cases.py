"""The tables of cases keep the promises that the docs make of them."""

from itertools import combinations, product
from pathlib import Path

import numpy as np
import pytest

from opconform.conformance.coverage import around_powers_of_two, pairwise
from opconform.conformance.ops import OPS
from opconform.conformance.precision import STRICT
from opconform.conformance.trial import Trial
from opconform.spec import attributes, every_op
from opconform.spec.rules import rules_of

DOCS = Path(__file__).parent.parent / "docs"
each_op = pytest.mark.parametrize("op", OPS.values(), ids=list(OPS))


def exercised(*ops):
    return {rule for op in ops for case in op.cases for rule in case.rules}


@each_op
def test_every_rule_has_a_case_and_is_in_the_docs(op):
    rules, page = rules_of(op.spec), (DOCS / "ops" / f"{op.name}.md").read_text()
    assert rules
    assert set(rules) - exercised(op) == set()
    assert [rule.label for rule in rules if f"`{rule.label}`" not in page] == []


def test_so_has_every_shared_rule():
    rules, page = rules_of(every_op) + rules_of(attributes), (DOCS / "judging.md").read_text()
    assert set(rules) - exercised(*OPS.values()) == set()
    assert [rule.label for rule in rules if f"`{rule.label}`" not in page] == []


def test_there_are_enough_cases_and_their_ids_are_unique():
    ids = [case.id for op in OPS.values() for case in op.cases]
    assert len(set(ids)) == len(ids) >= 2000


@each_op
def test_every_dtype_and_level_is_covered(op):
    covered = {(case.level, case.dtype) for case in op.cases}
    assert covered >= set(product(("core", "edge", "large"), op.spec.DTYPES))
    assert {level for level, _ in covered} >= {"errors", "defaults", *["stream"] * op.judge.random}


@each_op
def test_core_and_large_judge_every_element(op):
    for case in op.cases:
        if case.level in ("core", "large") and not op.judge.random:
            trial = Trial.of(case)
            for number in range(len(trial.calls)):
                assert np.isfinite(trial.expected(number)["bound"]).all(), case.id


@pytest.mark.parametrize("op", [op for op in OPS.values() if not op.judge.random], ids=lambda op: op.name)
def test_the_float64_reference_agrees_with_the_goldens(op):
    for case in op.cases:
        if case.level in ("core", "edge") and 0 not in case.steps[0].inputs[0].shape:
            trial = Trial.of(case)
            with np.errstate(all="ignore"):
                golden, live = trial.expected(0), op.judge.reference(trial.calls[0], STRICT)
                judged = np.isfinite(golden["bound"]) & np.isfinite(live["bound"])
                same = (golden["exact"] == live["exact"]) | np.isnan(golden["exact"]) & np.isnan(live["exact"])
                close = np.abs(golden["exact"] - live["exact"]) <= live["bound"] / 2
            assert (same | close)[judged].all(), case.id


def test_pairwise_rows_hold_every_pair():
    choices = {"a": range(5), "b": "xyz", "c": [True, False], "d": range(10, 14)}
    rows = list(pairwise(**choices))
    for first, second in combinations(choices, 2):
        assert {(row[first], row[second]) for row in rows} == set(product(choices[first], choices[second]))
    assert len(rows) < 30


def test_sizes_round_powers_of_two():
    assert around_powers_of_two(4, 16) == [3, 4, 5, 7, 8, 9, 15, 16, 17]
