"""What each op means: the mathematics, plus TensorFlow's conventions, without its accidents.

Each op's module has the same parts: `Attrs`, its labelled rules, and a function named after the op
that goes through four phases: validate, shape, compute, round.
"""

from types import ModuleType

from . import (
    conv2d,
    fractional_max_pool,
    lrn,
    lrn_grad,
    parameterized_truncated_normal,
    quantized_instance_norm,
)
from .rules import InvalidArgument, Rule
from .tensor import Tensor

__all__ = ["OPS", "InvalidArgument", "Rule", "Tensor"]

OPS: dict[str, ModuleType] = {
    "conv2d": conv2d,
    "lrn": lrn,
    "lrn_grad": lrn_grad,
    "fractional_max_pool": fractional_max_pool,
    "parameterized_truncated_normal": parameterized_truncated_normal,
    "quantized_instance_norm": quantized_instance_norm,
}
