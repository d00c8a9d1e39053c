"""The specification itself as a backend. It is exact, and slow."""

from typing import Any

from opconform import spec

from .arrays import Array, as_array, as_parameters, to_array, to_tensor

CLAIMS = ("defaults", "stream")
ROUTE = "the specification's own loops"


def _run(op: str, inputs: list[Array], attrs: dict[str, Any]) -> Any:
    module = spec.OPS[op]
    result = getattr(module, op)(*map(to_tensor, inputs), module.Attrs(**attrs))
    return tuple(map(to_array, result)) if isinstance(result, tuple) else to_array(result)


def conv2d(input: Any, filter: Any, **attrs: Any) -> Array:
    return _run("conv2d", as_parameters(input, filter), attrs)


def lrn(input: Any, **attrs: Any) -> Array:
    return _run("lrn", as_parameters(input), attrs)


def lrn_grad(input_grads: Any, input_image: Any, output_image: Any, **attrs: Any) -> Array:
    return _run("lrn_grad", as_parameters(input_grads, input_image, output_image), attrs)


def fractional_max_pool(value: Any, **attrs: Any) -> tuple[Array, Array, Array]:
    return _run("fractional_max_pool", [as_array(value)], attrs)


def parameterized_truncated_normal(
    shape: Any, means: Any, stdevs: Any, minvals: Any, maxvals: Any, **attrs: Any
) -> Array:
    inputs = [as_array(shape), *as_parameters(means, stdevs, minvals, maxvals)]
    return _run("parameterized_truncated_normal", inputs, attrs)


def quantized_instance_norm(x: Any, x_min: Any, x_max: Any, **attrs: Any) -> tuple[Array, Array, Array]:
    inputs = [as_array(x), as_array(x_min, "float32"), as_array(x_max, "float32")]
    return _run("quantized_instance_norm", inputs, attrs)
