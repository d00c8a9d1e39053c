"""JAX: `jax.lax`'s convolution and `jax.random`'s truncated normal."""

from itertools import count
from typing import Any, ClassVar

import jax
import numpy as np

from ..arrays import Array
from ..registry import Unavailable
from .base import Attributes, need, unsupported_if
from .translation import Translator, convolution, sample_shape, single_seed

NO_KERNEL = "UNIMPLEMENTED"
CALLS_BETWEEN_CLEARINGS = 200
"""JAX keeps a compiled program for every shape that it has seen."""


class Jax(Translator):
    VERSION = jax.__version__
    ROUTE = "jax.lax.conv_general_dilated and jax.random.truncated_normal"
    LACKS: ClassVar = {
        "lrn": "JAX has no LRN",
        "lrn_grad": "JAX has no LRN to differentiate",
        "fractional_max_pool": "JAX has no fractional pooling",
        "quantized_instance_norm": "JAX has no quantized instance normalisation",
    }

    def __init__(self, device: str) -> None:
        platform, _, index = device.partition(":")
        try:
            self.device = dict(enumerate(jax.devices(platform.lower())))[int(index or 0)]
        except (RuntimeError, KeyError, ValueError) as error:
            raise Unavailable(f"JAX has no device {device!r}: {error}") from None
        self.calls = count(1)
        self.SETTINGS = {
            "device": f"{self.device.platform}:{self.device.id} ({self.device.device_kind})",
            "precision": "highest",
            "jax_enable_x64": "on",
            "generator": "threefry2x32",
        }

    def run(self, op: str, inputs: list[Array], attrs: Attributes) -> Any:
        if next(self.calls) % CALLS_BETWEEN_CLEARINGS == 0:
            jax.clear_caches()
        # Without x64, JAX narrows float64 and int64 inputs.
        with jax.enable_x64(True), jax.default_device(self.device), unsupported_if(NO_KERNEL):
            output = super().run(op, inputs, attrs)
            need(output.devices() == {self.device}, f"JAX ran the op on {output.devices()}, not on {self.device}")
            return np.array(output)

    def run_conv2d(self, input: Array, filter: Array, attrs: Any) -> Any:
        call = convolution(input, filter, attrs)
        return jax.lax.conv_general_dilated(
            jax.device_put(input, self.device),
            jax.device_put(filter, self.device),
            call.strides,
            list(zip(call.before, call.after)) if attrs.padding == "EXPLICIT" else attrs.padding,
            rhs_dilation=call.dilations,
            dimension_numbers=(call.data_format, "HWIO", call.data_format),
            feature_group_count=call.groups,
            precision=jax.lax.Precision.HIGHEST,
        )

    def run_parameterized_truncated_normal(
        self, shape: Array, means: Array, stdevs: Array, minvals: Array, maxvals: Array, attrs: Any
    ) -> Any:
        dimensions = sample_shape(shape, (means, stdevs, minvals, maxvals))
        # Scaling and shifting here would put the adapter's roundings on trial.
        need((means == 0).all() and (stdevs == 1).all(), "JAX's truncated normal has mean 0 and stdev 1 only")
        lower, upper = (
            bound.reshape(() if bound.size == 1 else bound.shape + (1,) * len(dimensions[1:]))
            for bound in (minvals, maxvals)
        )
        key = jax.random.key(single_seed(attrs), impl="threefry2x32")
        return jax.random.truncated_normal(key, lower, upper, dimensions, means.dtype)
