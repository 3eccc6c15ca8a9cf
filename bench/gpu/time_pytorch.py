"""Times PyTorch on the cases that `compare --list` puts on standard input.

It prints `case/peer`, a tab, and then seconds or why there are none. The argument `cpu` tries the
script without a GPU.
"""

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

ROUNDS = 9
ROUND_SECONDS = 0.02

Function = Callable[..., Any]


def contenders_of(torch: Any, name: str, sizes: list[int]) -> tuple[dict[str, Function], list[Any]]:
    def rmsnorm(x: Any, w: Any) -> Any:
        return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6) * w

    def fused_rmsnorm(x: Any, w: Any) -> Any:
        return torch.nn.functional.rms_norm(x, w.shape, w, 1e-6)

    def softmax(x: Any) -> Any:
        return torch.softmax(x, -1)

    def transpose(x: Any) -> Any:
        return x.t().contiguous()

    def random(*shape: int) -> Any:
        return torch.rand(shape) * 2 - 1

    if name == "rmsnorm":
        functions: dict[str, Function] = {"eager": rmsnorm, "fused": fused_rmsnorm}
        return {**functions, "compiled": rmsnorm}, [random(*sizes), random(sizes[1])]
    if name in ("softmax", "transpose"):
        function = softmax if name == "softmax" else transpose
        return {"eager": function, "compiled": function}, [random(*sizes)]
    if name in ("sgemm", "hgemm"):
        dtype = torch.float16 if name == "hgemm" else torch.float32
        return {"eager": torch.mm}, [random(sizes[0], sizes[0]).to(dtype) for _ in range(2)]
    return {}, []


def median_seconds(function: Function, inputs: list[Any], wait: Callable[[], None]) -> float:
    def seconds_per_call(calls: int) -> float:
        wait()
        start = time.perf_counter()
        for _ in range(calls):
            function(*inputs)
        wait()
        return (time.perf_counter() - start) / calls

    seconds_per_call(2)
    calls = 1 + int(ROUND_SECONDS / seconds_per_call(2))
    return statistics.median(seconds_per_call(calls) for _ in range(ROUNDS))


def record(key: str, value: object) -> None:
    print(key, " ".join(str(value).split())[:200], sep="\t", flush=True)


def main() -> None:
    device = sys.argv[1] if len(sys.argv) > 1 else "cuda"
    cases = [(name, list(map(int, sizes))) for name, *sizes in map(str.split, sys.stdin)]
    try:
        import torch
    except (ImportError, OSError) as error:
        record("*", error)
        return
    if device == "cuda" and not torch.cuda.is_available():
        record("*", "it sees no GPU")
        return
    torch.set_default_device(device)
    torch.set_float32_matmul_precision("highest")
    # Compiling is slow, so it comes last, in case time runs out.
    for compiles in (False, True):
        for name, sizes in cases:
            functions, inputs = contenders_of(torch, name, sizes)
            for kind, function in functions.items():
                if (kind == "compiled") != compiles:
                    continue
                key = f"{name}/PyTorch {kind}"
                try:
                    timed = torch.compile(function) if compiles else function
                    record(key, median_seconds(timed, inputs, getattr(torch, device).synchronize))
                except Exception as error:
                    record(key, f"it failed: {error}")


if __name__ == "__main__":
    main()
