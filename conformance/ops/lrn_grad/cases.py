"""LRNGrad's cases: LRN's, with gradients, and those that are about its other two inputs."""

import math
from collections.abc import Iterator
from itertools import cycle, product
from typing import Any

from opconform.spec import every_op
from opconform.spec import lrn_grad as spec

from ...case import Case
from ...recipes import Constant, Fill, Integers, Listed, Recipe, Uniform, Wide
from ..lrn.fills import Rectified, Sparse, Spiked
from ..lrn.layer import BETAS, DTYPES, Layer, Maker
from ..lrn.shared_cases import shared_cases
from ..lrn.special_paths import ALIGNED, INVITING, SHARP
from .fills import Forward, Gradients

GRADS, IMAGE, OUTPUT = range(3)
SMALL = Layer((1, 1, 2, 11), 1)


def recipes(image: Recipe) -> tuple[Recipe, ...]:
    """The gradients are spiked, sparse or rectified when the image is."""
    fill: Fill = image.fill if isinstance(image.fill, Sparse | Rectified) else Gradients()
    if isinstance(image.fill, Spiked):
        fill = Gradients(image.fill.octaves)
    return Recipe(image.dtype, image.shape, fill), image, Recipe(image.dtype, image.shape, Forward())


MAKE = Maker("lrn_grad", recipes)


def cases() -> Iterator[Case]:
    yield from shared_cases(MAKE)
    yield MAKE.single("large", "float32", "past-2-21", Layer((3, 73, 151, 64), 2, beta=0.75, fill=Spiked()))
    yield MAKE.single("large", "float16", "past-2-20", Layer((3, 73, 75, 64), 2, beta=0.75))
    for family in (gradients, given_outputs, special_paths, hazards, errors):
        yield from family()


def gradients() -> Iterator[Case]:
    known = MAKE.step("float32", Layer((1, 1, 1, 3), 1, 2.0, 1.0, 1.0, Listed((1, 2, 3))))
    yield MAKE.case("core", "known-answer", [known.with_input(GRADS, fill=Listed((1, 0, 1)))], spec.FORMULA)
    betas = cycle(BETAS)
    for dtype in DTYPES:
        is_half = dtype == "float16"
        for name, fill in {
            "ones": Constant(1),
            "constant": Constant(-0.375),
            "one-hot": Listed((0, 0, 0, -2, 0, 0, 0, 0, 0, 0)),
            "with-zeros": Integers(-1, 1),
            "wide": Wide(-6, 5) if is_half else Wide(-20, 20),
            "tiny": Wide(-9, -7) if is_half else Wide(-70, -60),
        }.items():
            step = MAKE.step(dtype, SMALL._replace(beta=next(betas))).with_input(GRADS, fill=fill)
            yield MAKE.case("core", f"gradients-{name}", [step], spec.FORMULA)
        # With a small bias and beta 0.5, LRN ignores a pixel's scale, so a gradient along the pixel cancels.
        along = Listed((1.25, -0.5, 2, 0.75))
        step = MAKE.step(dtype, Layer((1, 1, 1, 4), 3, 0.01, beta=0.5, fill=along)).with_input(GRADS, fill=along)
        yield MAKE.case("core", "cancelling", [step], spec.FORMULA)


def given_outputs() -> Iterator[Case]:
    for dtype, beta in product(DTYPES, BETAS):
        step = MAKE.step(dtype, SMALL._replace(beta=beta)).with_input(OUTPUT, fill=Uniform())
        yield MAKE.case("edge", f"unrelated-output-beta-{beta:g}", [step], spec.GIVEN_OUTPUT)
    step = MAKE.step("float32", SMALL)
    for name, changed in {
        "output-of-zeros": step.with_input(OUTPUT, fill=Constant(0)),
        "output-nearly-right": step.with_input(OUTPUT, fill=Forward(1 + 2**-14)),
        "output-of-zero-image": step.with_input(IMAGE, fill=Integers(-1, 1)).with_input(OUTPUT, fill=Uniform()),
    }.items():
        yield MAKE.case("edge", name, [changed], spec.GIVEN_OUTPUT)
    yield MAKE.case("edge", "new-output", [step, step.with_input(OUTPUT, fill=Uniform())], every_op.FRESH)
    for name, layer in {
        "depth-4100": Layer((1, 1, 2, 4100), 5, beta=0.5),
        "66816-elements": Layer((4, 18, 29, 32), beta=0.75),
    }.items():
        step = MAKE.step("float32", layer).with_input(OUTPUT, fill=Gradients())
        yield MAKE.case("large", f"unrelated-output-{name}", [step], spec.GIVEN_OUTPUT)


