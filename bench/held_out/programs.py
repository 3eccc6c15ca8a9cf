"""A class for each kernel in this folder."""

from collections.abc import Callable
from dataclasses import dataclass

from dense.calls import Operator
from dense.deferred import functional, hl, torch
from dense.funcs import Func, defined, edge_padded, greatest, indices, over, silu, summed
from dense.libraries import Method, Tensor, layer, methods, onednn_recurrent, with_pytorch
from dense.program import Peer, Peers, Program, Tensors
from dense.programs.products import Matmul
from dense.programs.rows import Rows
from dense.programs.stencils import Filter, Image, padded, with_each_filter


@dataclass(frozen=True)
class Gru(Program, name="gru"):
    T: int
    B: int
    H: int

    def flops(self) -> int:
        return 6 * (2 * self.T - 1) * self.B * self.H * self.H

    def libraries(self, t: Tensors) -> Peers:
        bias = torch.cat([t.bias, torch.zeros(self.H)])
        onednn = onednn_recurrent("gru", t.x, t.wx[None], t.wh[None], bias)
        yield Peer("oneDNN GRU", onednn.bound(t.x, t.h))
        module = torch.nn.GRU(self.H, self.H).eval()
        values = t.wx, t.wh, t.bias, torch.zeros(3 * self.H)
        for parameter, value in zip(module.all_weights[0], values, strict=True):
            update, reset, candidate = value.chunk(3)
            parameter[...] = torch.cat([reset, update, candidate])
        yield Peer("torch.nn.GRU", lambda: module(t.x)[0])

    def halide_schedules(self) -> tuple[str, ...]:
        return ()


class LogSumExp(Rows, name="logsumexp"):
    def libraries(self, t: Tensors) -> Peers:
        yield Peer("PyTorch logsumexp", lambda: torch.logsumexp(t.x, 1))
        yield Peer("PyTorch log_softmax", lambda: t.x[:, 0] - torch.log_softmax(t.x, 1)[:, 0])

    def halide(self, t: Tensors) -> list[Func]:
        (d, n), k = indices("d n"), over(self.D)
        top = greatest([n], t.x[k, n])
        e = defined([d, n], hl.exp(t.x[d, n] - top[n]))
        return [defined([n], top[n] + hl.log(summed([n], e[k, n])[n]))]


class ColumnSoftmax(Rows, name="column_softmax"):
    def libraries(self, t: Tensors) -> Peers:
        yield Peer("oneDNN", Operator("onednn_softmax", self.N, self.D, 0).bound(t.x, t.y))
        yield Peer("PyTorch softmax", lambda: torch.softmax(t.x, 0, out=t.y))

    def halide(self, t: Tensors) -> list[Func]:
        (d, n), k = indices("d n"), over(self.N)
        top = greatest([d], t.x[d, k])
        e = defined([d, n], hl.exp(t.x[d, n] - top[d]))
        scale = defined([d], 1 / summed([d], e[d, k])[d])
        return [defined([d, n], e[d, n] * scale[d])]


@dataclass(frozen=True)
class GroupNorm(Program, name="groupnorm"):
    N: int
    G: int
    C: int
    P: int

    def libraries(self, t: Tensors) -> Peers:
        x, w, b = t.x.view(self.N, -1, self.P), t.w.view(-1), t.b.view(-1)
        yield Peer("PyTorch group_norm", lambda: functional.group_norm(x, self.G, w, b))

    def halide(self, t: Tensors) -> list[Func]:
        at, k, count = indices("p c g n"), over(self.P, self.C), self.C * self.P
        _, c, g, n = at
        mean = defined([g, n], summed([g, n], t.x[k.x, k.y, g, n])[g, n] / count)
        centered = defined(at, t.x[at] - mean[g, n])
        squares = summed([g, n], centered[k.x, k.y, g, n] * centered[k.x, k.y, g, n])
        scale = defined([g, n], 1 / hl.sqrt(squares[g, n] / count + hl.f32(1e-5)))
        return [defined(at, centered[at] * scale[g, n] * t.w[c, g] + t.b[c, g])]


@dataclass(frozen=True)
class SwiGlu(Program, name="swiglu"):
    N: int
    D: int
    F: int

    def flops(self) -> int:
        return 4 * self.N * self.D * self.F

    def libraries(self, t: Tensors) -> Peers:
        def model(method: Method) -> Callable[[], Tensor]:
            gate, up = layer(method, self.N, t.w_gate), layer(method, self.N, t.w_up)
            return lambda: functional.silu(gate(t.x), inplace=True).mul_(up(t.x))

        return with_pytorch(t.x, model)

    def halide(self, t: Tensors) -> list[Func]:
        (f, n), d = indices("f n"), over(self.D)
        gate, up = (summed([f, n], t.x[d, n] * w[f, d]) for w in (t.w_gate, t.w_up))
        return [defined([f, n], silu(gate[f, n]) * up[f, n])]


