"""MKL's inspector-executor routines."""

import ctypes
import time
from ctypes import byref, c_double, c_float, c_int, c_void_p
from functools import cache
from typing import Any

import numpy as np
import scipy.sparse

from harness.environment import PEERS
from harness.tensors import Array
from harness.timing import Contender
from sparse.matrices import Csr
from sparse.native import address, array_at

AS_IS = 10
ROW_MAJOR = 101
EXPECTED_CALLS = 100_000


class Description(ctypes.Structure):
    _fields_ = (("type", c_int), ("mode", c_int), ("diagonal", c_int))


GENERAL = Description(20, 40, 50)


@cache
def function(name: str) -> Any:
    return getattr(ctypes.CDLL(str(PEERS / "lib/libmkl_rt.so")), f"mkl_sparse_{name}")


def call(name: str, *arguments: Any) -> None:
    if status := function(name)(*arguments):
        raise RuntimeError(f"mkl_sparse_{name} failed with status {status}")


class Handle(c_void_p):
    def destroy(self) -> None:
        if self.value:
            call("destroy", self)
            self.value = None

    __del__ = destroy

    def arrays(self) -> list[Array]:
        base, rows, columns = c_int(), c_int(), c_int()
        pointers = starts, _, indices, values = [c_void_p() for _ in range(4)]
        call("d_export_csr", self, *map(byref, (base, rows, columns, *pointers)))
        row_starts = array_at(starts.value, rows.value + 1, np.int32)
        count = int(row_starts[-1])
        return [
            row_starts,
            array_at(indices.value, count, np.int32),
            array_at(values.value, count, np.float64),
        ]


def handle_of(matrix: Csr) -> Handle:
    handle = Handle()
    arrays = matrix.indptr, matrix.indptr[1:], matrix.indices, matrix.data
    precision = "s" if matrix.dtype == np.float32 else "d"
    call(f"{precision}_create_csr", byref(handle), 0, *matrix.shape, *map(address, arrays))
    return handle


def dense_product(a: Csr, x: Array, y: Array) -> Contender:
    handle, width = handle_of(a), x[0].size
    start = time.perf_counter()
    if x.ndim == 1:
        call("set_mv_hint", handle, AS_IS, GENERAL, EXPECTED_CALLS)
        name, operands = "s_mv", [address(x), c_float(0), address(y)]
    else:
        call("set_mm_hint", handle, AS_IS, GENERAL, ROW_MAJOR, width, EXPECTED_CALLS)
        name, operands = (
            "s_mm",
            [ROW_MAJOR, address(x), width, width, c_float(0), address(y), width],
        )
    call("optimize", handle)
    seconds = time.perf_counter() - start
    product, arguments = function(name), (AS_IS, c_float(1), handle, GENERAL, *operands)
    return Contender("MKL", lambda: product(*arguments), lambda: [y], seconds)


def sparse_result(kernel: str, a: Csr, b: Csr) -> Contender:
    """The result is sorted only if it does not come out so."""
    left, right, result = handle_of(a), handle_of(b), Handle()
    name, operands = (
        ("d_add", [left, c_double(1), right]) if kernel == "add" else ("spmm", [left, right])
    )
    needs_order = False

    def run() -> None:
        result.destroy()
        call(name, AS_IS, *operands, byref(result))
        if needs_order:
            call("order", result)

    run()
    shape = a.shape[0], b.shape[1]
    needs_order = not scipy.sparse.csr_array(tuple(result.arrays()[::-1]), shape).has_sorted_indices
    return Contender("MKL", run, result.arrays)
