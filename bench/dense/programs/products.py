"""Matrix products."""

from dataclasses import dataclass

from dense.deferred import torch
from dense.funcs import Func, defined, indices, over, summed
from dense.libraries import products
from dense.program import Peer, Peers, Program, Tensors


@dataclass(frozen=True)
class Matmul(Program, name="matmul"):
    M: int
    N: int
    K: int

    def flops(self) -> int:
        return 2 * self.M * self.N * self.K

    def libraries(self, t: Tensors) -> Peers:
        return products(t.a, t.b, t.c, self.has_const)

    def halide(self, t: Tensors) -> list[Func]:
        (j, i), k = indices("j i"), over(self.K)
        return [defined([j, i], summed([j, i], t.a[k, i] * t.b[j, k])[j, i])]


class Linear(Matmul, name="linear"):
    pass


class MatmulNt(Matmul, name="matmul_nt"):
    def libraries(self, t: Tensors) -> Peers:
        return products(t.a, t.b.T, t.c)

    def halide(self, t: Tensors) -> list[Func]:
        """The copy lets an autoscheduler transpose `b`, as Halide's own linear algebra does."""
        (j, i, d), k = indices("j i d"), over(self.K)
        b = defined([j, d], t.b[d, j])
        return [defined([j, i], summed([j, i], t.a[k, i] * b[j, k])[j, i])]


class MatmulTn(Matmul, name="matmul_tn"):
    def libraries(self, t: Tensors) -> Peers:
        return products(t.a.T, t.b, t.c)

    def halide(self, t: Tensors) -> list[Func]:
        (j, i), k = indices("j i"), over(self.K)
        return [defined([j, i], summed([j, i], t.a[i, k] * t.b[j, k])[j, i])]


@dataclass(frozen=True)
class Batched(Program, name="batched"):
    B: int
    M: int
    N: int
    K: int

    def flops(self) -> int:
        return 2 * self.B * self.M * self.N * self.K

    def libraries(self, t: Tensors) -> Peers:
        yield from products(t.a, t.b, t.c)
        yield Peer("PyTorch bmm", lambda: torch.bmm(t.a, t.b, out=t.c))

    def halide(self, t: Tensors) -> list[Func]:
        (j, i, p), k = indices("j i p"), over(self.K)
        return [defined([j, i, p], summed([j, i, p], t.a[k, i, p] * t.b[j, k, p])[j, i, p])]


@dataclass(frozen=True)
class Matvec(Program, name="matvec"):
    M: int
    K: int

    def libraries(self, t: Tensors) -> Peers:
        return products(t.x[None], t.a.T, t.y)

    def halide(self, t: Tensors) -> list[Func]:
        (i,), k = indices("i"), over(self.K)
        return [defined([i], summed([i], t.a[k, i] * t.x[k])[i])]
