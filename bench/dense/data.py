"""The tensors that every contender is given, and the test of their results."""

import math
import mmap
from types import SimpleNamespace

import numpy as np

from dense.program import Parameter, Program
from harness.tensors import Array

HUGE_PAGE = 2 << 20
TOLERANCE = 1e-4
PIECE = 1 << 15  # Results are compared in pieces that stay in the cache.


def allocate(shape: tuple[int, ...], dtype: str = "f32") -> Array:
    """A large one is on huge pages, as Weft's prepared buffers and the peers' temporaries are."""
    element = np.dtype(f"{dtype[0]}{int(dtype[1:]) // 8}")
    size = math.prod(shape) * element.itemsize
    alignment = HUGE_PAGE if size >= HUGE_PAGE else 64
    memory = mmap.mmap(-1, size + 2 * alignment, mmap.MAP_PRIVATE)
    if alignment == HUGE_PAGE:
        memory.madvise(mmap.MADV_HUGEPAGE)
    raw = np.frombuffer(memory, np.uint8)
    start = -raw.ctypes.data % alignment
    return raw[start : start + size].view(element).reshape(shape)


def fill(array: Array, tensor: Parameter, program: Program, seed: int) -> None:
    random = np.random.default_rng(seed)
    if array.dtype.kind != "f":
        array[...] = random.integers(0, np.iinfo(array.dtype).max, array.shape, array.dtype)
        return
    low, high = program.input_range
    if tensor.is_const and array.ndim > 1:  # Weights are small, so that a layer keeps its scale.
        high = math.sqrt(3 / max(array.shape))
        low = -high
    random.random(out=array, dtype=array.dtype)
    array *= high - low
    array += low


def arrays_for(program: Program) -> list[Array]:
    arrays = [allocate(tensor.shape, tensor.dtype) for tensor in program.tensors]
    for seed, (array, tensor) in enumerate(zip(arrays, program.tensors, strict=True)):
        if not tensor.is_output:
            fill(array, tensor, program, seed)
    names = (tensor.name for tensor in program.tensors)
    program.adjust(SimpleNamespace(**dict(zip(names, arrays, strict=True))))
    return arrays


def spoil(array: Array) -> None:
    """So that a contender cannot pass on what the one before it wrote."""
    array.fill(np.nan if array.dtype.kind == "f" else 0)


def difference(found: Array, expected: Array) -> str | None:
    """A sum that cancels keeps its terms' rounding error, so the typical magnitude is allowed."""
    found, expected = found.reshape(-1), expected.reshape(-1)
    if found.shape != expected.shape:
        return f"it has {len(found)} elements, not {len(expected)}"
    is_exact = expected.dtype.kind != "f"
    for start in range(0, len(found), PIECE):
        a, b = found[start : start + PIECE], expected[start : start + PIECE]
        agrees = a == b if is_exact else abs(a - b) <= TOLERANCE * (abs(b) + abs(b).mean())
        if not agrees.all():
            at = int(agrees.argmin())
            return f"element {start + at} is {a[at]:g}, not {b[at]:g}"
    return None
