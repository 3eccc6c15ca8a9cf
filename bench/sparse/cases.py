"""What is measured on which matrices, and what it should reach."""

import os
from dataclasses import dataclass
from pathlib import Path

from harness.environment import BUILD, SOURCE

LIBRARIES = BUILD / "bench-sparse"
FILES = Path(os.environ.get("WEFT_DATA", SOURCE.parent.parent / "shared/data")) / "matrices"


@dataclass(frozen=True)
class Recipe:
    """For a square matrix. With an exponent, the row or column of rank r has weight r^-exponent."""

    rows: int
    entries_per_row: int
    exponent: float | None = None


GENERATED = {
    "banded-2M": Recipe(200_000, 10),
    "power-2M": Recipe(200_000, 10, 0.6),
    "banded-20M": Recipe(1_000_000, 20),
    "power-20M": Recipe(1_000_000, 20, 0.6),
    "banded-3M": Recipe(70_001, 43),
    "power-1M": Recipe(250_007, 4, 0.75),
}
# Schedules are never tuned on these.
HELD_OUT = ("banded-3M", "power-1M", "ex6", "ca-GrQc", "lp-dfl001-conv")
GRAPHS = ("luxembourg_osm", "ca-GrQc", "pubmed", "facebook-conv", "email-Enron-conv")
HYPERSPARSE = "hypersparse"  # 10^9 x 10^9, with 1,000 entries.


@dataclass(frozen=True)
class Work:
    name: str
    title: str
    ratio: float | None  # Of the fastest peer's time to ours. With none, it has no peers.
    kernel: str | None


WORKS = (
    Work("growth", "A + B", None, "add"),  # It measures memory, so it must be a process's first.
    Work("instant", "A + B", None, "add_dcsr"),
    Work("spmv", "SpMV", 1.0, "spmv"),
    Work("spmm32", "SpMM, 32 columns", 1.2, "spmm"),
    Work("spmm128", "SpMM, 128 columns", 1.2, "spmm"),
    Work("spgemm", "SpGEMM, sorted", 1.2, "spgemm"),
    Work("add", "A + B", 1.2, "add"),
    Work("triangles", "Triangles", 1.2, "triangles"),
    Work("sddmm", "SDDMM, rank 32", 2.0, "sddmm"),
    Work("masked-add", "(A + B) * C", 2.0, "masked_add"),
    Work("mmread", "Reading Matrix Market", 1.0, None),
)


@dataclass(frozen=True)
class Case:
    work: Work
    matrix: str
    threads: int

    @property
    def role(self) -> str:
        return "held-out" if self.matrix in HELD_OUT else "tuned"

    @property
    def name(self) -> str:
        return f"{self.work.name}/{self.matrix}/{self.role}/{self.threads}t"


def suits(work: str, matrix: str) -> bool:
    if work == "instant" or matrix == HYPERSPARSE:
        return work == "instant" and matrix == HYPERSPARSE
    if work == "growth":
        return matrix.endswith(("-2M", "-20M"))
    if work == "mmread":
        return not matrix.endswith("-20M")
    if work == "triangles" and matrix not in GENERATED:
        return matrix in GRAPHS
    # The square of this one has 400 million entries, and its triangles take minutes.
    return matrix != "power-20M" or work not in ("spgemm", "triangles")


def all_cases(cores: int) -> list[Case]:
    files = sorted(path.name.removesuffix(".mtx.gz") for path in FILES.glob("*.mtx.gz"))
    return [
        Case(work, matrix, threads)
        for work in WORKS
        for threads in sorted({1, cores if work.ratio else 1})
        for matrix in (*files, *GENERATED, HYPERSPARSE)
        if suits(work.name, matrix)
    ]
