"""Checks one layer against oneDNN, and times it beside its peers."""

import ctypes
import math
from collections.abc import Iterator
from ctypes import Structure, c_int64, c_void_p
from dataclasses import astuple
from functools import cache
from pathlib import Path

import numpy as np

from conv.kernels import prepared, scratch_bytes
from conv.layers import COLUMNS, Layer
from conv.results import IM2COL, LIMIT, NHWC, OURS, PREFERRED, Result
from dense import data
from dense.calls import Call, Operator, native
from dense.libraries import blas
from harness.environment import PEERS
from harness.tensors import Array
from harness.timing import Contender, Pace, time_in_rounds

SAMPLE_SECONDS = 0.002
HOPELESS_SECONDS = 0.2
# A prime, so that the repeats of the noise line up with no row of a tensor.
NOISE_ELEMENTS = 1_000_003


class Convolution(Structure):
    _fields_ = (
        *((name, c_int64) for name in COLUMNS[:-1]),
        *((name, c_void_p) for name in ("input", "weights", "bias")),
    )


@cache
def noise() -> Array:
    return np.random.default_rng(0).uniform(-1, 1, 2 * NOISE_ELEMENTS).astype(np.float32)


def random_array(shape: tuple[int, ...], seed: int) -> Array:
    array = data.allocate(shape)
    first = seed * 300_007
    for start in range(0, array.size, NOISE_ELEMENTS):
        piece = array.reshape(-1)[start : start + NOISE_ELEMENTS]
        piece[...] = noise()[first : first + len(piece)]
    return array


def set_threads(threads: int) -> None:
    native().omp_set_num_threads(threads)
    ctypes.CDLL(str(PEERS / "lib/libopenblas.so"), handle=blas("OpenBLAS").value)[
        "openblas_set_num_threads"
    ](threads)


class Race:
    """A layer's tensors, and the peers' calls on them."""

    def __init__(self, layer: Layer) -> None:
        self.layer = layer
        self.x = random_array(layer.input_shape, 0)
        self.y = data.allocate(layer.output_shape)
        self.constants = [random_array(layer.filter_shape, 1)]
        self.constants += [random_array((layer.filters,), 2)] * layer.bias
        addresses = (array.ctypes.data for array in (self.x, *self.constants))
        self.described = ctypes.pointer(Convolution(*astuple(layer)[:-1], *addresses))

    def onednn(self, picks_layouts: bool) -> Call:
        return Operator("onednn_convolution", self.described, picks_layouts).bound(self.x, self.y)

    def peers(self) -> Iterator[tuple[str, Call]]:
        yield NHWC, self.onednn(picks_layouts=False)
        yield PREFERRED, self.onednn(picks_layouts=True)
        operations = 2 * self.y.size * math.prod(self.layer.filter_shape[:-1])
        yield LIMIT, Operator("limit_of_arithmetic", c_int64(operations)).bound(self.x, self.y)
        if self.layer.is_large:
            shape = *self.layer.output_shape[:-1], math.prod(self.layer.filter_shape[:-1])
            im2col = Operator(
                "im2col_convolution", blas("OpenBLAS"), self.described, data.allocate(shape)
            )
            yield IM2COL, im2col.bound(self.x, self.y)


def measure(layer: Layer, library: Path, thread_counts: list[int], rounds: int) -> Result:
    """With no thread counts, it only checks."""
    race = Race(layer)
    set_threads(1)
    race.onednn(picks_layouts=False)()
    expected = race.y.copy()
    with prepared(library, race.constants, race.x, race.y) as ours:
        data.spoil(race.y)
        result = Result(scratch_bytes=scratch_bytes(ours))
        result.failure = data.difference(race.y, expected) or ""
        for threads in thread_counts:
            set_threads(threads)
            contenders, first_calls = [], []
            for name, call in ((OURS, ours), *race.peers()):
                contenders.append(Contender(name, call, list, kind=name, repeat=call.repeat))
                data.spoil(race.y)
                first_calls.append(contenders[-1].seconds_per_call())
                if name not in (PREFERRED, LIMIT) and (wrong := data.difference(race.y, expected)):
                    result.failure = f"{name} on {threads} threads: {wrong}"
            pace = Pace(rounds, SAMPLE_SECONDS, HOPELESS_SECONDS)
            # OpenBLAS's threads slow whatever is timed next, so it has rounds of its own.
            apart = len(contenders) - layer.is_large
            for part in (slice(apart), slice(apart, None)):
                for timing in time_in_rounds(contenders[part], first_calls[part], pace):
                    result.seconds[timing.name, threads] = timing.median
    return result
