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

TYPES = {"float32": "FP32", "float64": "FP64", "int64": "INT64"}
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

    return Contender("GraphBLAS", run, values)


def sparse_result(
    name: str, first: Csr, columns: int, compute: Callable[[Matrix], None]
) -> Contender:
    result = empty(first.dtype, (first.shape[0], columns))

    def run() -> None:
        call("GrB_Matrix_clear", result)
        compute(result)
        call("GrB_Matrix_wait", result, MATERIALIZE)

    return Contender(name, run, lambda: exported(result, first.shape[0], first.dtype))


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

        return Contender(f"GraphBLAS {method}", run, lambda: [np.array(count.value)])

    return [contender("by rows", "GrB_DESC_S"), contender("by dot products", "GrB_DESC_ST1")]
