"""`opconform export` and `opconform check`, with a program that knows only the documented formats."""

import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors
from safetensors.numpy import save_file

from opconform.backends import load
from opconform.conformance.files import MAX_FILE_BYTES

FEW = ("--op", "lrn", "--level", "errors", "--dtype", "float32")
DTYPES = {"F": "float", "BF": "bfloat", "I": "int", "U": "uint", "BOOL": "bool"}


def read_tensors(path):
    def array(entry):
        letters = entry["dtype"].rstrip("0123456789")
        dtype = DTYPES[letters] + entry["dtype"][len(letters) :]
        return np.frombuffer(entry["data"], dtype).reshape(entry["shape"])

    return {name: array(entry) for name, entry in safetensors.deserialize(path.read_bytes())}


def unspelled(value):
    if value in ("NaN", "Infinity", "-Infinity"):
        return float(value)
    if isinstance(value, list):
        return list(map(unspelled, value))
    return int(value) if isinstance(value, str) and value.lstrip("-").isdigit() else value


def answer(functions, **description):
    Path("cases/backend.json").write_text(json.dumps(description))
    for entry in json.loads(Path("cases/export.json").read_text())["cases"]:
        folder = Path("cases", entry["id"])
        case = json.loads((folder / "case.json").read_text(), parse_constant=pytest.fail)
        for call in case["calls"] if case["op"] in functions else ():
            inputs = read_tensors(folder / call["inputs"])
            attrs = {name: unspelled(value) for name, value in call["attrs"].items()}
            try:
                result = functions[case["op"]](*(inputs[name] for name in case["input_names"]), **attrs)
            except Exception as error:
                status = "unsupported" if isinstance(error, NotImplementedError) else "refused"
                (folder / call["status"]).write_text(json.dumps({"status": status, "message": str(error)}))
            else:
                outputs = result if isinstance(result, tuple) else [result]
                arrays = [np.array(each, order="C") for each in outputs]
                save_file(dict(zip(case["output_names"], arrays)), folder / call["outputs"])


@pytest.fixture
def victim(opconform):
    """The paths of one case's files, in an export that is answered rightly."""
    opconform("export", "cases", *FEW)
    answer(vars(load("numpy")))
    case = json.loads(Path("cases/export.json").read_text())["cases"][0]["id"]
    valid, invalid = json.loads(Path("cases", case, "case.json").read_text())["calls"]
    names = {"outputs": valid["outputs"], "inputs": valid["inputs"], "no status": valid["status"]}
    names |= {"status": invalid["status"], "case": "case.json"}
    return {"id": case} | {key: Path("cases", case, name) for key, name in names.items()}


def test_check_gives_the_report_of_a_live_run(opconform, backend):
    body = """
        if x.dtype != 'float32': raise NotImplementedError('float32 only')
        y = load('numpy').lrn(x, **attrs | {'alpha': attrs['alpha'] / (2 * attrs['depth_radius'] + 1)})
    """
    chosen = ("--op", "lrn", "--level", "core", "--level", "errors")
    live = opconform("run", "--backend", backend(body), *chosen)
    opconform("export", "cases", *chosen)
    answer(runpy.run_path("kernel.py"), name="kernel.py", ops=["lrn"])
    checked = opconform("check", "cases")

    assert checked.status == live.status == 1
    assert checked.report["findings"] == live.report["findings"]
    assert live.report["findings"][0]["matches"]
    assert [each | {"rerun": ""} for each in checked.report["results"]] == [
        each | {"rerun": ""} for each in live.report["results"]
    ]
    failure = next(each for each in checked.report["results"] if each["verdict"] == "fail")
    assert opconform(*failure["rerun"].split()[1:]).report["results"] == [failure]


@pytest.mark.parametrize("chosen", [("--level", "defaults"), ("-k", "seeds-extreme"), ("--op=lrn", "--level=edge")])
def test_every_op_and_spelled_number_survives_the_files(opconform, chosen):
    opconform("export", "cases", *chosen)
    answer(vars(load("numpy")))
    checked = opconform("check", "cases")
    assert (checked.status, {result["verdict"] for result in checked.results.values()}) == (0, {"pass"})


def test_a_program_declares_its_ops_version_and_claims(opconform):
    opconform("export", "cases", "--op", "lrn", "--op", "conv2d", "-k", "defaults/")
    answer({"lrn": load("numpy").lrn}, ops=["LRN"])
    assert opconform("check", "cases").status == 1
    answer({}, name="port", version="2", ops=["LRN"], claims=["Defaults"])
    checked = opconform("check", "cases")
    assert (checked.status, checked.report["backends"][0]["version"]) == (0, "2")
    verdicts = {(each["backend"], each["op"], each["verdict"]) for each in checked.results.values()}
    assert verdicts == {("port", "lrn", "pass"), ("port", "conv2d", "unsupported")}


