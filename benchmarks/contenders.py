"""How each contender runs a workload. Everything but the call itself is done beforehand.

A peer offers each of its ways to do the work, in the layouts that it likes, and is credited with the fastest.
"""

import os
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from opconform import spec
from opconform.backends import load
from opconform.backends.arrays import Array, view

Attrs = dict[str, Any]


class Way(NamedTuple):
    call: Callable[[], Any]
    to_arrays: Callable[[Any], list[Array]]
    """Turns what `call` returned into the op's outputs, in the workload's layout."""


def _as_list(result: Any) -> list[Any]:
    return list(result) if isinstance(result, tuple | list) else [result]


def _own(backend: str, op: str, inputs: list[Array], attrs: Attrs) -> Iterator[Way]:
    yield Way(partial(getattr(load(backend), op), *inputs, **attrs), _as_list)


def _tensorflow(op: str, inputs: list[Array], attrs: Attrs, *, onednn: bool, xla: bool) -> Iterator[Way]:
    os.environ.update(TF_ENABLE_ONEDNN_OPTS=str(int(onednn)), TF_CPP_MIN_LOG_LEVEL="3", CUDA_VISIBLE_DEVICES="")
    import tensorflow as tf

    channels_first = attrs.get("data_format") == "NCHW"
    if channels_first:
        inputs = [inputs[0].transpose(0, 2, 3, 1), inputs[1]]
        steps = {name: (1, *attrs[name][2:], 1) for name in ("strides", "dilations")}
        attrs = attrs | steps | {"data_format": "NHWC"}
    attrs = {name: list(value) if isinstance(value, tuple) else value for name, value in attrs.items()}
    definition = getattr(spec, op)
    tensors = {name: tf.constant(array) for name, array in zip(definition.INPUTS, inputs)}
    if op == "quantized_instance_norm":
        tensors["x"] = tf.bitcast(tensors["x"], tf.quint8)
    if op == "parameterized_truncated_normal":  # XLA needs the shape when it compiles
        attrs["shape"] = tensors.pop("shape")
    kernels = [(getattr(tf.raw_ops, definition.NAME), tensors)]
    if op == "conv2d" and inputs[1].shape[2] == 1 and inputs[1].dtype != np.int32:
        by_channel = tf.reshape(tensors["filter"], (*inputs[1].shape[:2], inputs[0].shape[3], -1))
        kernels.append((tf.raw_ops.DepthwiseConv2dNative, tensors | {"filter": by_channel}))

    def to_arrays(result: Any) -> list[Array]:
        arrays = [tensor.numpy() for tensor in _as_list(result)]
        return [arrays[0].transpose(0, 3, 1, 2)] if channels_first else arrays

    def ways(kernel: Callable[..., Any], arguments: dict[str, Any]) -> Iterator[Way]:
        graph = tf.function(lambda *values: kernel(**dict(zip(arguments, values)), **attrs), jit_compile=xla)
        yield Way(partial(graph.get_concrete_function(*arguments.values()), *arguments.values()), to_arrays)
        if not xla:
            yield Way(partial(kernel, **arguments, **attrs), to_arrays)

    for kernel, arguments in kernels:
        yield from ways(kernel, arguments)


def _torch(op: str, inputs: list[Array], attrs: Attrs) -> Iterator[Way]:
    import torch
    from torch.nn import functional

    dtype = inputs[-1].dtype
    axes = (0, 1, 2, 3) if attrs.get("data_format") == "NCHW" else (0, 3, 1, 2)

    def to_tensor(array: Array, order: tuple[int, ...], layout: Any) -> Any:
        tensor = torch.from_numpy(array.astype(np.float64)).to(getattr(torch, dtype.name))
        return tensor.permute(order).clone(memory_format=layout)

    def to_arrays(result: Any) -> list[Array]:
        array = _as_list(result)[0].double().numpy().astype(dtype)
        return [array.transpose(np.argsort(axes)) if array.ndim == 4 else array]

    def conv2d(layout: Any) -> Callable[[], Any]:
        geometry = spec.conv2d.shape(view(inputs[0]), view(inputs[1]), spec.conv2d.Attrs(**attrs))
        rows, columns = geometry.rows, geometry.columns
        # torch pads both sides alike, so it is handed an image that already has SAME's odd cell.
        odd = (0, columns.after - columns.before, 0, rows.after - rows.before)
        image = functional.pad(to_tensor(inputs[0], axes, layout), odd).contiguous(memory_format=layout)
        weights = to_tensor(inputs[1], (3, 2, 0, 1), layout)
        steps = [(getattr(rows, name), getattr(columns, name)) for name in ("stride", "before", "dilation")]
        return partial(torch.conv2d, image, weights, None, *steps, geometry.groups)

    def normalise(image: Any) -> Any:
        size = 2 * attrs["depth_radius"] + 1  # torch's alpha scales the window's mean, not its sum
        return functional.local_response_norm(image, size, attrs["alpha"] * size, attrs["beta"], attrs["bias"])

    def lrn(layout: Any) -> Callable[[], Any]:
        return partial(normalise, to_tensor(inputs[0], axes, layout))

    def lrn_grad(layout: Any) -> Callable[[], Any]:
        gradients, image = (to_tensor(array, axes, layout) for array in inputs[:2])
        forward = cache(lambda: normalise(image.requires_grad_()))  # runs, or is refused, in the call that warms up
        return lambda: torch.autograd.grad(forward(), image, gradients, retain_graph=True)

    if prepare := {"conv2d": conv2d, "lrn": lrn, "lrn_grad": lrn_grad}.get(op):
        for layout in (torch.channels_last, torch.contiguous_format):
            yield Way(prepare(layout), to_arrays)
    elif op == "parameterized_truncated_normal" and all(parameter.ndim == 0 for parameter in inputs[1:]):
        samples = torch.empty(inputs[0].tolist(), dtype=getattr(torch, dtype.name))
        yield Way(partial(torch.nn.init.trunc_normal_, samples, *map(float, inputs[1:])), to_arrays)


class Contender(NamedTuple):
    package: str
    ways: Callable[[str, list[Array], Attrs], Iterator[Way]]


OWN = {name: Contender("opconform", partial(_own, name)) for name in ("numpy", "c")}
TENSORFLOW = {
    "eigen": Contender("tensorflow", partial(_tensorflow, onednn=False, xla=False)),
    "onednn": Contender("tensorflow", partial(_tensorflow, onednn=True, xla=False)),
}
PEERS = TENSORFLOW | {
    "xla": Contender("tensorflow", partial(_tensorflow, onednn=True, xla=True)),
    "torch": Contender("torch", _torch),
}
CONTENDERS = OWN | PEERS
