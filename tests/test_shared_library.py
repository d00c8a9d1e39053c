"""Users' shared libraries: the example, the header's layout, and each way in which a library can go wrong."""

import ctypes
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from opconform import spec
from opconform.backends import Unavailable, abi, load
from opconform.backends.misbehaviour import Misbehaviour
from opconform.backends.shared_library import PREFILLS

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")

EXAMPLE = (Path(__file__).parents[1] / "examples/c/my_lrn.c").read_text()
X = np.arange(-11, 13, dtype=np.float32).reshape(1, 2, 3, 4)
LRN = {"depth_radius": 1, "bias": 2.0, "alpha": 0.5, "beta": 0.75}
DESCRIBE = EXAMPLE[: EXAMPLE.index("/* Optional.")]


def kernel(op, body):
    return f"""opconform_status opconform_{op}(const opconform_tensor *inputs, const opconform_{op}_attrs *attrs,
        const opconform_tensor *outputs, char *message) {{ {body} }}"""


@pytest.fixture
def build(tmp_path):
    def build(source, *flags, compiler="cc"):
        library = tmp_path / "libmine.so"
        command = [compiler, "-shared", "-fPIC", f"-I{abi.HEADER.parent}", "-xc", *flags, "-", "-lm", "-o", library]
        subprocess.run(command, input=source, text=True, check=True)
        return load(str(library))

    return build


def changed(old, new):
    assert old in EXAMPLE
    return EXAMPLE.replace(old, new)


@pytest.mark.parametrize(("compiler", "flags"), [("cc", ["-std=c99"]), ("c++", ["-xc++", "-fvisibility=hidden"])])
def test_the_example_works(build, compiler, flags):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    backend = build(EXAMPLE, *flags, "-Wall", "-Wextra", "-pedantic", "-Werror", compiler=compiler)
    np.testing.assert_allclose(backend.lrn(X[..., ::-1], **LRN), load("spec").lrn(X[..., ::-1], **LRN), rtol=1e-6)
    assert backend.lrn(X[:0], **LRN).shape == (0, 2, 3, 4)
    assert (backend.VERSION, backend.CLAIMS) == ("1.0", ())
    assert not hasattr(backend, "conv2d")
    with pytest.raises(abi.Refused, match="depth_radius -1 is out of range"):
        backend.lrn(X, **LRN | {"depth_radius": -1})
    with pytest.raises(NotImplementedError, match="only float32"):
        backend.lrn(X.astype(np.float16), **LRN)


def test_the_loader_agrees_with_the_header(build):
    facts = {f"OPCONFORM_{name.upper()}": code for name, code in abi.DTYPE_CODES.items()}
    for name in ("ABI_VERSION", "MAX_RANK", "MESSAGE_SIZE", "OK", "REFUSED", "UNSUPPORTED", "OUT_OF_MEMORY"):
        facts[f"OPCONFORM_{name}"] = getattr(abi, name)
    structures = {f"opconform_{op}_attrs": abi.structure_type(module.Attrs) for op, module in spec.OPS.items()}
    for name, structure in (
        structures | {"opconform_tensor": abi.Tensor, "opconform_description": abi.Description}
    ).items():
        facts[f"sizeof({name})"] = ctypes.sizeof(structure)
        for field, kind in structure._fields_:
            facts[f"offsetof({name}, {field})"] = getattr(structure, field).offset
            facts[f"sizeof((({name} *)0)->{field})"] = ctypes.sizeof(kind)
    checks = "".join(f'_Static_assert({fact} == {value}, "{fact}");\n' for fact, value in facts.items())
    assert build(f"#include <stddef.h>\n{EXAMPLE}\n{checks}").VERSION == "1.0"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (changed("{OPCONFORM_ABI_VERSION,", "{99,"), "version 99 of opconform.h, not version 1"),
        (changed("*opconform_describe(", "*describe("), "does not export opconform_describe"),
        (changed("return &description", "return NULL"), "returned NULL"),
        (changed('"1.0", NULL', '"1.0", "defaults"'), "can claim only 'stream'"),
        (changed("powf(", "absent(").replace("#include <math.h>", "float absent(float, float);"), "absent"),
        (DESCRIBE, "exports no op"),
    ],
    ids=lambda value: value if len(value) < 50 else "",
)
def test_a_broken_library_is_unavailable(build, source, cause):
    with pytest.raises(Unavailable, match=cause):
        build(source)


