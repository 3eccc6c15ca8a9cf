"""The operands. Those that are generated are kept in the build folder."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

from harness.tensors import Array
from sparse.cases import FILES, GENERATED, LIBRARIES, Recipe

Csr = Any  # Of SciPy, in canonical form and with 32-bit indices.

KEPT = LIBRARIES / "matrices"


def random_values(*shape: int, dtype: Any = np.float32) -> Array:
    """They are positive, so that no library drops an entry that cancels."""
    return np.random.default_rng(shape).random(shape, dtype) + dtype(0.5)


def banded(recipe: Recipe) -> Csr:
    offsets = np.arange(recipe.entries_per_row) - recipe.entries_per_row // 2
    ones = np.ones((len(offsets), recipe.rows), np.int8)
    return scipy.sparse.dia_array((ones, offsets), (recipe.rows, recipe.rows)).tocsr()


def power_law(recipe: Recipe, exponent: float) -> Csr:
    """Both rows and columns have uneven counts, in unrelated random orders."""
    random = np.random.default_rng(recipe.rows)
    count = recipe.rows * recipe.entries_per_row

    def draw() -> Array:
        ranks = (recipe.rows * random.random(count) ** (1 / (1 - exponent))).astype(np.int32)
        return random.permutation(recipe.rows).astype(np.int32)[ranks]

    shape = recipe.rows, recipe.rows
    return scipy.sparse.csr_array((np.ones(count, bool), (draw(), draw())), shape)


def kept(name: str, make: Callable[[], Csr]) -> Csr:
    """The pattern that `make` gives, with random values."""
    path = KEPT / f"{name}.npz"
    if not path.exists():
        pattern = make().tocsr()
        pattern.sum_duplicates()
        KEPT.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}.npz")
        np.savez(
            partial, *(a.astype(np.int32) for a in (pattern.indices, pattern.indptr)), pattern.shape
        )
        partial.rename(path)
    columns, starts, shape = np.load(path).values()
    values = random_values(len(columns), dtype=np.float64)
    return scipy.sparse.csr_array((values, columns, starts), tuple(shape))


def first_operand(name: str) -> Csr:
    recipe = GENERATED.get(name)
    if recipe is None:
        return kept(name, lambda: scipy.io.mmread(file_of(name), spmatrix=False))
    return kept(
        name, lambda: power_law(recipe, recipe.exponent) if recipe.exponent else banded(recipe)
    )


def rotated(matrix: Csr, rows: int) -> Csr:
    return scipy.sparse.vstack([matrix[rows:], matrix[:rows]], "csr")


def addend(name: str, first: Csr) -> Csr:
    """It overlaps the first operand as much as neighbouring rows of that do."""
    return kept(f"{name}.addend", lambda: rotated(first, 1))


def mask(name: str, first: Csr) -> Csr:
    """Half of the first operand's entries, and about as many others."""

    def half(matrix: Csr) -> Csr:
        matrix.data[matrix.data < 1] = 0
        matrix.eliminate_zeros()
        return matrix

    return kept(f"{name}.mask", lambda: half(first.copy()) + half(rotated(first, 2)))


def lower_triangle(name: str, first: Csr) -> Csr:
    """Of the undirected graph, with ones for its edges."""
    lower = kept(f"{name}.lower", lambda: scipy.sparse.tril(first + first.T, -1))
    lower.data = np.ones(lower.nnz, np.int64)
    return lower


def graph(name: str, dtype: Any) -> Csr:
    """The undirected graph, with ones for its edges."""

    def both_ways() -> Csr:
        lower = lower_triangle(name, first_operand(name))
        return lower + lower.T

    edges = kept(f"{name}.graph", both_ways)
    edges.data = np.ones(edges.nnz, dtype)
    return edges


def table(rows: int, columns: int, entries_per_row: int, seed: int) -> Csr:
    def scattered() -> Csr:
        places = np.random.default_rng(seed).integers(columns, size=rows * entries_per_row)
        starts = np.arange(rows + 1) * entries_per_row
        return scipy.sparse.csr_array((np.ones(len(places)), places, starts), (rows, columns))

    return kept(f"table-{rows}-{columns}-{entries_per_row}-{seed}", scattered)


def file_of(name: str) -> Path:
    if name not in GENERATED:
        return FILES / f"{name}.mtx.gz"
    path = KEPT / f"{name}.mtx"
    if not path.exists():
        matrix = first_operand(name)
        scipy.io.mmwrite(path, matrix, symmetry="general")
    return path
