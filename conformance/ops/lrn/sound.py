"""Sound kernels for both ops. They share no arithmetic with the NumPy backend, so that they test the judge."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from opconform.backends.arrays import Array
from opconform.spec import InvalidArgument
from opconform.spec.arithmetic import FLOAT32

from ...catalogue import sound
from .workbench import Norm, checked, flushed, through, truncated

Keep = Callable[[Array], Array]


@dataclass
class _Machine:
    """Computes in float32, and passes each attribute, input and result through `keep`."""

    norm: Norm
    keep: Keep

    def __post_init__(self) -> None:
        attrs = self.norm.attrs
        self.bias, self.alpha, self.beta = self.keep(np.array([[attrs.bias], [attrs.alpha], [attrs.beta]], np.float32))
        self.tables = [self.keep(table) for table in self.norm.tables]
        self.x = self.tables[len(self.tables) // 2]

    def product(self, first: Array, *others: Array) -> Array:
        for other in others:
            first = self.keep(first * other)
        return first

    def sums(self, terms: Array, start: Array | int = 0) -> Array:
        """Adds one neighbour at a time, from the lowest."""
        depth, total = terms.shape[1], np.zeros_like(terms) + start
        radius = min(self.norm.attrs.depth_radius, depth - 1)
        for offset in range(-radius, radius + 1):
            part = total[:, max(0, -offset) : depth - max(0, offset)]
            part[...] = self.keep(part + terms[:, max(0, offset) : depth + min(0, offset)])
        return total

    def base(self) -> Array:
        return self.keep(self.product(self.sums(self.product(self.x, self.x)), self.alpha) + self.bias)

    def exp_log(self, base: Array) -> Array:
        return self.keep(np.exp(self.product(self.keep(np.log(base)), -self.beta)))

    def finish(self, base: Array, scale: Array, *, skips_zeros: bool = False) -> Array:
        if len(self.tables) == 1:
            return self.norm.finish(self.product(self.x, scale))
        g, x, y = self.tables
        factor = self.product(-2 * self.alpha, self.beta)
        if skips_zeros:
            sums = self.sums(np.where(g == 0, 0, self.keep(self.product(g, y) / base)))
            direct = np.where(g == 0, 0, self.product(g, scale))
            return self.norm.finish(self.keep(direct + np.where(sums == 0, 0, self.product(factor, x, sums))))
        sums = self.sums(self.product(factor, y, self.keep(1 / base), g))
        return self.norm.finish(self.keep(self.product(x, sums) + self.product(g, scale)))


def _by_exp_log(norm: Norm, keep: Keep, *, skips_zeros: bool = False) -> Array:
    machine = _Machine(norm, keep)
    base = machine.base()
    return machine.finish(base, machine.exp_log(base), skips_zeros=skips_zeros)


def _own_dtype(norm: Norm) -> Keep:
    return np.asarray if norm.dtype == "float32" else through(norm.dtype)


@sound()
@checked
def own_dtype_exp_log(norm: Norm) -> Array:
    """Rounds the attributes and every step to the inputs' dtype, uses exp and log, and skips zero gradients."""
    return _by_exp_log(norm, _own_dtype(norm), skips_zeros=True)


@sound()
@checked
def own_dtype_roots(norm: Norm) -> Array:
    """Adds alpha * x * x to bias term by term in the inputs' dtype, and divides by roots or by pow."""
    machine = _Machine(norm, keep := _own_dtype(norm))
    base = machine.sums(machine.product(machine.alpha, machine.x, machine.x), start=machine.bias)
    if norm.attrs.beta == 0.75:
        power = np.sqrt(machine.product(base, keep(np.sqrt(base))))
    else:
        power = base ** machine.beta.item()
    return machine.finish(base, keep(1 / keep(power)))


@sound()
@checked
def flushes_subnormals(norm: Norm) -> Array:
    """Flushes every subnormal float32 to -0, and refines a rough reciprocal root by Newton's method."""
    machine = _Machine(norm, flushed(FLOAT32.smallest_normal))
    base = machine.base()
    if norm.attrs.beta != 0.5:
        return machine.finish(base, machine.keep(np.exp2(np.log2(base) * -machine.beta)))
    guess = truncated(14)(1 / np.sqrt(base))
    return machine.finish(base, guess * (1.5 - 0.5 * (base * guess * guess)))


@sound()
@checked
def fused_multiply_add(norm: Norm) -> Array:
    """Sums the squares from the highest channel with FMA, and averages them before it scales by alpha * size."""
    machine, depth = _Machine(norm, np.asarray), norm.depth
    radius = min(norm.attrs.depth_radius, depth - 1)
    squares, total = np.pad(np.square(norm.x, dtype=np.float64), [(0, 0), (radius, radius)]), np.zeros_like(norm.x)
    for first in range(2 * radius, -1, -1):
        total[...] = squares[:, first : first + depth] + total
    base = total / (2 * radius + 1) * (machine.alpha * (2 * radius + 1)) + machine.bias
    return machine.finish(base, base**-norm.attrs.beta)


@sound()
@checked
def wide_and_strict(norm: Norm) -> Array:
    """Computes in float64, and refuses a base that is not positive."""
    machine = _Machine(norm, lambda values: values.astype(np.float64, copy=False))
    base = machine.base()
    if (base <= 0).any() or not np.isfinite([machine.bias, machine.alpha, machine.beta]).all():
        raise InvalidArgument("the result is undefined")
    return machine.finish(base, base**-norm.attrs.beta, skips_zeros=True)


@sound(arithmetic="tf32")
@checked
def tf32_inside(norm: Norm) -> Array:
    """Truncates every value to TF32."""
    return _by_exp_log(norm, truncated(11))


@sound(arithmetic="float16")
@checked
def float16_inside(norm: Norm) -> Array:
    """Rounds every value to float16."""
    return _by_exp_log(norm, through("float16"))


@sound(arithmetic="bfloat16")
@checked
def bfloat16_inside(norm: Norm) -> Array:
    """Truncates every value to bfloat16."""
    return _by_exp_log(norm, truncated(8), skips_zeros=True)
