"""The time that the compiler itself takes, as that of whole `weft` commands."""

import tempfile
import timeit
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from dense.ours import weft
from dense.program import Kind, Program
from dense.results import Result
from harness.environment import SOURCE, CommandError
from harness.timing import Timing

STAGE_COUNTS = 50, 100, 200
WRITTEN_LIMITS = {"matmul": 2.0, "linear": 2.0, "rmsnorm": 0.5, "softmax": None}
REPEATS = 3


@dataclass(frozen=True)
class Command:
    name: str  # Its first part is the command's own name.
    source: str
    values: list[str]
    most_seconds: float | None


def stencil_chain(stages: int) -> str:
    """Each stage smooths the one before it, across or down, and reads an earlier one too."""
    lines = ["let s0 = pad(img, edge)"]
    for stage in range(1, stages + 1):
        last, earlier = f"s{stage - 1}", f"s{max(stage - 3, 0)}"
        before, after = ("y, x - 1", "y, x + 1") if stage % 2 else ("y - 1, x", "y + 1, x")
        name = "out" if stage == stages else f"s{stage}"
        lines.append(f"{name}[y, x] = 0.4 * ({last}[{before}] + {last}[{after}])")
        lines.append(f"+ 0.2 * {earlier}[y, x]")
    return "kernel chain(img: f32[H, W]) -> (out: f32[H, W]) {\n" + "\n".join(lines) + "\n}\n"


def residual_network(stages: int) -> str:
    """Blocks of five stages: a normalization, two products with an activation, and a sum."""
    blocks, lines = stages // 5, []
    for block in range(blocks):
        x, y = f"x{block}", "y" if block == blocks - 1 else f"x{block + 1}"
        lines += [
            f"ms{block}[n] = sum[k in 0..D]({x}[n, k] * {x}[n, k]) / D",
            f"normal{block}[n, d] = {x}[n, d] * rsqrt(ms{block}[n] + 1e-6)",
            f"up{block}[n, f] = sum[k](normal{block}[n, k] * w1[{block}, k, f])",
            f"hidden{block}[n, f] = max(up{block}[n, f], 0)",
            f"{y}[n, d] = {x}[n, d] + sum[f](hidden{block}[n, f] * w2[{block}, f, d])",
        ]
    inputs = f"x0: f32[N, D], const w1: f32[{blocks}, D, F], const w2: f32[{blocks}, F, D]"
    return f"kernel network({inputs}) -> (y: f32[N, D]) {{\n" + "\n".join(lines) + "\n}\n"


def long_programs() -> Iterator[Command]:
    for kind, write, values in (
        ("stencil_chain", stencil_chain, ["H=1536", "W=2560"]),
        ("residual_network", residual_network, ["N=128", "D=512", "F=2048"]),
    ):
        for stages in STAGE_COUNTS:
            limit = 10.0 if stages == STAGE_COUNTS[-1] else None
            yield Command(f"schedule/{kind}/stages={stages}", write(stages), values, limit)


def commands_for(programs: list[Program]) -> Iterator[Command]:
    for program in programs:
        source = program.source.read_text()
        yield Command(f"schedule/{program.label}", source, program.values, 1.0)
    yield from long_programs()
    for program in programs:
        if program.name == "lstm":
            source = program.source.read_text()
            yield Command(f"compile/{program.label}", source, program.values, 5.0)
    for name, limit in WRITTEN_LIMITS.items():
        source = (SOURCE / f"kernels/{name}.weft").read_text()
        yield Command(f"compile/{name}/written", source, [], limit)


def time_command(command: Command) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "kernel.weft")
        source.write_text(command.source)
        verb = command.name.partition("/")[0]
        arguments = verb, source, *command.values, "-o", Path(folder, "result")
        try:
            seconds = timeit.repeat(lambda: weft(*arguments), number=1, repeat=REPEATS)
        except CommandError as error:
            return Result([], failures={"Weft": str(error).replace(f"{folder}/", "")})
    return Result([Timing(Kind.AUTOMATIC, "Weft", 0, seconds)])
