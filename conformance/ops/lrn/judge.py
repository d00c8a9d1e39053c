"""Judges LRN, with all that LRNGrad's judge shares."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from opconform.backends.arrays import Array, dtype_name, to_tensor, view
from opconform.backends.numpy.response_normalization import blocks, energies, map_blocks, scales
from opconform.spec import Rule, Tensor
from opconform.spec import lrn as spec
from opconform.spec.arithmetic import FLOAT64, FORMATS, Real
from opconform.spec.tensor import Index, indices

from ...case import Call, Outputs, Tensors
from ...elementwise import compare, expectation
from ...judge import EMPTY_RESULT, Accuracy, Deviation, Judge, Trait
from ...precision import STRICT, Arithmetic
from .bound import Expected, Limits, Scales, expect
from .portable import portable_scales


@dataclass
class NormalizationJudge(Judge):
    formula: Rule
    locality: Rule
    image: int
    """Which input is normalised."""
    expect: Callable[[list[Array], spec.Attrs, Limits, Scales], Expected]

    @abstractmethod
    def elements(self, inputs: Sequence[Tensor], attrs: spec.Attrs, indices: Iterable[Index]) -> list[Real]:
        """The spec's unrounded outputs."""

    def golden(self, call: Call, level: str) -> Tensors:
        image = call.inputs[self.image]
        values = self.elements(list(map(to_tensor, call.inputs)), call.typed_attrs, indices(image.shape))
        output, exact = (
            np.array([FORMATS[dtype].round(value) for value in values], dtype).reshape(image.shape)
            for dtype in (dtype_name(image.dtype), "float64")
        )
        return {"output": output, **self._expectation(call, STRICT, portable_scales), "exact": exact}

    def reference(self, call: Call, arithmetic: Arithmetic) -> Tensors:
        return self._expectation(call, arithmetic, scales)

    def _expectation(self, call: Call, arithmetic: Arithmetic, scales: Scales) -> Tensors:
        image = call.inputs[self.image]
        limits = Limits.of(dtype_name(image.dtype), arithmetic)
        exact, bound, nan_permitted = np.empty(image.shape), np.empty(image.shape), np.empty(image.shape, bool)
        for exact_block, bound_block, nan_block, *inputs in blocks(exact, bound, nan_permitted, *call.inputs):
            expected = self.expect([each.astype(np.float64) for each in inputs], call.typed_attrs, limits, scales)
            exact_block[...], bound_block[...], nan_block[...] = expected
            bound_block[np.isnan(bound_block)] = np.inf
        if not _are_finite(call.typed_attrs):
            bound[...] = np.inf
        return expectation(exact, bound, nan_permitted)

    def exact_at(self, call: Call, indices: Sequence[Index]) -> list[float]:
        return list(map(FLOAT64.round, self.elements(list(map(view, call.inputs)), call.typed_attrs, indices)))

    def check(self, call: Call, outputs: Outputs, expected: Tensors) -> Accuracy:
        try:
            return compare(outputs[0], call.inputs[self.image].dtype, expected, self.formula)
        except Deviation as deviation:
            if (index := deviation.index) and np.isnan(outputs[0][index]) and np.isfinite(expected["exact"][index]):
                squares = [np.square(each[index[:3]]) for each in call.inputs]
                if not np.isfinite(squares).all():  # the NaN has a source in its pixel, outside its window
                    deviation.rule = self.locality
            raise

    def may_refuse(self, call: Call) -> bool:
        attrs = call.typed_attrs

        def undefined(x: Array) -> Array:
            # The margin covers float64's error in a sum of up to 2^22 squares.
            term = attrs.alpha * energies(x, attrs, np.float64)
            return attrs.bias + term * (1 - np.sign(term) * 2.0**-30) <= 0

        return not _are_finite(attrs) or bool(map_blocks(undefined, [call.inputs[self.image]], bool).any())

    def traits(self, call: Call) -> dict[str, Trait]:
        attrs, image = call.typed_attrs, call.inputs[self.image]
        depth = image.shape[-1]
        return {
            "depth": depth,
            "depth_radius": attrs.depth_radius,
            "an odd depth_radius": attrs.depth_radius % 2 == 1,
            "a window wider than the depth": 2 * attrs.depth_radius + 1 > depth,
            "a depth that is a multiple of 8": depth % 8 == 0,
            "bias": attrs.bias,
            "a fractional bias": attrs.bias % 1 != 0,
            "alpha": attrs.alpha,
            "beta": attrs.beta,
            "beta 0.5": attrs.beta == 0.5,
            "beta 0.75": attrs.beta == 0.75,
            "beta 1": attrs.beta == 1,
            "beta 0.5 or 1": attrs.beta in (0.5, 1),
            "batch size": image.shape[0],
            "pixels": math.prod(image.shape[:3]),
            "elements": image.size,
            EMPTY_RESULT: image.size == 0,
            "NaN or an infinity": not all(np.isfinite(each).all() for each in call.inputs),
        }

    def axes(self, call: Call) -> tuple[str, ...]:
        return "image", "row", "column", "channel"


def _are_finite(attrs: spec.Attrs) -> bool:
    return all(map(math.isfinite, (attrs.bias, attrs.alpha, attrs.beta)))


class LRNJudge(NormalizationJudge):
    def elements(self, inputs: Sequence[Tensor], attrs: spec.Attrs, indices: Iterable[Index]) -> list[Real]:
        return [spec.element(inputs[0], attrs, index) for index in indices]


JUDGE = LRNJudge(spec.FORMULA, spec.LOCALITY, image=0, expect=expect)
