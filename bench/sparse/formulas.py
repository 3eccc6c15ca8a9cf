"""The apps. Each is compared with SciPy or GraphBLAS code whose work was put in a good order, and
on small graphs with SciPy code that follows the formula as it is written."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse
import scipy.sparse.csgraph
import scipy.special

from harness.environment import ROOT, SOURCE
from harness.tensors import Array
from harness.timing import Contender
from sparse import graphblas, matrices, ours
from sparse.cases import SMALL_GRAPHS
from sparse.matrices import random_values
from sparse.operations import of_scipy
from sparse.ours import Problem

GCN_FEATURES = 128, 32
RANK = 16
TABLE_FEATURES = 1000
FEATURES_PER_ROW = 8
PAGERANK_STEPS = 20

Compute = Callable[[], Any]


def text_of(app: str) -> str:
    return (ROOT / f"apps/{app}/kernel.weft").read_text()


def in_scipy(name: str, ordered: Compute, as_written: Compute | None) -> list[Contender]:
    literal = [of_scipy(as_written, kind="formula")] if as_written and name in SMALL_GRAPHS else []
    return [of_scipy(ordered), *literal]


def gcn(name: str) -> Problem:
    a = matrices.graph(name, np.float32)
    features, outputs = GCN_FEATURES
    x, w = random_values(a.shape[0], features), random_values(features, outputs)

    def ordered() -> Array:
        y = a @ (x @ w)
        return np.maximum(y, 0, out=y)

    return Problem(
        text_of("gcn"),
        {"A": a, "x": x, "w": w},
        np.zeros((a.shape[0], outputs), np.float32),
        lambda: in_scipy(name, ordered, lambda: np.maximum(a @ x @ w, 0)),
        {"F": features, "G": outputs},
    )


def factored(name: str) -> dict[str, Any]:
    x = matrices.graph(name, np.float64)
    u, v = (random_values(x.shape[0] + n, RANK, dtype=np.float64)[n:] / RANK for n in (0, 1))
    return {"X": x, "u": u, "v": v}


def loss(name: str) -> Problem:
    inputs = factored(name)
    x, u, v = inputs.values()

    def ordered() -> Any:
        return x.data @ x.data - 2 * np.vdot(u, x @ v) + np.vdot(u.T @ u, v.T @ v)

    return Problem(
        text_of("low_rank_loss"),
        inputs,
        np.zeros(()),
        lambda: in_scipy(name, ordered, lambda: ((x - u @ v.T) ** 2).sum()),
        {"R": RANK},
    )


def als(name: str) -> Problem:
    inputs = factored(name)
    x, u, v = inputs.values()

    def ordered() -> Array:
        gram = v.T @ v
        step = x @ v
        step -= u @ gram
        step /= gram.diagonal()
        step += u
        return step

    return Problem(
        text_of("als_step"),
        inputs,
        np.zeros_like(u),
        lambda: in_scipy(name, ordered, lambda: u + (x - u @ v.T) @ v / (v * v).sum(0)),
        {"R": RANK},
    )


def logistic(name: str) -> Problem:
    liked = matrices.graph(name, np.float64)
    liked.data = np.where(random_values(liked.nnz) < 1, -1.0, 1.0)
    rows, columns = np.repeat(np.arange(liked.shape[0]), np.diff(liked.indptr)), liked.indices
    customer, product = (
        matrices.table(liked.shape[0], TABLE_FEATURES, FEATURES_PER_ROW, seed) for seed in (1, 2)
    )
    w = random_values(TABLE_FEATURES, dtype=np.float64) - 1

    def slopes(scores: Array) -> Array:
        return -liked.data * scipy.special.expit(-liked.data * scores)

    def ordered() -> Array:
        slope = slopes((customer @ w)[rows] + (product @ w)[columns])
        by_customer, by_product = (np.bincount(i, slope, liked.shape[0]) for i in (rows, columns))
        return by_customer @ customer + by_product @ product

    def as_written() -> Array:
        joined = customer[rows] + product[columns]
        return slopes(joined @ w) @ joined

    return Problem(
        text_of("logistic_join"),
        {"liked": liked, "customer": customer, "product": product, "w": w},
        np.zeros(TABLE_FEATURES),
        lambda: in_scipy(name, ordered, as_written),
    )


def count_of(pattern: str, name: str) -> Problem:
    e = matrices.graph(name, np.int64)
    ones = np.ones(e.shape[0], np.int64)

    def paths() -> Any:
        return (ones @ e) @ (e @ (e @ ones))

    def cycles() -> Any:
        wedges = (e @ e).data
        return wedges @ wedges  # The graph is undirected, which the formula is not told.

    def cliques() -> Any:
        lower = scipy.sparse.tril(e, -1, "csr")
        first = np.repeat(np.arange(e.shape[0]), np.diff(lower.indptr))
        third = lower[first].multiply(lower[lower.indices])
        return (third @ lower).multiply(third).sum()

    peers: dict[str, Callable[[], list[Contender]]] = {
        "paths": lambda: in_scipy(name, paths, lambda: (e @ e @ e).sum()),
        "stars": lambda: in_scipy(name, lambda: ((e @ ones) ** 3).sum(), None),
        "cycles": lambda: [
            *in_scipy(name, cycles, lambda: (e @ e @ e).multiply(e.T).sum()),
            graphblas.cycles(e),
        ],
        "cliques": lambda: in_scipy(name, cliques, None),
    }
    text = (SOURCE / f"programs/sparse/{pattern}.weft").read_text()
    return Problem(text, {"E": e}, np.zeros((), np.int64), peers[pattern])


def bfs(name: str) -> Problem:
    edge, weighted = matrices.graph(name, np.bool), matrices.graph(name, np.float64)
    source = int(np.diff(edge.indptr).argmax())

    def flags(order: Array) -> list[Array]:
        return [np.bincount(order, minlength=edge.shape[0]) > 0]

    def peers() -> list[Contender]:
        search = scipy.sparse.csgraph.breadth_first_order
        return [
            graphblas.search(edge, source),
            of_scipy(lambda: search(weighted, source, return_predecessors=False), flags),
        ]

    seen = np.zeros(edge.shape[0], bool)
    return Problem(text_of("bfs"), {"edge": edge}, seen, peers, drive=ours.search_from(source))


def pagerank(name: str) -> Problem:
    link = matrices.graph(name, np.float32)
    pages, incoming = link.shape[0], link.T.tocsr()

    def iterate(gather: Callable[[Array], Array]) -> Array:
        scale = 0.85 / np.maximum(link @ np.ones(pages, np.float32), 1)
        rank = np.full(pages, 1 / pages, np.float32)
        for _ in range(PAGERANK_STEPS):
            rank = gather(rank * scale)
            rank += 0.15 / pages
        return rank

    def peers() -> list[Contender]:
        return [
            *in_scipy(
                name,
                lambda: iterate(lambda share: incoming @ share),
                lambda: iterate(lambda share: share @ link),
            ),
            graphblas.pagerank(incoming, PAGERANK_STEPS),
        ]

    inputs = {"link": link, "steps": PAGERANK_STEPS}
    sizes = {"steps": PAGERANK_STEPS}
    return Problem(text_of("pagerank"), inputs, np.zeros(pages, np.float32), peers, sizes)


PROBLEMS: dict[str, Callable[[str], Problem]] = {
    "gcn": gcn,
    "loss": loss,
    "als": als,
    "logistic": logistic,
    "paths": lambda name: count_of("paths", name),
    "stars": lambda name: count_of("stars", name),
    "cycles": lambda name: count_of("cycles", name),
    "cliques": lambda name: count_of("cliques", name),
    "bfs": bfs,
    "pagerank": pagerank,
}
