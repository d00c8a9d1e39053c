import json
import shutil

import jsonschema
import numpy as np
import pytest
from safetensors.numpy import load_file

from opconform.backends import load
from opconform.conformance import reference
from opconform.conformance.cli import main
from opconform.conformance.errors import SetupError
from opconform.conformance.goldens import store
from opconform.conformance.ops import OPS
from opconform.conformance.precision import STRICT
from opconform.conformance.trial import Trial


def test_the_files_follow_their_schema_and_are_small():
    validator = jsonschema.Draft202012Validator(json.loads((store.FOLDER / "schema.json").read_text()))
    manifest = json.loads((store.FOLDER / "manifest.json").read_text())
    validator.validate(manifest)
    assert [entry["op"] for entry in manifest["ops"]] == list(OPS)
    for entry in manifest["ops"]:
        validator.validate(json.loads((store.FOLDER / entry["cases"]).read_text()))
    assert sum(path.stat().st_size for path in store.FOLDER.glob("*.*")) < 10_000_000


def test_a_kernel_can_be_judged_from_the_files_alone():
    index = json.loads((store.FOLDER / "conv2d.json").read_text())
    tensors = load_file(store.FOLDER / index["tensors"])
    calls = [call for case in index["cases"] if case["id"].startswith("conv2d/core/") for call in case["calls"]]
    assert len(calls) > 300
    for call in calls:
        output = load("numpy").conv2d(*(tensors[key] for key in call["inputs"].values()), **call["attrs"])
        expected = {name: tensors[key].astype(np.float64) for name, key in call["expected"].items()}
        assert (abs(output.astype(np.float64) - expected["exact"]) <= expected["bound"]).all()
        assert (abs(expected["output"] - expected["exact"]) <= expected["bound"]).all()


def flip_last_bit(path):
    data = path.read_bytes()
    path.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))


@pytest.mark.parametrize("name", ["manifest.json", "conv2d.json", "conv2d.safetensors"])
@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_text("[]"), flip_last_bit])
def test_a_damaged_file_is_an_error_and_no_verdict(name, damage, tmp_path, monkeypatch, request, capsys):
    folder = shutil.copytree(store.FOLDER, tmp_path / "goldens")
    damage(folder / name)
    monkeypatch.setattr(store, "FOLDER", folder)
    store.load.cache_clear()
    request.addfinalizer(store.load.cache_clear)
    assert main(["run", "--backend", "numpy", "-k", "conv2d/core/float32/valid-nhwc"]) == 2
    printed = capsys.readouterr()
    assert name in printed.err and not printed.out


def test_a_changed_case_needs_new_goldens():
    case = OPS["conv2d"].cases[0]
    changed = type(case)(case.op, case.level, case.dtype, case.name, (case.steps[0].with_input(0, variant=7),), ())
    with pytest.raises(SetupError, match="not made from the present case"):
        Trial.of(changed)


def test_a_reference_that_the_spec_does_not_vouch_for_gives_no_verdict():
    call = Trial.of(OPS["conv2d"].cases[0]).calls[0]
    with pytest.raises(SetupError, match="no verdict"):
        reference.vouched_reference(call, STRICT, {"offsets": [0], "exact": [123.0]})
