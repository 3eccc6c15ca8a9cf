"""Programs in which a tensor depends on itself."""

from dataclasses import dataclass
from itertools import pairwise

from dense.calls import Operator
from dense.data import allocate
from dense.deferred import hl, torch
from dense.funcs import Func, defined, edge_padded, indices
from dense.libraries import onednn_recurrent
from dense.program import Peer, Peers, Program, Tensors
from harness.tensors import Array


@dataclass(frozen=True)
class Lstm(Program, name="lstm"):
    L: int
    B: int
    T: int = 64
    H: int = 256

    def flops(self) -> int:
        """The first step has no state to multiply."""
        return 8 * self.L * (2 * self.T - 1) * self.B * self.H * self.H

    def libraries(self, t: Tensors) -> Peers:
        yield Peer("oneDNN LSTM", onednn_recurrent("lstm", t.x, t.wx, t.wh, t.bias).bound(t.x, t.y))
        module = torch.nn.LSTM(self.H, self.H, self.L).eval()
        for level, parameters in enumerate(module.all_weights):
            values = t.wx[level], t.wh[level], t.bias[level], 0
            for parameter, value in zip(parameters, values, strict=True):
                parameter[...] = value
        yield Peer("torch.nn.LSTM", lambda: module(t.x)[0])

    def halide_schedules(self) -> tuple[str, ...]:
        """Halide cannot express a recurrence through two functions."""
        return ()


@dataclass(frozen=True)
class Heat(Program, name="heat"):
    H: int
    W: int
    steps: int

    input_range = (0, 1)

    def flops(self) -> int:
        return 5 * self.steps * (self.H - 2) * (self.W - 2)

    def libraries(self, t: Tensors) -> Peers:
        """No library has this, and PyTorch's slices are far slower than the loop."""
        loop = Operator("plain_heat", self.H, self.W, self.steps, allocate((self.H, self.W)))
        yield Peer("plain C loop", loop.bound(t.u0, t.out))

    def halide(self, t: Tensors) -> list[Func]:
        """One step."""
        (x, y), u = indices("x y"), edge_padded(t.u0, self.W, self.H)
        mean = hl.f32(0.2) * (u[x, y] + u[x, y - 1] + u[x, y + 1] + u[x - 1, y] + u[x + 1, y])
        is_inside = (x > 0) & (x < self.W - 1) & (y > 0) & (y < self.H - 1)
        return [defined([x, y], hl.select(is_inside, hl.likely(mean), u[x, y]))]

    def halide_schedules(self) -> tuple[str, ...]:
        return "written", *super().halide_schedules()

    def schedule_halide(self, outputs: list[Func]) -> None:
        x, y = outputs[0].args()
        outputs[0].vectorize(x, 16).parallel(y, 64)

    def halide_calls(self, arrays: list[Array]) -> list[list[Array]]:
        first, last = arrays
        planes = last, allocate(last.shape)
        states = first, *(planes[left % 2] for left in reversed(range(self.steps)))
        return [list(pair) for pair in pairwise(states)]
