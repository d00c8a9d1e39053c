"""Do the samples follow their laws, and are they as fine as their dtype?"""

from functools import lru_cache

import numpy as np

from opconform.backends.arrays import Array
from opconform.spec import parameterized_truncated_normal as spec
from opconform.spec.arithmetic import FLOAT16, FLOAT32, FLOAT64

from ...judge import Deviation
from ...statistics import binomial_surprise
from .law import Law

_MOST_POINTS = 1 << 11
"""Order statistics looked at in the rows of one call, which bounds both the time and the number of checks."""
_MOST_POOLED = 1 << 12
_GAPS = 1 << 10
_COARSER = {FLOAT32: FLOAT16, FLOAT64: FLOAT32}


def check_law(law: Law, samples: Array) -> None:
    """Each row against its own law, then all the rows together."""
    rows, size = samples.shape
    if rows == 1 or size >= 16:
        ranks, _, _ = _gaps(size)
        chosen = _spaced(rows, _MOST_POINTS // len(ranks))
        own = law if rows == 1 else law[chosen]
        ordered = np.sort(_sortable(samples[chosen]), axis=1)[:, ranks - 1]
        if found := _implausible_gap(*own.band(ordered.astype(law.dtype)), size):
            row, first, last, counts = found
            ends = np.concatenate([own.low[row], ordered[row], own.high[row]])
            message = counts.format(law.show(ends[first]), law.show(ends[last]))
            raise Deviation(spec.LAW, "distribution", f"with {own.describe(row)}, {message}")
    if rows > 1:
        pooled = samples[:, _spaced(size, max(_MOST_POOLED // rows, 1))]
        ranks, _, _ = _gaps(pooled.size)
        least, most = (np.sort(each, axis=None)[None, ranks - 1] for each in law.band(pooled))
        if found := _implausible_gap(least, most, pooled.size):
            _, first, last, counts = found
            lower, upper = np.append(0, least)[first], np.append(most, 1)[last - 1]
            message = counts.format(f"quantile {lower:.6g}", f"quantile {upper:.6g} of their own batch's law")
            raise Deviation(spec.BATCHES, "distribution", message)


def check_scatter(law: Law, samples: Array) -> None:
    """Stratified or quasi-random samples follow the law too well: sorted, they lack the wide gaps of independent ones.

    A gap between n sorted independent uniforms exceeds 2/n with chance (1 - 2/n)^n. The gaps are negatively
    associated, so Chernoff's bound holds for their count, and taking each at its widest can only raise it.
    """
    size = samples.shape[1]
    if size <= _GAPS:
        return
    middle = np.sort(_sortable(samples[:1]), axis=1)[:, (size - _GAPS) // 2 :][:, : _GAPS + 1]
    least, most = law[:1].band(middle.astype(law.dtype))
    wide, chance = np.count_nonzero(most[0, 1:] - least[0, :-1] > 2 / size), (1 - 2 / size) ** size
    if binomial_surprise(wide, _GAPS, chance, 1) > 1:
        message = f"{wide} of {_GAPS} gaps between the sorted samples are over twice the average"
        raise Deviation(spec.INDEPENDENCE, "dependence", f"{message}; independent ones give about {chance * _GAPS:.0f}")


def _spaced(size: int, most: int) -> slice:
    """At most `most` evenly spaced positions. The odd step visits every lane of a vector."""
    return slice(None, None, -(-size // most) | 1)


def _sortable(samples: Array) -> Array:
    return samples.astype(np.float32) if samples.itemsize == 2 else samples


@lru_cache(256)
def _gaps(size: int) -> tuple[Array, Array, Array]:
    """The ranks to look at, from 1 to `size`, and pairs of positions in (0, *ranks, size + 1).

    The ranks are evenly spaced, and halve towards both ends. The pairs are the distribution function (from the
    start), a histogram (neighbours), and the central intervals (mirror images), which see the spread best.
    """
    cells = min(max(size // 128, 2), 64)
    lower = {size * cell // cells for cell in range(1, cells // 2 + 1)} | {2**k for k in range(size.bit_length() - 1)}
    lower = (lower | {1}) - {0}
    ranks = np.array(sorted(lower | {size + 1 - rank for rank in lower}))
    end = len(ranks) + 1
    pairs = {(0, k) for k in range(1, end)} | {(k, k + 1) for k in range(1, end - 1)}
    first, last = np.array(sorted(pairs | {(k, end - k) for k in range(1, (end + 1) // 2)})).T
    return ranks, first, last


def _implausible_gap(least: Array, most: Array, size: int) -> tuple[int, int, int, str] | None:
    """The worst pair of order statistics that lie too close or too far apart: its row, its positions, and a template.

    Behind a sound kernel's samples are independent uniforms, whose order statistics lie from `least` to `most`.
    Two that are k ranks apart differ as the kth smallest does from 0: by p or less just if k or more of the
    uniforms are below p. So each pair is one binomial check.
    """
    ranks, first, last = _gaps(size)
    every_rank = np.concatenate([[0], ranks, [size + 1]])
    apart = every_rank[last] - every_rank[first]
    bands = np.zeros((2, len(least), len(every_rank)))
    bands[:, :, 1:-1] = least, most
    narrowest = np.maximum(bands[0][:, last] - bands[1][:, first], 0)
    widest = bands[1][:, last] - bands[0][:, first]
    counts = np.where(apart > size * widest, apart, apart - 1)
    surprise = binomial_surprise(counts, size, narrowest, widest)
    row, pair = worst = np.unravel_index(surprise.argmax(), surprise.shape)
    if not surprise[worst] > 1:
        return None
    text = f"at least {counts[worst]} of {size} samples lie from {{}} to {{}}"
    text += f"; the law expects at most {size * widest[worst]:.6g}"
    if counts[worst] < size * narrowest[worst]:
        text = f"at most {counts[worst]} of {size} samples lie strictly between {{}} and {{}}"
        text += f"; the law expects at least {size * narrowest[worst]:.6g}"
    return int(row), int(first[pair]), int(last[pair]), text


def check_resolution(law: Law, samples: Array) -> None:
    _check_ties(law, samples)
    if samples.size > 40 and (coarser := _COARSER.get(law.format)):
        _check_low_bits(law, samples, law.format.precision - coarser.precision, coarser.name)


def _check_ties(law: Law, samples: Array) -> None:
    """Whatever came before, a sample equals one of i earlier ones with a chance of at most i atoms."""
    # Past this many samples, a sound kernel's ties would drown those of 16-bit uniforms.
    size = min(samples.shape[1], 1 << (20 if law.format == FLOAT64 else 15))
    if size < 3:
        return
    rows = _spaced(len(law), 256)
    ordered = np.sort(_sortable(samples[rows, :size]), axis=1)
    ties = np.count_nonzero(ordered[:, 1:] == ordered[:, :-1], axis=1)
    chance = np.minimum(law.atom[rows, 0] * size / 2, 1)
    surprise = binomial_surprise(ties, size, 0, chance)
    row = int(surprise.argmax())
    if surprise[row] > 1:
        message = f"with {law[rows].describe(row)}, {ties[row]} of {size} samples equal an earlier one"
        allowed = f"{law.format.name} samples give at most {size * chance[row]:.3g} on average"
        raise Deviation(spec.RESOLUTION, "resolution", f"{message}; {allowed}")


def _check_low_bits(law: Law, samples: Array, bits: int, coarser: str) -> None:
    """Where a law is spread over far more steps than the coarser format has, most samples need their low bits.

    A quarter of the law, at most, is within spread / 8 of zero. Elsewhere the coarser format's values are over
    spread * 2^bits * u / 8 apart, and each takes under an eighth of that gap.
    """
    fine = law.coarsest_step[:, 0] * 64 <= 2**bits * law.format.unit_roundoff
    words = samples[:, :_MOST_POOLED][fine].view(f"u{samples.itemsize}")
    short = words.size - np.count_nonzero(words & (2**bits - 1))
    if binomial_surprise(short, words.size, 0, 0.5) > 1:
        message = f"{short} of {words.size} {law.format.name} samples have no more significant bits than {coarser}"
        raise Deviation(spec.RESOLUTION, "resolution", f"{message}; required: under half")
