"""The large cases that LRN and LRNGrad both have. Most hold spikes, so every size also tests for a running sum."""

import math
from collections.abc import Iterator
from itertools import cycle, product

from opconform.spec.lrn import WINDOW

from ...case import Case
from ...coverage import around_powers_of_two, pairwise
from .fills import Balanced, Sparse, Spiked
from .layer import BETAS, DTYPES, QUIET, Layer, Maker

SPIKED = Spiked()

# Kernels that multiply by a depth x depth matrix need beta 0.5 or 1 for the longest depths: TensorFlow does.
# fmt: off
LAYERS = {  # dtype, Layer(shape, depth_radius, bias, alpha, beta)
    "alexnet-norm1":    ("float32",  Layer((1, 55, 55, 96), 2, 2.0, 1e-4, 0.75)),
    "alexnet-norm2":    ("float16",  Layer((2, 19, 27, 256), 2, 1.0, 0.02, 0.75)),
    "googlenet-norm2":  ("bfloat16", Layer((1, 14, 28, 192), 2, 1.0, 2e-5, 0.75)),
    "cifar-norm1":      ("float32",  Layer((3, 12, 12, 64), 4, 1.0, 0.001 / 9, 0.75, SPIKED)),
    "default-attributes": ("float32", Layer((2, 17, 19, 112), 5, 1.0, 1.0, 0.5, SPIKED)),
    "looks-like-nchw":  ("float32",  Layer((2, 32, 7, 7), 2, beta=0.75)),
    "looks-like-rgb":   ("float32",  Layer((1, 3, 32, 32), 2, beta=0.5)),
    "past-2-18-beta-0.5": ("float32", Layer((3, 37, 37, 64), 5, beta=0.5)),
    "past-2-18-beta-1": ("float32",  Layer((1, 53, 53, 96), 2, beta=1.0)),
    "past-2-18-beta-0.6": ("float32", Layer((5, 41, 41, 32), 4, beta=0.6)),
    "batch-65539":      ("float32",  Layer((65539, 1, 1, 3), 1, beta=1.0)),
    "rows-65539":       ("bfloat16", Layer((1, 65539, 1, 1), 0, beta=0.5)),
    "columns-65539":    ("float16",  Layer((1, 1, 65539, 2), 1, beta=1.0)),
    "depth-65541":      ("float32",  Layer((1, 1, 2, 65541), 2, beta=0.5, fill=SPIKED)),
    "depth-16387":      ("bfloat16", Layer((1, 1, 2, 16387), 1, beta=1.0, fill=SPIKED)),
    "depth-8195":       ("float16",  Layer((1, 1, 2, 8195), 1, beta=0.5, fill=SPIKED, **QUIET)),
}
# fmt: on


def large(make: Maker) -> Iterator[Case]:
    for family in (layers, combined, combined_at_size, depths, pixels, tiles, radii, whole_depths, hazards):
        yield from family(make)


def layers(make: Maker) -> Iterator[Case]:
    for name, (dtype, layer) in LAYERS.items():
        yield make.single("large", dtype, name, layer)
    for dtype, beta in product(DTYPES, BETAS):
        layer = Layer((3, 19, 29, 41), 1, beta=beta, fill=SPIKED, **QUIET)
        if dtype == "float32" or (dtype, beta) in (("float16", 0.6), ("bfloat16", 0.5)):
            yield make.single("large", dtype, f"67773-elements-beta-{beta:g}", layer, make.spec.LOCALITY)


def combined(make: Maker) -> Iterator[Case]:
    """Vector paths ask for a depth that they divide, and often for a radius under their width."""
    for row in pairwise(
        depth_radius=[0, 1, 2, 3, 5, 8, 17, 70],
        depth=[3, 16, 24, 32, 131, 256],
        pixels=[(1, 1, 1), (2, 3, 5), (1, 8, 8), (3, 7, 6)],
        beta=[*BETAS, 1.5],
        bias=[1.0, 1.7],
        alpha=[1.0, 0.05],
        dtype=("float32", *DTYPES),
    ):
        dtype, shape = row.pop("dtype"), (*row.pop("pixels"), row.pop("depth"))
        layer = Layer(shape, **row, fill=Balanced())
        yield make.single("large", dtype, str(layer), layer, WINDOW)


def combined_at_size(make: Maker) -> Iterator[Case]:
    """The same again past 2^16 elements, and past depth 384, where kernels change algorithm."""
    many = [(1, 46, 45, 32), (3, 16, 15, 96), (2, 9, 9, 416)]
    deep = [(1, 1, 3, 385), (3, 2, 1, 512), (2, 1, 2, 1040)]
    for shapes in many, deep:
        for row in pairwise(
            shape=shapes, depth_radius=[0, 2, 5, 9], beta=BETAS, bias=[1.0, 1.7], alpha=[1.0, 0.05], dtype=DTYPES
        ):
            dtype = row.pop("dtype")
            layer = Layer(**row, fill=Balanced())
            yield make.single("large", dtype, f"sized-{layer}", layer, WINDOW)


