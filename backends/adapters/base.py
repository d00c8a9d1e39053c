"""What all adapters share: the six functions, and the line between a refusal and an unsupported call.

An exception counts as the runtime's refusal, which is a pass at level `errors`. So an adapter raises nothing of its
own but NotImplementedError, and it raises that for any call that it could put to the runtime only in part.
"""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from opconform.spec import OPS

from ..arrays import Array, as_array, as_parameters
from ..registry import Unavailable

Attributes = dict[str, Any]


class Adapter:
    """A backend whose six functions all lead to `run`."""

    VERSION: str
    ROUTE: str
    SETTINGS: dict[str, str]
    CLAIMS: tuple[str, ...] = ()

    def run(self, op: str, inputs: list[Array], attrs: Attributes) -> Any:
        raise NotImplementedError

    def conv2d(self, input: Any, filter: Any, **attrs: Any) -> Array:
        return self.run("conv2d", as_parameters(input, filter), attrs)

    def lrn(self, input: Any, **attrs: Any) -> Array:
        return self.run("lrn", as_parameters(input), attrs)

    def lrn_grad(self, input_grads: Any, input_image: Any, output_image: Any, **attrs: Any) -> Array:
        return self.run("lrn_grad", as_parameters(input_grads, input_image, output_image), attrs)

    def fractional_max_pool(self, value: Any, **attrs: Any) -> tuple[Array, Array, Array]:
        return self.run("fractional_max_pool", [as_array(value)], attrs)

    def parameterized_truncated_normal(
        self, shape: Any, means: Any, stdevs: Any, minvals: Any, maxvals: Any, **attrs: Any
    ) -> Array:
        inputs = [as_array(shape), *as_parameters(means, stdevs, minvals, maxvals)]
        return self.run("parameterized_truncated_normal", inputs, attrs)

    def quantized_instance_norm(self, x: Any, x_min: Any, x_max: Any, **attrs: Any) -> tuple[Array, Array, Array]:
        inputs = [as_array(x), as_array(x_min, "float32"), as_array(x_max, "float32")]
        return self.run("quantized_instance_norm", inputs, attrs)


def one_or_tuple(outputs: list[Array]) -> Any:
    return outputs[0] if len(outputs) == 1 else tuple(outputs)


def typed_attributes(op: str, attrs: Mapping[str, Any]) -> Any:
    """With TensorFlow's defaults and float32 attributes. The record checks types, and no value."""
    try:
        return OPS[op].Attrs(**attrs)
    except (TypeError, ValueError) as error:
        raise NotImplementedError(f"these attributes have no translation: {error}") from None


def need(holds: object, reason: str) -> None:
    """The call is unsupported unless this holds."""
    if not holds:
        raise NotImplementedError(reason)


def need_room(elements: int) -> None:
    """Some runtimes would attempt what TensorFlow refuses or never allocates, and starve the whole machine."""
    need(elements < 2**28, f"the runtime would allocate {elements} elements, which takes gigabytes")


def need_room_for_shape(shape: Array) -> None:
    if shape.dtype.kind in "iu":
        need_room(math.prod(shape.ravel().tolist()))


@contextmanager
def unsupported_if(pattern: str) -> Iterator[None]:
    """Tell a runtime's "I have no kernel for this" from its refusals, which often have the same type.

    The reason runs from the match to the end of its line. What comes before often holds local paths.
    """
    try:
        yield
    except Exception as error:
        if found := re.search(f"(?:{pattern}).*", str(error)):
            raise NotImplementedError(found.group().strip()) from None
        raise


def cpu_only(runtime: str, device: str) -> None:
    if device.lower() != "cpu":
        raise Unavailable(f"the {runtime} backend runs on the CPU only, not on {device!r}")
