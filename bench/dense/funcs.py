"""Shorthand for writing Halide pipelines. Reductions are updates, which autoschedulers prefer."""

from collections.abc import Callable
from typing import Any

from dense.deferred import hl

Expr = Any
Func = Any


def indices(names: str) -> list[Any]:
    return [hl.Var(name) for name in names.split()]


def over(*extents: int) -> Any:
    domain = hl.RDom([(0, extent) for extent in extents])
    return domain.x if len(extents) == 1 else domain


def defined(at: list[Any], value: Expr) -> Func:
    func = hl.Func()
    func[at] = value
    return func


def reduced(at: list[Any], start: float, combine: Callable[[Expr], Expr]) -> Func:
    func = defined(at, hl.f32(start))
    func[at] = combine(func[at])
    return func


def summed(at: list[Any], term: Expr) -> Func:
    return reduced(at, 0, lambda total: total + term)


def greatest(at: list[Any], term: Expr) -> Func:
    return reduced(at, -3e38, lambda best: hl.max(best, term))


def gelu(x: Expr) -> Expr:
    return x * (1 + hl.erf(x * hl.f32(0.70710678))) / 2


def silu(x: Expr) -> Expr:
    return x / (1 + hl.exp(-x))


def edge_padded(image: Any, *extents: int) -> Func:
    return hl.BoundaryConditions.repeat_edge(image, [(0, extent) for extent in extents])
