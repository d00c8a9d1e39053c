"""The calls that the benchmark times."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from opconform.backends import load
from opconform.backends.arrays import Array

Role = Literal["headline", "typical", "cliff"]
"""Headline and typical workloads make up an op's geometric mean; `--quick` times only the former.
Cliff workloads look for a dtype, layout or size at which speed collapses."""
Shape = tuple[int, ...]


@dataclass(frozen=True)
class Workload:
    op: str
    kind: str
    name: str
    role: Role
    make_inputs: Callable[[], list[Array]]
    attrs: dict[str, Any]
    is_dense_layer: bool = False


def _text(shape: Shape) -> str:
    return "x".join(map(str, shape))


def _normal(dtype: str, *shapes: Shape) -> list[Array]:
    generator = np.random.default_rng(1)
    scale = 100 if dtype.startswith("int") else 1
    return [(generator.standard_normal(shape, np.float32) * scale).astype(dtype) for shape in shapes]


def conv2d(
    kind: str,
    role: Role,
    image: Shape,
    taps: int,
    outputs: int,
    *,
    stride: int = 1,
    dilation: int = 1,
    groups: int = 1,
    dtype: str = "float32",
    layout: str = "NHWC",
) -> Workload:
    """`image` is in NHWC order, whatever the layout."""

    def arrange(*values: int) -> Shape:
        return tuple(values["NHWC".index(axis)] for axis in layout)

    settings = {"stride": stride, "dilation": dilation, "groups": groups}
    notes = "".join(f", {name} {value}" for name, value in settings.items() if value > 1)
    inputs = partial(_normal, dtype, arrange(*image), (taps, taps, image[3] // groups, outputs))
    attrs = {
        "strides": arrange(1, stride, stride, 1),
        "dilations": arrange(1, dilation, dilation, 1),
        "padding": "SAME",
        "data_format": layout,
    }
    name = f"{_text(arrange(*image))} to {outputs}, {taps}x{taps}{notes}"
    return Workload("conv2d", kind, name, role, inputs, attrs, is_dense_layer=groups == 1 and role != "cliff")


def lrn(op: str, kind: str, role: Role, shape: Shape, *, dtype: str = "float32", **changes: float) -> Workload:
    attrs = {"depth_radius": 2, "bias": 2.0, "alpha": 1e-2, "beta": 0.75} | changes

    def inputs() -> list[Array]:
        image, gradients = _normal(dtype, shape, shape)
        return [image] if op == "lrn" else [gradients, image, load("numpy").lrn(image, **attrs)]

    name = f"{_text(shape)}, radius {attrs['depth_radius']}, beta {attrs['beta']}"
    return Workload(op, kind, name, role, inputs, attrs)


def pool(kind: str, role: Role, shape: Shape, ratio: float, *, dtype: str = "float32", **flags: bool) -> Workload:
    attrs = {"pooling_ratio": (1.0, ratio, ratio, 1.0), "deterministic": True, "seed": 1, "seed2": 2} | flags
    name = ", ".join([_text(shape), f"ratio {ratio}", *flags])
    return Workload("fractional_max_pool", kind, name, role, partial(_normal, dtype, shape), attrs)


def sampler(kind: str, role: Role, shape: Shape, low: float, high: float, *, dtype: str = "float32") -> Workload:
    """With two dimensions, each row has its own mean."""

    def inputs() -> list[Array]:
        means = np.linspace(-0.1, 0.1, shape[0]) if len(shape) > 1 else 0.0
        return [np.array(shape, np.int32), *(np.array(value, dtype) for value in (means, 1.0, low, high))]

    name = f"{_text(shape)} in [{low}, {high}]"
    return Workload("parameterized_truncated_normal", kind, name, role, inputs, {"seed": 1, "seed2": 2})


def instance_norm(kind: str, role: Role, shape: Shape, **attrs: Any) -> Workload:
    def inputs() -> list[Array]:
        codes = np.random.default_rng(1).integers(0, 256, shape, np.uint8)
        return [codes, np.array(-1, np.float32), np.array(3, np.float32)]

    return Workload("quantized_instance_norm", kind, _text(shape), role, inputs, attrs)


def _lrn_workloads(op: str) -> list[Workload]:
    return [
        lrn(op, "AlexNet", "headline", (16, 55, 55, 96)),
        lrn(op, "AlexNet", "typical", (8, 27, 27, 256)),
        lrn(op, "batch 1", "typical", (1, 56, 56, 192), depth_radius=5, beta=0.5),
        lrn(op, "any beta", "cliff", (4, 55, 55, 96), beta=0.6),
        lrn(op, "3 channels", "cliff", (4, 224, 224, 3)),
        lrn(op, "odd channels", "cliff", (4, 55, 55, 37)),
        *(lrn(op, dtype, "cliff", (4, 55, 55, 96), dtype=dtype) for dtype in ("float16", "bfloat16")),
        lrn(op, "tiny", "cliff", (1, 4, 4, 8)),
    ]


WORKLOADS = [
    conv2d("stem", "headline", (8, 224, 224, 3), 7, 64, stride=2),
    conv2d("3x3", "headline", (8, 56, 56, 64), 3, 64),
    conv2d("3x3", "typical", (8, 14, 14, 256), 3, 256),
    conv2d("3x3", "typical", (8, 7, 7, 512), 3, 512),
    conv2d("1x1", "typical", (8, 56, 56, 64), 1, 256),
    conv2d("1x1", "headline", (8, 14, 14, 1024), 1, 256),
    conv2d("strided", "headline", (8, 56, 56, 128), 3, 128, stride=2),
    conv2d("strided", "typical", (8, 28, 28, 512), 1, 1024, stride=2),
    conv2d("dilated", "headline", (8, 28, 28, 128), 3, 128, dilation=2),
    conv2d("grouped", "headline", (8, 56, 56, 128), 3, 128, groups=32),
    conv2d("grouped", "typical", (8, 14, 14, 512), 3, 512, groups=32),
    conv2d("depthwise", "headline", (8, 56, 56, 128), 3, 128, groups=128),
    conv2d("depthwise", "typical", (8, 28, 28, 240), 5, 240, groups=240, stride=2),
    conv2d("batch 1", "headline", (1, 56, 56, 64), 3, 64),
    conv2d("batch 1", "typical", (1, 7, 7, 512), 3, 512),
    conv2d("batch 1", "typical", (1, 14, 14, 256), 1, 1024),
    *(
        conv2d(dtype, "cliff", (2, 28, 28, 64), 3, 64, dtype=dtype)
        for dtype in ("float16", "bfloat16", "float64", "int32")
    ),
    conv2d("NCHW", "cliff", (4, 28, 28, 128), 3, 128, layout="NCHW"),
    conv2d("NCHW", "cliff", (4, 56, 56, 64), 3, 64, groups=64, layout="NCHW"),
    conv2d("3 channels", "cliff", (4, 128, 128, 3), 3, 3),
    conv2d("odd channels", "cliff", (4, 28, 28, 67), 3, 37),
    conv2d("multiplier", "cliff", (4, 56, 56, 32), 3, 64, groups=32),
    conv2d("tiny", "cliff", (1, 8, 8, 4), 3, 8),
    *_lrn_workloads("lrn"),
    *_lrn_workloads("lrn_grad"),
    pool("random", "headline", (16, 64, 64, 64), 1.44),
    pool("overlapping", "typical", (8, 56, 56, 128), 1.73, overlapping=True, pseudo_random=True),
    pool("batch 1", "typical", (1, 112, 112, 64), 2.5),
    pool("3 channels", "cliff", (8, 224, 224, 3), 1.44),
    pool("odd channels", "cliff", (8, 64, 64, 37), 1.44),
    *(pool(dtype, "cliff", (4, 64, 64, 64), 1.44, dtype=dtype) for dtype in ("float64", "int32", "int64")),
    pool("tiny", "cliff", (1, 8, 8, 4), 1.44),
    sampler("normal method", "headline", (4_000_000,), -2, 2),
    sampler("uniform method", "headline", (4_000_000,), -0.5, 1),
    sampler("exponential method", "headline", (4_000_000,), 1, 8),
    sampler("batches", "typical", (256, 2048), -2, 2),
    *(sampler(dtype, "cliff", (500_000,), -2, 2, dtype=dtype) for dtype in ("float16", "bfloat16", "float64")),
    sampler("tiny", "cliff", (64,), -2, 2),
    instance_norm("own range", "headline", (4, 128, 128, 64)),
    instance_norm(
        "given range", "typical", (8, 56, 56, 128), output_range_given=True, given_y_min=-3.0, given_y_max=3.0
    ),
    instance_norm("batch 1", "typical", (1, 256, 256, 32)),
    instance_norm("3 channels", "cliff", (4, 256, 256, 3)),
    instance_norm("odd channels", "cliff", (4, 64, 64, 37)),
    instance_norm("tiny", "cliff", (1, 4, 4, 8)),
]
