"""What `seed` and `seed2` must do in any random op: the steps that ask, and the check that answers."""

from collections.abc import Callable, Iterable, Sequence
from itertools import product

from opconform.spec import Rule

from .case import Call, Outputs, Step
from .judge import Deviation
from .statistics import FALSE_ALARM, spend

Seeds = tuple[int, int]

_LOWEST, _HIGHEST = -(2**63), 2**63 - 1
_BUSY = (0x5DEECE66D1234565, -0x3C6EF372FE94F82B)
"""Too long for a float64, so that seeds which pass through one lose their low bits."""
BRIEF = ((41, 5), (42, 5), (41, 6), (5, 41), (41 + 2**32, 5), (41, 5 + 2**32), (0, 0), (0, 0), (41, 5))
"""The commonest confusions in one short list, for each path that a kernel may seed in its own way."""


def _flip(seed: int, bit: int) -> int:
    return seed ^ (_LOWEST if bit == 63 else 1 << bit)


def seeded(step: Step, seeds: Iterable[Seeds]) -> list[Step]:
    return [step.with_attrs(seed=seed, seed2=seed2) for seed, seed2 in seeds]


def repeating(step: Step, other: Step) -> dict[str, list[Step]]:
    """The steps of a few short cases, by name. `other` is a call with other inputs, made in between."""
    return {
        "seeds-repeat": seeded(step, [(7, 11)] * 3),
        "seeds-repeat-after-other-calls": [
            *seeded(step, [(7, 11), (8, 11), (0, 0)]),
            *seeded(other, [(7, 11)]),
            *seeded(step, [(7, 11), (8, 11)]),
        ],
        "seeds-one-zero": seeded(step, [(5, 0), (0, 5), (2**32, 0), (0, 2**32), (_LOWEST, 0), (0, -(2**62))] * 2),
        "seeds-both-zero": seeded(step, [(0, 0), (0, 0), (7, 11), (0, 0), (7, 11), (0, 0)]),
    }


def distinguishing(step: Step) -> dict[str, list[Step]]:
    """The steps of a few long cases, by name, whose seeds a careless kernel would confuse.

    A kernel may mix the seeds into one word, as in seed * odd + seed2. That makes some far-apart pairs alike, such as
    a flip of either top bit, so no case holds two such pairs.
    """
    seed, seed2 = _BUSY
    negative = [(6, 9), (-6, 9), (6, -9), (-6, -9), (-7, 9), (2**32 - 6, 9), (6, 2**32 - 9), (-6, -9)]
    extreme = [(-1, -1), (_LOWEST, _LOWEST), (_HIGHEST, 3), (_LOWEST, _HIGHEST), (2**31, 2), (2, 2**31), (1, 2)]
    # Equal sums, differences, products and exclusive ors, swaps, and a pair that cancels to zero.
    small = (1, 2, 3)
    combined = [*product(small, small), (1, 4), (4, 1), (1, -1), (1, 0), (0, 1)]
    return {
        "seeds-every-bit-of-seed": seeded(step, [_BUSY, *((_flip(seed, bit), seed2) for bit in range(64))]),
        "seeds-every-bit-of-seed2": seeded(step, [_BUSY, *((seed, _flip(seed2, bit)) for bit in range(64))]),
        "seeds-negative": seeded(step, negative),
        "seeds-extreme": seeded(step, extreme + extreme[:3]),
        "seeds-not-combined": seeded(step, [*combined, (1, -1), (2, 2)]),
    }


def check_seeds(
    calls: Sequence[Call], outputs: Sequence[Outputs], rule: Rule, collision: Callable[[Call], float]
) -> None:
    """Among calls that differ in their seeds at most, equal seeds repeat, and all others give distinct outputs.

    `collision(call)` bounds the chance that two independent, sound results of the call are equal.
    Where it is above FALSE_ALARM, the outputs need not be distinct.
    """
    groups: dict[object, list[int]] = {}
    for number, call in enumerate(calls):
        inputs = tuple((each.dtype, each.shape, each.tobytes()) for each in call.inputs)
        groups.setdefault((inputs, call.typed_attrs.replace(seed=0, seed2=0)), []).append(number)

    def seeds_of(number: int) -> Seeds:
        return calls[number].typed_attrs.seed, calls[number].typed_attrs.seed2

    for numbers in (group for group in groups.values() if len(group) > 1):
        must_differ = collision(calls[numbers[0]]) <= FALSE_ALARM
        spend(must_differ * len(numbers) * (len(numbers) - 1) // 2)
        first_with_seeds: dict[Seeds, int] = {}
        first_with_result: dict[tuple[bytes, ...], int] = {}
        for number in numbers:
            seeds = seeds_of(number)
            original = number if seeds == (0, 0) else first_with_seeds.setdefault(seeds, number)
            twin = first_with_result.setdefault(tuple(each.tobytes() for each in outputs[number]), number)
            if original != number and not _same(outputs[original], outputs[number]):
                message = f"calls {original + 1} and {number + 1} have the same inputs and seeds {seeds}"
                raise Deviation(rule, "repeatability", f"{message}, but their outputs differ")
            if must_differ and original == number and twin != number:
                message = f"call {twin + 1} with seeds {seeds_of(twin)} and call {number + 1} with seeds {seeds}"
                raise Deviation(rule, "seeds", f"{message} gave the same outputs; required different ones")


def _same(first: Outputs, second: Outputs) -> bool:
    return all(a.tobytes() == b.tobytes() for a, b in zip(first, second))
