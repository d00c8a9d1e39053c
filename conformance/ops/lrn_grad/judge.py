"""Judges LRNGrad."""

from collections.abc import Iterable, Sequence

from opconform.spec import Tensor
from opconform.spec import lrn_grad as spec
from opconform.spec.arithmetic import Real
from opconform.spec.lrn import Attrs
from opconform.spec.tensor import Index

from ..lrn.judge import NormalizationJudge
from .bound import expect


class LRNGradJudge(NormalizationJudge):
    def elements(self, inputs: Sequence[Tensor], attrs: Attrs, indices: Iterable[Index]) -> list[Real]:
        g, x, y = inputs
        base = spec.bases(x, attrs)
        return [spec.element(g, x, y, attrs, base, index) for index in indices]


JUDGE = LRNGradJudge(spec.FORMULA, spec.LOCALITY, image=1, expect=expect)
