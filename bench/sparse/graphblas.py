"""SuiteSparse:GraphBLAS. Every result is materialized, which also sorts it."""

import ctypes
from collections.abc import Callable
from ctypes import byref, c_float, c_int64, c_uint64, c_void_p
from functools import cache
from typing import Any

import numpy as np

from harness.environment import PEERS
from harness.tensors import Array
from harness.timing import Contender
from sparse.matrices import Csr
from sparse.native import address, array_at

TYPES = {"float32": "FP32", "float64": "FP64", "int64": "INT64", "bool": "BOOL"}
KIND = "by hand"
CSR_FORMAT = 0
MATERIALIZE = 1


@cache
def library() -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(PEERS / "lib/libgraphblas.so"))
    loaded.GrB_init(0)
    return loaded


@cache
def constant(name: str) -> c_void_p:
    return c_void_p.in_dll(library(), name)


def call(name: str, *arguments: Any) -> None:
    if status := getattr(library(), name)(*arguments):
        raise RuntimeError(f"{name} failed with status {status}")


class Matrix(c_void_p):
    def __del__(self) -> None:
        call("GrB_Matrix_free", byref(self))


def empty(dtype: Any, shape: tuple[int, int]) -> Matrix:
    matrix = Matrix()
    call(
        "GrB_Matrix_new", byref(matrix), constant(f"GrB_{TYPES[dtype.name]}"), *map(c_uint64, shape)
    )
    return matrix


def sparse(source: Csr) -> Matrix:
    matrix, name = Matrix(), TYPES[source.dtype.name]
    arrays = source.indptr.astype(np.uint64), source.indices.astype(np.uint64), source.data
    sizes = [c_uint64(len(array)) for array in arrays]
    head = byref(matrix), constant(f"GrB_{name}"), *map(c_uint64, source.shape)
    call(f"GrB_Matrix_import_{name}", *head, *map(address, arrays), *sizes, CSR_FORMAT)
    return matrix


def full(source: Array) -> Matrix:
    matrix = empty(source.dtype, (len(source), source[0].size))
    allocate = ctypes.CDLL(None).malloc
    allocate.restype = c_void_p
    values = c_void_p(allocate(c_uint64(source.nbytes)))
    ctypes.memmove(values, address(source), source.nbytes)
    layout = "C" if source.ndim == 1 else "R"
    call(
        f"GxB_Matrix_pack_Full{layout}", matrix, byref(values), c_uint64(source.nbytes), False, None
    )
    return matrix


def exported(matrix: Matrix, rows: int, dtype: Any) -> list[Array]:
    count = c_uint64()
    call("GrB_Matrix_nvals", byref(count), matrix)
    arrays = [
        np.empty(rows + 1, np.int64),
        np.empty(count.value, np.int64),
        np.empty(count.value, dtype),
    ]
    sizes = [byref(c_uint64(len(array))) for array in arrays]
    call(
        f"GrB_Matrix_export_{TYPES[dtype.name]}", *map(address, arrays), *sizes, CSR_FORMAT, matrix
    )
    return arrays


def dense_product(a: Csr, x: Array, y: Array) -> Contender:
    """Adding to a result that is full is its fastest way."""
    left, right, result = sparse(a), full(x), full(y)
    everything, semiring = constant("GrB_ALL"), constant("GrB_PLUS_TIMES_SEMIRING_FP32")
    region = everything, c_uint64(len(y)), everything, c_uint64(y[0].size)

    def run() -> None:
        call("GrB_Matrix_assign_FP32", result, None, None, c_float(0), *region, None)
        call("GrB_mxm", result, None, constant("GrB_PLUS_FP32"), semiring, left, right, None)
        call("GrB_Matrix_wait", result, MATERIALIZE)

    def values() -> list[Array]:
        start, layout = c_void_p(), "C" if y.ndim == 1 else "R"
        size = c_uint64()
        call(f"GxB_Matrix_unpack_Full{layout}", result, byref(start), byref(size), None, None)
        elements = array_at(start.value, y.size, y.dtype).reshape(y.shape)
        call(f"GxB_Matrix_pack_Full{layout}", result, byref(start), size, False, None)
        return [elements]

    return Contender("GraphBLAS", run, values, kind=KIND)