def grow(path):
    with path.open("r+b") as file:
        file.truncate(MAX_FILE_BYTES + 1)


def link_out(path):
    path.symlink_to(path.rename("elsewhere").resolve())


DAMAGE = {
    "no outputs": ("outputs", Path.unlink, "there is no"),
    "no refusal": ("status", Path.unlink, "there is no"),
    "another export's answer": ("outputs", lambda p: p.rename(p.with_name("answer-1-0.safetensors")), "another export"),
    "truncated": ("outputs", lambda path: path.write_bytes(path.read_bytes()[:-3]), "not a whole safetensors"),
    "empty": ("outputs", lambda path: path.write_bytes(b""), "not a whole safetensors"),
    "vast header": ("outputs", lambda path: path.write_bytes(b"\xff" * 64), "not a whole safetensors"),
    "oversized": ("outputs", grow, "the limit is"),
    "misnamed tensor": ("outputs", lambda path: save_file({"y": np.ones(1)}, path), "required output"),
    "link": ("outputs", link_out, "does not lead into"),
    "both answers": ("no status", lambda path: path.write_text('{"status": "refused"}'), "only one"),
    "cut JSON": ("status", lambda path: path.write_text('{"status": "ref'), "not valid JSON"),
    "deep JSON": ("status", lambda path: path.write_text("[" * 10**5), "nested too deeply"),
    "unknown status": ("status", lambda path: path.write_text('{"status": "pass"}'), "the valid ones"),
    "unknown key": ("status", lambda path: path.write_text('{"state": "refused"}'), "'state'"),
    "two statuses": ("status", lambda p: p.write_text('{"status": "crashed", "status": "refused"}'), "repeats"),
    "other inputs": ("inputs", lambda path: save_file({"input": np.ones(1)}, path), "has changed"),
    "other attributes": ("case", lambda p: p.write_text(p.read_text().replace('"bias":', '"bias":-')), "has changed"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_bad_file_is_named_and_never_passes(opconform, victim, damage):
    file, change, message = DAMAGE[damage]
    change(victim[file])
    Path("known.txt").write_text("*  # even this excuses no bad file")
    checked = opconform("check", "cases", "--known-failures", "known.txt")
    result = checked.results.pop(victim["id"])
    assert (checked.status, result["verdict"], "known" in result) == (1, "fail", False)
    assert message in result["message"]
    assert victim[file].name in checked.text
    assert {result["verdict"] for result in checked.results.values()} == {"pass"}


@pytest.mark.parametrize(
    ("status", "verdict"), [("Refused", "pass"), ("unsupported", "unsupported"), ("crashed", "crash"), ("timeout",) * 2]
)
def test_statuses_as_windows_writes_them(opconform, victim, status, verdict):
    victim["status"].write_text(f'\r\n{{"status": "{status}",\r\n"log": "words"}}\r\n', encoding="utf-8-sig")
    result = opconform("check", "cases").results[victim["id"]]
    assert (result["verdict"], result.get("log")) == (verdict, "words" if verdict in ("crash", "timeout") else None)


@pytest.mark.parametrize("change", [{"digest": "0" * 12}, {"id": "lrn/errors/float32/retired"}, {"id": "../../x"}])
def test_an_export_outlives_a_change_to_the_cases(opconform, victim, change):
    index = json.loads(Path("cases/export.json").read_text())
    index["cases"][0] |= change
    Path("cases/export.json").write_text(json.dumps(index))
    checked = opconform("check", "cases")
    assert (checked.status, checked.report["complete"]) == (1, False)
    assert f"export them again):\n  {index['cases'][0]['id']}" in checked.text
    assert [result["verdict"] for result in checked.results.values()] == ["pass"] * (len(index["cases"]) - 1)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("export.json", '{"format": 2}', "upgrade"),
        ("export.json", '{"format": 1, "cases": [3]}', "damaged"),
        ("backend.json", '{"claims": ["fast"]}', "can claim"),
        ("backend.json", '{"ops": ["relu"]}', "unknown op"),
        ("backend.json", '{"version": 1}', "version"),
    ],
)
def test_a_bad_index_or_description_is_a_set_up_error(opconform, victim, name, content, message):
    Path("cases", name).write_text(content)
    checked = opconform("check", "cases")
    assert checked.status == 2
    assert name in checked.text
    assert message in checked.text


def test_export_leaves_a_used_folder_alone(opconform, victim):
    before = sorted(Path("cases").rglob("*"))
    assert opconform("export", "cases", *FEW).status == 2
    assert opconform("export", "cases/export.json", *FEW).status == 2
    assert sorted(Path("cases").rglob("*")) == before
    shutil.rmtree("cases")
    assert "not an export" in opconform("check", "cases").text