def special_paths() -> Iterator[Case]:
    """What the small cases ask of the other two inputs, asked again at sizes that invite a fast path."""
    shapes, radii, betas = cycle(INVITING), cycle((2, 5, 2, 1, 4, 2, 0)), cycle(BETAS)
    for dtype, beta in product(DTYPES, BETAS):
        layers = [Layer(ALIGNED, 2, beta=beta)] + [Layer(next(shapes), next(radii), beta=beta)] * (dtype == "float32")
        for number, layer in enumerate(layers):
            step = MAKE.step(dtype, layer).with_input(OUTPUT, fill=Gradients())
            yield MAKE.case("large", f"unrelated-output-beta-{beta:g}-{number}", [step], spec.GIVEN_OUTPUT)
    for dtype, layer in product(DTYPES[1:], SHARP):  # without the second sum, only the power's error is left
        step = MAKE.step(dtype, layer).with_input(OUTPUT, fill=Constant(0))
        yield MAKE.case("large", f"output-of-zeros-radius-{layer.depth_radius}", [step], spec.GIVEN_OUTPUT)
    nans = ((0, 0, 1, 0), math.nan), ((0, 1, 3, 9), math.nan), ((0, 1, 5, -1), math.nan)
    for dtype in DTYPES:
        is_half = dtype == "float16"
        changes: dict[str, tuple[int, dict[str, Any]]] = {
            "gradients-mostly-zero": (GRADS, {"fill": Rectified(0.05)}),
            "gradients-ones": (GRADS, {"fill": Constant(1)}),
            "gradients-constant": (GRADS, {"fill": Constant(0.125)}),
            "gradients-wide": (GRADS, {"fill": Wide(-6, 4) if is_half else Wide(-20, 20)}),
            "gradients-tiny": (GRADS, {"fill": Wide(-16, -14) if is_half else Wide(-70, -60)}),
            "image-mostly-zero": (IMAGE, {"fill": Rectified(0.3)}),
            "nan-gradients": (GRADS, {"spots": nans}),
            "nan-outputs": (OUTPUT, {"spots": nans}),
        }
        for name, (position, change) in changes.items():
            step = MAKE.step(dtype, Layer(ALIGNED, beta=next(betas))).with_input(position, **change)
            yield MAKE.case("large", name, [step], spec.LOCALITY if "spots" in change else spec.FORMULA)


def hazards() -> Iterator[Case]:
    """NaN in the image spoils both sums. In the other inputs it reaches the second alone, and only one radius."""
    place = 0, 0, 0, 2
    for dtype in DTYPES:
        step = MAKE.step(dtype, SMALL)
        for name, (position, value) in {
            "nan-gradient": (GRADS, math.nan),
            "inf-gradient": (GRADS, math.inf),
            "nan-output": (OUTPUT, math.nan),
        }.items():
            yield MAKE.case("edge", name, [step.with_input(position, spots=((place, value),))], spec.LOCALITY)
        unrelated = step.with_input(IMAGE, spots=((place, math.nan),)).with_input(OUTPUT, fill=Uniform())
        yield MAKE.case("edge", "nan-image-with-finite-output", [unrelated], spec.LOCALITY)
        masked = step.with_input(GRADS, spots=((place, 0),)).with_input(OUTPUT, spots=((place, math.nan),))
        yield MAKE.case("edge", "nan-output-with-zero-gradient", [masked], spec.ZERO)


def errors() -> Iterator[Case]:
    valid = MAKE.step("float32", Layer((1, 2, 3, 4)))
    plain = valid.with_input(OUTPUT, fill=Uniform())
    for position, input in enumerate(spec.INPUTS):
        for name, (rule, step) in {
            "broadcast": (spec.SHAPES, plain.with_input(position, shape=(1, 1, 3, 4))),
            "transposed": (spec.SHAPES, plain.with_input(position, shape=(1, 3, 2, 4))),
            "deeper": (spec.SHAPES, plain.with_input(position, shape=(1, 2, 3, 5))),
            "more-images": (spec.SHAPES, plain.with_input(position, shape=(2, 2, 3, 4))),
            "taller": (spec.SHAPES, plain.with_input(position, shape=(1, 3, 3, 4))),
            "wider": (spec.SHAPES, plain.with_input(position, shape=(1, 2, 4, 4))),
            "rank-5": (spec.SHAPES, plain.with_input(position, shape=(1, 2, 3, 4, 1))),
            "rank-3": (spec.SHAPES, plain.with_input(position, shape=(2, 3, 4))),
            "float16": (spec.DTYPE, plain.with_input(position, dtype="float16")),
        }.items():
            yield MAKE.case("errors", f"{input}-{name}", [valid, step], rule)
