"""What every contender has, and the descriptors of Weft's C interface."""

import ctypes
from collections.abc import Callable
from ctypes import POINTER, Structure, c_int32, c_int64, c_uint8, c_void_p
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from sparse.cases import LIBRARIES
from sparse.matrices import Array, Csr


@dataclass
class Contender:
    """`result` gives what the last `run` made, as a list of arrays: a CSR matrix has three."""

    name: str
    run: Callable[[], object]
    result: Callable[[], list[Array]]
    prepare_seconds: float = 0


@cache
def library(name: str) -> ctypes.CDLL:
    return ctypes.CDLL(str(LIBRARIES / f"lib{name}.so"))


def address(array: Array) -> Any:
    """It keeps the array alive."""
    return array.ctypes.data_as(c_void_p)


def array_at(start: int | None, count: int, dtype: Any) -> Array:
    size = count * np.dtype(dtype).itemsize
    return np.frombuffer((c_uint8 * size).from_address(start) if start else b"", dtype)


def arrays_of(matrix: Csr) -> list[Array]:
    return [matrix.indptr, matrix.indices, matrix.data]


def dtype_of(array: Array) -> tuple[int, int, int, int]:
    return 2 if array.dtype.kind == "f" else 0, 8 * array.itemsize, 1, 0


class Tensor(Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("ndim", c_int32),
        ("dtype", c_uint8 * 4),
        ("shape", POINTER(c_int64)),
        ("strides", c_void_p),
        ("byte_offset", c_int64),
    )


class Level(Structure):
    _fields_ = (
        ("kind", c_uint8),
        ("part", c_uint8),
        ("dimension", c_int32),
        ("block", c_int64),
        ("count", c_int64),
        *((name, c_void_p) for name in ("starts", "coordinates", "present", "table")),
    )


class Sparse(Structure):
    _fields_ = (
        ("dtype", c_uint8 * 4),
        *((name, c_int32) for name in ("index_bits", "ndim", "level_count")),
        ("shape", c_int64 * 16),
        ("levels", Level * 16),
        ("values", c_void_p),
        ("owner", c_void_p),
    )

    def arrays(self, rows: int, dtype: Any) -> list[Array]:
        level = self.levels[1]
        return [
            array_at(level.starts, rows + 1, np.int32),
            array_at(level.coordinates, level.count, np.int32),
            array_at(self.values, level.count, dtype),
        ]

    def __del__(self) -> None:
        if self.owner:
            library("runtime").weft_sparse_release(ctypes.byref(self))


def describe(operand: Array | Csr) -> Any:
    """A pointer to a descriptor, which keeps the operand alive."""
    descriptor: Tensor | Sparse
    if isinstance(operand, np.ndarray):
        shape = (c_int64 * operand.ndim)(*operand.shape)
        descriptor = Tensor(operand.ctypes.data, (1, 0), operand.ndim, dtype_of(operand), shape)
    else:
        starts, columns, values = (array.ctypes.data for array in arrays_of(operand))
        levels = Level(), Level(1, 0, 1, 1, operand.nnz, starts, columns)
        descriptor = Sparse(dtype_of(operand.data), 32, 2, 2, operand.shape, levels, values)
    descriptor.operand = operand
    return ctypes.pointer(descriptor)
