"""PyTorch: `torch.nn.functional`, its autograd, and the sampler of `torch.nn.init`."""

import os
import re
import warnings
from typing import Any, ClassVar

import numpy as np
import torch
from torch.nn import functional

from ..arrays import BFLOAT16, Array
from ..registry import Unavailable
from .base import Attributes, need, need_room, unsupported_if
from .translation import (
    Convolution,
    Translator,
    Window,
    channels_first,
    channels_last,
    convolution,
    padded_window,
    sample_shape,
    single_seed,
)

NO_KERNEL = r'"\w+" not implemented for|only Tensors of floating point'
FALL_BACK = re.compile("fall ?back", re.IGNORECASE)
MOST_LAWS = 10_000
"""With many more, the adapter's loop could run out of time, and torch would be blamed."""


class Torch(Translator):
    VERSION = str(torch.__version__)
    ROUTE = "torch.nn.functional.conv2d and local_response_norm, autograd of the latter, torch.nn.init.trunc_normal_"
    LACKS: ClassVar = {
        "fractional_max_pool": "torch's fractional_max_pool2d has windows of one size, and returns no sequences",
        "quantized_instance_norm": "torch's quantized instance_norm takes a scale and zero point, and finds no range",
    }

    def __init__(self, device: str) -> None:
        try:
            self.device = torch.zeros(1, device=device.lower()).device
            torch.zeros(1, device=self.device).cpu()
        except Exception as error:
            raise Unavailable(f"torch has no usable device {device!r}: {str(error).splitlines()[0]}") from None
        switch = f"PYTORCH_ENABLE_{self.device.type.upper()}_FALLBACK"
        if os.environ.get(switch, "0") != "0":
            raise Unavailable(f"{switch} lets torch run ops on the CPU instead of {device!r}; unset it")
        if self.device.type != "cpu":
            torch.set_warn_always(True)  # else only the first fall-back to the CPU is announced
        torch.backends.cudnn.conv.fp32_precision = "ieee"
        torch.backends.mkldnn.conv.fp32_precision = "ieee"
        self.SETTINGS = {
            "device": str(self.device),
            "conv.fp32_precision": "ieee",
            "oneDNN": "on" if torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled else "off",
        }

    def run(self, op: str, inputs: list[Array], attrs: Attributes) -> Any:
        with warnings.catch_warnings(record=True) as caught, unsupported_if(NO_KERNEL):
            warnings.simplefilter("always")
            output = super().run(op, inputs, attrs)
        for message in (str(warning.message) for warning in caught):
            need(self.device.type == "cpu" or not FALL_BACK.search(message), message)
        return output

    def run_conv2d(self, input: Array, filter: Array, attrs: Any) -> Array:
        call = convolution(input, filter, attrs)
        images, padding = _padded(_to_tensor(call.images, self.device), call)
        weights = _to_tensor(call.weights, self.device)
        output = functional.conv2d(images, weights, None, call.strides, padding, call.dilations, call.groups)
        return call.to_data_format(_to_array(output))

    def run_lrn(self, input: Array, attrs: Any) -> Array:
        images = channels_first(input)
        return channels_last(_to_array(_lrn(_to_tensor(images, self.device), padded_window(images, attrs))))

    def run_lrn_grad(self, input_grads: Array, input_image: Array, output_image: Array, attrs: Any) -> Array:
        grads, images = channels_first(input_grads), channels_first(input_image)
        x = _to_tensor(images, self.device).requires_grad_()
        y = _lrn(x, padded_window(images, attrs))
        [output] = torch.autograd.grad(y, x, _to_tensor(grads, self.device))
        need(
            _agree(_to_tensor(channels_first(output_image), "cpu"), y.detach().cpu()),
            "autograd uses torch's own LRN result, and the given output_image is not that to within rounding",
        )
        return channels_last(_to_array(output))

    def run_parameterized_truncated_normal(self, shape: Array, *arguments: Any) -> Array:
        *parameters, attrs = arguments
        dimensions = sample_shape(shape, tuple(parameters))
        output = torch.empty(dimensions, dtype=_to_tensor(parameters[0], "cpu").dtype, device=self.device)
        generator = torch.Generator(self.device).manual_seed(single_seed(attrs))
        laws = np.stack(np.broadcast_arrays(*(np.ravel(p).astype(np.float64) for p in parameters)), axis=1).tolist()
        # torch takes one law a call, so batches with laws of their own are filled in turn.
        need(len(laws) <= MOST_LAWS, f"torch takes one law a call, and this would be {len(laws)} calls")
        for part, law in zip([output] if len(laws) == 1 else output, laws):
            torch.nn.init.trunc_normal_(part, *law, generator=generator)
        return _to_array(output)


def _padded(images: Any, call: Convolution) -> tuple[Any, Any]:
    """The images and conv2d's `padding`, which knows SAME only at stride 1 and pads both ends alike."""
    before, after = call.before, call.after
    if call.same:
        if call.strides == (1, 1):
            return images, "same"
        need(min(call.strides) > 0, "torch has no strided SAME, and this stride gives no padding to put in its place")
        height, width = (
            max(0, (-(-size // stride) - 1) * stride + (taps - 1) * dilation + 1 - size)
            for size, taps, stride, dilation in zip(
                images.shape[2:], call.weights.shape[2:], call.strides, call.dilations
            )
        )
        before, after = (height // 2, width // 2), (height - height // 2, width - width // 2)
    if before == after:
        return images, before
    need(min(before + after) >= 0, "uneven padding takes a separate pad, which crops where conv2d would refuse")
    batch, channels, height, width = images.shape
    need_room(batch * channels * (before[0] + height + after[0]) * (before[1] + width + after[1]))
    return functional.pad(images, (before[1], after[1], before[0], after[0])), 0


def _lrn(images: Any, settings: Window) -> Any:
    return functional.local_response_norm(images, settings.size, settings.alpha, settings.beta, settings.bias)


def _agree(given: Any, own: Any) -> bool:
    """To within 4 epsilons, as two sound forward results do.

    That moves a term of LRNGrad by 8 roundings, where its bound allows at least 14. Erring on the tight side
    costs a case, but not a verdict.
    """
    if (given.shape, given.dtype) != (own.shape, own.dtype):
        return False
    limits = torch.finfo(own.dtype)
    return torch.allclose(given, own, 4 * limits.eps, limits.smallest_normal * limits.eps, equal_nan=True)


def _to_tensor(array: Array, device: Any) -> Any:
    """A copy in the same memory order, so NHWC images arrive as channels_last."""
    if array.dtype == BFLOAT16:
        return _to_tensor(array.view(np.int16), device).view(torch.bfloat16)
    return torch.from_numpy(array.copy(order="K")).to(device)


def _to_array(tensor: Any) -> Array:
    if tensor.dtype == torch.bfloat16:
        return _to_array(tensor.view(torch.int16)).view(BFLOAT16)
    return tensor.cpu().numpy()
