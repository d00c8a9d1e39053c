"""Conv2D at real sizes, and past the sizes where kernels tile, thread or change algorithm."""

from collections.abc import Iterator
from itertools import product

from opconform.spec import conv2d as spec

from ...case import Case
from ...coverage import around_powers_of_two, pairwise
from ...recipes import Uniform, Wide
from .fills import RoundsDown, Sparse
from .layer import FLOATS, LAYOUTS, Layer, Padding, case
from .special_paths import special_paths
from .structured import structured

# fmt: off
REAL_LAYERS = {
    "stem-7x7":          Layer((1, 224, 224, 3), (7, 7, 3, 64), (3, 3, 3, 3), (2, 2)),
    "stem-11x11":        Layer((1, 99, 115, 3), (11, 11, 3, 96), "VALID", (4, 4)),
    "patches-16x16":     Layer((1, 96, 112, 3), (16, 16, 3, 96), "VALID", (16, 16)),
    "3x3-at-56":         Layer((1, 56, 56, 64), (3, 3, 64, 64), "SAME"),
    "3x3-batch-7":       Layer((7, 56, 56, 32), (3, 3, 32, 8), "SAME"),
    "3x3-at-14":         Layer((2, 14, 14, 256), (3, 3, 256, 128), "SAME"),
    "3x3-strided":       Layer((2, 28, 28, 128), (3, 3, 128, 64), "SAME", (2, 2)),
    "3x3-dilated":       Layer((1, 33, 35, 48), (3, 3, 48, 40), "SAME", (1, 1), (6, 6)),
    "3x3-dilated-at-56": Layer((1, 56, 56, 32), (3, 3, 32, 32), "SAME", (1, 1), (2, 2)),
    "5x5-grouped":       Layer((1, 27, 27, 96), (5, 5, 48, 64), "SAME"),
    "1x7":               Layer((2, 17, 17, 96), (1, 7, 96, 80), "SAME"),
    "1x1-expanding":     Layer((8, 14, 14, 64), (1, 1, 64, 256)),
    "1x1-reducing":      Layer((1, 7, 7, 2048), (1, 1, 2048, 144)),
    "1x1-strided":       Layer((2, 28, 28, 96), (1, 1, 96, 192), "SAME", (2, 2)),
    "32-groups":         Layer((1, 28, 28, 128), (3, 3, 4, 128), "SAME"),
    "depthwise":         Layer((1, 56, 56, 72), (3, 3, 1, 72), "SAME"),
    "depthwise-strided": Layer((2, 28, 30, 120), (5, 5, 1, 120), "SAME", (2, 2)),
}
PAST_NARROW_INDICES = {
    "wide":              Layer((1, 2, 66001, 1), (2, 3, 1, 2), "SAME"),
    "tall":              Layer((1, 66001, 1, 2), (3, 1, 2, 1), "SAME"),
    "wide-dilated":      Layer((1, 1, 66001, 2), (1, 3, 2, 1), "SAME", (1, 1), (1, 4)),
    "tall-dilated":      Layer((1, 66001, 1, 2), (3, 1, 2, 1), "SAME", (1, 1), (4, 1)),
    "wide-strided":      Layer((1, 1, 66001, 2), (1, 5, 2, 1), "SAME", (1, 2)),
    "tall-strided":      Layer((1, 66001, 1, 2), (5, 1, 2, 1), "SAME", (2, 1)),
    "many-images":       Layer((66001, 1, 2, 1), (1, 2, 1, 2)),
    "many-outputs":      Layer((1, 1, 2, 2), (1, 1, 2, 66001)),
    "many-groups":       Layer((1, 1, 2, 66001), (1, 2, 1, 66001)),
    "million-outputs":   Layer((3, 149, 151, 2), (3, 3, 2, 17), "SAME"),
    "million-inputs":    Layer((3, 149, 151, 17), (3, 3, 17, 2), "SAME", (3, 2)),
}
LONG_SUMS = {
    576: Layer((1, 6, 7, 64), (3, 3, 64, 24), "SAME"),
    1100: Layer((2, 3, 4, 1100), (1, 1, 1100, 40)),
    2359: Layer((1, 4, 9, 337), (1, 7, 337, 24)),
    4608: Layer((1, 5, 4, 512), (3, 3, 512, 40), "SAME"),
    9225: Layer((1, 4, 4, 1025), (3, 3, 1025, 20)),
}
# fmt: on


def large() -> Iterator[Case]:
    for family in (real_layers, combined_at_size, sweeps, special_paths, structured, long_sums):
        yield from family()


def real_layers() -> Iterator[Case]:
    for name, layer in (REAL_LAYERS | PAST_NARROW_INDICES).items():
        yield case("large", name, [layer.step("float32")], spec.SUM)
    middling = Layer((2, 29, 31, 40), (3, 3, 40, 44), "SAME")
    for dtype, layout in product(spec.DTYPES, LAYOUTS):
        yield case("large", f"3x3-at-29-{layout.lower()}", [middling.step(dtype, layout)], spec.SUM, spec.LAYOUT)


