"""Philox4x32-10, and how TensorFlow's CPU kernels seed it and turn its words into numbers."""

import math
import secrets
from dataclasses import dataclass

from .arithmetic import FLOAT32, FLOAT64, Format, mp

Block = tuple[int, int, int, int]

MULTIPLIERS = (0xD2511F53, 0xCD9E8D57)
KEY_STEPS = (0x9E3779B9, 0xBB67AE85)
ROUNDS = 10
SMALLEST_RADIAL_UNIFORM = 1e-7
"""Keeps Box-Muller's logarithm finite, and so limits a normal to about 5.678."""


def block(counter: int, key: int) -> Block:
    """Four 32-bit words from a 128-bit counter and a 64-bit key."""
    c0, c1, c2, c3 = (counter >> shift & 0xFFFFFFFF for shift in (0, 32, 64, 96))
    k0, k1 = key & 0xFFFFFFFF, key >> 32
    for _ in range(ROUNDS):
        p_high, p_low = divmod(MULTIPLIERS[0] * c0, 2**32)
        q_high, q_low = divmod(MULTIPLIERS[1] * c2, 2**32)
        c0, c1, c2, c3 = q_high ^ c1 ^ k0, q_low, p_high ^ c3 ^ k1, p_low
        k0, k1 = (k0 + KEY_STEPS[0]) % 2**32, (k1 + KEY_STEPS[1]) % 2**32
    return c0, c1, c2, c3


def resolve_seeds(seed: int, seed2: int) -> tuple[int, int]:
    """The seeds as unsigned 64-bit numbers. (0, 0) asks for unpredictable ones."""
    if seed == seed2 == 0:
        return secrets.randbits(64), secrets.randbits(64)
    return seed % 2**64, seed2 % 2**64


@dataclass
class Stream:
    """The blocks of a pair of resolved seeds. Words left over in a block are never kept for later."""

    seed: int
    seed2: int
    position: int = 0

    def words(self) -> Block:
        counter = (self.seed2 * 2**64 + self.position) % 2**128
        self.position += 1
        return block(counter, key=self.seed)

    def uniforms(self, format: Format) -> list[float]:
        """One block as numbers in [0, 1), from the words' low bits: two in float64, else four."""
        w = self.words()
        draws = [w[0] << 32 | w[1], w[2] << 32 | w[3]] if format == FLOAT64 else list(w)
        steps = 2 ** (format.precision - 1)
        return [draw % steps / steps for draw in draws]

    def normals(self, format: Format) -> list[float]:
        """One block as standard normals, by Box-Muller. float16 rounds the normals of float32."""
        working = FLOAT64 if format == FLOAT64 else FLOAT32
        rounded = working.round
        uniforms = self.uniforms(working)
        normals = []
        for radial, angular in zip(uniforms[0::2], uniforms[1::2]):
            logarithm = rounded(mp.log(max(radial, rounded(SMALLEST_RADIAL_UNIFORM))))
            radius = rounded(math.sqrt(-2 * logarithm))
            cosine, sine = mp.cos_sin(rounded(2 * math.pi * angular))
            normals += [rounded(rounded(sine) * radius), rounded(rounded(cosine) * radius)]
        return [format.round(normal) for normal in normals]
