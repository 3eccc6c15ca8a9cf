"""NumPy arrays as the dense descriptors of Weft's C interface."""

from ctypes import POINTER, Structure, c_int32, c_int64, c_uint8, c_void_p
from typing import Any

Array = Any  # Of NumPy.

BOOL_CODE = 6  # DLPack's.


def dtype_of(array: Array) -> tuple[int, int, int, int]:
    """A code, a width and one lane: DLPack and Halide number these alike."""
    code = BOOL_CODE if array.dtype.kind == "b" else "iuf".index(array.dtype.kind)
    return code, 8 * array.itemsize, 1, 0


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


def tensor_of(array: Array) -> Tensor:
    shape = (c_int64 * array.ndim)(*array.shape)
    return Tensor(array.ctypes.data, (1, 0), array.ndim, dtype_of(array), shape)
