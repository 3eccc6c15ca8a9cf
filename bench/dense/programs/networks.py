"""Blocks of a transformer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from dense.deferred import functional, hl, torch
from dense.funcs import Func, defined, gelu, greatest, indices, over, silu, summed
from dense.libraries import Method, Tensor, layer, onednn_matmul, with_pytorch
from dense.program import Peer, Peers, Program, Tensors


@dataclass(frozen=True)
class Mlp(Program, name="mlp"):
    N: int
    D: int = 768
    F: int = 3072

    def flops(self) -> int:
        return 4 * self.N * self.D * self.F

    def libraries(self, t: Tensors) -> Peers:
        def model(method: Method) -> Callable[[], Tensor]:
            up, down = layer(method, self.N, t.w1), layer(method, self.N, t.w2)
            return lambda: down(functional.gelu(up(t.x).add_(t.b1))).add_(t.b2)

        up = layer(partial(onednn_matmul, is_const=True, bias=t.b1, has_gelu=True), self.N, t.w1)
        down = layer(partial(onednn_matmul, is_const=True, bias=t.b2), self.N, t.w2)
        yield Peer("oneDNN matmul, fused", lambda: down(up(t.x)))
        yield from with_pytorch(t.x, model)

    def halide(self, t: Tensors) -> list[Func]:
        (j, n), k, f = indices("j n"), over(self.D), over(self.F)
        up = summed([j, n], t.x[k, n] * t.w1[j, k])
        hidden = defined([j, n], gelu(up[j, n] + t.b1[j]))
        return [defined([j, n], summed([j, n], hidden[f, n] * t.w2[j, f])[j, n] + t.b2[j])]


@dataclass(frozen=True)
class Attention(Program, name="attention"):
    A: int
    S: int
    D: int

    def flops(self) -> int:
        return 2 * self.A * self.S * (self.S + 1) * self.D

    def libraries(self, t: Tensors) -> Peers:
        attend = functional.scaled_dot_product_attention
        operands = t.q[None], t.k[None], t.v[None]  # Its fused kernel needs a batch.
        yield Peer("PyTorch fused attention", lambda: attend(*operands, is_causal=True))

    def halide(self, t: Tensors) -> list[Func]:
        (d, j, i, a), c, s = indices("d j i a"), over(self.D), over(self.S)
        keys = defined([j, d, a], t.k[d, j, a])
        score = summed([j, i, a], t.q[c, i, a] * keys[j, c, a])
        scaled = score[j, i, a] * hl.f32(self.D**-0.5)
        masked = defined([j, i, a], hl.select(j <= i, scaled, hl.f32(-1e30)))
        top = greatest([i, a], masked[s, i, a])
        e = defined([j, i, a], hl.select(j <= i, hl.exp(masked[j, i, a] - top[i, a]), hl.f32(0)))
        total = summed([i, a], e[s, i, a])
        mixed = summed([d, i, a], e[s, i, a] * t.v[d, s, a])
        return [defined([d, i, a], mixed[d, i, a] / total[i, a])]


@dataclass(frozen=True)
class Llama(Program, name="llama"):
    """By default, with the sizes of TinyLlama 1.1B."""

    T: int
    P: int
    D: int = 2048
    G: int = 4
    R: int = 8
    E: int = 64
    F: int = 5632

    def flops(self) -> int:
        weights = self.D * (2 * self.G * (self.R + 1) * self.E + 3 * self.F)
        attended = self.T * self.P + self.T * (self.T + 1) // 2
        return 2 * self.T * weights + 4 * self.G * self.R * self.E * attended

    def libraries(self, t: Tensors) -> Peers:
        """Products that share an input are one product, as in inference engines."""
        qkv = torch.cat([w.reshape(self.D, -1) for w in (t.wq, t.wk, t.wv)], 1)
        weights = qkv, t.wo.reshape(-1, self.D), torch.cat([t.w_gate, t.w_up], 1), t.w_down

        def model(method: Method) -> Callable[[], Any]:
            return partial(self.decode, t, *(layer(method, self.T, w) for w in weights))

        return with_pytorch(t.x, model)

    def decode(self, t: Tensors, *layers: Callable[[Tensor], Tensor]) -> tuple[Tensor, ...]:
        project, merge, widen, narrow = layers
        heads, half = self.G * self.R, self.E // 2
        qkv = project(functional.rms_norm(t.x, [self.D], t.gain1, 1e-5))
        qk, v = qkv.view(self.T, -1, self.E).transpose(0, 1).split([heads + self.G, self.G])
        turned = torch.cat([-qk[..., half:], qk[..., :half]], -1)
        q, k = torch.addcmul(qk * t.cosine, turned, t.sine).split([heads, self.G])
        keys, values = (torch.cat([t.past_k, k], 1), torch.cat([t.past_v, v], 1))
        mask = None
        if self.P > 0 and self.T > 1:
            mask = torch.ones(self.T, self.P + self.T, dtype=torch.bool).tril(self.P)
        mixed = functional.scaled_dot_product_attention(
            q[None], keys[None], values[None], mask, is_causal=self.P == 0, enable_gqa=True
        )
        middle = merge(mixed[0].transpose(0, 1).contiguous()).add_(t.x)
        gate, up = widen(functional.rms_norm(middle, [self.D], t.gain2, 1e-5)).chunk(2, 1)
        return narrow(functional.silu(gate).mul_(up)).add_(middle), k, v

    def halide(self, t: Tensors) -> list[Func]:
        (j, e, n, r, g), d, f = indices("j e n r g"), over(self.D), over(self.F)
        half = self.E // 2

        def normalized(x: Func, gain: Func) -> Func:
            squares = summed([n], x[d, n] * x[d, n])
            scale = defined([n], 1 / hl.sqrt(squares[n] / self.D + hl.f32(1e-5)))
            return defined([j, n], x[j, n] * scale[n] * gain[j])

        def rotated(x: Func, *rest: Any) -> Func:
            other = x[(e + half) % self.E, n, *rest]
            turned = hl.select(e < half, -other, other)
            return defined([e, n, *rest], x[e, n, *rest] * t.cosine[e, n] + turned * t.sine[e, n])

        normal = normalized(t.x, t.gain1)
        q = rotated(summed([e, n, r, g], normal[d, n] * t.wq[e, r, g, d]), r, g)
        k = rotated(summed([e, n, g], normal[d, n] * t.wk[e, g, d]), g)
        v = summed([e, n, g], normal[d, n] * t.wv[e, g, d])
        head, c = self.halide_heads(t, q, k, v), over(self.E, self.R, self.G)
        merged = summed([j, n], head[c.x, n, c.y, c.z] * t.wo[j, c.x, c.y, c.z])
        middle = defined([j, n], t.x[j, n] + merged[j, n])
        normal = normalized(middle, t.gain2)
        gate, up = (summed([j, n], normal[d, n] * w[j, d]) for w in (t.w_gate, t.w_up))
        hidden = defined([j, n], silu(gate[j, n]) * up[j, n])
        y = defined([j, n], middle[j, n] + summed([j, n], hidden[f, n] * t.w_down[j, f])[j, n])
        return [y, defined([e, n, g], k[e, n, g]), defined([e, n, g], v[e, n, g])]

    def halide_heads(self, t: Tensors, q: Func, k: Func, v: Func) -> Func:
        (j, e, n, r, g), c, s = indices("j e n r g"), over(self.E), over(self.P + self.T)

        def joined(past: Func, new: Func) -> Any:
            fresh = new[e, hl.max(j - self.P, 0), g]
            if self.P == 0:
                return fresh
            return hl.select(j < self.P, past[e, hl.min(j, self.P - 1), g], fresh)

        keys = defined([j, e, g], joined(t.past_k, k))
        values = defined([e, j, g], joined(t.past_v, v))
        at, is_seen = [j, n, r, g], j <= self.P + n
        score = summed(at, q[c, n, r, g] * keys[j, c, g])
        masked = defined(at, hl.select(is_seen, score[at] * hl.f32(self.E**-0.5), hl.f32(-1e30)))
        top = greatest([n, r, g], masked[s, n, r, g])
        weight = defined(at, hl.select(is_seen, hl.exp(masked[at] - top[n, r, g]), hl.f32(0)))
        total = summed([n, r, g], weight[s, n, r, g])
        mixed = summed([e, n, r, g], weight[s, n, r, g] * values[e, s, g])
        return defined([e, n, r, g], mixed[e, n, r, g] / total[n, r, g])
