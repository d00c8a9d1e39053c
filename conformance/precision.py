"""The arithmetic that a backend may declare. Each op's judge derives its own bound for it."""

from dataclasses import dataclass

from opconform.spec.arithmetic import BFLOAT16, FLOAT16, Format

TF32 = Format("tf32", precision=11, max_exponent=127)


@dataclass(frozen=True)
class Arithmetic:
    name: str
    description: str
    narrow: Format | None = None
    """Values may pass through this format, by rounding or truncation. float64 and integers are not affected."""
    tile: int | None = None
    """The outputs along each side of a Winograd tile."""


STRICT = Arithmetic("strict", "each dtype's own precision")
ARITHMETICS = {
    each.name: each
    for each in (
        STRICT,
        Arithmetic("winograd-2", "Winograd's F(2,3) for 3x3 filters", tile=2),
        Arithmetic("winograd-4", "Winograd's F(4,3) for 3x3 filters", tile=4),
        Arithmetic("tf32", "TF32 inside", narrow=TF32),
        Arithmetic("float16", "float16 inside", narrow=FLOAT16),
        Arithmetic("bfloat16", "bfloat16 inside", narrow=BFLOAT16),
    )
}
"""Roughly from the tightest to the loosest."""
