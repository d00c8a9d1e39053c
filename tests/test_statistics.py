"""The tail bounds against exact probabilities, and the check on seeds."""

import math
from fractions import Fraction

import numpy as np
import pytest

from opconform.conformance import seeds, statistics
from opconform.conformance.case import Call, Step
from opconform.conformance.judge import Deviation
from opconform.spec.parameterized_truncated_normal import SEEDS


def chance_of(rejected, trials, p):
    return float(sum(math.comb(trials, k) * p**k * (1 - p) ** (trials - k) for k in np.flatnonzero(rejected).tolist()))


@pytest.mark.parametrize(("trials", "p"), [(60, Fraction(1, 2)), (500, Fraction(1, 3)), (400, Fraction(1, 1024))])
def test_binomial_bound_holds_and_is_not_far_off(trials, p):
    rejected = statistics.binomial_surprise(np.arange(trials + 1), trials, float(p)) > 1
    assert statistics.FALSE_ALARM / 1000 < chance_of(rejected, trials, p) <= statistics.FALSE_ALARM


def test_binomial_limits():
    surprise = statistics.binomial_surprise(np.array([0, 1, 9, 8, 0]), np.array([9, 9, 9, 9, 0]), [0, 0, 1, 1, 0.5])
    assert surprise.tolist() == [0, math.inf, 0, math.inf, 0]
    assert statistics.binomial_surprise(700, 1000, 0.2, 0.7) == 0


def test_checks_are_counted():
    with statistics.counting() as tally:
        statistics.binomial_surprise(np.zeros((2, 3)), 5, 0.5)
        statistics.spend(4)
    statistics.spend(1)
    assert tally.checks == 10
    assert statistics.MOST_CHECKS * statistics.FALSE_ALARM < 5e-7


def check_seeds(pairs, results, collision=0.0):
    calls = [Call("parameterized_truncated_normal", (), {"seed": seed, "seed2": seed2}) for seed, seed2 in pairs]
    seeds.check_seeds(calls, [(np.array(result),) for result in results], SEEDS, lambda call: collision)


def test_seeds_check():
    check_seeds([(1, 2), (2, 1), (1, 2), (0, 0), (0, 0)], [5, 6, 5, 7, 8])
    check_seeds([(1, 2), (2, 1)], [5, 5], collision=1e-6)
    with pytest.raises(Deviation, match=r"calls 1 and 3 .* differ"):
        check_seeds([(1, 2), (2, 1), (1, 2)], [5, 6, 7])
    for pairs in ([(1, 2), (2, 1)], [(0, 0), (0, 0)]):
        with pytest.raises(Deviation, match="same outputs"):
            check_seeds(pairs, [5, 5])


@pytest.mark.parametrize("name", ["seed", "seed2"])
def test_every_seed_bit_is_flipped(name):
    steps = seeds.distinguishing(Step((), {}))[f"seeds-every-bit-of-{name}"]
    base, *others = [step.attrs[name] % 2**64 for step in steps]
    assert sorted(base ^ other for other in others) == [1 << bit for bit in range(64)]
