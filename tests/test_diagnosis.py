"""The diagnosis, on kernels that are written here and not taken from the catalogue."""

from functools import cache

import numpy as np
import pytest

from opconform.backends import load
from opconform.conformance.diagnosis import diagnose
from opconform.conformance.ops import OPS
from opconform.conformance.outcome import attempt_all
from opconform.conformance.precision import STRICT
from opconform.conformance.record import Record
from opconform.conformance.trial import Trial

conv2d = load("numpy").conv2d


@cache
def trials(op, levels):
    return {case.id: Trial.of(case) for case in OPS[op].cases if case.level in levels}


@np.errstate(all="ignore")
def findings_of(kernel, op="conv2d", levels=("core", "errors")):
    chosen = trials(op, levels)
    records = [Record.of("mine", trial, attempt_all(kernel, trial.calls)) for trial in chosen.values()]
    return diagnose(records, STRICT, chosen.__getitem__)


def spoil_last_row(output, attrs):
    output[:, -1:] += output.dtype.type(1000) * (attrs["data_format"] == "NHWC")
    output[:, :, -1:] += output.dtype.type(1000) * (attrs["data_format"] == "NCHW")
    return output


def test_a_sound_kernel_has_no_findings():
    assert findings_of(conv2d) == []


def test_a_condition_and_a_place_are_found():
    def kernel(x, w, **attrs):
        output = conv2d(x, w, **attrs)
        return spoil_last_row(output, attrs) if attrs["padding"] == "SAME" and max(attrs["dilations"]) > 1 else output

    (finding,) = findings_of(kernel)
    assert finding.condition.startswith("only with padding SAME and dilation above 1 (")
    assert finding.location == "the errors lie in the last row"
    assert (finding.matches, finding.passes_under) == ("", "")


def test_low_precision_is_named_with_the_arithmetic_that_allows_it():
    def kernel(x, w, **attrs):
        if x.dtype != "float32" or w.dtype != "float32":
            return conv2d(x, w, **attrs)
        narrow = (each.astype("bfloat16").astype("float64") for each in (x, w))
        return conv2d(*narrow, **attrs).astype("float32")

    (finding,) = findings_of(kernel)
    assert (finding.fault, finding.passes_under) == ("inputs_in_bfloat16", "bfloat16")
    assert finding.condition.startswith("only with dtype float32")


def test_three_faults_read_as_three_findings():
    def kernel(x, w, **attrs):
        output = conv2d(x, w, **attrs)
        if attrs["padding"] == "EXPLICIT":
            raise ValueError("not yet")
        if x.dtype == "float64":
            return conv2d(x.astype("float32"), w.astype("float32"), **attrs).astype("float64")
        return spoil_last_row(output, attrs) if x.dtype == "int32" else output

    findings = findings_of(kernel)
    assert sorted(finding.fault for finding in findings) == ["", "explicit_refused", "float64_in_float32"]
    assert "dtype int32" in next(finding.condition for finding in findings if not finding.fault)


def test_a_wrong_maximum_is_named_under_a_generator_that_the_catalogue_lacks():
    def kernel(value, **attrs):
        output, rows, columns = load("numpy").fractional_max_pool(value, **attrs)
        return np.maximum(output, 0), rows, columns

    findings = findings_of(kernel, "fractional_max_pool", ("core", "edge"))
    assert [finding.fault for finding in findings] == ["starts_at_zero"]


def test_an_ignored_attribute_is_not_taken_for_a_rounded_one():
    findings = findings_of(lambda x, **attrs: load("numpy").lrn(x, **attrs | {"bias": 1}), "lrn")
    assert [finding.fault for finding in findings] == ["bias_ignored"]


@pytest.mark.parametrize("seed", range(3))
def test_nothing_is_said_of_failures_that_come_at_random(seed):
    random = np.random.default_rng(seed)

    def kernel(x, w, **attrs):
        output = conv2d(x, w, **attrs)
        if random.random() < 0.1:
            output.flat[random.integers(output.size)] += 1000
        return output

    (finding,) = findings_of(kernel)
    assert finding.clues() == []
