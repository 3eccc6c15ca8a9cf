"""Weft's kernels, and Eigen, which the benchmark reaches through the same descriptors."""

import ctypes
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from harness.tensors import Array
from harness.timing import Contender
from sparse.matrices import Csr, random_values
from sparse.native import Level, Sparse, address, describe, library


def bound(kernel: str, suffix: str, *arguments: Any) -> Callable[[], None]:
    function = getattr(library(kernel), kernel + suffix)

    def run() -> None:
        if function(*arguments) != 0:
            message = library("runtime").weft_error_message
            message.restype = ctypes.c_char_p
            raise RuntimeError(message().decode())

    return run


def dense_product(a: Csr, x: Array, y: Array) -> Contender:
    kernel = "spmv" if x.ndim == 1 else "spmm"
    state = ctypes.c_void_p()
    start = time.perf_counter()
    bound(kernel, "_prepare", describe(a), ctypes.byref(state))()
    seconds = time.perf_counter() - start
    return Contender(
        "Weft", bound(kernel, "_run", state, describe(x), describe(y)), lambda: [y], seconds
    )


def sparse_result(kernel: str, *operands: Array | Csr) -> Contender:
    """Each call releases the result of the one before."""
    result = Sparse()
    run = bound(kernel, "", *map(describe, operands), ctypes.pointer(result))
    return Contender("Weft", run, lambda: result.arrays(operands[0].shape[0], operands[0].dtype))


def triangles(lower: Csr) -> Contender:
    count = np.zeros((), np.int64)
    return Contender(
        "Weft", bound("triangles", "", describe(lower), describe(count)), lambda: [count]
    )


def hypersparse_sum(extent: int, entries: int) -> tuple[Contender, list[Array]]:
    """The sum of a DCSR matrix and itself, and what that should be."""
    rows = np.arange(entries, dtype=np.int32) * (extent // entries)
    starts = np.arange(entries + 1, dtype=np.int32)
    values = random_values(entries, dtype=np.float64)
    matrix = describe(scipy.sparse.csr_array((values, rows, starts), (entries, extent)))
    matrix.contents.shape[0] = extent
    matrix.contents.levels[0] = Level(
        1, 0, 0, 1, entries, None, matrix.contents.levels[1].coordinates
    )
    result = Sparse()
    run = bound("add_dcsr", "", matrix, matrix, ctypes.pointer(result))
    return Contender("Weft", run, lambda: result.arrays(entries, np.float64)), [
        starts,
        rows,
        2 * values,
    ]


def reader(path: Path) -> Contender:
    read = library("runtime").read_entries

    def summary() -> list[Array]:
        checksum = ctypes.c_double()
        count = read(bytes(path), ctypes.byref(checksum))
        return [np.array(count), np.array(checksum.value)]

    return Contender("Weft", lambda: read(bytes(path), None), summary)


def eigen_dense_product(a: Csr, x: Array, y: Array) -> Contender:
    arguments = describe(a), address(x), address(y), x[0].size
    return Contender("Eigen", lambda: library("eigen").eigen_spmm(*arguments), lambda: [y])


def eigen_sparse_result(kernel: str, *operands: Csr) -> Contender:
    result = Sparse()
    function = getattr(library("eigen"), f"eigen_{kernel}")
    arguments = *map(describe, operands), ctypes.pointer(result)
    rows = operands[0].shape[0]
    return Contender("Eigen", lambda: function(*arguments), lambda: result.arrays(rows, np.float64))
