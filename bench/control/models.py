"""The apps of `apps/` at full size, with their data and their peers."""

import importlib
import os
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from dense.cache import PEER_FILES
from dense.deferred import torch
from dense.program import Peer, Peers, Program, Tensors
from harness.environment import ROOT

WARMING_CALLS = 3  # TorchScript profiles a function before it optimizes it.
NEVER = 1e9  # As a bias, it decides a gate.


@dataclass(frozen=True)
class App(Program, name=""):
    is_eager_only: bool = field(default=False, kw_only=True, repr=False)

    @property
    def source(self) -> Path:
        return ROOT / "apps" / self.name / "kernel.weft"

    @property
    def imports(self) -> list[Path]:
        return [ROOT / "apps/layers.weft"]

    @property
    def sizes(self) -> dict[str, int]:
        return {name: value for name, value in asdict(self).items() if name[0].isupper()}

    def in_each_mode(self, step_name: str, *arguments: Any) -> Peers:
        """The work before a `yield` is not timed, so that is where PyTorch compiles."""
        os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(PEER_FILES / "inductor"))
        models = importlib.import_module("control.with_torch")
        loop, step = getattr(models, self.name), getattr(models, step_name)
        yield Peer("PyTorch eager", partial(loop(step), *arguments))
        if self.is_eager_only:
            return
        torch.compiler.reset()  # Sizes that an earlier case had would make these dynamic.
        for name, model in (
            ("TorchScript", torch.jit.script(loop(step))),
            ("torch.compile", loop(torch.compile(step))),
        ):
            for _ in range(WARMING_CALLS):
                model(*arguments)
            yield Peer(name, partial(model, *arguments))


def keep_scale(*weights: Any) -> None:
    """Scales each so that its product is about as large as its input."""
    for array in weights:
        array *= np.sqrt(3 / array.shape[-1]) / abs(array).max()


@dataclass(frozen=True)
class NasRnn(App, name="nasrnn"):
    B: int
    T: int = 1000
    I: int = 256  # noqa: E741
    H: int = 256

    def flops(self) -> int:
        return 16 * self.T * self.B * self.H * (self.I + self.H)

    def adjust(self, t: Tensors) -> None:
        keep_scale(t.wx, t.wh)

    def libraries(self, t: Tensors) -> Peers:
        return self.in_each_mode("nas_cell", t.x, t.wx, t.wh)


@dataclass(frozen=True)
class Decode(App, name="decode"):
    B: int
    A: int = 12
    D: int = 64
    P: int = 32
    T: int = 32

    def libraries(self, t: Tensors) -> Peers:
        w, wo = (each.mT.contiguous() for each in (torch.cat([t.wq, t.wk, t.wv], 1), t.wo))
        return self.in_each_mode("decode_step", t.start, t.past_keys, t.past_values, w, wo, self.T)


@dataclass(frozen=True)
class Seq2Seq(App, name="seq2seq"):
    B: int
    H: int = 256
    V: int = 3797
    T: int = 50

    def adjust(self, t: Tensors) -> None:
        """The words then depend on the state, and every sentence takes all the steps."""
        keep_scale(t.wx, t.wh, t.w_out)
        t.embedding[...] /= abs(t.embedding).max()
        t.bias_out[...] /= 100
        t.bias_out[0] = -NEVER

    def libraries(self, t: Tensors) -> Peers:
        weights = [t.embedding, t.wx, t.wh, t.bias, t.w_out, t.bias_out]
        return self.in_each_mode("seq2seq_step", t.h0, t.c0, weights, self.T)


@dataclass(frozen=True)
class SkipNet(App, name="skipnet"):
    B: int
    skips: str = "half"
    L: int = 15
    D: int = 512
    F: int = 512

    def adjust(self, t: Tensors) -> None:
        """Each sample runs all the blocks, or the first and one of each later pair."""
        t.x[:, 0] = 1
        t.policy[2::2] = -t.policy[1::2]
        t.policy[: 1 if self.skips == "half" else self.L, 0] = NEVER
        t.gate_bias[...] = NEVER
        t.judge_bias[...] = -NEVER

    def libraries(self, t: Tensors) -> Peers:
        weights = [t.policy, t.gate, t.gate_bias, t.w1, t.w2, t.judge, t.judge_bias]
        return self.in_each_mode("residual_block", t.x, weights)


@dataclass(frozen=True)
class Forest(App, name=""):
    """A batch of binary trees, each of its own random shape, with their nodes shuffled."""

    trees: int
    leaves: int = 64
    H: int = 512

    @property
    def sizes(self) -> dict[str, int]:
        return super().sizes | {"N": self.trees * (2 * self.leaves - 1)}

    def adjust(self, t: Tensors) -> None:
        random = np.random.default_rng(0)
        t.left[...] = t.right[...] = -1
        for nodes in random.permutation(len(t.left)).reshape(self.trees, -1):
            roots = list(nodes[: self.leaves])
            for node in nodes[self.leaves :]:
                pair = random.integers(len(roots) - 1)
                t.left[node], t.right[node] = roots[pair : pair + 2]
                roots[pair : pair + 2] = [node]


@dataclass(frozen=True)
class Autoencoder(Forest, name="autoencoder"):
    def libraries(self, t: Tensors) -> Peers:
        weights = [t.w_in, t.bias_in, t.w_out, t.bias_out]
        return self.in_each_mode("encode_pair", t.leaf, t.left.long(), t.right.long(), weights)


@dataclass(frozen=True)
class TreeLstm(Forest, name="tree_lstm"):
    I: int = 512  # noqa: E741

    def libraries(self, t: Tensors) -> Peers:
        weights = [t.w_leaf, t.bias_leaf, t.w, t.bias]
        return self.in_each_mode("branch_cell", t.x, t.left.long(), t.right.long(), weights)
