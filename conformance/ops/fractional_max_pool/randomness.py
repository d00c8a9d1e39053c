"""The cases that ask whether FractionalMaxPool's cuts are as random as they must be."""

from collections.abc import Callable, Iterator, Sequence

from opconform.spec import fractional_max_pool as spec

from ...case import Case, Step
from ...seeds import BRIEF, distinguishing, repeating, seeded
from .judge import DRAWS, ROUNDS, VARIANTS
from .steps import Ramp, case, step, unrelated_seeds

Variant = Callable[[int, int], tuple[int, int]]

# fmt: off
DRAWN = {  # dtype, mode, rows and columns, ratios, calls
    # A stuck cell needs 41 draws; one lost arrangement in 6 needs 156, and in 17, 468. A square gives two a call.
    "2-and-3-cells":        ("float32", "random",             (3, 4),   (1.5, 1.3),   72),
    "3-and-4-cells":        ("float32", "random",             (5, 6),   (1.6, 1.5),   160),
    "18-and-34-cells":      ("float32", "random",             (27, 51), (1.5, 1.5),   44),
    "square-overlapping":   ("float32", "random-overlapping", (12, 12), (1.5, 1.5),   22),
    "square-int32":         ("int32",   "random",             (12, 12), (1.5, 1.5),   22),
    "pseudo-square":        ("float32", "pseudo",             (32, 32), (1.39, 1.39), 22),
    "pseudo-overlapping":   ("float32", "pseudo-overlapping", (32, 32), (1.39, 1.39), 22),
    "pseudo-oblong":        ("float32", "pseudo",             (27, 41), (1.42, 1.41), 104),
    "one-wide-cell-in-17":  ("float32", "random",             (18, 18), (1.05, 1.05), 235),
}
LONG = {  # level, rows and columns, ratios
    "square-130-cells":     ("large", (195, 195),   (1.5, 1.5)),
    "oblong-130-cells":     ("large", (195, 325),   (1.5, 2.5)),
    "1000-rows":            ("core",  (1500, 1),    (1.5, 1)),
    "1000-columns":         ("core",  (1, 1300),    (1, 1.3)),
    "70000-rows":           ("large", (105001, 1),  (1.5, 1)),
    "140000-columns":       ("large", (1, 196001),  (1, 1.4)),
    "few-wide-columns":     ("large", (1, 40000),   (1, 1.02)),
    "few-narrow-rows":      ("large", (40000, 1),   (1.97, 1)),
}
# fmt: on
CONFUSIONS: list[Variant] = [
    lambda seed, seed2: (seed2, seed),
    lambda seed, seed2: (seed + 1, seed2 - 1),
    lambda seed, seed2: (seed + 2, seed2 + 2),
    lambda seed, seed2: (seed ^ 0x55, seed2 ^ 0x55),
    lambda seed, seed2: (-seed, seed2),
    lambda seed, seed2: (seed, -seed2),
]


def randomness() -> Iterator[Case]:
    for family in (_seeds, _long_axes, _draws):
        yield from family()


def _seeds() -> Iterator[Case]:
    for mode in ("random", "pseudo"):
        # 22 and 26 cells, half of them wide, have 7e12 arrangements. Pseudo-random cuts are held only to repeating.
        busy = step("float32", (1, 33, 39, 1), (1.5, 1.5), mode, Ramp())
        if mode == "pseudo":
            busy = busy.with_attrs(pooling_ratio=(1.0, 1.42, 1.34, 1.0))
        other = busy.with_input(0, shape=(2, 9, 7, 1))
        for name, steps in (repeating(busy, other) | (distinguishing(busy) if mode == "random" else {})).items():
            yield case("core", f"{name}-{mode}", steps, spec.SEEDS)
        long = step("float32", (1, 3, 70001, 1), (1.5, 1.414), mode, Ramp())
        yield case("large", f"seeds-repeat-{mode}", [long, long], spec.SEEDS)
        # Fixed pseudo-random cuts show only once (3/4)^2 a call has come to 1e-12.
        count = 50 if mode == "pseudo" else 6
        for name, deterministic in {"unseeded": False, "unseeded-deterministic": True}.items():
            steps = [busy.with_attrs(deterministic=deterministic, seed=0, seed2=0)] * count
            yield case("core", f"{DRAWS}{name}-{mode}", steps, spec.SEEDS)

    long = step("float32", (1, 3, 7001, 1), (1.5, 1.414), fill=Ramp())
    yield case("large", "seeds-long-axis", seeded(long, BRIEF), spec.SEEDS)


def _long_axes() -> Iterator[Case]:
    for name, (level, size, ratios) in LONG.items():
        yield case(level, name, [step("float32", (1, *size, 1), ratios, fill=Ramp())], spec.RANDOM, spec.INDEPENDENCE)
    for dtype in spec.DTYPES:
        square = step(dtype, (2, 150, 150, 1), (1.5, 1.5), "random-overlapping", Ramp())
        yield case("large", "square-100-cells-overlapping", [square], spec.RANDOM, spec.INDEPENDENCE)
        steps = seeded(step(dtype, (2, 45, 42, 8), (1.5, 1.5), "random-overlapping", Ramp()), BRIEF)
        yield case("large", "seeds-overlapping", steps, spec.SEEDS)


def _draws() -> Iterator[Case]:
    for family, (name, (dtype, mode, size, ratios, count)) in enumerate(DRAWN.items()):
        steps = seeded(step(dtype, (1, *size, 1), ratios, mode, Ramp()), unrelated_seeds(count, family + 1))
        yield case(
            "large" if count > 200 else "core",
            DRAWS + name,
            steps,
            spec.SEEDS if "pseudo" in mode else spec.RANDOM,
            spec.INDEPENDENCE,
        )
    ends, others = (0, 31, 32, 63), (*range(1, 31), *range(33, 63))
    yield case("core", f"{VARIANTS}pseudo", _rounds([*CONFUSIONS, *_flips(ends)]), spec.SEEDS)
    yield case("large", f"{VARIANTS}other-bits-pseudo", _rounds(_flips(others)), spec.SEEDS)


def _flips(bits: Sequence[int]) -> list[Variant]:
    def flip(first: int, second: int) -> Variant:
        return lambda seed, seed2: (seed ^ first, seed2 ^ second)

    masks = [-(2**63) if bit == 63 else 1 << bit for bit in bits]
    return [flip(mask, 0) for mask in masks] + [flip(0, mask) for mask in masks]


def _rounds(variants: Sequence[Variant]) -> list[Step]:
    """29 by 31 cells, both primes, so that calls with uniform offsets agree about once in 900."""
    call = step("float32", (1, 38, 41, 1), (1.3, 1.3), "pseudo", Ramp())
    bases = unrelated_seeds(ROUNDS, family=100)
    return seeded(call, [seeds for base in bases for seeds in (base, *(vary(*base) for vary in variants))])
