"""Each adapter on a few calls. Run as a script, this file is the process of its own that each one gets."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from opconform.backends import Unavailable, adapters, load
from opconform.backends.registry import RUNTIMES
from opconform.conformance.pages.traced import load_traced

EXAMPLE = Path(__file__).parents[1] / "examples" / "converter" / "xnnpack.py"
FINDINGS = Path(__file__).parents[1] / "reports" / "findings"
SAMPLER = "parameterized_truncated_normal"

ALL = set(RUNTIMES)
EAGER = {"tensorflow", "tensorflow-onednn"}
TENSORFLOW = EAGER | {"tensorflow-xla"}
CONVERTERS = {"openvino-tf", "litert"}


def numbers(*shape, dtype="float32"):
    """Small whole numbers, so that every dtype holds a convolution of them exactly."""
    return np.random.default_rng(shape).integers(-3, 4, shape).astype(dtype)


def conv2d(input=(2, 7, 6, 4), filter=(3, 2, 4, 6), dtype="float32", **attrs):
    inputs = [numbers(*input, dtype=dtype), numbers(*filter, dtype=dtype)]
    return "conv2d", inputs, {"strides": (1, 1, 1, 1), "padding": "VALID"} | attrs


def sampler(*parameters, shape=(2, 50), **attrs):
    return SAMPLER, [np.array(shape, "int32"), *(np.array(value, "float32") for value in parameters)], attrs


IMAGE = numbers(2, 3, 4, 7)
LRN = {"depth_radius": 2, "bias": 2.0, "alpha": 0.3, "beta": 0.75}
GRADS = numbers(7, 4, 3, 2).T.copy()

# A call, and the runtimes whose result must be the spec's. The others must find it unsupported.
VALID = {
    "strided SAME": (conv2d(padding="SAME", strides=(1, 3, 2, 1), filter=(4, 3, 4, 6)), ALL),
    "SAME": (conv2d(padding="SAME"), ALL),
    "dilated groups": (conv2d(filter=(3, 2, 2, 6), dilations=(1, 2, 3, 1)), ALL),
    "uneven padding": (conv2d(padding="EXPLICIT", explicit_paddings=[0, 0, 1, 2, 3, 0, 0, 0]), ALL),
    "NCHW": (conv2d(input=(2, 4, 7, 6), data_format="NCHW", strides=(1, 1, 2, 1)), ALL - {"tensorflow"}),
    "bfloat16": (conv2d(dtype="bfloat16"), ALL - {"onnxruntime", "litert"}),
    "float64": (conv2d(dtype="float64"), ALL - {"onnxruntime", "litert"}),
    "no images": (conv2d(input=(0, 7, 6, 4), filter=(1, 1, 4, 4)), ALL),
    "no float64 images": (conv2d(input=(0, 7, 6, 4), dtype="float64"), ALL - {"onnxruntime", "litert"}),
    "lrn": (("lrn", [IMAGE], LRN), ALL - {"jax"}),
    "lrn's defaults": (("lrn", [IMAGE], {"depth_radius": 2}), ALL - {"jax"}),
    "lrn_grad": (("lrn_grad", [GRADS, IMAGE, load("spec").lrn(IMAGE, **LRN)], LRN), TENSORFLOW | {"torch"}),
    "another output_image": (("lrn_grad", [GRADS, IMAGE, load("spec").lrn(IMAGE, **LRN) * 1.0001], LRN), TENSORFLOW),
    "pooling": (
        ("fractional_max_pool", [IMAGE], {"pooling_ratio": (1, 1.4, 1.3, 1), "deterministic": True, "seed": 3}),
        EAGER,
    ),
    "instance norm": (
        ("quantized_instance_norm", [np.uint8([0, 10, 20, 70]).reshape(1, 1, 4, 1), np.float32(0), np.float32(9)], {}),
        EAGER,
    ),
}
# A call, and the runtimes that can be asked, and refuse. For the others it must be unsupported, never a refusal.
INVALID = {
    "channels": (conv2d(filter=(3, 2, 3, 6)), ALL - CONVERTERS),
    "zero stride": (conv2d(strides=(1, 0, 1, 1)), ALL - CONVERTERS),
    "rank 3": (conv2d(input=(7, 6, 4)), TENSORFLOW),
    "three strides": (conv2d(strides=(1, 1, 1)), TENSORFLOW),
    "unknown padding": (conv2d(padding="FULL"), TENSORFLOW),
    "unknown data_format": (conv2d(data_format="HWCN"), TENSORFLOW),
    "lrn of rank 3": (("lrn", [IMAGE[0]], {}), TENSORFLOW),
    "too many bounds": (sampler(0, 1, [-1, -2, -3], 1), TENSORFLOW),
}


def outcome(backend, op, inputs, attrs):
    try:
        outputs = getattr(backend, op)(*inputs, **attrs)
    except NotImplementedError as error:
        return "unsupported" if str(error) else "unsupported, with no reason"
    except Exception:
        return "refused"
    expected = getattr(load("spec"), op)(*inputs, **attrs)
    for got, wanted in zip(outputs, expected, strict=True) if isinstance(expected, tuple) else [(outputs, expected)]:
        if not isinstance(got, np.ndarray) or (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
            return f"gave {got!r:.200}"
        if not np.allclose(got.astype(float), wanted.astype(float), rtol=1e-5, atol=1e-6):
            return "wrong values"
    return "agrees"


def unavailable(name):
    try:
        load(name)
    except Unavailable as error:
        return str(error)
    return "available"


def observe(runtime):
    backend = load(runtime)

    def draw(seed, seed2):
        op, inputs, attrs = sampler(0, 1, [-1, 2], [0.5, 3], seed=seed, seed2=seed2)
        try:
            return getattr(backend, op)(*inputs, **attrs).tolist()
        except NotImplementedError:
            return None

    seen = {
        "about": {name: getattr(backend, name) for name in ("VERSION", "ROUTE", "SETTINGS", "CLAIMS")},
        "outcomes": {name: outcome(backend, *call) for name, (call, _) in (VALID | INVALID).items()},
        "draws": [draw(*seeds) for seeds in [(1, 2), (1, 2), (1, 2 + 2**40), (0, 0), (0, 0)]],
        "unknown device": unavailable(f"{runtime}@abacus"),
    }
    if runtime not in CONVERTERS:  # which are given the batch stride, and answer for it
        seen["batch stride"] = outcome(backend, *conv2d(strides=(2, 1, 1, 1)))
    if runtime not in TENSORFLOW:
        seen["fractional radius"] = outcome(backend, "lrn", [IMAGE], {"depth_radius": 1.7})
    if runtime in TENSORFLOW:
        seen["other mode"] = unavailable("tensorflow" if runtime == "tensorflow-onednn" else "tensorflow-onednn")
    if runtime == "litert":
        seen["example"] = [outcome(load(str(EXAMPLE)), *VALID[name][0]) for name in ("SAME", "lrn", "float64")]
    return seen


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_adapter(runtime, tmp_path):
    """One test a runtime, so that no process is started twice, however the tests are shared out."""
    if reason := adapters.missing(runtime):
        pytest.skip(reason)
    home = tmp_path / "home"
    home.mkdir()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    command = [sys.executable, __file__, runtime, tmp_path / "seen.json"]
    subprocess.run(command, env=environment | {"HOME": str(home)}, check=True)
    seen = json.loads((tmp_path / "seen.json").read_text())

    expected = {name: "agrees" if runtime in able else "unsupported" for name, (_, able) in VALID.items()}
    expected |= {name: "refused" if runtime in asked else "unsupported" for name, (_, asked) in INVALID.items()}
    assert seen["outcomes"] == expected
    if runtime not in CONVERTERS:
        assert seen["batch stride"] == ("refused" if runtime in TENSORFLOW else "unsupported")
    if runtime not in TENSORFLOW:
        assert seen["fractional radius"] == "unsupported"

    check_draws(runtime, *seen["draws"])

    about = seen["about"]
    assert all(
        text and isinstance(text, str) for text in [about["VERSION"], about["ROUTE"], *about["SETTINGS"].values()]
    )
    assert about["SETTINGS"]["device"].lower().startswith("cpu")
    assert ("defaults" in about["CLAIMS"], "stream" in about["CLAIMS"]) == (runtime in TENSORFLOW, runtime in EAGER)

    assert "abacus" in seen["unknown device"]
    if runtime in TENSORFLOW:
        assert "already imported" in seen["other mode"]
    if runtime == "litert":
        assert seen["example"] == ["agrees", "agrees", "unsupported"]
    if runtime in ("onnxruntime", "openvino"):  # with telemetry on, each keeps an identifier there
        assert [path for path in home.rglob("*") if path.is_file()] == []


def check_draws(runtime, first, same_seeds, other_seeds, unseeded, unseeded_again):
    assert (first is not None) == (runtime in TENSORFLOW | {"torch", "jax"})
    if first is None:
        return
    assert np.shape(first) == (2, 50)
    assert -1 <= min(first[0]) < max(first[0]) <= 0.5
    assert 2 <= min(first[1]) < max(first[1]) <= 3
    assert first != other_seeds
    assert unseeded != unseeded_again
    if runtime != "tensorflow-xla":  # which ignores its seeds
        assert first == same_seeds


def test_a_missing_runtime_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "ai_edge_litert", None)
    with pytest.raises(Unavailable, match=r"needs ai_edge_litert.*opconform\[litert\]"):
        load("litert")


def test_asking_what_is_missing_imports_no_runtime():
    script = (
        "import sys; from opconform.backends import adapters, registry\n"
        "for runtime in registry.RUNTIMES: adapters.missing(runtime)\n"
        "assert not {'tensorflow', 'torch', 'jax', 'onnx', 'onnxruntime', 'openvino'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_every_published_finding_has_a_script_of_its_own_that_needs_no_opconform():
    findings = load_traced(FINDINGS)
    assert sorted(finding.script for finding, _ in findings) == sorted(path.name for path in FINDINGS.glob("*.py"))
    for finding, script in findings:
        assert set(finding.backends) <= ALL
        assert "opconform" not in script


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(json.dumps(observe(sys.argv[1])))
