"""Checks and times every contender for one case. It runs in a process with that many threads."""

import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from dense import data, halide_call, ours
from dense.calls import Call
from dense.deferred import torch
from dense.limits import limits
from dense.program import Kind, Peer, Program
from dense.results import Result
from harness.environment import version_of
from harness.tensors import Array
from harness.timing import Contender, Pace, others_seconds, time_in_rounds

SAMPLE_SECONDS = 0.01
HOPELESS_SECONDS = 0.5


@dataclass
class Compiled:
    """The libraries that hold a program's compiled contenders, and why others are missing."""

    program: Program
    libraries: dict[str, tuple[Kind, Path]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


def contender_for(peer: Peer, outputs: list[Array], prepare_seconds: float = 0) -> Contender:
    def result() -> list[Array]:
        made = peer.run()
        if made is None:
            return outputs
        return [tensor.numpy() for tensor in (made if isinstance(made, tuple) else (made,))]

    repeat = peer.run.repeat if isinstance(peer.run, Call) else None
    return Contender(peer.name, peer.run, result, prepare_seconds, peer.kind, repeat)


def peers_of(compiled: Compiled, arrays: list[Array]) -> Iterator[Peer]:
    """The libraries come first, since the first result is the one that the others must match."""
    program = compiled.program
    if version_of("pytorch"):
        names = (tensor.name for tensor in program.tensors)
        tensors = dict(zip(names, map(torch.from_numpy, arrays), strict=True))
        yield from program.libraries(SimpleNamespace(**tensors))
    for name, (kind, path) in compiled.libraries.items():
        is_halide = kind in (Kind.HALIDE, Kind.HALIDE_WRITTEN)
        bind = halide_call.pipeline_call if is_halide else ours.kernel_call
        yield Peer(name, bind(program, path, arrays), kind)


def timed(action: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return action(), time.perf_counter() - start


def checked(
    compiled: Compiled, arrays: list[Array], failures: dict[str, str]
) -> Iterator[tuple[Contender, float]]:
    """The contenders whose results are right, each with the time of its first call."""
    program = compiled.program
    outputs = [a for a, tensor in zip(arrays, program.tensors, strict=True) if tensor.is_output]
    expected: list[Array] = []
    peers = peers_of(compiled, arrays)
    while True:
        peer, prepare_seconds = timed(partial(next, peers, None))
        if peer is None:
            return
        is_prepared = program.has_const and peer.kind != Kind.HALIDE
        contender = contender_for(peer, outputs, prepare_seconds if is_prepared else 0)
        for output in outputs:
            data.spoil(output)
        try:
            found, seconds = timed(contender.result)
        except RuntimeError as error:
            failures[peer.name] = str(error)
            continue
        expected = expected or list(map(np.copy, found))
        differences = (data.difference(a, b) for a, b in zip(found, expected, strict=True))
        if wrong := next(filter(None, differences), None):
            failures[peer.name] = f"its result is wrong: {wrong}"
        else:
            yield contender, seconds


def race(compiled: Compiled, rounds: int) -> Result:
    arrays = data.arrays_for(compiled.program)
    failures = dict(compiled.failures)
    entrants = list(checked(compiled, arrays, failures))
    work = {}
    for limit, amount in limits(compiled.program, arrays):
        contender = contender_for(limit, [])
        entrants.append((contender, contender.seconds_per_call()))
        work[limit.name] = amount
    contenders, first_calls = map(list, zip(*entrants, strict=True))
    pace = Pace(rounds, SAMPLE_SECONDS, HOPELESS_SECONDS)
    others = others_seconds()
    timings, seconds = timed(partial(time_in_rounds, contenders, first_calls, pace))
    return Result(timings, work, failures, (others_seconds() - others) / seconds)


def measure(compiled: Compiled, rounds: int) -> Result:
    with torch.inference_mode() if version_of("pytorch") else nullcontext():
        return race(compiled, rounds)