def test_a_file_that_is_no_library_is_unavailable(tmp_path):
    with pytest.raises(Unavailable, match="there is no file"):
        load(str(tmp_path / "libmine.so"))
    (tmp_path / "libmine.so").write_text("text")
    with pytest.raises(Unavailable, match="cannot be loaded"):
        load(str(tmp_path / "libmine.so"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("channel < depth; channel++", "channel < depth - 1; channel++", r"6 of the 24 .* from \[0, 0, 0, 3\]"),
        ("y[channel] = ", "y[channel + 1] = y[channel] = ", "4 bytes past the end of output"),
        ("y[channel] = ", "y[channel - 2] = y[channel] = ", "8 bytes before the start of output"),
        ("y[channel] = ", "((float *)inputs->data)[24] = y[channel] = ", "4 bytes past the end of the input input"),
        ("outputs[0].rank = input->rank;", "", "rank -1"),
        ("= input->shape[axis]", "= -1", "the shape"),
        ("= input->shape[axis]", "= 1000", "the limit is"),
        ("(void)message;", "return 7;", "returned 7"),
    ],
)
def test_misbehaviour_is_named(build, old, new, message):
    with pytest.raises(Misbehaviour, match=message):
        build(changed(old, new)).lrn(X, **LRN)


def test_a_write_to_an_input_reaches_the_caller(build):
    x = X.copy()
    build(changed("y[channel] = ", "((float *)inputs->data)[0] = y[channel] = ")).lrn(x, **LRN)
    assert np.flatnonzero(x != X).tolist() == [0]


def test_a_library_is_judged_on_its_own_shapes(build):
    backend = build(changed("= input->shape[axis]", "= input->shape[3 - axis]"))
    assert backend.lrn(X, **LRN).shape == (4, 3, 2, 1)


def test_a_sum_into_an_uncleared_output_is_far_off(build):
    assert build(changed("y[channel] = ", "y[channel] += ")).lrn(X + 0.5, **LRN).min() > 1e30


def test_running_out_of_memory(build):
    with pytest.raises(MemoryError):
        build(changed("(void)message;", "return OPCONFORM_OUT_OF_MEMORY;")).lrn(X, **LRN)


def test_values_that_equal_the_prefills_are_not_unwritten(build):
    body = """for (int i = 0; i < 2; i++) ((char *)outputs[0].data)[i] = ((char *)inputs[0].data)[i];
        *(float *)outputs[1].data = *(float *)outputs[2].data = 0; return OPCONFORM_OK;"""
    backend = build(DESCRIBE + kernel("quantized_instance_norm", body))
    x = np.array(PREFILLS, np.uint8).reshape(1, 1, 1, 2)
    attrs = vars(spec.quantized_instance_norm.Attrs())
    y, y_min, _ = backend.quantized_instance_norm(x, np.float32(0), np.float32(1), **attrs)
    assert y.tolist() == x.tolist() and y_min.shape == ()


def test_the_library_gets_no_credit_for_the_loaders_work(build):
    refuse = "return OPCONFORM_REFUSED;"
    backend = build(DESCRIBE + kernel("lrn", refuse) + kernel("parameterized_truncated_normal", refuse))
    for x, attrs, reason in [
        (X[0], LRN, "no opconform_lrn_shapes"),
        (X, LRN | {"depth_radius": 1.5}, "cannot express"),
        (X.astype("U5"), LRN, "has no dtype"),
        (X, {"depth_radius": 1}, "no defaults of its own: give bias, alpha, beta"),
    ]:
        with pytest.raises(NotImplementedError, match=reason):
            backend.lrn(x, **attrs)

    def sample(*parameters):
        backend.parameterized_truncated_normal([2], *map(np.float64, parameters), seed=1, seed2=2)

    for invalid in [(0, [1, 0], -1, 1), (0, 1, 1, 1), (np.nan, 1, -1, 1), (np.inf, 1, 0, np.inf), (0, 1, 1e200, 2e200)]:
        with pytest.raises(NotImplementedError, match="not given invalid calls"):
            sample(*invalid)
    with pytest.raises(abi.Refused):
        sample(0, 1, -np.inf, [1, np.inf])


def test_attributes_arrive_unresolved(build):
    body = """snprintf(message, OPCONFORM_MESSAGE_SIZE, "%s %s %d %d %d", attrs->padding, attrs->data_format,
        (int)attrs->explicit_paddings.count, (int)attrs->strides.values[2], (int)outputs[0].shape[2]);
        return OPCONFORM_UNSUPPORTED;"""
    attrs = vars(spec.conv2d.Attrs(strides=(1, 1, 2, 1), padding="SAME"))
    with pytest.raises(NotImplementedError, match="SAME NHWC 0 2 2"):
        build(DESCRIBE + kernel("conv2d", body)).conv2d(X, np.ones((2, 2, 4, 1), np.float32), **attrs)
