"""TensorFlow's own kernels through `tf.raw_ops`: eager, eager with oneDNN, and compiled by XLA."""

import os
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from opconform.spec import OPS

from ..arrays import Array
from ..registry import Unavailable
from .base import Adapter, Attributes, need, need_room_for_shape, one_or_tuple, unsupported_if

NO_KERNEL = (
    "Could not find device for node|No OpKernel was registered|No registered '\\w+' OpKernel"
    "|Could not satisfy device specification|(The|Generic) [\\w ]+ only supports (the )?NHWC"
)


def import_tensorflow(onednn: bool | None = None) -> Any:
    """TensorFlow chooses for or against oneDNN once, at import. None takes either, and prefers it off."""
    imported = "tensorflow" in sys.modules
    if not imported:
        os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1" if onednn else "0"
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    import tensorflow as tf
    from tensorflow.python.util._pywrap_util_port import IsMklEnabled

    if onednn is not None and IsMklEnabled() != onednn:
        state = "off" if onednn else "on"
        raise Unavailable(
            f"TensorFlow is already imported with oneDNN {state}, and each mode needs a process of its own"
            if imported
            else f"this build of TensorFlow keeps oneDNN {state}"
        )
    return tf


def as_tensorflow_array(tf: Any, op: str, array: Array) -> Array:
    """quint8 travels as uint8."""
    quantized = op == "quantized_instance_norm" and array.dtype == np.uint8
    return array.view(tf.quint8.as_numpy_dtype) if quantized else array


def call_raw_op(tf: Any, op: str, tensors: Sequence[Any], attrs: Attributes) -> list[Any]:
    result = getattr(tf.raw_ops, OPS[op].NAME)(**dict(zip(OPS[op].INPUTS, tensors)), **attrs)
    return list(result) if isinstance(result, tuple) else [result]


class Eager(Adapter):
    ROUTE = "tf.raw_ops, eagerly"
    CLAIMS: tuple[str, ...] = ("defaults", "stream")
    onednn = False

    def __init__(self, device: str) -> None:
        self.tf = tf = import_tensorflow(self.onednn)
        from tensorflow.python.eager.context import context

        self.context = context()
        names = [found.name.removeprefix("/device:") for found in tf.config.list_logical_devices()]
        wanted = device.upper() if ":" in device else f"{device.upper()}:0"
        self.device = next((name for name in names if name.upper() == wanted), "")
        if not self.device:
            raise Unavailable(f"TensorFlow has no device {device!r}; it has {', '.join(names)}")
        self.SETTINGS = {"device": self.device, "oneDNN": "on" if self.onednn else "off"}
        if not self.device.startswith("CPU"):
            # Soft placement would move an op that has no kernel on the device to the CPU.
            tf.config.set_soft_device_placement(False)
            tf.config.experimental.enable_tensor_float_32_execution(False)
            self.SETTINGS |= {"soft placement": "off", "TensorFloat-32": "off"}
        self.VERSION = tf.__version__

    def run(self, op: str, inputs: list[Array], attrs: Attributes) -> Any:
        with unsupported_if(NO_KERNEL):
            outputs = self.call(op, [as_tensorflow_array(self.tf, op, array) for array in inputs], attrs)
        return one_or_tuple([np.asarray(output) for output in outputs])

    def call(self, op: str, arrays: list[Array], attrs: Attributes) -> list[Any]:
        # A cached kernel would go on with its stream, or keep the seeds that it drew for (0, 0).
        self.context.clear_kernel_cache()
        with self.tf.device("CPU:0"):
            tensors = [self.tf.constant(array) for array in arrays]
        with self.tf.device(self.device):
            outputs = call_raw_op(self.tf, op, tensors, attrs)
        ran_on = outputs[0].device.rpartition("device:")[2]
        need(ran_on == self.device, f"TensorFlow ran the op on {ran_on}, not on {self.device}")
        return [output.numpy() for output in outputs]


class OneDnn(Eager):
    ROUTE = "tf.raw_ops, eagerly, with TF_ENABLE_ONEDNN_OPTS=1"
    onednn = True


class Xla(Eager):
    ROUTE = "tf.raw_ops inside tf.function(jit_compile=True)"
    CLAIMS = ("defaults",)

    def call(self, op: str, arrays: list[Array], attrs: Attributes) -> list[Any]:
        """Each call has a session of its own, since the eager context never frees a compiled program."""
        tf = self.tf
        if op == "parameterized_truncated_normal":
            need_room_for_shape(arrays[0])
        config = self.context.config
        config.allow_soft_placement = False
        config.graph_options.rewrite_options.disable_meta_optimizer = True  # so that XLA alone answers
        function = tf.function(lambda *fed: call_raw_op(tf, op, fed, attrs), jit_compile=True, autograph=False)
        with tf.Graph().as_default():
            placeholders = [tf.compat.v1.placeholder(array.dtype, array.shape) for array in arrays]
            with tf.device(self.device):
                outputs = function.get_concrete_function(*placeholders)(*placeholders)
            with tf.compat.v1.Session(config=config) as session:
                return session.run(outputs, dict(zip(placeholders, arrays)))
