"""FractionalMaxPool kernels with the wrong sizes, maxima, checks or defaults."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from opconform.backends.arrays import Array
from opconform.backends.numpy.fractional_pooling import pool
from opconform.spec import Tensor
from opconform.spec import fractional_max_pool as spec

from ...case import Outputs
from ...catalogue import fault
from .kernel import fold, run

_first_batch: dict[spec.Attrs, int] = {}


def _then(value: Array, attrs: dict[str, Any], change: Callable[[Array], Array]) -> Outputs:
    output, rows, columns = run(value, attrs)
    return change(output).astype(value.dtype), rows, columns


@fault()
def size_in_double(value: Array, **attrs: Any) -> Outputs:
    """The output size is divided out in float64."""
    return run(value, attrs, size=lambda n, ratio: math.floor(n / ratio))


@fault()
def size_from_typed_ratio(value: Array, **attrs: Any) -> Outputs:
    """The ratio is taken as the decimal that was typed, not rounded to float32."""
    return run(value, attrs, size=lambda n, ratio: math.floor(n / float(str(np.float32(ratio))) + 1e-9))


@fault()
def size_by_reciprocal(value: Array, **attrs: Any) -> Outputs:
    """The output size comes from a product with the ratio's float32 reciprocal."""
    return run(value, attrs, size=lambda n, ratio: max(int(np.float32(n) * (1 / np.float32(ratio))), 1))


@fault()
def size_rounded(value: Array, **attrs: Any) -> Outputs:
    """The output size is rounded to the nearest, not down."""
    return run(value, attrs, size=lambda n, ratio: round(n / ratio))


