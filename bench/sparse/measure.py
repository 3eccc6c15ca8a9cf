"""python -m sparse.measure THREADS ROUNDS WORK/MATRIX...

Checks and times every contender for each case, and prints a line of JSON for each. With 0 rounds it
only compiles their kernels.
"""

import json
import resource
import sys
from typing import Any

import numpy as np
import scipy.io

from harness.tensors import Array
from harness.timing import Contender, resident_bytes
from sparse import all_plans, checks, formulas, galley, kernels, matrices, operations, ours
from sparse.cases import BY_NAME, HYPERSPARSE, Group, Work
from sparse.native import arrays_of

FINCH_BYTES = 8 << 30
PROBLEMS = operations.PROBLEMS | formulas.PROBLEMS


def readers(matrix: str) -> list[Contender]:
    def summary(read: Any) -> list[Array]:
        return [np.array(read.nnz), np.sum(1.0 * read.row * read.col * read.data)]

    path = matrices.file_of(matrix)
    peer = operations.of_scipy(lambda: scipy.io.mmread(path, spmatrix=False), summary)
    return [ours.reader(path), peer]


def measure_growth(matrix: str, rounds: int) -> dict[str, Any]:
    library = kernels.compiled(operations.text_of("add_dcsr" if matrix == HYPERSPARSE else "add"))
    if matrix == HYPERSPARSE:
        contender, expected = ours.hypersparse_sum(library, 10**9, 1000)
    else:
        problem = operations.add(matrix)
        contender = ours.contender(problem, library)
        expected = arrays_of(problem.inputs["A"] + problem.inputs["B"])
    if rounds == 0:
        return {}
    before = resident_bytes()
    seconds = contender.seconds_per_call()
    taken = resident_bytes() - before
    checks.require_agreement(contender.result(), expected, "SciPy")
    return {"timings": checks.timings_of([contender], [seconds], rounds), "bytes": taken}


def measure_finch(work: Work, problem: ours.Problem, rounds: int) -> dict[str, Any]:
    """What goes wrong in it is reported, and does not end the run."""
    contender = ours.contender(problem, problem.automatic())
    resource.setrlimit(resource.RLIMIT_DATA, (FINCH_BYTES, FINCH_BYTES))
    try:
        return {
            "timings": checks.compare([contender, galley.contender(work.problem, problem)], rounds)
        }
    except checks.DisagreementError:
        return {"failure": "its result is wrong"}
    except ModuleNotFoundError:
        return {"failure": "it is not installed"}
    except Exception as error:
        return {"failure": f"it raises {type(error).__name__}"}


def measure(work: Work, matrix: str, rounds: int) -> dict[str, Any]:
    if work.group == Group.GROWTH:
        return measure_growth(matrix, rounds)
    if work.group == Group.QUERY:
        return all_plans.measure(work.problem, matrix, rounds)
    if work.group == Group.READING:
        contenders = readers(matrix)
        return {"timings": checks.compare(contenders, rounds)} if rounds else {}
    problem = PROBLEMS[work.problem](matrix)
    automatic, written = problem.automatic(), problem.written()
    if rounds == 0:
        return {}
    if work.group == Group.FINCH:
        return measure_finch(work, problem, rounds)
    contenders = [ours.contender(problem, automatic), *problem.peers()]
    if written:
        contenders.append(ours.contender(problem, written, "written schedule", "written"))
    return {"timings": checks.compare(contenders, rounds)}


def main() -> None:
    threads, rounds, *cases = sys.argv[1:]
    scipy.io._fast_matrix_market.PARALLELISM = int(threads)
    for case in cases:
        work, matrix = case.split("/")
        print(f"{case}/{threads}t" if int(rounds) else f"compiling {case}", file=sys.stderr)
        print(json.dumps(measure(BY_NAME[work], matrix, int(rounds))), flush=True)


if __name__ == "__main__":
    main()
