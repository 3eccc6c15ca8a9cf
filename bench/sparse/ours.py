"""Calling Weft's kernels, and Eigen, which the benchmark reaches through the same descriptors."""

import ctypes
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from harness.tensors import Array
from harness.timing import Contender
from sparse import kernels
from sparse.cases import LIBRARIES
from sparse.matrices import Csr, random_values
from sparse.native import Level, Sparse, address, describe, library, vector

Call = Callable[..., None]
# From a problem, its native function and its prepared state, makes what is timed.
Driver = Callable[["Problem", Any, list[ctypes.c_void_p]], Callable[[], None]]


@dataclass
class Problem:
    """A kernel's text, and its inputs in order. A result of None is a CSR matrix of those rows."""

    text: str
    inputs: dict[str, Any]
    result: Array | None
    peers: Callable[[], list[Contender]] = list
    sizes: dict[str, int] = field(default_factory=dict)  # Those that no matrix gives.
    drive: Driver | None = None  # If it takes many calls.

    @property
    def kernel(self) -> str:
        return str(re.findall(r"^kernel (\w+)", self.text, re.MULTILINE)[0])

    @property
    def constants(self) -> list[str]:
        return re.findall(r"\bconst (\w+):", self.text)

    @property
    def matrices(self) -> dict[str, Csr]:
        return {name: a for name, a in self.inputs.items() if scipy.sparse.issparse(a)}

    @property
    def size_values(self) -> list[str]:
        return kernels.size_values(self.text, self.matrices, self.sizes)

    def automatic(self) -> Path:
        return kernels.planned(kernels.formula_of(self.text), self.matrices, self.size_values)

    def written(self) -> Path | None:
        has_schedule = "\nschedule " in self.text
        return kernels.compiled(self.text, *self.size_values) if has_schedule else None


def function_in(path: Path, name: str) -> Call:
    function = getattr(ctypes.CDLL(str(path)), name)

    def call(*arguments: Any) -> None:
        if function(*arguments) != 0:
            message = library("runtime").weft_error_message
            message.restype = ctypes.c_char_p
            raise RuntimeError(message().decode())

    return call


def argument(value: Any) -> Any:
    return ctypes.c_int64(value) if isinstance(value, int) else describe(value)


def contender(problem: Problem, path: Path, name: str = "Weft", kind: str = "ours") -> Contender:
    """Each call releases the sparse result of the one before."""
    constants = [argument(problem.inputs[one]) for one in problem.constants]
    others = [argument(a) for one, a in problem.inputs.items() if one not in problem.constants]
    call = function_in(path, problem.kernel + ("_run" if constants else ""))
    state, seconds = [], 0.0
    if constants:
        state = [ctypes.c_void_p()]
        prepare = function_in(path, f"{problem.kernel}_prepare")
        start = time.perf_counter()
        prepare(*constants, ctypes.byref(state[0]))
        seconds = time.perf_counter() - start
    if problem.drive:
        run = problem.drive(problem, ctypes.CDLL(str(path))[f"{problem.kernel}_run"], state)
        return Contender(name, run, lambda: [problem.result], seconds, kind)
    sparse = Sparse()
    output = ctypes.pointer(sparse) if problem.result is None else describe(problem.result)
    arguments = (*state, *others, output)

    def result() -> list[Array]:
        first = next(iter(problem.inputs.values()))
        is_sparse = problem.result is None
        return sparse.arrays(first.shape[0], first.dtype) if is_sparse else [problem.result]

    return Contender(name, lambda: call(*arguments), result, seconds, kind)


def search_from(source: int) -> Driver:
    """A breadth-first search, whose result says which vertices it has seen."""

    def drive(problem: Problem, step: Any, state: list[ctypes.c_void_p]) -> Callable[[], None]:
        seen: Array = problem.result
        first = vector(len(seen), np.array([source], np.int32), np.ones(1, bool))
        arguments = step, *state, ctypes.pointer(first), describe(seen)
        search = function_in(LIBRARIES / "libruntime.so", "search_breadth_first")
        return lambda: search(*arguments)

    return drive


def hypersparse_sum(path: Path, extent: int, entries: int) -> tuple[Contender, list[Array]]:
    """The sum of a DCSR matrix and itself, and what that should be."""
    rows = np.arange(entries, dtype=np.int32) * (extent // entries)
    starts = np.arange(entries + 1, dtype=np.int32)
    values = random_values(entries, dtype=np.float64)
    matrix = describe(scipy.sparse.csr_array((values, rows, starts), (entries, extent)))
    matrix.contents.shape[0] = extent
    matrix.contents.levels[0] = Level(
        1, 0, 0, 1, entries, None, matrix.contents.levels[1].coordinates
    )
    result, call = Sparse(), function_in(path, "add_dcsr")
    ours = Contender(
        "Weft",
        lambda: call(matrix, matrix, ctypes.pointer(result)),
        lambda: result.arrays(entries, np.float64),
        kind="ours",
    )
    return ours, [starts, rows, 2 * values]


def reader(path: Path) -> Contender:
    read = library("runtime").read_entries

    def summary() -> list[Array]:
        checksum = ctypes.c_double()
        count = read(bytes(path), ctypes.byref(checksum))
        return [np.array(count), np.array(checksum.value)]

    return Contender("Weft", lambda: read(bytes(path), None), summary, kind="ours")


def eigen_dense_product(a: Csr, x: Array, y: Array) -> Contender:
    arguments = describe(a), address(x), address(y), x[0].size
    return Contender("Eigen", lambda: library("eigen").eigen_spmm(*arguments), lambda: [y])


def eigen_sparse_result(kernel: str, *operands: Csr) -> Contender:
    result = Sparse()
    function = getattr(library("eigen"), f"eigen_{kernel}")
    arguments = *map(describe, operands), ctypes.pointer(result)
    rows = operands[0].shape[0]
    return Contender("Eigen", lambda: function(*arguments), lambda: result.arrays(rows, np.float64))