def combined_at_size() -> Iterator[Case]:
    """Any two of these meet past 2^16 inputs, where threads and blocking set in."""
    for row in pairwise(
        dtype=("float32", *spec.DTYPES),
        channels=[(16, 16), (1, 16), (4, 32), (1, 32)],
        taps=[(1, 1), (3, 3), (5, 4)],
        padding=["SAME", "VALID", (2, 0, 1, 3)],
        size=[(1, 66, 65), (3, 38, 37)],
        strides=[(1, 1), (2, 2)],
        dilations=[(1, 1), (2, 2)],
        layout=LAYOUTS,
    ):
        shapes = (*row["size"], 16), (*row["taps"], *row["channels"])
        layer = Layer(*shapes, row["padding"], row["strides"], row["dilations"])
        yield case("large", f"{layer}-{row['layout'].lower()}", [layer.step(row["dtype"], row["layout"])], spec.WINDOW)


def sweeps() -> Iterator[Case]:
    """Each axis in turn, round the powers of two. The other dtypes take the sizes that leave a tail."""
    for size in around_powers_of_two(64, 1024):
        layers = {
            "input-channels": Layer((1, 3, 4, size), (2, 2, size, 3), "SAME"),
            "output-channels": Layer((1, 3, 4, 3), (2, 2, 3, size), "SAME"),
            "groups": Layer((1, 3, 4, size), (3, 3, 1, size), "SAME"),
            "width": Layer((1, 3, size, 2), (3, 3, 2, 3), "SAME"),
            "height": Layer((1, size, 3, 2), (3, 3, 2, 3), "SAME"),
            "batch": Layer((size, 2, 3, 2), (2, 2, 2, 3)),
        }
        for (axis, layer), dtype in product(layers.items(), spec.DTYPES if size in (65, 257) else ["float32"]):
            yield case("large", f"{axis}-{size}", [layer.step(dtype)], spec.SUM)
    # A tile's halo depends on the filter, the stride, the dilation and the padding.
    halos: list[tuple[int, int, int, Padding]] = [
        (3, 1, 2, "SAME"),
        (3, 2, 1, "SAME"),
        (5, 2, 3, "VALID"),
        (4, 3, 1, (3, 1, 2, 5)),
    ]
    for (taps, stride, dilation, padding), layout, (height, width) in product(
        halos, LAYOUTS, [(1100, 14), (14, 1100), (150, 141)]
    ):
        layer = Layer((1, height, width, 2), (taps, taps, 2, 2), padding, (stride,) * 2, (dilation,) * 2)
        yield case("large", f"{layer}-{layout.lower()}", [layer.step("float32", layout)], spec.WINDOW)
    for size in (*range(6, 14), *around_powers_of_two(16, 64), 257):
        for name, layer in {
            "filter-width": Layer((1, 3, size + 4, 2), (2, size, 2, 3), "SAME"),
            "filter-height": Layer((1, size + 4, 3, 2), (size, 2, 2, 3), "SAME"),
            "stride": Layer((1, 2 * size + 3, 2 * size + 2, 1), (3, 2, 1, 2), "SAME", (size, size)),
            "dilation": Layer((1, 3, 2 * size + 3, 2), (2, 3, 2, 2), "SAME", (1, 1), (1, size)),
        }.items():
            yield case("large", f"{name}-{size}", [layer.step("float32")], spec.WINDOW)
    # One axis may allow a shortcut that the other does not: a reshape into patches, or taps that meet only padding.
    for size, order in product((2, 4, 6, 8, 12, 16), (1, -1)):
        patches = Layer((1, *(3 * size, 2 * size + 1)[::order], 3), (size, size, 3, 8), "SAME", (size, size))
        atrous = Layer((1, *(size, 2 * size + 3)[::order], 4), (3, 3, 4, 8), "SAME", (1, 1), (size, size))
        for layer in patches, atrous:
            yield case("large", str(layer), [layer.step("float32")], spec.SAME)


def long_sums() -> Iterator[Case]:
    """The bound grows with the length of a sum, so these use data on which a fault grows as well."""
    for (terms, layer), dtype in product(LONG_SUMS.items(), FLOATS):
        yield case(
            "large", f"sparse-{terms}-terms", [layer.step(dtype, fills=(Uniform(), Sparse(terms // 12)))], spec.SUM
        )
        yield case("large", f"positive-{terms}-terms", [layer.step(dtype, fills=(RoundsDown(),) * 2)], spec.SUM)
    for terms, layer in LONG_SUMS.items():
        yield case("large", f"wrapping-{terms}-terms", [layer.step("int32")], spec.WRAP)
    layer = Layer((1, 2, 2, 66001), (1, 1, 66001, 3))
    yield case("large", "sparse-66001-terms", [layer.step("float32", fills=(Uniform(), Sparse(30)))], spec.SUM)
    yield case("large", "wrapping-66001-terms", [layer.step("int32")], spec.WRAP)
    # Winograd and FFT methods spread the error of a large value over its neighbours.
    for (taps, depth, size), dtype in product(
        [(3, 16, 18), (3, 64, 34), (5, 16, 20), (11, 2, 40)], ("float32", "float64")
    ):
        layer = Layer((1, size, size + 1, depth), (taps, taps, depth, max(depth, 8)), "SAME")
        step = layer.step(dtype, fills=(Wide(-4, 0), Uniform())).with_input(0, spots=(((0, 6, 7, 1), 3.3e12),))
        yield case("large", f"spike-{layer}", [step], spec.SUM)