@dataclass(frozen=True)
class CrossAttention(Program, name="cross_attention"):
    A: int
    T: int
    S: int
    D: int

    def flops(self) -> int:
        return 4 * self.A * self.T * self.S * self.D

    def libraries(self, t: Tensors) -> Peers:
        attend = functional.scaled_dot_product_attention
        yield Peer("PyTorch fused attention", lambda: attend(t.q[None], t.k[None], t.v[None]))

    def halide(self, t: Tensors) -> list[Func]:
        (d, j, i, a), c, s = indices("d j i a"), over(self.D), over(self.S)
        keys = defined([j, d, a], t.k[d, j, a])
        score = summed([j, i, a], t.q[c, i, a] * keys[j, c, a])
        top = greatest([i, a], score[s, i, a])
        e = defined([j, i, a], hl.exp((score[j, i, a] - top[i, a]) * hl.f32(self.D**-0.5)))
        total = summed([i, a], e[s, i, a])
        mixed = summed([d, i, a], e[s, i, a] * t.v[d, s, a])
        return [defined([d, i, a], mixed[d, i, a] / total[i, a])]


class Cosine(Matmul, name="cosine"):
    def libraries(self, t: Tensors) -> Peers:
        def scaled(multiply: Callable[[], None]) -> Callable[[], Tensor]:
            def run() -> Tensor:
                for rows, unit in ((t.a, a), (t.b, b)):
                    torch.div(rows, torch.linalg.vector_norm(rows, dim=1, keepdim=True), out=unit)
                return multiply()

            return run

        a, b = torch.empty_like(t.a), torch.empty_like(t.b)
        for name, method in methods(a, is_const=False):
            yield Peer(f"PyTorch with {name}", scaled(method(a, b.T).bound(a, t.c)))

    def halide(self, t: Tensors) -> list[Func]:
        (j, i, d), k = indices("j i d"), over(self.K)
        a_scale, b_scale = (
            defined([i], 1 / hl.sqrt(summed([i], x[k, i] * x[k, i])[i])) for x in (t.a, t.b)
        )
        b = defined([j, d], t.b[d, j])
        dot = summed([j, i], t.a[k, i] * b[j, k])
        return [defined([j, i], dot[j, i] * a_scale[i] * b_scale[j])]


@dataclass(frozen=True)
class ChannelsLast(Program, name="channels_last"):
    N: int
    C: int
    P: int

    def libraries(self, t: Tensors) -> Peers:
        yield Peer("PyTorch", lambda: t.y.copy_(t.x.mT))
        yield Peer("oneDNN reorder", Operator("onednn_transpose", *t.x.shape).bound(t.x, t.y))

    def halide(self, t: Tensors) -> list[Func]:
        c, p, n = indices("c p n")
        return [defined([c, p, n], t.x[p, c, n])]


class Sobel(Image, name="sobel"):
    def libraries(self, t: Tensors) -> Peers:
        def magnitude(apply: Filter) -> Tensor:
            p = padded(t.img, 1)
            gx, gy = apply(p, (1, 2, 1), (-1, 0, 1)), apply(p, (-1, 0, 1), (1, 2, 1))
            return gx.square_().addcmul_(gy, gy).sqrt_()

        return with_each_filter(magnitude)

    def halide(self, t: Tensors) -> list[Func]:
        (x, y), p = indices("x y"), edge_padded(t.img, self.W, self.H)
        across = defined([x, y], p[x - 1, y] + 2 * p[x, y] + p[x + 1, y])
        down = defined([x, y], p[x, y - 1] + 2 * p[x, y] + p[x, y + 1])
        gx, gy = down[x + 1, y] - down[x - 1, y], across[x, y + 1] - across[x, y - 1]
        return [defined([x, y], hl.sqrt(gx * gx + gy * gy))]


@dataclass(frozen=True)
class MaxPool(Program, name="max_pool"):
    C: int
    H: int
    W: int

    def libraries(self, t: Tensors) -> Peers:
        def halved(planes: Tensor) -> Tensor:
            edges = torch.maximum(planes[:, :-2:2], planes[:, 2::2])
            return torch.maximum(edges, planes[:, 1::2], out=edges)

        yield Peer("PyTorch max_pool2d", lambda: functional.max_pool2d(t.x, 3, 2))
        yield Peer("PyTorch slices", lambda: halved(halved(t.x).mT).mT)

    def halide(self, t: Tensors) -> list[Func]:
        x, y, c = indices("x y c")
        window = (t.x[2 * x + j, 2 * y + i, c] for i in range(3) for j in range(3))
        return [defined([x, y, c], hl.max(*window))]
