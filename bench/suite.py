"""What is measured, what it should reach, and what a measurement holds."""

import math
import statistics
from dataclasses import dataclass

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Target:
    """Over its shapes, the geometric mean of the fastest peer's time over ours should be `ratio`.

    Schedules are tuned on `shapes` alone. `held_out` shows whether they carry over.
    """

    name: str
    title: str
    ratio: float
    shapes: tuple[Shape, ...]  # M, N, K for a product.
    held_out: tuple[Shape, ...] = ()
    one_thread_only: bool = False


WEIGHT_SHAPES = ((768, 768), (3072, 768), (768, 3072), (4096, 1024), (4096, 4096))

TARGETS = (
    Target(
        "sgemm",
        "SGEMM",
        0.95,
        ((256, 256, 256), (1024, 1024, 1024), (1000, 777, 1023)),
        ((384, 384, 384), (513, 1201, 640), (2000, 300, 500)),
    ),
    Target(
        "linear",
        "SGEMM, const weights",
        1.1,
        tuple((m, n, k) for m in (1, 16, 64) for n, k in WEIGHT_SHAPES),
        ((1, 2304, 1000), (5, 1024, 2816), (24, 1280, 1280), (50, 2000, 896)),
    ),
    Target(
        "rmsnorm",
        "RMSNorm",
        1.0,
        ((2048, 768), (1, 4096), (16384, 4096)),
        ((512, 2560), (7, 1000), (30000, 333), (900, 1664), (9000, 1111)),
    ),
    Target("torch-rmsnorm", "RMSNorm against PyTorch", 4.0, ((2048, 768),), one_thread_only=True),
    Target(
        "softmax",
        "Softmax",
        1.7,
        ((2048, 1024),),
        ((4096, 197), (64, 32000), (1500, 577), (300, 6000)),
    ),
)

# For each file in kernels/, the seconds that `weft compile` may take.
COMPILE_LIMITS = {"matmul": 2.0, "linear": 2.0, "rmsnorm": 0.5, "softmax": None}


@dataclass(frozen=True)
class Case:
    target: Target
    shape: Shape
    is_held_out: bool
    threads: int

    @property
    def problem(self) -> str:
        return f"{self.target.name}/{'x'.join(map(str, self.shape))}"

    @property
    def name(self) -> str:
        return f"{self.problem}/{'held-out' if self.is_held_out else 'tuned'}/{self.threads}t"

    def rate(self, limit: str, seconds: float) -> float:
        """In GFLOP/s for the limit `FMA`, and in GB/s for `read` and `copy`."""
        elements = math.prod(self.shape)
        work = {"FMA": 2 * elements, "read": 4 * elements / self.shape[0], "copy": 8 * elements}
        return work[limit] / seconds / 1e9


def all_cases(cores: int) -> list[Case]:
    return [
        Case(target, shape, is_held_out, threads)
        for is_held_out in (False, True)
        for target in TARGETS
        for shape in (target.held_out if is_held_out else target.shapes)
        for threads in sorted({1, 1 if target.one_thread_only else cores})
    ]


@dataclass(frozen=True)
class Timing:
    kind: str  # "ours", "peer" or "limit".
    name: str
    prepare_seconds: float
    seconds: list[float]  # Of one call, in each round.

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    @property
    def spread(self) -> float:
        """Half the interquartile range, as a share of the median."""
        low, _, high = statistics.quantiles(self.seconds, method="inclusive")
        return (high - low) / 2 / self.median


@dataclass(frozen=True)
class Result:
    case: Case
    timings: list[Timing]

    def fastest_first(self, kind: str) -> list[Timing]:
        return sorted((t for t in self.timings if t.kind == kind), key=lambda t: t.median)

    @property
    def ours(self) -> Timing:
        return self.fastest_first("ours")[0]

    @property
    def peer(self) -> Timing | None:
        return next(iter(self.fastest_first("peer")), None)

    @property
    def limit(self) -> Timing | None:
        """The one that binds, which is the slowest."""
        return next(reversed(self.fastest_first("limit")), None)

    @property
    def ratio(self) -> float | None:
        return self.peer.median / self.ours.median if self.peer else None

    @property
    def is_at_limit(self) -> bool:
        """Level with its peer and close to what the machine allows, which meets any target."""
        is_close = self.limit is not None and self.limit.median / self.ours.median >= 0.92
        return is_close and (self.ratio or 0) >= 1
