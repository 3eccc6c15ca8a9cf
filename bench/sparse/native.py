"""The libraries that are built for the benchmark, and Weft's descriptors of sparse tensors."""

import ctypes
from ctypes import Structure, c_int32, c_int64, c_uint8, c_void_p
from functools import cache
from typing import Any

import numpy as np

from harness.tensors import Array, Tensor, dtype_of, tensor_of
from sparse.cases import LIBRARIES
from sparse.matrices import Csr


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
        ("device", c_int32 * 2),
    )

    def arrays(self, rows: int, dtype: Any) -> list[Array]:
        level = self.levels[1]
        return [
            array_at(level.starts, rows + 1, np.int32),
            self.coordinates(1),
            array_at(self.values, level.count, dtype),
        ]

    def coordinates(self, level: int) -> Array:
        return array_at(self.levels[level].coordinates, self.levels[level].count, np.int32)

    def __del__(self) -> None:
        if self.owner:
            library("runtime").weft_sparse_release(ctypes.byref(self))


def vector(extent: int, coordinates: Array, values: Array) -> Sparse:
    """The descriptor of a compressed vector, which keeps its arrays alive."""
    level = Level(1, 0, 0, 1, len(values), None, coordinates.ctypes.data)
    descriptor = Sparse(dtype_of(values), 32, 1, 1, (extent,), (level,), values.ctypes.data)
    descriptor.operand = coordinates, values
    return descriptor


def describe(operand: Array | Csr) -> Any:
    """A pointer to a descriptor, which keeps the operand alive."""
    descriptor: Tensor | Sparse
    if isinstance(operand, np.ndarray):
        descriptor = tensor_of(operand)
    else:
        starts, columns, values = (array.ctypes.data for array in arrays_of(operand))
        levels = Level(), Level(1, 0, 1, 1, operand.nnz, starts, columns)
        descriptor = Sparse(dtype_of(operand.data), 32, 2, 2, operand.shape, levels, values)
    descriptor.operand = operand
    return ctypes.pointer(descriptor)