def depths(make: Maker) -> Iterator[Case]:
    """Modest spikes are there for kernels that look at the data's range before they take a shortcut."""
    betas, radii, fills = cycle(BETAS), cycle((2, 1, 5, 3, 4)), cycle((SPIKED, Spiked(12), SPIKED))
    for depth in sorted({*around_powers_of_two(64, 1024), 48, 96, 100, 192, 383, 384, 385, 2048, 2049}):
        layer = Layer((1, 2, 3, depth), next(radii), beta=next(betas), fill=next(fills))
        yield make.single("large", "float32", f"depth-{depth}", layer, WINDOW, make.spec.LOCALITY)
    for dtype, beta, depth in product(DTYPES, BETAS, (136, 390, 4100)):
        layer = Layer((1, 1, 2 if depth > 1000 else 5, depth), 1, beta=beta, fill=SPIKED, **QUIET)
        yield make.single("large", dtype, f"depth-{depth}-beta-{beta:g}", layer, make.spec.LOCALITY)


def pixels(make: Maker) -> Iterator[Case]:
    """Threads and tiles divide the pixels, by image, by row or as one list."""
    axes, betas, dtypes, depths = cycle((0, 1, 2, 2)), cycle(BETAS[:3]), cycle(DTYPES + DTYPES[:2]), cycle((8, 5, 16))
    for count in (*around_powers_of_two(8, 256), 513, 1024, 1025, 4097):
        axis = next(axes)
        shape = *(count if each == axis else 1 for each in range(3)), next(depths)
        layer = Layer(shape, 1 + count % 2, beta=next(betas), fill=SPIKED)
        yield make.single("large", next(dtypes), "x".join(map(str, shape)), layer)


def tiles(make: Maker) -> Iterator[Case]:
    """Matrix units want many pixels and a round depth at once."""
    radii, betas = cycle((2, 5, 4)), cycle(BETAS)
    for shape in (1, 32, 32, 16), (4, 16, 16, 64), (2, 16, 16, 128), (1, 16, 16, 256), (2, 8, 4, 512):
        layer = Layer(shape, next(radii), beta=next(betas))
        yield make.single("large", "float32", "x".join(map(str, shape)), layer)


def radii(make: Maker) -> Iterator[Case]:
    betas = cycle(BETAS)
    for radius in (11, 12, 24, 31, 32, 33, 64, 128, 257):
        layer = Layer((1, 1, 2, 5 * radius + 9), radius, beta=next(betas), fill=SPIKED)
        yield make.single("large", "float32", f"radius-{radius}", layer, WINDOW, make.spec.LOCALITY)
    layer = Layer((1, 1, 2, 600), 599, fill=Balanced())
    yield make.single("large", "float32", "whole-depth-600", layer, WINDOW)
    for dtype in DTYPES[1:]:
        for radius in (8, 16):
            layer = Layer((1, 2, 3, 80), radius, beta=next(betas), fill=SPIKED)
            yield make.single("large", dtype, f"radius-{radius}", layer, WINDOW, make.spec.LOCALITY)
        for radius in (40, 300):
            layer = Layer((1, 2, 3, 3 * radius), radius, beta=next(betas), fill=Sparse(4))
            yield make.single("large", dtype, f"sparse-radius-{radius}", layer, WINDOW)


def whole_depths(make: Maker) -> Iterator[Case]:
    """Round the radii at which the middle window, and then every window, first holds the whole pixel."""
    for depth in (8, 16, 32, 37, 64, 128):
        radii = depth // 2 - 1, depth // 2, depth - 2, depth - 1, depth
        steps = [make.step("float32", Layer((1, 4, 8, depth), radius)) for radius in radii]
        yield make.case("large", f"radii-near-depth-{depth}", steps, WINDOW)


def hazards(make: Maker) -> Iterator[Case]:
    """Only NaN shows a band matrix, or a running sum that is far wider than the data, in a path for large sizes."""

    def with_nan(layer: Layer) -> Layer:
        return layer._replace(spots=(((0, 0, 0, 3), math.nan), ((-1, -1, -1, -2), math.nan)))

    for dtype in DTYPES:
        for name, layer in {
            **{f"depth-1030-beta-{beta:g}": Layer((1, 1, 3, 1030), beta=beta) for beta in BETAS},
            "depth-72": Layer((1, 2, 3, 72), beta=0.5),
            "depth-4100": Layer((1, 1, 3, 4100), beta=0.75),
            "radius-20": Layer((1, 1, 3, 200), 20, beta=0.5),
            "66816-elements": Layer((4, 18, 29, 32), beta=0.75),
        }.items():
            yield make.single("large", dtype, f"nan-{name}", with_nan(layer), make.spec.LOCALITY)
