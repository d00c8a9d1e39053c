"""FractionalMaxPool: max pooling over a randomly cut grid, so that an image shrinks by any ratio."""

import math
from dataclasses import dataclass
from itertools import accumulate

from .arithmetic import FLOAT32, FLOAT64
from .attributes import Attributes
from .philox import Stream, resolve_seeds
from .rules import Rule
from .tensor import Index, Shape, Tensor, indices

NAME = "FractionalMaxPool"
INPUTS = ("value",)
OUTPUTS = ("output", "row_pooling_sequence", "col_pooling_sequence")
DTYPES = ("float32", "float64", "int32", "int64")


@dataclass(frozen=True)
class Attrs(Attributes):
    pooling_ratio: tuple[float, ...]
    pseudo_random: bool = False
    overlapping: bool = False
    deterministic: bool = False
    seed: int = 0
    seed2: int = 0


# Rules of validity
DTYPE = Rule("fractional_max_pool.dtype", f"the value's dtype is one of {', '.join(DTYPES)}")
RANK = Rule("fractional_max_pool.rank", "the value has rank 4")
RATIO = Rule("fractional_max_pool.ratio", "pooling_ratio has 4 entries: 1 for batch and channels, else 1 or more")
RATIO_FITS = Rule("fractional_max_pool.ratio_fits", "no ratio is above the size of its axis")
SEEDS_NEED_DETERMINISTIC = Rule(
    "fractional_max_pool.seeds_need_deterministic", "seed and seed2 are 0 unless deterministic is set"
)

# Rules of meaning
SIZE = Rule("fractional_max_pool.size", "an axis of n elements gives m = floor(n / ratio) cells, in float32")
SEQUENCE = Rule("fractional_max_pool.sequence", "a sequence has m + 1 cuts from 0 to n, n // m or n // m + 1 apart")
RANDOM = Rule("fractional_max_pool.random", "every arrangement of the wide and narrow cells is equally likely")
PSEUDO_RANDOM = Rule("fractional_max_pool.pseudo_random", "pseudo-random cut i lies within 2 of i * n / m")
INDEPENDENCE = Rule("fractional_max_pool.independence", "rows and columns are cut independently")
MAXIMUM = Rule("fractional_max_pool.maximum", "an output is the maximum of its cell in the returned sequences")
OVERLAP = Rule("fractional_max_pool.overlap", "an overlapping cell also takes the first row and column of the next")
NON_FINITE = Rule("fractional_max_pool.non_finite", "-inf stays -inf; NaN is skipped, or spreads to its own cells")
EMPTY = Rule("fractional_max_pool.empty", "no images or no channels give an empty output, or a refusal")
SEEDS = Rule(
    "fractional_max_pool.seeds",
    "equal seeds repeat, every bit of both matters, and (0, 0) varies between kernels",
)
STREAM = Rule("fractional_max_pool.stream", "seeded sequences are those of TensorFlow's CPU kernel")

Outputs = tuple[Tensor, Tensor, Tensor]


def fractional_max_pool(value: Tensor, attrs: Attrs) -> Outputs:
    """The first call of a new kernel."""
    return Kernel(attrs)(value)


class Kernel:
    """One instance of the op, called any number of times. A deterministic one keeps its regions."""

    def __init__(self, attrs: Attrs) -> None:
        self.attrs = attrs
        self.seeds = resolve_seeds(attrs.seed, attrs.seed2)  # fractional_max_pool.seeds

    def __call__(self, value: Tensor) -> Outputs:
        attrs = self.attrs
        # Validate
        validate(value, attrs)
        # Shape
        output_shape = shape(value, attrs)
        # Compute: the rows draw first, and the columns go on in the same stream (fractional_max_pool.stream)
        stream = Stream(*(self.seeds if attrs.deterministic else resolve_seeds(0, 0)))
        cut = pseudo_random_cuts if attrs.pseudo_random else random_cuts
        rows = cut(value.shape[1], output_shape[1], stream)
        columns = cut(value.shape[2], output_shape[2], stream)  # fractional_max_pool.independence
        maxima = [element(value, rows, columns, attrs.overlapping, index) for index in indices(output_shape)]
        # Round: a maximum is exact already
        return (
            Tensor(value.dtype, output_shape, maxima),
            Tensor("int64", (len(rows),), rows),
            Tensor("int64", (len(columns),), columns),
        )


