"""QuantizedInstanceNorm at real sizes, and past the sizes where sums drift or overflow."""

from collections.abc import Iterator
from itertools import cycle, product

from opconform.spec import quantized_instance_norm as spec

from ...case import Case
from ...coverage import around_powers_of_two
from ...recipes import Integers
from .steps import GIVEN, Stripes, case, step

# fmt: off
LAYERS = {
    "style-transfer":      step((1, 64, 64, 32)),
    "style-transfer-given": step((2, 32, 33, 64), given=GIVEN),
    "photograph":          step((2, 120, 161, 3)),
    "deep":                step((3, 7, 7, 520)),
    "past-2-20":           step((3, 73, 75, 65)),
    "past-2-20-given":     step((4, 64, 65, 64), given=GIVEN),
    "one-plane-past-2-16": step((1, 300, 400, 1)),
    "one-plane-past-2-18": step((1, 600, 601, 1)),
    "past-2-21":           step((2, 91, 91, 128)),
    "many-planes":         step((130, 3, 2, 131)),
    "images-past-2-16":    step((65539, 1, 3, 1)),
    "channels-past-2-16":  step((1, 3, 1, 65539), given=GIVEN),
    "rows-past-2-16":      step((1, 65539, 1, 2)),
    "columns-past-2-16":   step((1, 1, 65539, 2), given=GIVEN),
    "16-channel-blocks":   step((1, 31, 33, 16)),
}
SUMS = {  # What each one's sums pass. The epsilon keeps the bound on a constant plane small.
    "codes-past-2-16":     step((1, 17, 19, 17), Integers(215, 255)),
    "squares-past-2-24":   step((1, 33, 35, 3), Integers(250, 252)),
    "squares-past-2-31":   step((1, 190, 191, 2), Integers(240, 255)),
    "squares-past-2-32":   step((1, 270, 271, 1), Integers(240, 255), given=GIVEN),
    "deviations-past-2-32": step((1, 540, 541, 1), Stripes((0, 255, 255, 0, 255))),
    "codes-past-2-24":     step((1, 300, 301, 2), Stripes((255,)), (0, 255), variance_epsilon=1.0),
    "narrow-512":          step((1, 512, 513, 1), Integers(250, 252), (0, 255)),
    "narrow-16-channels":  step((1, 290, 291, 16), Stripes((251, 253, 251)), (0, 255), GIVEN),
    "codes-past-2-32":     step((1, 4120, 4121, 1), Stripes((255, 255, 254)), (0, 255), variance_epsilon=16.0),
}
# fmt: on


def large() -> Iterator[Case]:
    for name, call in (LAYERS | SUMS).items():
        yield case("large", name, [call], spec.NORMALISE, spec.CODES)
    ranges = cycle([None, None, GIVEN])
    for size, axis in product(around_powers_of_two(64, 1024), ("batch", "height", "width", "channels")):
        shape = {
            "batch": (size, 2, 3, 2),
            "height": (2, size, 1, 3),
            "width": (1, 2, size, 5),
            "channels": (2, 3, 2, size),
        }[axis]
        yield case("large", f"{axis}-{size}", [step(shape, given=next(ranges))], spec.NORMALISE, spec.CODES)
    for pixels in around_powers_of_two(2048, 32768):
        # All of the variance is in the last pixel, so losing it shows at any size.
        call = step((1, 1, pixels, 2), Stripes((90,))).with_input(0, spots=(((0, 0, pixels - 1, 1), 250),))
        yield case("large", f"last-of-{pixels}-pixels", [call], spec.NORMALISE, spec.RANGE)
