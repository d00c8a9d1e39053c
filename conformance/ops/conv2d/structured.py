"""Data with a structure that a kernel or a converter may notice, and take a shortcut for."""

from collections.abc import Iterator

from opconform.spec import conv2d as spec

from ...case import Case
from ...recipes import Constant, Fill, Integers, Uniform
from .fills import CentreTap, MostlyZero, Repeated, Symmetric
from .layer import case
from .special_paths import INVITING

INTEGER_RANGES = [  # of the input and of the filter
    (Integers(0, 255), Integers(-128, 127)),
    (Integers(-128, 127),) * 2,
    (Integers(-(2**15), 2**15 - 1),) * 2,
    (Integers(2**11, 2**12 - 1),) * 2,  # float32 holds each product, but not their sum
    (Integers(2**25, 2**26 - 1),) * 2,  # and likewise float64
]


def structured() -> Iterator[Case]:
    for name, base in INVITING.items():
        layer, (rows, columns, *_) = base._replace(padding="SAME"), base.filter
        filters: dict[str, list[Fill]] = {
            "symmetric": [Symmetric(0), Symmetric(1), Repeated(0), Repeated(1), Repeated(2), Repeated(3)],
            "plain": [Constant(1 / (rows * columns)), Constant(1), CentreTap(), Integers(-1, 1)],
            "sparse": [MostlyZero(0.2, Uniform()), MostlyZero(0.03, Uniform())],
        }
        for kind, fills in filters.items():
            steps = [layer.step("float32", fills=(Uniform(), fill)) for fill in fills]
            yield case("large", f"{name}-{kind}-filters", steps, spec.SUM)
        inputs = MostlyZero(0.1, Integers(-1, 1)), Constant(0.7), Repeated(0), Repeated(3), Uniform(0, 255)
        steps = [layer.step("float32", fills=(fill, Uniform())) for fill in inputs]
        yield case("large", f"{name}-structured-inputs", steps, spec.SUM)
        steps = [layer.step("int32", fills=ranges) for ranges in INTEGER_RANGES]
        yield case("large", f"{name}-narrow-ranges", steps, spec.WRAP)