def validate(value: Tensor, attrs: Attrs) -> None:
    ratio = attrs.pooling_ratio
    DTYPE.require(value.dtype in DTYPES, value=value.dtype)
    RATIO.require(
        len(ratio) == 4 and ratio[0] == ratio[3] == 1 and ratio[1] >= 1 and ratio[2] >= 1, pooling_ratio=ratio
    )
    SEEDS_NEED_DETERMINISTIC.require(
        attrs.deterministic or attrs.seed == attrs.seed2 == 0, seed=attrs.seed, seed2=attrs.seed2
    )
    RANK.require(len(value.shape) == 4, value=value.shape)
    RATIO_FITS.require(
        ratio[1] <= value.shape[1] and ratio[2] <= value.shape[2], pooling_ratio=ratio, value=value.shape
    )


def shape(value: Tensor, attrs: Attrs) -> Shape:
    batch, height, width, channels = value.shape  # fractional_max_pool.empty
    return (
        batch,
        cell_count(height, attrs.pooling_ratio[1]),
        cell_count(width, attrs.pooling_ratio[2]),
        channels,
    )


def cell_count(n: int, ratio: float) -> int:
    """fractional_max_pool.size. Above 2^24, rounding n can raise it, but no cell may be empty."""
    return min(n, math.floor(FLOAT32.round(FLOAT32.round(n) / ratio)))


def random_cuts(n: int, m: int, stream: Stream) -> list[int]:
    """Shuffle the wide and narrow cells (fractional_max_pool.sequence, fractional_max_pool.random)."""
    narrow, wide_count = divmod(n, m)
    gaps = [narrow + 1] * wide_count + [narrow] * (m - wide_count)
    words = [word for _ in range(math.ceil(m / 4)) for word in stream.words()]
    for i in range(m - 1):
        j = i + words[i] % (m - i)
        gaps[i], gaps[j] = gaps[j], gaps[i]
    return [0, *accumulate(gaps)]


def pseudo_random_cuts(n: int, m: int, stream: Stream) -> list[int]:
    """Space the cuts evenly from one random offset, in float64 (fractional_max_pool.pseudo_random)."""
    offset = pseudo_random_offset(n, m, stream)
    return [0, *(math.ceil(n / m * (i + offset)) - 1 for i in range(1, m)), n]


def pseudo_random_offset(n: int, m: int, stream: Stream) -> float:
    """Its limit keeps the first cell from being too wide, and the last from being too narrow."""
    spacing, narrow = n / m, n // m
    limit = min((narrow + 2) / spacing - 1, (n + 1 - narrow) / spacing - (m - 1))
    return stream.uniforms(FLOAT64)[0] * limit


def element(value: Tensor, rows: list[int], columns: list[int], overlapping: bool, index: Index) -> float:
    """One output (fractional_max_pool.maximum)."""
    image, i, j, channel = index
    greatest = -math.inf
    for row in _cell(rows, i, overlapping):
        for column in _cell(columns, j, overlapping):
            if value[image, row, column, channel] > greatest:  # false for NaN (fractional_max_pool.non_finite)
                greatest = value[image, row, column, channel]
    return greatest


def _cell(cuts: list[int], i: int, overlapping: bool) -> range:
    """The last cell has no next one to overlap (fractional_max_pool.overlap)."""
    return range(cuts[i], min(cuts[i + 1] + 1, cuts[-1]) if overlapping else cuts[i + 1])
