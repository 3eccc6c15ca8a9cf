"""Passes over one matrix, which memory or `exp` limits."""

from ctypes import c_float
from dataclasses import dataclass

from dense import funcs
from dense.calls import Operator
from dense.deferred import functional, hl, torch
from dense.funcs import Func, defined, greatest, indices, over, summed
from dense.libraries import blas, products
from dense.program import Kind, Peer, Peers, Program, Tensors


@dataclass(frozen=True)
class Rows(Program, name=""):
    N: int
    D: int

    input_range = (-4, 4)


class RmsNorm(Rows, name="rmsnorm"):
    def libraries(self, t: Tensors) -> Peers:
        def unfused() -> Tensors:
            return t.x * torch.rsqrt(t.x.pow(2).mean(-1, keepdim=True) + 1e-6) * t.w

        onednn = Operator("onednn_normalization", self.N, self.D, c_float(1e-6), t.w, None)
        yield Peer("oneDNN", onednn.bound(t.x, t.y))
        yield Peer("PyTorch rms_norm", lambda: functional.rms_norm(t.x, [self.D], t.w, 1e-6))
        if (self.N, self.D) == (2048, 768):
            yield Peer("PyTorch, unfused", unfused, Kind.UNFUSED)

    def halide(self, t: Tensors) -> list[Func]:
        (d, n), k = indices("d n"), over(self.D)
        squares = summed([n], t.x[k, n] * t.x[k, n])
        scale = defined([n], 1 / hl.sqrt(squares[n] / self.D + hl.f32(1e-6)))
        return [defined([d, n], t.x[d, n] * scale[n] * t.w[d])]


class LayerNorm(Rows, name="layernorm"):
    def libraries(self, t: Tensors) -> Peers:
        onednn = Operator("onednn_normalization", self.N, self.D, c_float(1e-5), t.w, t.b)
        yield Peer("oneDNN", onednn.bound(t.x, t.y))
        yield Peer("PyTorch layer_norm", lambda: functional.layer_norm(t.x, [self.D], t.w, t.b))

    def halide(self, t: Tensors) -> list[Func]:
        (d, n), k = indices("d n"), over(self.D)
        mean = defined([n], summed([n], t.x[k, n])[n] / self.D)
        centered = defined([d, n], t.x[d, n] - mean[n])
        squares = summed([n], centered[k, n] * centered[k, n])
        scale = defined([n], 1 / hl.sqrt(squares[n] / self.D + hl.f32(1e-5)))
        return [defined([d, n], centered[d, n] * scale[n] * t.w[d] + t.b[d])]


class Softmax(Rows, name="softmax"):
    def libraries(self, t: Tensors) -> Peers:
        yield Peer("oneDNN", Operator("onednn_softmax", self.N, self.D, 1).bound(t.x, t.y))
        yield Peer("PyTorch softmax", lambda: torch.softmax(t.x, 1, out=t.y))

    def halide(self, t: Tensors) -> list[Func]:
        (d, n), k = indices("d n"), over(self.D)
        top = greatest([n], t.x[k, n])
        e = defined([d, n], hl.exp(t.x[d, n] - top[n]))
        scale = defined([n], 1 / summed([n], e[k, n])[n])
        return [defined([d, n], e[d, n] * scale[n])]


class ColumnSum(Rows, name="column_sum"):
    def libraries(self, t: Tensors) -> Peers:
        yield Peer("PyTorch sum", lambda: torch.sum(t.x, 0, out=t.y))
        yield from products(torch.ones(1, self.N), t.x, t.y)

    def halide(self, t: Tensors) -> list[Func]:
        (d,), n = indices("d"), over(self.N)
        return [defined([d], summed([d], t.x[d, n])[d])]


class Transpose(Rows, name="transpose"):
    def libraries(self, t: Tensors) -> Peers:
        yield Peer("PyTorch", lambda: t.y.copy_(t.x.T))
        yield Peer("oneDNN reorder", Operator("onednn_transpose", 1, *t.x.shape).bound(t.x, t.y))
        for library in ("MKL", "OpenBLAS"):
            copy = Operator(f"{library.lower()}_transpose", blas(library), *t.x.shape)
            yield Peer(f"{library} somatcopy", copy.bound(t.x, t.y))

    def halide(self, t: Tensors) -> list[Func]:
        n, d = indices("n d")
        return [defined([n, d], t.x[d, n])]


class Gelu(Rows, name="gelu"):
    def libraries(self, t: Tensors) -> Peers:
        yield Peer("PyTorch gelu", lambda: functional.gelu(t.x, out=t.y))

    def halide(self, t: Tensors) -> list[Func]:
        d, n = indices("d n")
        return [defined([d, n], funcs.gelu(t.x[d, n]))]
