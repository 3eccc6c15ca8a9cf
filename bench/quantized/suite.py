"""The rows of the table: their cases, and the ratio that each is to reach."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

from harness.environment import processor_flags
from quantized import copies, int8, products, tables
from quantized.case import Case

Arguments = tuple[Any, ...]


@dataclass(frozen=True)
class Row:
    name: str
    target: float
    make: Callable[..., Case]
    main: list[Arguments]
    held_out: list[Arguments]  # Never looked at while the compiler is changed.
    against: str = "FBGEMM, oneDNN"

    def cases(self) -> Iterator[tuple[str, bool, Arguments]]:
        for is_held_out, group in enumerate((self.main, self.held_out)):
            for arguments in group:
                label = f"{self.name} {' '.join(map(str, arguments))}"
                yield label + " (held out)" * is_held_out, bool(is_held_out), arguments


# Rows, outputs and inputs.
LINEAR: list[Arguments] = [
    *((1, 4096, 1024), (6, 2048, 512), (16, 256, 512), (64, 800, 320)),
    *((102, 2323, 256), (128, 512, 1024), (1024, 1024, 1024)),
]
OTHER_LINEAR: list[Arguments] = [(3, 1000, 2048), (37, 768, 770), (256, 3072, 768), (500, 64, 130)]
PRUNED: list[Arguments] = [(64, 128, 128), (128, 512, 512), (256, 1024, 1024), (64, 3072, 768)]
OTHER_PRUNED: list[Arguments] = [(32, 256, 64), (196, 256, 1152), (384, 768, 768)]
KINDS = "f32", "f16", "8bit", "4bit", "2bit"
HALVES = ("f32", "f16"), ("f16", "f32"), ("f32", "bf16"), ("bf16", "f32")
# Without VNNI the peers saturate, and so do less work.
FULL_RANGE_TARGET = 1.1 if {"avx_vnni", "avx512_vnni"} & processor_flags() else 0.9

SUITE = [
    Row("int8 linear, 7 bits", 1.1, partial(int8.linear, bits=7), LINEAR, OTHER_LINEAR),
    Row(
        "int8 linear, 8 bits", FULL_RANGE_TARGET, partial(int8.linear, bits=8), LINEAR, OTHER_LINEAR
    ),
    # The side of the image, channels, groups, taps and stride.
    Row(
        "int8 grouped",
        1.2,
        int8.convolution,
        [(56, 128, 32, 3, 1), (56, 256, 32, 3, 2), (28, 256, 32, 3, 1), (14, 512, 32, 3, 1)],
        [(56, 64, 32, 3, 1), (28, 512, 32, 3, 2), (35, 192, 24, 3, 1)],
    ),
    Row(
        "int8 depthwise",
        1.2,
        lambda side, channels, *rest: int8.convolution(side, channels, channels, *rest),
        [(112, 32, 3, 1), (112, 96, 3, 2), (56, 144, 3, 1), (14, 384, 3, 1), (7, 960, 3, 1)]
        + [(28, 120, 5, 1), (14, 672, 5, 2)],
        [(75, 48, 3, 1), (28, 192, 3, 2), (19, 480, 5, 1)],
    ),
    Row(
        "f16 weights",
        1.05,
        products.half_weights,
        [(m, *shape) for shape in ((1024, 1024), (4096, 1024)) for m in (1, 4, 16, 64)],
        [(2, 512, 512), (11, 2048, 768), (40, 800, 320)],
    ),
    Row("int64 product", 2.5, products.int64, [(256,), (1024,)], [(500,)], "Eigen"),
    Row("sparse f32", 3, products.sparse_floats, PRUNED, OTHER_PRUNED, "dense products"),
    Row("sparse int8", 3, products.sparse_bytes, PRUNED, OTHER_PRUNED, "dense products"),
    Row("bags", 1.1, tables.bags, [*product(KINDS, (32, 64, 256))], [*product(KINDS, (104,))]),
    Row("Adagrad", 1, lambda d: tables.adagrad(d, False), [(32,), (128,)], [(72,)]),
    Row("Adagrad by rows", 1, lambda d: tables.adagrad(d, True), [(32,), (128,)], [(72,)]),
    Row(
        "conversion",
        0.9,
        copies.conversion,
        [(*pair, 1 << 25) for pair in HALVES],
        [(*pair, 3_000_001) for pair in HALVES],
        "a copy",
    ),
    Row(
        "transpose",
        1.2,
        copies.transpose,
        [(256, 256), (1024, 1024), (4096, 4096), (64, 50000)],
        [(300, 700), (3000, 2001)],
        "MKL",
    ),
]
