"""The single operations, each with its written schedule and the libraries that offer it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from harness.environment import SOURCE
from harness.tensors import Array
from harness.timing import Contender
from sparse import graphblas, matrices, mkl, ours
from sparse.matrices import Csr, random_values
from sparse.native import arrays_of
from sparse.ours import Problem

SDDMM_RANK = 32


def text_of(kernel: str) -> str:
    return (SOURCE / f"kernels/sparse/{kernel}.weft").read_text()


def of_scipy(
    compute: Callable[[], Any],
    arrays: Callable[[Any], list[Array]] = lambda result: [np.asarray(result)],
    kind: str = "by hand",
) -> Contender:
    latest: list[Any] = []

    def run() -> None:
        latest.clear()
        latest.append(compute())

    return Contender("SciPy", run, lambda: arrays(latest[0]), kind=kind)


def dense_product(name: str, *width: int) -> Problem:
    a = matrices.first_operand(name).astype(np.float32)
    x, y = random_values(a.shape[1], *width), np.zeros((a.shape[0], *width), np.float32)

    def peers() -> list[Contender]:
        makers = mkl.dense_product, graphblas.dense_product, ours.eigen_dense_product
        return [*(make(a, x, y) for make in makers), of_scipy(lambda: a @ x)]

    sizes = {"N": width[0]} if width else {}
    return Problem(text_of("spmm" if width else "spmv"), {"A": a, "x": x}, y, peers, sizes)


def spgemm(name: str) -> Problem:
    a = matrices.first_operand(name)
    b = a if a.shape[0] == a.shape[1] else a.T.tocsr()

    def sorted_product() -> Csr:
        product = a @ b
        product.sort_indices()
        return product

    def peers() -> list[Contender]:
        return [
            *(make("spgemm", a, b) for make in (mkl.sparse_result, ours.eigen_sparse_result)),
            graphblas.spgemm(a, b),
            of_scipy(sorted_product, arrays_of),
        ]

    return Problem(text_of("spgemm"), {"A": a, "B": b}, None, peers)


def add(name: str) -> Problem:
    a = matrices.first_operand(name)
    b = matrices.addend(name, a)

    def peers() -> list[Contender]:
        return [
            *(make("add", a, b) for make in (mkl.sparse_result, ours.eigen_sparse_result)),
            graphblas.add(a, b),
            of_scipy(lambda: a + b, arrays_of),
        ]

    return Problem(text_of("add"), {"A": a, "B": b}, None, peers)


def masked_add(name: str) -> Problem:
    a = matrices.first_operand(name)
    b, c = matrices.addend(name, a), matrices.mask(name, a)

    def peers() -> list[Contender]:
        return [
            ours.eigen_sparse_result("masked_add", a, b, c),
            *graphblas.masked_add(a, b, c),
            of_scipy(lambda: (a + b).multiply(c), arrays_of),
        ]

    return Problem(text_of("masked_add"), {"A": a, "B": b, "C": c}, None, peers)


def sddmm(name: str) -> Problem:
    s = matrices.first_operand(name).astype(np.float32)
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

    def peers() -> list[Contender]:
        return [
            graphblas.sddmm(s, u, v),
            of_scipy(gathered, lambda values: [s.indptr, s.indices, values]),
        ]

    return Problem(text_of("sddmm"), {"S": s, "u": u, "v": v}, None, peers, {"R": SDDMM_RANK})


def triangles(name: str) -> Problem:
    lower = matrices.lower_triangle(name, matrices.first_operand(name))
    count = np.zeros((), np.int64)
    return Problem(text_of("triangles"), {"A": lower}, count, lambda: graphblas.triangles(lower))


PROBLEMS: dict[str, Callable[[str], Problem]] = {
    "spmv": dense_product,
    "spmm32": lambda name: dense_product(name, 32),
    "spmm128": lambda name: dense_product(name, 128),
    "spgemm": spgemm,
    "add": add,
    "masked-add": masked_add,
    "sddmm": sddmm,
    "triangles": triangles,
}
