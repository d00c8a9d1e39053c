"""Statistical checks of pooling sequences. Each is a Chernoff bound or a direct one, and counts itself.

They assume what the rules ask: other seeds give independent draws. A random sequence is then uniform over its
arrangements. A pseudo-random one has no prescribed law, so all that is assumed of it is that it varies.
"""

import math
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from opconform.backends.arrays import Array
from opconform.spec import fractional_max_pool as spec

from ...judge import Deviation
from ...statistics import FALSE_ALARM, binomial_surprise, spend

FEWEST_CELLS = 64
"""One shorter sequence is too little evidence for any check."""


def wide_cells(cuts: Array) -> Array:
    """Along the last axis, which cells are the wider kind."""
    return cuts[..., 1:] - cuts[..., :-1] > cuts[..., -1:] // (cuts.shape[-1] - 1)


def likeliest(n: int, m: int, pseudo_random: bool) -> float:
    """A bound on the chance of any one sequence. A pseudo-random kernel needs only two offsets to keep within it."""
    return 0.75 if pseudo_random and n % m else math.exp(-_log_choose(m, n % m))


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def check_arrangement(name: str, wide: Array) -> None:
    """One long random sequence. The wide cells in any part chosen beforehand are a draw without replacement."""
    m = len(wide)
    before = np.concatenate([[0], wide.cumsum()])
    powers = [2**exponent for exponent in range((m // 2).bit_length())]
    parts = [span for size in powers[5:] for span in ((0, size), (m - size, m))]
    parts += [(m * i // count, m * (i + 1) // count) for count in (2, 8) for i in range(count)]
    counts = {f"cells {a} to {b - 1}": (before[b] - before[a], b - a) for a, b in parts}
    for stride in (2, 3, 4):
        for first in range(stride):
            part = wide[first::stride]
            counts[f"cells {first}, {first + stride}, ..."] = np.count_nonzero(part), len(part)
    shares = [before[-1] / m] * len(counts)
    for lag in (3, *powers):  # given the first cell of each pair, the second cells are still exchangeable
        pairs = wide[: m - m % (2 * lag)].reshape(-1, 2, lag)
        hits, trials, share = _association(pairs[:, 0], pairs[:, 1])
        counts[f"the cells {lag} after a wide one"] = hits, trials
        shares.append(share)

    found, sizes = np.array(list(counts.values())).T
    surprise = binomial_surprise(found, sizes, np.array(shares))
    if surprise[worst := int(surprise.argmax())] > 1:
        message = f"in {name}, {found[worst]} of {sizes[worst]} are wide among {list(counts)[worst]}"
        raise Deviation(spec.RANDOM, "distribution", f"{message}; required about {sizes[worst] * shares[worst]:.1f}")
    for size in powers[4:-3:2]:
        _check_unevenness(name, np.diff(before[: m - m % (2 * size) + 1 : size]).reshape(-1, 2), size)


def _check_unevenness(name: str, pairs: Array, size: int) -> None:
    """Given their totals, pairs of neighbouring blocks share out their wide cells independently."""
    chance = 0.0
    for total, count in Counter(pairs.sum(axis=1).tolist()).items():
        ways = _log_choose(size, total // 2) + _log_choose(size, total - total // 2)
        chance += count * (1 + total % 2) * math.exp(ways - _log_choose(2 * size, total))
    even = np.count_nonzero(abs(pairs[:, 0] - pairs[:, 1]) <= 1)
    if binomial_surprise(even, len(pairs), 0.0, min(chance / len(pairs), 1.0)) > 1:
        message = f"in {name}, {even} of {len(pairs)} pairs of {size}-cell blocks share their wide cells evenly"
        raise Deviation(spec.RANDOM, "distribution", f"{message}; required about {chance:.1f}")


def _association(first: Array, second: Array) -> tuple[int, int, float]:
    """If `second` is exchangeable given `first`, its places that `first` picks are a draw without replacement."""
    return int(np.count_nonzero(first & second)), int(np.count_nonzero(first)), np.count_nonzero(second) / second.size


def check_independent(rows: Array, columns: Array, what: str) -> None:
    """`rows` and `columns` say, place by place, whether `what` holds of each."""
    hits, trials, share = _association(rows, columns)
    if binomial_surprise(hits, trials, share) > 1:
        message = f"of the {trials} {what} in the rows, {hits} are so in the columns"
        raise Deviation(spec.INDEPENDENCE, "correlation", f"{message}; required about {trials * share:.1f}")


def cut_late(draws: Array) -> Array:
    """Which of these sequences have a sum above the median."""
    sums = draws.sum(axis=1)
    return sums > np.median(sums)


def check_uniform(name: str, draws: Array) -> None:
    """Independent random sequences [draw, cut]: each cell is wide as often as any, and so is each arrangement."""
    count, m = len(draws), draws.shape[1] - 1
    n, wide = int(draws[0, -1]), wide_cells(draws)
    events = {f"cell {cell} is wide": (times, n % m / m) for cell, times in enumerate(wide.sum(axis=0))}
    if (arrangements := math.comb(m, n % m)) <= count:
        seen = Counter(map(tuple, draws.tolist()))
        events |= {f"it is {list(cuts)}": (times, 1 / arrangements) for cuts, times in seen.items()}
        spend(arrangements - len(seen))
        if len(seen) < arrangements:
            events[f"one of its {arrangements} arrangements occurs"] = 0, 1 / arrangements
    times, chances = np.array(list(events.values())).T
    surprise = binomial_surprise(times, count, chances)
    if surprise[worst := int(surprise.argmax())] > 1:
        message = f"{name}: {list(events)[worst]} in {times[worst]:.0f} of {count} draws"
        raise Deviation(spec.RANDOM, "distribution", f"{message}; required about {count * chances[worst]:.1f}")


def check_unshared(rows: Array, columns: Array) -> None:
    """Whatever their law, every order of independent draws is as likely, and few orders match the rows throughout."""
    spend(1)
    if np.array_equal(rows, columns):
        matching = math.prod(map(math.factorial, Counter(each.tobytes() for each in rows).values()))
        if matching / math.factorial(len(rows)) <= FALSE_ALARM:
            message = f"the rows and the columns are cut alike in all {len(rows)} calls; required independent cuts"
            raise Deviation(spec.INDEPENDENCE, "correlation", message)


def check_varied(name: str, draws: Array, likeliest: float) -> None:
    """If only d sequences occur, each other draw is a repeat: at most C(count - 1, d - 1) (d p)^(count - d)."""
    count, distinct = len(draws), len({each.tobytes() for each in draws})
    spend(count)  # one check for each d
    if math.comb(count - 1, distinct - 1) * min(1.0, distinct * likeliest) ** (count - distinct) <= FALSE_ALARM:
        message = f"{name} took only {distinct} distinct values in {count} calls that must draw independently"
        raise Deviation(spec.SEEDS, "seeds", message)


def check_variants(rounds: Sequence[Sequence[tuple[tuple[int, int], bytes]]]) -> None:
    """Each round is (seeds, sequences) for a pair of seeds and then its variants, which are alike in every round.

    Two pseudo-random calls may well agree, so the kernel's own results say how often: whatever their law, every
    order of them is as likely. That s given variants agree with the first call of a round then has a chance of at most
    (ordered choices of s + 1 equal results) / (ordered choices of s + 1 results not yet used).
    """
    variants = len(rounds[0]) - 1
    idle = [k for k in range(1, variants + 1) if all(calls[k][1] == calls[0][1] for calls in rounds)]
    counts = Counter(result for calls in rounds for _, result in calls)
    size = len(idle) + 1
    equal = sum(math.perm(count, size) for count in counts.values())
    orders = math.prod(math.perm(counts.total() - used * size, size) for used in range(len(rounds)))
    spend(variants)
    if Fraction(math.comb(variants, len(idle)) * equal ** len(rounds), orders) <= variants * FALSE_ALARM:
        message = f"seeds {rounds[0][0][0]} and {rounds[0][idle[0]][0]} gave the same sequences, and so did"
        raise Deviation(spec.SEEDS, "seeds", f"{message} {len(rounds) - 1} more pairs that differ in the same way")
