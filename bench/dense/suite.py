"""What is measured, and what it should reach."""

from dataclasses import dataclass

from dense.program import Kind, Program
from dense.programs.networks import Attention, Llama, Mlp
from dense.programs.products import Batched, Linear, Matmul, MatmulNt, MatmulTn, Matvec
from dense.programs.recurrences import Heat, Lstm
from dense.programs.rows import ColumnSum, Gelu, LayerNorm, RmsNorm, Softmax, Transpose
from dense.programs.stencils import Blur, Downsample, Harris, Laplacian, Unsharp
from harness.environment import CORES
from held_out.cases import HELD_OUT

WEIGHT_SHAPES = ((768, 768), (3072, 768), (768, 3072), (4096, 1024), (4096, 4096))

MAIN = (
    *(Matmul(side, side, side) for side in (256, 384, 1024)),
    Matmul(1000, 777, 1023),
    *(Linear(rows, *shape) for rows in (1, 16, 64) for shape in WEIGHT_SHAPES),
    *(RmsNorm(*shape) for shape in ((2048, 768), (1, 4096), (16384, 4096))),
    *(RmsNorm(*shape) for shape in ((512, 2560), (900, 1664))),
    *(Softmax(*shape) for shape in ((2048, 1024), (64, 32000), (300, 6000))),
    *(Lstm(layers, batch) for batch in (1, 64) for layers in (1, 10)),
    Heat(4096, 4096, 100),
    Batched(96, 128, 64, 128),
    *(program(1024, 1024, 1024) for program in (MatmulNt, MatmulTn)),
    Matvec(4096, 1024),
    *(program(4096, 1024) for program in (LayerNorm, ColumnSum, Transpose, Gelu)),
    ColumnSum(20000, 200),
    Transpose(3001, 1500),
    *(Mlp(rows) for rows in (1, 128)),
    Attention(12, 1024, 64),
    Llama(T=1, P=127),
    Llama(T=128, P=0),
    *(program(1536, 2560) for program in (Blur, Unsharp, Harris)),
    Downsample(1000, 1500),
    *(Laplacian(*shape) for shape in ((256, 256, 256), (120, 180, 300))),
)

SETS: dict[str, tuple[Program, ...]] = {"main": MAIN, "held-out": HELD_OUT}


def case_name(program: Program, role: str, threads: int) -> str:
    return f"{program.label}/{role}/{threads}t"


def thread_counts() -> list[int]:
    return sorted({1, CORES})


@dataclass(frozen=True)
class Target:
    """For the ratios of the fastest peer's time to ours, in the cases that `pattern` matches."""

    work: str
    against: str
    pattern: str
    ours: Kind
    peers: tuple[Kind, ...]
    mean: float | None  # Geometric.
    worst: float | None = None


LIBRARY = (Kind.LIBRARY,)
WRITTEN = (Kind.WRITTEN, Kind.WRITTEN_FIXED)
HALIDE = (Kind.HALIDE, Kind.HALIDE_WRITTEN)

TARGETS = (
    Target("Dense kernels", "libraries", "", Kind.AUTOMATIC, LIBRARY, 1.3, 0.9),
    Target(
        "Dense kernels", "Halide's autoschedulers", "", Kind.AUTOMATIC, (Kind.HALIDE,), 1.5, 0.9
    ),
    Target("Dense kernels", "written schedules", "", Kind.AUTOMATIC, WRITTEN, None, 0.9),
    Target("Dense kernels, tuned", "written schedules", "", Kind.TUNED, WRITTEN, None, 1.0),
    Target("SGEMM", "libraries", "matmul/", Kind.AUTOMATIC, LIBRARY, None, 0.9),
    Target("LSTM, batch 1", "libraries", r"lstm/.*B=1\b", Kind.AUTOMATIC, LIBRARY, 1.5),
    Target("LSTM, larger batch", "libraries", r"lstm/.*B=(?!1\b)", Kind.AUTOMATIC, LIBRARY, 1.1),
    Target("`heat`", "a plain C loop", "heat/", Kind.AUTOMATIC, LIBRARY, 2.0),
    Target("`heat`", "Halide, step by step", "heat/", Kind.AUTOMATIC, HALIDE, 1.5),
    Target("SGEMM, written", "libraries", "matmul/", Kind.WRITTEN, LIBRARY, 0.95),
    Target("SGEMM, `const`, written", "libraries", "linear/", Kind.WRITTEN, LIBRARY, 1.1),
    Target("RMSNorm, written", "libraries", "rmsnorm/", Kind.WRITTEN, LIBRARY, 1.0),
    Target(
        "RMSNorm, written", "PyTorch eager", "rmsnorm/.*/1t", Kind.WRITTEN, (Kind.UNFUSED,), 4.0
    ),
    Target("Softmax, written", "libraries", "softmax/", Kind.WRITTEN, LIBRARY, 1.7),
)
