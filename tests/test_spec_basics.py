import ast
import dataclasses
import math
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opconform import spec
from opconform.backends.arrays import round_to
from opconform.spec import InvalidArgument, conv2d, fractional_max_pool, lrn
from opconform.spec.arithmetic import BFLOAT16, FLOAT16, FLOAT32, FLOAT64, exact_dot, mp

seeded = settings(derandomize=True, database=None, deadline=None)
ROOT = Path(__file__).parent.parent


@seeded
@given(st.floats(allow_nan=False) | st.floats(-1e5, 1e5) | st.floats(-1e-37, 1e-37))
def test_rounding_agrees_with_numpy_for_every_kind_of_number(value):
    for format in (FLOAT16, BFLOAT16, FLOAT32, FLOAT64):
        rounded = float(round_to(np.array(value), format.name))
        assert format.round(value) == format.round(mp.mpf(value)) == rounded
        if math.isfinite(value):
            assert format.round(Fraction(value)) == rounded


def test_rounding_happens_once():
    tie = 1 + Fraction(1, 2**24)
    assert FLOAT32.round(tie) == 1
    assert FLOAT32.round(tie + Fraction(1, 2**200)) == 1 + 2**-23
    assert float(round_to(np.array(1 + 2**-8 + 2**-40), "bfloat16")) == 1 + 2**-7
    assert (FLOAT16.round(65519.99), FLOAT16.round(65520), FLOAT64.round(-(10**400))) == (65504, math.inf, -math.inf)


@seeded
@given(st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 2), max_size=6))
def test_dot_product_is_exact(pairs):
    assert exact_dot(pairs) == sum(Fraction(a) * Fraction(b) for a, b in pairs)


def test_attrs_are_immutable_and_chain():
    first = lrn.Attrs()
    second = first.replace(depth_radius=2).replace(alpha=0.1)
    assert dataclasses.astuple(first) == (5, 1, 1, 0.5)
    assert dataclasses.astuple(second) == (2, 1, float(np.float32(0.1)), 0.5)
    with pytest.raises(dataclasses.FrozenInstanceError):
        first.bias = 2


def test_lists_and_arrays_work_as_tuples_do():
    attrs = {conv2d.Attrs(strides, "SAME") for strides in ([1, 2, 2, 1], (1, 2, 2, 1), np.array([1, 2, 2, 1]))}
    assert len(attrs) == 1


@pytest.mark.parametrize("wrong", [{"seed": 2**63}, {"seed": 1.5}, {"overlapping": "no"}, {"pooling_ratio": 1.5}])
def test_an_attribute_of_the_wrong_type_is_named(wrong):
    with pytest.raises(InvalidArgument, match=rf"attribute\.type: .*{next(iter(wrong))}="):
        fractional_max_pool.Attrs(**{"pooling_ratio": (1, 2, 2, 1)} | wrong)


def imported_by(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module


def test_imports_run_one_way():
    assert {name.split(".")[0] for name in imported_by("spec")} - sys.stdlib_module_names == {"mpmath"}
    assert not [name for name in imported_by("backends") if name.startswith("opconform.conformance")]


def test_every_op_has_the_same_parts():
    for name, module in spec.OPS.items():
        assert all(hasattr(module, part) for part in (name, "NAME", "INPUTS", "OUTPUTS", "DTYPES", "Attrs", "validate"))
