"""Calls a compiled Halide pipeline."""

import ctypes
import sys
from collections.abc import Callable
from ctypes import POINTER, Structure, c_int32, c_uint8, c_uint64, c_void_p
from pathlib import Path

from dense.calls import Call
from dense.program import Program
from harness.tensors import Array, dtype_of

Dimension = c_int32 * 4  # Its least index, extent, stride and flags.


class Buffer(Structure):
    """A `halide_buffer_t`."""

    _fields_ = (
        ("device", c_uint64),
        ("device_interface", c_void_p),
        ("host", c_void_p),
        ("flags", c_uint64),
        ("type", c_uint8 * 4),
        ("dimensions", c_int32),
        ("dim", POINTER(Dimension)),
        ("padding", c_void_p),
    )


def buffer_of(array: Array) -> Buffer:
    dimensions, stride = (Dimension * array.ndim)(), 1
    for axis, extent in enumerate(reversed(array.shape)):
        dimensions[axis] = Dimension(0, extent, stride, 0)
        stride *= extent
    return Buffer(0, None, array.ctypes.data, 0, dtype_of(array), array.ndim, dimensions)


def print_error(_context: int, message: bytes) -> None:
    """Halide's own handler aborts."""
    print(f"bench: Halide: {message.decode()}", file=sys.stderr)


ERROR_HANDLER = ctypes.CFUNCTYPE(None, c_void_p, ctypes.c_char_p)(print_error)


def pipeline_call(program: Program, library: Path, arrays: list[Array]) -> Callable[[], None]:
    loaded = ctypes.CDLL(str(library))
    loaded.halide_set_error_handler(ERROR_HANDLER)
    entry = loaded.pipeline_argv
    calls = []
    for arguments in program.halide_calls(arrays):
        buffers = list(map(buffer_of, arguments))
        calls.append(Call(entry, list(map(ctypes.addressof, buffers)), (buffers, arguments)))

    def run_all() -> None:
        for call in calls:
            call()

    return calls[0] if len(calls) == 1 else run_all
