"""The routines of oneDNN, MKL and OpenBLAS, on PyTorch's tensors."""

import ctypes
import os
from collections.abc import Callable, Iterator
from ctypes import Structure, c_bool, c_int64, c_void_p
from functools import cache, partial
from typing import Any

from dense.calls import Operator
from dense.deferred import torch
from dense.program import Peer, Peers
from harness.environment import PEERS

Tensor = Any
# From a left operand, of which only the shape and the strides matter, and a right one.
Method = Callable[[Tensor, Tensor], Operator]


@cache
def blas(name: str) -> c_void_p:
    """MKL puts its parts in the global scope, so OpenBLAS must look for its own names in itself."""
    file, scope = {"MKL": ("mkl_rt", os.RTLD_LOCAL), "OpenBLAS": ("openblas", os.RTLD_DEEPBIND)}[
        name
    ]
    return c_void_p(ctypes.CDLL(str(PEERS / f"lib/lib{file}.so"), scope)._handle)


class Product(Structure):
    _fields_ = (
        *((name, c_int64) for name in ("batch", "rows", "columns", "depth")),
        ("is_input_transposed", c_bool),
        ("are_weights_transposed", c_bool),
        ("weights", c_void_p),
    )


def product(left: Tensor, right: Tensor) -> Any:
    """Each is a matrix or a batch of them, or a transposed view of one."""
    extents = len(left) if left.ndim == 3 else 1, left.shape[-2], right.shape[-1], left.shape[-1]
    forms = not left.is_contiguous(), not right.is_contiguous()
    description = Product(*extents, *forms, right.data_ptr())
    description.kept = right
    return ctypes.pointer(description)


def blas_product(library: str, left: Tensor, right: Tensor) -> Operator:
    return Operator("blas_product", blas(library), product(left, right))


def stored_transposed(library: str, left: Tensor, right: Tensor) -> Operator:
    return blas_product(library, left, torch.empty(right.T.shape).copy_(right.T).T)


def onednn_matmul(
    left: Tensor, right: Tensor, is_const: bool, bias: Tensor = None, has_gelu: bool = False
) -> Operator:
    return Operator("onednn_matmul", product(left, right), is_const, bias, has_gelu)


def methods(left: Tensor, is_const: bool) -> Iterator[tuple[str, Method]]:
    """Every way that the libraries have to multiply something of this shape."""
    is_batch, is_row = left.ndim == 3, left.shape[-2] == 1
    routine = "batched sgemm" if is_batch else "sgemv" if is_row else "sgemm"
    for library in ("OpenBLAS", "MKL"):
        yield f"{library} {routine}", partial(blas_product, library)
        if is_const and is_row:
            yield f"{library} sgemv, transposed", partial(stored_transposed, library)
    yield "oneDNN matmul", partial(onednn_matmul, is_const=is_const)
    if is_const:
        yield "MKL packed", lambda a, b: Operator("mkl_packed_product", blas("MKL"), product(a, b))
        yield "oneDNN inner product", lambda a, b: Operator("onednn_inner_product", product(a, b))
    elif not is_batch:
        yield "oneDNN sgemm", lambda a, b: Operator("onednn_sgemm", product(a, b))


def products(left: Tensor, right: Tensor, result: Tensor, is_const: bool = False) -> Peers:
    for name, method in methods(left, is_const):
        yield Peer(name, method(left, right).bound(left, result))


def layer(method: Method, rows: int, weights: Tensor) -> Callable[[Tensor], Tensor]:
    """Multiplies by `weights` between PyTorch's operators. Each call overwrites the last result."""
    example, result = torch.empty(rows, len(weights)), torch.empty(rows, weights.shape[1])
    call = method(example, weights).bound(example, result)

    def run(x: Tensor) -> Tensor:
        call.arguments[1] = x.data_ptr()
        call()
        return result

    return run


def with_pytorch(x: Tensor, model: Callable[[Method], Callable[[], Any]]) -> Peers:
    """A model whose products with constant weights use each library in turn."""
    for name, method in methods(x, is_const=True):
        yield Peer(f"PyTorch with {name}", model(method))


class Recurrent(Structure):
    _fields_ = (
        *((name, c_int64) for name in ("layers", "steps", "batch", "width")),
        *((name, c_void_p) for name in ("input_weights", "state_weights", "bias")),
    )


def onednn_recurrent(cell: str, x: Tensor, *parameters: Tensor) -> Operator:
    """The parameters are those of `Recurrent`, with the layer as their first dimension."""
    stack = Recurrent(len(parameters[0]), *x.shape, *(tensor.data_ptr() for tensor in parameters))
    stack.kept = parameters
    return Operator(f"onednn_{cell}", ctypes.pointer(stack))
