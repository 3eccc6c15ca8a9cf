"""How long `weft schedule` takes for one sum over a product of many sparse tensors."""

import time
from collections.abc import Callable

from harness.environment import output_of
from harness.timing import Timing
from sparse.kernels import WEFT, folder_for

# By the number of tensors.
TARGET_SECONDS = {8: 0.1, 20: 2.0}
# For tensor n of so many, the two indices that it joins.
SHAPES: dict[str, Callable[[int, int], tuple[int, int]]] = {
    "path": lambda n, _: (n, n + 1),
    "star": lambda n, _: (0, n + 1),
    "cycle": lambda n, count: (n, (n + 1) % count),
    "strip of triangles": lambda n, _: (n // 2, n // 2 + 1 + n % 2),
}


def query_text(shape: str, count: int) -> str:
    edges = [SHAPES[shape](n, count) for n in range(count)]
    inputs = ", ".join(f"A{n}: f64[N, N] as csr" for n in range(count))
    indices = ", ".join(f"v{n}" for n in sorted({index for edge in edges for index in edge}))
    product = " * ".join(f"A{n}[v{a}, v{b}]" for n, (a, b) in enumerate(edges))
    return f"kernel query({inputs}) -> (y: f64) {{ y = sum[{indices}]({product}) }}\n"


def time_planning(shape: str, count: int, rounds: int) -> Timing:
    """Of the whole command, which also starts a process, checks the kernel and lowers the plan."""
    text = query_text(shape, count)
    source = folder_for(text) / "query.weft"
    source.write_text(text)
    seconds = []
    for _ in range(rounds):
        start = time.perf_counter()
        output_of(WEFT, "schedule", source)
        seconds.append(time.perf_counter() - start)
    return Timing("ours", shape, 0, seconds)
