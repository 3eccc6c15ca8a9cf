"""python -m sparse.measure MATRIX THREADS ROUNDS WORK...

Checks and times every contender for each work on one matrix, and prints a line of JSON for each.
"""

import json
import sys
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io

from harness.tensors import Array
from harness.timing import Contender, Pace, resident_bytes, time_in_rounds
from sparse import graphblas, matrices, mkl, ours
from sparse.cases import HYPERSPARSE
from sparse.matrices import Csr, random_values
from sparse.native import arrays_of

SAMPLE_SECONDS = 0.005
HOPELESS_SECONDS = 0.05
SDDMM_RANK = 32


def of_scipy(
    compute: Callable[[], Any], arrays: Callable[[Any], list[Array]] = arrays_of
) -> Contender:
    latest: list[Any] = []

    def run() -> None:
        latest.clear()
        latest.append(compute())

    return Contender("SciPy", run, lambda: arrays(latest[0]))


def dense_product(first: Csr, *width: int) -> list[Contender]:
    a, x = first.astype(np.float32), random_values(first.shape[1], *width)
    y = np.zeros((a.shape[0], *width), np.float32)
    makers = (
        ours.dense_product,
        mkl.dense_product,
        graphblas.dense_product,
        ours.eigen_dense_product,
    )
    return [*(make(a, x, y) for make in makers), of_scipy(lambda: a @ x, lambda result: [result])]


def spgemm(a: Csr) -> list[Contender]:
    b = a if a.shape[0] == a.shape[1] else a.T.tocsr()

    def sorted_product() -> Csr:
        product = a @ b
        product.sort_indices()
        return product

    makers = ours.sparse_result, mkl.sparse_result, ours.eigen_sparse_result
    return [
        *(make("spgemm", a, b) for make in makers),
        graphblas.spgemm(a, b),
        of_scipy(sorted_product),
    ]


def add(a: Csr, b: Csr) -> list[Contender]:
    makers = ours.sparse_result, mkl.sparse_result, ours.eigen_sparse_result
    return [*(make("add", a, b) for make in makers), graphblas.add(a, b), of_scipy(lambda: a + b)]


def masked_add(a: Csr, b: Csr, c: Csr) -> list[Contender]:
    return [
        ours.sparse_result("masked_add", a, b, c),
        ours.eigen_sparse_result("masked_add", a, b, c),
        *graphblas.masked_add(a, b, c),
        of_scipy(lambda: (a + b).multiply(c)),
    ]


def sddmm(first: Csr) -> list[Contender]:
    s = first.astype(np.float32)
    u, v = (random_values(extent, SDDMM_RANK) for extent in s.shape)
    rows = np.repeat(np.arange(s.shape[0]), np.diff(s.indptr))

    def gathered() -> Array:
        """In pieces, so that the gathered rows stay in the cache."""
        values = np.empty_like(s.data)
        for start in range(0, s.nnz, 2048):
            piece = slice(start, start + 2048)
            np.einsum(
                "er,er->e", u.take(rows[piece], 0), v.take(s.indices[piece], 0), out=values[piece]
            )
        return values * s.data

    return [
        ours.sparse_result("sddmm", s, u, v),
        graphblas.sddmm(s, u, v),
        of_scipy(gathered, lambda values: [s.indptr, s.indices, values]),
    ]


def readers(path: Path) -> list[Contender]:
    def summary(matrix: Any) -> list[Array]:
        return [np.array(matrix.nnz), np.sum(1.0 * matrix.row * matrix.col * matrix.data)]

    return [ours.reader(path), of_scipy(lambda: scipy.io.mmread(path, spmatrix=False), summary)]


def contenders_for(work: str, name: str, a: Csr) -> list[Contender]:
    """Ours comes first."""
    makers: dict[str, Callable[[], list[Contender]]] = {
        "spmv": lambda: dense_product(a),
        "spmm32": lambda: dense_product(a, 32),
        "spmm128": lambda: dense_product(a, 128),
        "spgemm": lambda: spgemm(a),
        "add": lambda: add(a, matrices.addend(name, a)),
        "masked-add": lambda: masked_add(a, matrices.addend(name, a), matrices.mask(name, a)),
        "sddmm": lambda: sddmm(a),
        "mmread": lambda: readers(matrices.file_of(name)),
    }
    if work != "triangles":
        return makers[work]()
    lower = matrices.lower_triangle(name, a)
    return [ours.triangles(lower), *graphblas.triangles(lower)]


def agree(a: Array, b: Array) -> bool:
    if a.shape != b.shape or a.dtype.kind != "f":
        return bool(np.array_equal(a, b))
    tolerance = 1e-3 if a.dtype == np.float32 else 1e-9
    piece = 1 << 15
    a, b = a.reshape(-1), b.reshape(-1)
    return all(
        (abs(a[at : at + piece] - b[at : at + piece]) <= tolerance * abs(b[at : at + piece])).all()
        for at in range(0, len(a), piece)
    )


def require_agreement(our_result: list[Array], other: list[Array], source: str) -> None:
    if not all(agree(a, b) for a, b in zip(our_result, other, strict=True)):
        sys.exit(f"bench: Weft's result differs from that of {source}")


def check(contenders: list[Contender]) -> list[float]:
    """Gives the seconds that each took."""
    seconds = [contenders[0].seconds_per_call()]
    our_result = [array.copy() for array in contenders[0].result()]
    for peer in contenders[1:]:
        seconds.append(peer.seconds_per_call())
        require_agreement(our_result, peer.result(), peer.name)
    return seconds


def timings_of(contenders: list[Contender], first_calls: list[float], rounds: int) -> list[Any]:
    entrants = [replace(contenders[0], kind="ours"), *contenders[1:]]
    pace = Pace(rounds, SAMPLE_SECONDS, HOPELESS_SECONDS)
    return [asdict(timing) for timing in time_in_rounds(entrants, first_calls, pace)]


def measure_alone(contender: Contender, expected: list[Array], rounds: int) -> dict[str, Any]:
    before = resident_bytes()
    seconds = contender.seconds_per_call()
    taken = resident_bytes() - before
    require_agreement(contender.result(), expected, "SciPy")
    return {"timings": timings_of([contender], [seconds], rounds), "bytes": taken}


def measure(work: str, name: str, a: Csr, rounds: int) -> dict[str, Any]:
    if work == "instant":
        return measure_alone(*ours.hypersparse_sum(10**9, 1000), rounds)
    if work == "growth":
        b = matrices.addend(name, a)
        return measure_alone(ours.sparse_result("add", a, b), arrays_of(a + b), rounds)
    contenders = contenders_for(work, name, a)
    return {"timings": timings_of(contenders, check(contenders), rounds)}


def main() -> None:
    name, threads, rounds, *works = sys.argv[1:]
    scipy.io._fast_matrix_market.PARALLELISM = int(threads)
    a = None if name == HYPERSPARSE else matrices.first_operand(name)
    for work in works:
        print(f"{work}/{name}/{threads}t", file=sys.stderr)
        print(json.dumps(measure(work, name, a, int(rounds))), flush=True)


if __name__ == "__main__":
    main()
