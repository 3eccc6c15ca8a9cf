"""The models in PyTorch. Each takes its step as an argument, and gives the loop around it.

TorchScript is given the whole loop. `torch.compile` is given the step, as it would unroll a loop of
fixed length, and cannot follow one that depends on data.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, sigmoid, tanh
from torch.nn.functional import linear

Function = Callable[..., Any]


def nas_cell(fed: Tensor, h: Tensor, c: Tensor, wh: Tensor) -> tuple[Tensor, Tensor]:
    kept = linear(h, wh)
    g = (fed + kept).chunk(8, 1)
    first = tanh(sigmoid(g[0]) * g[1].relu())
    second = tanh(sigmoid(g[2]) + (fed.chunk(8, 1)[3] * kept.chunk(8, 1)[3]).relu())
    third = tanh(tanh(g[4]) * sigmoid(g[5]))
    fourth = sigmoid(tanh(g[6]) + sigmoid(g[7]))
    c = tanh(first + c) * second
    return tanh(c * tanh(third + fourth)), c


def nasrnn(step: Function) -> Function:
    def run(x: Tensor, wx: Tensor, wh: Tensor) -> Tensor:
        h = torch.zeros(x.shape[1], wh.shape[1])
        c = torch.zeros_like(h)
        for steps in x.split(50):  # Their inputs make one product.
            for fed in linear(steps, wx).unbind():
                h, c = step(fed, h, c, wh)
        return h

    return run


def decode_step(
    x: Tensor, keys: Tensor, values: Tensor, filled: int, w: Tensor, wo: Tensor
) -> Tensor:
    """The heads come first, so that each projection is one batched product."""
    query, key, value = torch.bmm(x, w).chunk(3, 2)
    keys[:, :, filled] = key
    values[:, :, filled] = value
    attended = torch.nn.functional.scaled_dot_product_attention(
        query.unsqueeze(2), keys[:, :, : filled + 1], values[:, :, : filled + 1]
    )
    return tanh(torch.baddbmm(x, attended.squeeze(2), wo))


def decode(step: Function) -> Function:
    def run(
        start: Tensor, past_keys: Tensor, past_values: Tensor, w: Tensor, wo: Tensor, steps: int
    ) -> Tensor:
        batch, heads, past, width = past_keys.shape
        keys = torch.empty(heads, batch, past + steps, width)
        values = torch.empty_like(keys)
        keys[:, :, :past] = past_keys.transpose(0, 1)
        values[:, :, :past] = past_values.transpose(0, 1)
        y = torch.empty(steps, batch, heads, width)
        x = start.transpose(0, 1).contiguous()
        for t in range(steps):
            x = step(x, keys, values, past + t, w, wo)
            y[t] = x.transpose(0, 1)
        return y

    return run


def seq2seq_step(
    word: Tensor, h: Tensor, c: Tensor, weights: list[Tensor]
) -> tuple[Tensor, Tensor, Tensor]:
    embedding, wx, wh, bias, w_out, bias_out = weights
    g = (linear(embedding[word], wx, bias) + linear(h, wh)).chunk(4, 1)
    c = sigmoid(g[1]) * c + sigmoid(g[0]) * tanh(g[2])
    h = sigmoid(g[3]) * tanh(c)
    return linear(h, w_out, bias_out).argmax(1) * (word != 0), h, c


def seq2seq(step: Function) -> Function:
    def run(h: Tensor, c: Tensor, weights: list[Tensor], limit: int) -> tuple[Tensor, Tensor]:
        words = torch.zeros(limit, len(h), dtype=torch.int64)
        word = torch.ones(len(h), dtype=torch.int64)
        steps = 0
        while steps < limit:
            word, h, c = step(word, h, c, weights)
            if not bool(word.any()):
                break
            words[steps] = word
            steps += 1
        return words, torch.tensor(steps)

    return run


def residual_block(x: Tensor, w1: Tensor, w2: Tensor) -> Tensor:
    return torch.addmm(x, linear(x, w1).relu(), w2.t())


def skipnet(step: Function) -> Function:
    def run(x: Tensor, weights: list[Tensor]) -> tuple[Tensor, Tensor]:
        policy, gate, gate_bias, w1, w2, judge, judge_bias = weights
        wished = linear(policy, x) > 0
        h = x.clone()
        depth = 0
        while depth < len(w1) and not bool((h @ judge + judge_bias[depth] > 0).all()):
            rows = (wished[depth] & (h @ gate[depth] + gate_bias[depth] > 0)).nonzero().flatten()
            if len(rows) == len(h):
                h = step(h, w1[depth], w2[depth])
            elif len(rows) > 0:
                h[rows] = step(h[rows], w1[depth], w2[depth])
            depth += 1
        return h, torch.tensor(depth)

    return run


def waves_of(left: Tensor, right: Tensor) -> list[Tensor]:
    """The nodes above the leaves, in batches that need only earlier ones."""
    is_done = left < 0
    waves: list[Tensor] = []
    while not bool(is_done.all()):
        waves.append((is_done[left] & is_done[right] & ~is_done).nonzero().flatten())
        is_done.index_fill_(0, waves[-1], True)
    return waves


def encode_pair(left: Tensor, right: Tensor, w: Tensor, bias: Tensor) -> Tensor:
    return tanh(linear(torch.cat([left, right], 1), w, bias))


def autoencoder(step: Function) -> Function:
    def run(
        leaf: Tensor, left: Tensor, right: Tensor, weights: list[Tensor]
    ) -> tuple[Tensor, Tensor]:
        w_in, bias_in, w_out, bias_out = weights
        code = leaf.clone()
        for nodes in waves_of(left, right):
            code[nodes] = step(code[left[nodes]], code[right[nodes]], w_in, bias_in)
        inner = (left >= 0).nonzero().flatten()
        children = torch.cat([code[left[inner]], code[right[inner]]], 1)
        loss = torch.zeros(len(leaf))
        loss[inner] = (linear(code[inner], w_out, bias_out) - children).square().sum(1)
        return code, loss

    return run


def branch_cell(
    h: Tensor, c: Tensor, left: Tensor, right: Tensor, w: Tensor, bias: Tensor
) -> tuple[Tensor, Tensor]:
    g = linear(torch.cat([h[left], h[right]], 1), w, bias).chunk(5, 1)
    cell = sigmoid(g[0]) * tanh(g[1]) + sigmoid(g[3]) * c[left] + sigmoid(g[4]) * c[right]
    return sigmoid(g[2]) * tanh(cell), cell


def tree_lstm(step: Function) -> Function:
    def run(x: Tensor, left: Tensor, right: Tensor, weights: list[Tensor]) -> Tensor:
        w_leaf, bias_leaf, w, bias = weights
        h = torch.empty(len(x), len(w) // 5)
        c = torch.empty_like(h)
        leaves = (left < 0).nonzero().flatten()
        g = linear(x[leaves], w_leaf, bias_leaf).chunk(3, 1)
        cell = sigmoid(g[0]) * tanh(g[1])
        h[leaves] = sigmoid(g[2]) * tanh(cell)
        c[leaves] = cell
        for nodes in waves_of(left, right):
            state, cell = step(h, c, left[nodes], right[nodes], w, bias)
            h[nodes] = state
            c[nodes] = cell
        return h

    return run
