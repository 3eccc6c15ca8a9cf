"""What the machine allows: loops with only a program's arithmetic, or only its memory traffic."""

from collections.abc import Iterator
from ctypes import c_int64, c_void_p

from dense.calls import Operator
from dense.program import Kind, Peer, Program
from harness.tensors import Array


def limits(program: Program, arrays: list[Array]) -> Iterator[tuple[Peer, int]]:
    """Each with its work, in operations or in bytes."""
    inputs = [a for a, tensor in zip(arrays, program.tensors, strict=True) if not tensor.is_output]
    source, output = max(inputs, key=lambda array: array.nbytes), arrays[len(inputs)]
    if flops := program.flops():
        arithmetic = Operator("limit_of_arithmetic", c_int64(flops))
        yield Peer("FMA", arithmetic.bound(source, output), Kind.ARITHMETIC), flops

    sizes = [array.nbytes for array in inputs]
    copied = min(source.nbytes, output.nbytes)
    if sum(sizes) > 2 * copied:
        starts = (c_void_p * len(inputs))(*(array.ctypes.data for array in inputs))
        reading = Operator("limit_of_reading", len(inputs), starts, (c_int64 * len(sizes))(*sizes))
        yield Peer("read", reading.bound(source, output), Kind.TRAFFIC), sum(sizes)
    else:
        copying = Operator("limit_of_copying", c_int64(copied))
        yield Peer("copy", copying.bound(source, output), Kind.TRAFFIC), 2 * copied