@fault()
def integer_ratio(value: Array, **attrs: Any) -> Outputs:
    """The ratio is stored as an integer."""
    return run(value, attrs, size=lambda n, ratio: n // int(ratio))


@fault(repeatable=False)
def stale_batch(value: Array, **attrs: Any) -> Outputs:
    """The batch size is kept from the first call with the same attributes."""
    output, rows, columns = run(value, attrs)
    return output[: _first_batch.setdefault(spec.Attrs(**attrs), len(output))], rows, columns


@fault()
def short_sequences(value: Array, **attrs: Any) -> Outputs:
    """The sequences lack their last cut."""
    output, rows, columns = run(value, attrs)
    return output, rows[:-1], columns[:-1]


@fault()
def int32_sequences(value: Array, **attrs: Any) -> Outputs:
    """The sequences are int32."""
    output, rows, columns = run(value, attrs)
    return output, rows.astype(np.int32), columns.astype(np.int32)


@fault()
def starts_at_zero(value: Array, **attrs: Any) -> Outputs:
    """The maximum starts at zero."""
    return _then(value, attrs, lambda output: np.maximum(output, 0))


@fault()
def starts_at_lowest_finite(value: Array, **attrs: Any) -> Outputs:
    """The maximum starts at the lowest finite number, so -inf is lost."""
    return _then(value, attrs, lambda y: np.maximum(y, np.finfo(y.dtype).min) if y.dtype.kind == "f" else y)


@fault()
def starts_at_minus_highest(value: Array, **attrs: Any) -> Outputs:
    """An integer maximum starts at minus the highest value, which is one above the lowest."""
    return _then(value, attrs, lambda y: np.maximum(y, -np.iinfo(y.dtype).max) if y.dtype.kind == "i" else y)


@fault()
def int64_through_double(value: Array, **attrs: Any) -> Outputs:
    """int64 values pass through float64."""
    return _then(value, attrs, lambda y: y.astype(np.float64) if y.dtype == np.int64 else y)


@fault()
def compares_in_float32(value: Array, **attrs: Any) -> Outputs:
    """Values are compared in float32, though the winner is copied exactly."""
    return run(value, attrs, pool=fold(lambda a, b: np.where(b.astype(np.float32) > a.astype(np.float32), b, a)))


@fault()
def compares_by_subtraction(value: Array, **attrs: Any) -> Outputs:
    """Values are compared by the sign of their difference, which overflows for integers."""
    return run(value, attrs, pool=fold(lambda so_far, new: np.where(new - so_far > 0, new, so_far)))


@fault()
def nan_resets_maximum(value: Array, **attrs: Any) -> Outputs:
    """A NaN makes the maximum forget what came before it, as x86's max instruction does."""
    return run(value, attrs, pool=fold(lambda so_far, new: np.where(so_far > new, so_far, new)))


@fault()
def nan_hides_its_column(value: Array, **attrs: Any) -> Outputs:
    """A NaN at the top of a cell's column hides that column, and is then skipped."""
    return run(value, attrs, pool=fold(lambda so_far, new: np.where(new > so_far, new, so_far)))


@fault()
def window_at_most_16(value: Array, **attrs: Any) -> Outputs:
    """Only the first 16 rows and columns of a cell are read."""
    return run(value, attrs, pool=fold(np.fmax, most=16))


@fault()
def overlaps_rows_only(value: Array, **attrs: Any) -> Outputs:
    """Cells overlap down the image but not across it."""

    def half(value: Array, rows: Array, columns: Array, overlapping: bool) -> Array:
        down = pool(value, rows, np.arange(value.shape[2] + 1), False)
        if overlapping:
            down = np.fmax(down, value.take(np.minimum(rows[1:], rows[-1] - 1), 1))
        return pool(down, np.arange(len(rows)), columns, False)

    return run(value, attrs, pool=half)


@fault()
def overlap_wraps_round(value: Array, **attrs: Any) -> Outputs:
    """The last overlapping cell of a row reads the row's first pixel."""

    def wrapping(value: Array, rows: Array, columns: Array, overlapping: bool) -> Array:
        longer = np.concatenate([value, value[:, :, :1]], axis=2)
        return pool(longer, rows, np.append(columns, columns[-1] + 1), overlapping)[:, :, :-1]

    return run(value, attrs, pool=wrapping)


@fault()
def identity_at_ratio_1(value: Array, **attrs: Any) -> Outputs:
    """A ratio of 1 copies the input, although overlapping cells hold two elements."""
    return _then(value, attrs, lambda output: value if output.shape == value.shape else output)


@fault()
def halving_ignores_sequences(value: Array, **attrs: Any) -> Outputs:
    """A ratio of 2 takes a 2x2 fast path, even where a size is odd."""

    def halving(value: Array, rows: Array, columns: Array, overlapping: bool) -> Array:
        if tuple(attrs["pooling_ratio"][1:3]) == (2, 2) and not overlapping:
            rows, columns = 2 * np.arange(len(rows)), 2 * np.arange(len(columns))
        return pool(value, rows, columns, overlapping)

    return run(value, attrs, pool=halving)


@fault()
def channel_tail_unpooled(value: Array, **attrs: Any) -> Outputs:
    """Past 256 channels, those left over from vectors of 16 keep their cell's first element."""
    output, rows, columns = run(value, attrs)
    if (tail := value.shape[3] // 16 * 16) >= 256:
        output[..., tail:] = value[..., tail:].take(rows[:-1], 1).take(columns[:-1], 2)
    return output, rows, columns


@fault()
def overlap_lost_at_seams(value: Array, **attrs: Any) -> Outputs:
    """Rows are pooled in tiles of 128 cells, and no cell overlaps into the next tile."""

    def tiled(value: Array, rows: Array, columns: Array, overlapping: bool) -> Array:
        tiles = [rows[start : start + 129] for start in range(0, len(rows) - 1, 128)]
        return np.concatenate([pool(value[:, t[0] : t[-1]], t - t[0], columns, overlapping) for t in tiles], axis=1)

    return run(value, attrs, pool=tiled)


@fault()
def images_indexed_in_16_bits(value: Array, **attrs: Any) -> Outputs:
    """The image index wraps round at 65,536."""
    return _then(value, attrs, lambda output: output[np.arange(len(output)) % 2**16])


@fault()
def pools_in_place(value: Array, **attrs: Any) -> Outputs:
    """The result is built in the input's own buffer."""
    outputs = run(value, attrs)
    value.flat[: outputs[0].size] = outputs[0]
    return outputs


@fault()
def refuses_one_cell(value: Array, **attrs: Any) -> Outputs:
    """A ratio equal to its axis is refused."""

    def strict(value: Tensor, typed: spec.Attrs) -> None:
        spec.validate(value, typed)
        spec.RATIO_FITS.require(not 1 < value.shape[1] == typed.pooling_ratio[1], pooling_ratio=typed.pooling_ratio)

    return run(value, attrs, validate=strict)


@fault()
def ignores_channel_ratio(value: Array, **attrs: Any) -> Outputs:
    """A ratio on the channels is ignored, not refused."""
    ratio = attrs["pooling_ratio"]
    return run(value, {**attrs, "pooling_ratio": (*ratio[:3], 1.0) if len(ratio) == 4 else ratio})


@fault()
def seeds_without_deterministic(value: Array, **attrs: Any) -> Outputs:
    """Seeds are accepted without `deterministic`."""
    return run(value, {**attrs, "deterministic": True})


@fault()
def pseudo_random_by_default(value: Array, **attrs: Any) -> Outputs:
    """pseudo_random defaults to true."""
    return run(value, {"pseudo_random": True, **attrs})


@fault()
def overlapping_by_default(value: Array, **attrs: Any) -> Outputs:
    """overlapping defaults to true."""
    return run(value, {"overlapping": True, **attrs})
