"""What a sweep has found so far, as a CSV file that gains a line for each layer."""

import csv
import io
from dataclasses import astuple, dataclass, field
from pathlib import Path

from conv.layers import COLUMNS, Layer, layer_of
from harness.environment import CORES

CONTENDERS = "weft", "onednn_nhwc", "onednn_preferred", "im2col", "fma_limit"
OURS, NHWC, PREFERRED, IM2COL, LIMIT = CONTENDERS
THREAD_COUNTS = sorted({1, CORES})
TIMES = {f"{name}_{n}t_seconds": (name, n) for n in THREAD_COUNTS for name in CONTENDERS}
HEADER = [*COLUMNS, "compile_seconds", "scratch_bytes", *TIMES, "failure"]


@dataclass
class Result:
    compile_seconds: float = 0
    scratch_bytes: int = 0
    seconds: dict[tuple[str, int], float] = field(default_factory=dict)  # By name and threads.
    failure: str = ""

    def ratio(self, peers: tuple[str, ...], threads: int) -> float | None:
        times = [self.seconds[key] for peer in peers if (key := (peer, threads)) in self.seconds]
        return min(times) / self.seconds[OURS, threads] if times and not self.failure else None


def line_of(cells: list[object]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(cells)
    return line.getvalue()


class Results:
    """A later line for a layer replaces an earlier one. One that was cut short is dropped."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.by_layer: dict[Layer, Result] = {}
        path.parent.mkdir(parents=True, exist_ok=True)
        header = line_of([*HEADER])
        text = path.read_text() if path.exists() else ""
        if not (text.startswith(header) or header.startswith(text)):
            raise ValueError(f"{path} is not from a sweep on this many cores; use another --out")
        whole = text[: text.rfind("\n") + 1] or header
        for number, row in enumerate(csv.DictReader(io.StringIO(whole), restval=""), 2):
            try:
                seconds = {key: float(row[column]) for column, key in TIMES.items() if row[column]}
                costs = float(row["compile_seconds"]), int(row["scratch_bytes"])
                self.by_layer[layer_of(row)] = Result(*costs, seconds, row["failure"])
            except ValueError as error:
                raise ValueError(f"{path}:{number}: {error}") from None
        with path.open("a") as file:
            file.truncate(text.rfind("\n") + 1 if whole in text else 0)
            file.write("" if whole in text else header)

    def add(self, layer: Layer, result: Result) -> None:
        self.by_layer[layer] = result
        times = (f"{result.seconds[k]:.4g}" if k in result.seconds else "" for k in TIMES.values())
        costs = f"{result.compile_seconds:.3f}", result.scratch_bytes
        failure = ascii(result.failure)[1:-1]  # One line, and a byte for each character.
        with self.path.open("a") as file:
            file.write(line_of([*astuple(layer), *costs, *times, failure]))