def sparse_result(
    name: str, first: Csr, columns: int, compute: Callable[[Matrix], None]
) -> Contender:
    result = empty(first.dtype, (first.shape[0], columns))

    def run() -> None:
        call("GrB_Matrix_clear", result)
        compute(result)
        call("GrB_Matrix_wait", result, MATERIALIZE)

    return Contender(name, run, lambda: exported(result, first.shape[0], first.dtype), kind=KIND)


def plus(result: Matrix, a: Matrix, b: Matrix, mask: Matrix | None = None) -> None:
    structural = constant("GrB_DESC_S") if mask else None
    call(
        "GrB_Matrix_eWiseAdd_BinaryOp",
        result,
        mask,
        None,
        constant("GrB_PLUS_FP64"),
        a,
        b,
        structural,
    )


def scale(result: Matrix, factor: Matrix, precision: str) -> None:
    times = constant(f"GrB_TIMES_{precision}")
    call("GrB_Matrix_eWiseMult_BinaryOp", result, None, None, times, result, factor, None)


def spgemm(a: Csr, b: Csr) -> Contender:
    arguments = None, None, constant("GrB_PLUS_TIMES_SEMIRING_FP64"), sparse(a), sparse(b), None
    return sparse_result(
        "GraphBLAS", a, b.shape[1], lambda result: call("GrB_mxm", result, *arguments)
    )


def add(a: Csr, b: Csr) -> Contender:
    left, right = sparse(a), sparse(b)
    return sparse_result("GraphBLAS", a, a.shape[1], lambda result: plus(result, left, right))


def masked_add(a: Csr, b: Csr, c: Csr) -> list[Contender]:
    left, right, factor = sparse(a), sparse(b), sparse(c)

    def contender(name: str, mask: Matrix | None) -> Contender:
        def compute(result: Matrix) -> None:
            plus(result, left, right, mask)
            scale(result, factor, "FP64")

        return sparse_result(name, a, a.shape[1], compute)

    return [contender("GraphBLAS", None), contender("GraphBLAS masked", factor)]


def sddmm(s: Csr, u: Array, v: Array) -> Contender:
    mask, left, right = sparse(s), full(u), full(v)
    semiring = constant("GrB_PLUS_TIMES_SEMIRING_FP32")

    def compute(result: Matrix) -> None:
        call("GrB_mxm", result, mask, None, semiring, left, right, constant("GrB_DESC_ST1"))
        scale(result, mask, "FP32")

    return sparse_result("GraphBLAS", s, s.shape[1], compute)


def triangles(lower: Csr) -> list[Contender]:
    edges, wedges, count = sparse(lower), empty(lower.dtype, lower.shape), c_int64()
    pairs, total = constant("GxB_PLUS_PAIR_INT64"), constant("GrB_PLUS_MONOID_INT64")

    def contender(method: str, descriptor: str) -> Contender:
        def run() -> None:
            call("GrB_Matrix_clear", wedges)
            call("GrB_mxm", wedges, edges, None, pairs, edges, edges, constant(descriptor))
            call("GrB_Matrix_reduce_INT64", byref(count), None, total, wedges, None)

        return Contender(f"GraphBLAS {method}", run, lambda: [np.array(count.value)], kind=KIND)

    return [contender("by rows", "GrB_DESC_S"), contender("by dot products", "GrB_DESC_ST1")]


