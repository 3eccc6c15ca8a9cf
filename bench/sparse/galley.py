"""Finch with its Galley scheduler, from `finch-tensor`, which compiles through Numba."""

from typing import Any

import numpy as np
import scipy.sparse

from harness.timing import Contender
from sparse.ours import Problem

# The operands of each follow the arrow, by their names in Weft's kernel. Version 0.7 gives 0
# for any scalar result, so a count keeps one index, which NumPy then sums.
SUMS = {
    "spmv": "ij,j->i A x",
    "gcn": "ij,jf,fg->ig A x w",
    "triangles": "ij,jk,ik->i A A A",
    "paths": "ab,bc,cd->b E E E",
    "cycles": "ab,bc,cd,da->a E E E E",
}


def with_wide_indices(operand: Any) -> Any:
    """Its sparse levels take no others."""
    if not scipy.sparse.issparse(operand):
        return operand
    wide = operand.copy()
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    return wide


def contender(work: str, problem: Problem) -> Contender:
    """Its first call plans and compiles, and is made here."""
    import finch  # It may be missing, and takes seconds to import.
    from finch.autoschedule.default_schedulers import COMPILE_NUMBA_GALLEY

    COMPILE_NUMBA_GALLEY.ctx.cache = True  # Otherwise every call compiles again.
    tensors = {name: finch.asarray(with_wide_indices(a)) for name, a in problem.inputs.items()}
    lazy = {name: finch.defer(tensor) for name, tensor in tensors.items()}
    if work == "loss":
        error = lazy["X"] - finch.einsum("ir,jr->ij", lazy["u"], lazy["v"])
        formula = finch.sum(error * error, axis=1)
    else:
        subscripts, *names = SUMS[work].split()
        formula = finch.einsum(subscripts, *(lazy[name] for name in names))
        formula = finch.maximum(formula, np.float32(0)) if work == "gcn" else formula
    latest: list[Any] = []

    def run() -> None:
        result = finch.compute(formula, ctx=COMPILE_NUMBA_GALLEY).to_numpy()
        latest[:] = [np.asarray(result.sum()) if np.ndim(problem.result) == 0 else result]

    run()
    return Contender("Finch", run, lambda: latest, kind="finch")
