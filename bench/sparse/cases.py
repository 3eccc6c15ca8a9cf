"""What is measured on which matrices, and what it should reach."""

import os
from dataclasses import dataclass
from enum import Enum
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
    "power-300k": Recipe(60_000, 5, 0.45),
    "power-200k": Recipe(50_021, 4, 0.55),
}
# Neither the schedules nor the planner's model are tuned on these.
HELD_OUT = ("banded-3M", "power-1M", "power-200k", "ex6", "ca-GrQc", "lp-dfl001-conv")
REAL_GRAPHS = ("luxembourg_osm", "ca-GrQc", "pubmed", "facebook-conv", "email-Enron-conv")
GRAPHS = (*REAL_GRAPHS, "power-300k", "power-200k")
HYPERSPARSE = "hypersparse"  # 10^9 x 10^9, with 1,000 entries.
# A dense square of these fits in memory, so a formula can run as it is written.
SMALL_GRAPHS = ("ca-GrQc", "facebook-conv")
# Every plan of a small query is tried on these.
FOR_ALL_PLANS = ("add32", "bcsstk13", "ex6", "ca-GrQc", "pubmed", "facebook-conv")


class Group(Enum):
    KERNEL = "One operation, which has a written schedule and which libraries offer."
    APP = "A formula, for which the order of the work has to be found."
    QUERY = "A formula whose plans can all be tried."
    FINCH = "A formula that Finch is given as well."
    READING = "Not a kernel."
    GROWTH = "It has no peers."


@dataclass(frozen=True)
class Work:
    name: str
    title: str
    group: Group
    target: float = 1.5  # Of the fastest peer's time to ours.

    @property
    def problem(self) -> str:
        return self.name.rpartition(":")[2]


WORKS = (
    Work("growth", "A + B", Group.GROWTH),  # It measures memory, so it must be a process's first.
    Work("spmv", "SpMV", Group.KERNEL, 1.0),
    Work("spmm32", "SpMM, 32 columns", Group.KERNEL, 1.2),
    Work("spmm128", "SpMM, 128 columns", Group.KERNEL, 1.2),
    Work("spgemm", "SpGEMM, sorted", Group.KERNEL, 1.2),
    Work("add", "A + B", Group.KERNEL, 1.2),
    Work("triangles", "Triangles", Group.KERNEL, 1.2),
    Work("sddmm", "SDDMM, rank 32", Group.KERNEL, 2.0),
    Work("masked-add", "(A + B) * C", Group.KERNEL, 2.0),
    Work("mmread", "Reading Matrix Market", Group.READING, 1.0),
    Work("gcn", "GCN layer", Group.APP),
    Work("loss", "Low-rank loss", Group.APP),
    Work("als", "ALS step", Group.APP),
    Work("logistic", "Regression over a join", Group.APP),
    Work("paths", "Paths", Group.APP),
    Work("stars", "Stars", Group.APP),
    Work("cycles", "4-cycles", Group.APP),
    Work("cliques", "4-cliques", Group.APP),
    Work("bfs", "BFS", Group.APP),
    Work("pagerank", "PageRank", Group.APP),
    Work("plans:transposed", "Aᵀ x", Group.QUERY),
    Work("plans:columns", "A X", Group.QUERY),
    Work("plans:gram", "A Aᵀ", Group.QUERY),
    Work("plans:masked", "A * (A A)", Group.QUERY),
    Work("plans:closed", "sum(A * (A A))", Group.QUERY),
    Work("plans:chain", "A A x", Group.QUERY),
    Work("plans:merge", "(A + B) * C", Group.QUERY),
    *(
        Work(f"finch:{name}", name, Group.FINCH)
        for name in ("spmv", "gcn", "loss", "triangles", "paths", "cycles")
    ),
)
BY_NAME = {work.name: work for work in WORKS}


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


def suits(work: Work, matrix: str) -> bool:
    if work.group == Group.GROWTH:
        return matrix.endswith(("-2M", "-20M")) or matrix == HYPERSPARSE
    if work.group in (Group.KERNEL, Group.READING):
        if matrix in GENERATED:
            return matrix.endswith("M") and not matrix.endswith("-20M")
        return matrix != HYPERSPARSE and (work.name != "triangles" or matrix in GRAPHS)
    if work.group == Group.FINCH:
        return matrix in (*SMALL_GRAPHS, "pubmed", "power-300k")
    return matrix in (GRAPHS if work.group == Group.APP else FOR_ALL_PLANS)


def all_cases(cores: int) -> list[Case]:
    files = sorted(path.name.removesuffix(".mtx.gz") for path in FILES.glob("*.mtx.gz"))
    return [
        Case(work, matrix, threads)
        for work in WORKS
        for threads in sorted({1, 1 if work.group in (Group.GROWTH, Group.FINCH) else cores})
        for matrix in (*files, *GENERATED, HYPERSPARSE)
        if suits(work, matrix)
    ]