def cycles(graph: Csr) -> Contender:
    """Of an undirected graph: the sum of the squares of its square."""
    edges, wedges, count = sparse(graph), empty(graph.dtype, graph.shape), c_int64()
    pairs, total = constant("GxB_PLUS_PAIR_INT64"), constant("GrB_PLUS_MONOID_INT64")

    def run() -> None:
        call("GrB_Matrix_clear", wedges)
        call("GrB_mxm", wedges, None, None, pairs, edges, edges, None)
        scale(wedges, wedges, "INT64")
        call("GrB_Matrix_reduce_INT64", byref(count), None, total, wedges, None)

    return Contender("GraphBLAS", run, lambda: [np.array(count.value)], kind=KIND)


def new_vector(precision: str, extent: int) -> Matrix:
    vector = Matrix()
    call("GrB_Vector_new", byref(vector), constant(f"GrB_{precision}"), c_uint64(extent))
    return vector


def elements_of(vector: Matrix, extent: int, dtype: Any) -> Array:
    places, values = np.empty(extent, np.uint64), np.empty(extent, dtype)
    count, name = c_uint64(extent), TYPES[values.dtype.name]
    call(f"GrB_Vector_extractTuples_{name}", address(places), address(values), byref(count), vector)
    dense = np.zeros(extent, dtype)
    dense[places[: count.value]] = values[: count.value]
    return dense


def search(graph: Csr, source: int) -> Contender:
    """Of an undirected graph. It pulls while over a tenth of the vertices are in the frontier."""
    vertices, edges, count = graph.shape[0], sparse(graph), c_uint64()
    seen, frontier = new_vector("BOOL", vertices), new_vector("BOOL", vertices)
    semiring, unseen = constant("GxB_ANY_PAIR_BOOL"), constant("GrB_DESC_RSC")
    everywhere = constant("GrB_ALL"), c_uint64(vertices), constant("GrB_DESC_S")

    def run() -> None:
        call("GrB_Vector_clear", seen)
        call("GrB_Vector_setElement_BOOL", frontier, True, c_uint64(source))
        count.value = 1
        while count.value > 0:
            call("GrB_Vector_assign_BOOL", seen, frontier, None, True, *everywhere)
            if 10 * count.value > vertices:
                call("GrB_mxv", frontier, seen, None, semiring, edges, frontier, unseen)
            else:
                call("GrB_vxm", frontier, seen, None, semiring, frontier, edges, unseen)
            call("GrB_Vector_nvals", byref(count), frontier)

    return Contender("GraphBLAS", run, lambda: [elements_of(seen, vertices, bool)], kind=KIND)


def pagerank(incoming: Csr, steps: int) -> Contender:
    """Of an undirected graph, whose rows therefore sum as its columns do."""
    pages, links = incoming.shape[0], sparse(incoming)
    rank, share, outgoing = (new_vector("FP32", pages) for _ in range(3))
    add_up, everywhere = constant("GrB_PLUS_FP32"), (constant("GrB_ALL"), c_uint64(pages), None)
    semiring, divide = constant("GrB_PLUS_TIMES_SEMIRING_FP32"), constant("GrB_DIV_FP32")

    def fill(vector: Matrix, value: float, combine: c_void_p | None = None) -> None:
        call("GrB_Vector_assign_FP32", vector, None, combine, c_float(value), *everywhere)

    def run() -> None:
        fill(outgoing, 1)
        sums = constant("GrB_MAX_FP32"), constant("GrB_PLUS_MONOID_FP32")
        call("GrB_Matrix_reduce_Monoid", outgoing, None, *sums, links, None)
        fill(outgoing, 0.85, divide)
        fill(rank, 1 / pages)
        for _ in range(steps):
            call("GrB_Vector_eWiseMult_BinaryOp", share, None, None, divide, rank, outgoing, None)
            fill(rank, 0.15 / pages)
            call("GrB_mxv", rank, None, add_up, semiring, links, share, None)
        call("GrB_Vector_wait", rank, MATERIALIZE)

    return Contender("GraphBLAS", run, lambda: [elements_of(rank, pages, np.float32)], kind=KIND)
