"""LRN's cases."""

from collections.abc import Iterator

from opconform.spec import lrn as spec

from ...case import Case
from ...recipes import Listed
from .fills import Spiked
from .layer import Layer, Maker
from .shared_cases import shared_cases

MAKE = Maker("lrn", lambda image: (image,))


def cases() -> Iterator[Case]:
    yield from shared_cases(MAKE)
    yield MAKE.single("core", "float32", "known-answer", Layer((1, 1, 1, 3), 1, 2.0, 1.0, 1.0, Listed((1, 2, 3))))
    overflowing = Layer((1, 1, 1, 4), 0, 2**-10, 0.0, 1.0, Listed((100, -90, 60, 1)))
    yield MAKE.single("edge", "float16", "result-overflows", overflowing)
    for dtype, name, layer in (
        ("float32", "past-2-21", Layer((3, 73, 151, 64), 2, beta=0.75, fill=Spiked())),
        ("float16", "past-2-21", Layer((3, 73, 151, 64), 2, beta=0.75)),
        ("bfloat16", "past-2-18", Layer((2, 31, 33, 130), 1, beta=0.5, fill=Spiked())),
    ):
        yield MAKE.single("large", dtype, name, layer, spec.LOCALITY)
