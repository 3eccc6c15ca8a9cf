"""Convolution layers: their file, their classes, and the samples that are drawn from them."""

import csv
import random
from collections.abc import Callable
from dataclasses import astuple, dataclass, fields
from pathlib import Path

SEED = 1
TUNING_LAYERS = 300
REPORT_LAYERS = 1000


@dataclass(frozen=True)
class Layer:
    batch: int
    channels: int
    height: int
    width: int
    filters: int
    filter_h: int
    filter_w: int
    pad_h: int
    pad_w: int
    stride_h: int
    stride_w: int
    dilation_h: int
    dilation_w: int
    groups: int
    bias: int

    @property
    def name(self) -> str:
        """Such as `1x14x14x256>256/3x3/s1x1/p1x1/d1x1/g1`."""
        return (
            f"{self.batch}x{self.height}x{self.width}x{self.channels}>{self.filters}"
            f"/{self.filter_h}x{self.filter_w}/s{self.stride_h}x{self.stride_w}"
            f"/p{self.pad_h}x{self.pad_w}/d{self.dilation_h}x{self.dilation_w}/g{self.groups}"
        ) + "/bias" * self.bias

    @property
    def input_shape(self) -> tuple[int, ...]:
        return self.batch, self.height, self.width, self.channels

    @property
    def filter_shape(self) -> tuple[int, ...]:
        return self.filter_h, self.filter_w, self.channels // self.groups, self.filters

    @property
    def output_shape(self) -> tuple[int, ...]:
        rows = self.height + 2 * self.pad_h - self.dilation_h * (self.filter_h - 1) - 1
        columns = self.width + 2 * self.pad_w - self.dilation_w * (self.filter_w - 1) - 1
        return self.batch, rows // self.stride_h + 1, columns // self.stride_w + 1, self.filters

    @property
    def is_large(self) -> bool:
        return self.groups == 1 and self.filter_h * self.filter_w > 1

    def flaw(self) -> str | None:
        for name, value in zip(COLUMNS, astuple(self), strict=True):
            if value < (0 if name.startswith(("pad", "bias")) else 1):
                return f"`{name}` cannot be {value}"
        if self.bias > 1:
            return "`bias` is 0 or 1"
        if self.channels % self.groups or self.filters % self.groups:
            return "`groups` must divide both `channels` and `filters`"
        return "the filter is larger than the image" if min(self.output_shape) < 1 else None


COLUMNS = [field.name for field in fields(Layer)]

CLASSES: dict[str, Callable[[Layer], bool]] = {
    "all": lambda _: True,
    "1x1": lambda layer: layer.filter_h * layer.filter_w == 1,
    "larger than 1x1": lambda layer: layer.is_large,
    "depthwise": lambda layer: 1 < layer.groups == layer.channels,
    "grouped": lambda layer: 1 < layer.groups < layer.channels,
    "strided": lambda layer: layer.stride_h * layer.stride_w > 1,
    "dilated": lambda layer: layer.dilation_h * layer.dilation_w > 1,
}


def layer_of(row: dict[str, str]) -> Layer:
    values = []
    for column in COLUMNS:
        try:
            values.append(int(row[column]))
        except (KeyError, ValueError):
            raise ValueError(f"`{column}` is `{row.get(column, '')}`, not an integer") from None
    layer = Layer(*values)
    if flaw := layer.flaw():
        raise ValueError(flaw)
    return layer


def read_layers(path: Path) -> list[Layer]:
    """Each distinct layer once. Other columns are ignored."""
    layers = []
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        delimiter = max(",;\t", key=file.read(4096).count)
        file.seek(0)
        lines = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
        try:
            filled = (cells for cells in lines if any(cell.strip() for cell in cells))
            header = [cell.strip().lower() for cell in next(filled, [])]
            if missing := [column for column in COLUMNS if header.count(column) != 1]:
                raise ValueError(f"the header needs each of these once: {','.join(missing)}")
            layers = [layer_of(dict(zip(header, cells, strict=False))) for cells in filled]
        except (ValueError, csv.Error) as error:
            raise ValueError(f"{path}:{max(lines.line_num, 1)}: {error}") from None
    return list(dict.fromkeys(layers))


def sample(layers: list[Layer], which: str) -> list[Layer]:
    """The two samples share no layer. Any start of one, or of `all`, is itself a fair sample."""
    shuffled = random.Random(SEED).sample(layers, len(layers))
    ends = {"tuning": slice(-TUNING_LAYERS, None), "report": slice(REPORT_LAYERS)}
    return shuffled[ends.get(which, slice(None))]
