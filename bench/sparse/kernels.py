"""Compiles kernels into libraries. Each is kept until the compiler changes."""

import hashlib
import os
import re
import tempfile
from functools import cache
from pathlib import Path

import scipy.io

from harness.environment import BUILD, output_of
from sparse.cases import LIBRARIES
from sparse.matrices import KEPT, Csr

WEFT = BUILD / "bin/weft"


def digest(*parts: str | memoryview) -> str:
    joined = b"\0".join(part.encode() if isinstance(part, str) else part for part in parts)
    return hashlib.sha256(joined).hexdigest()[:20]


@cache
def compiler_stamp() -> str:
    return str(WEFT.stat().st_mtime_ns)


def folder_for(*parts: str) -> Path:
    folder = LIBRARIES / "kernels" / compiler_stamp() / digest(*parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def formula_of(text: str) -> str:
    """The kernel without its schedule."""
    return text.partition("\nschedule ")[0]


def compiled(text: str, *options: str) -> Path:
    folder = folder_for(text, *options)
    library = folder / "kernel.so"
    if not library.exists():
        with tempfile.TemporaryDirectory(dir=folder) as name:  # Another process may be at it too.
            own = Path(name)
            source, partial = own / "kernel.weft", own / "kernel.so"
            source.write_text(text)
            output_of(WEFT, "compile", source, *options, "-o", own, "--emit", "object")
            runtime = LIBRARIES / "libruntime.so", f"-Wl,-rpath,{LIBRARIES}"
            output_of("cc", "-shared", *own.glob("*.o"), *runtime, "-o", partial)
            partial.rename(library)
    return library


def pattern_file(matrix: Csr) -> Path:
    """Values do not change a plan, so a matrix is known by where its entries are."""
    path = KEPT / f"{digest(str(matrix.shape), matrix.indptr.data, matrix.indices.data)}.mtx"
    if not path.exists():
        partial = path.with_suffix(f".{os.getpid()}.mtx")
        scipy.io.mmwrite(partial, matrix.astype(bool), field="pattern", symmetry="general")
        partial.rename(path)
    return path


def size_values(text: str, matrices: dict[str, Csr], others: dict[str, int]) -> list[str]:
    """Each as `NAME=VALUE`, with those that the matrices' shapes give."""
    sizes = dict(others)
    for name, matrix in matrices.items():
        shape = re.findall(rf"\b{name}: \w+\[(\w+), (\w+)\]", text)[0]
        sizes.update(zip(shape, matrix.shape, strict=True))
    return [f"{name}={size}" for name, size in sizes.items()]


def planned(formula: str, matrices: dict[str, Csr], sizes: list[str]) -> Path:
    """The library for the schedule that `weft schedule` prints, given the real operands."""
    files = [f"{name}={pattern_file(matrix)}" for name, matrix in matrices.items()]
    folder = folder_for(formula, *files, *sizes)
    source, schedule = folder / "formula.weft", folder / "schedule.weft"
    if not schedule.exists():
        source.write_text(formula)
        output_of(WEFT, "schedule", source, *files, *sizes, "-o", schedule)
    return compiled(formula + schedule.read_text(), "--no-auto", *sizes)
