"""Times Weft's RMSNorm against the unfused form in PyTorch, and prints what weft-bench would.

Usage: torch_rmsnorm.py LIBRARY ROUNDS ROWS COLUMNS
"""

import ctypes
import json
import sys
import timeit
from collections.abc import Callable

import torch

EPSILON = 1e-6
CALLS_PER_SAMPLE = 20


class Descriptor(ctypes.Structure):
    """A `weft_tensor`."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


def describe(tensor: torch.Tensor) -> object:
    shape = (ctypes.c_int64 * tensor.ndim)(*tensor.shape)
    return ctypes.pointer(Descriptor(tensor.data_ptr(), (1, 0), tensor.ndim, 2, 32, 1, shape))


def sample(call: Callable[[], object]) -> float:
    call()
    return timeit.timeit(call, number=CALLS_PER_SAMPLE) / CALLS_PER_SAMPLE


def main() -> None:
    kernel = ctypes.CDLL(sys.argv[1]).rmsnorm
    rounds, rows, columns = map(int, sys.argv[2:])
    x, w, y = torch.randn(rows, columns), torch.randn(columns), torch.zeros(rows, columns)
    arguments = describe(x), describe(w), ctypes.c_float(EPSILON), describe(y)

    def ours() -> None:
        if kernel(*arguments) != 0:
            raise RuntimeError("the kernel refused its arguments")

    def unfused() -> torch.Tensor:
        return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + EPSILON) * w

    def copy() -> None:
        torch.neg(x, out=y)

    ours()
    torch.testing.assert_close(y, unfused())
    with torch.inference_mode():
        samples = [(sample(ours), sample(unfused), sample(copy)) for _ in range(rounds)]
    contenders = ("ours", "Weft"), ("peer", "PyTorch"), ("limit", "copy")
    for (kind, name), seconds in zip(contenders, zip(*samples, strict=True), strict=True):
        print(json.dumps({"kind": kind, "name": name, "prepare_seconds": 0, "seconds": seconds}))


if __name__ == "__main__":
    main()
