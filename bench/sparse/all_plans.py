"""Small queries, each with every order of its loops and every way to merge.

The plans are listed here and not by the planner, so they show what its search leaves out as well as
what its model gets wrong. Most are hopeless, so each runs in a child process with a time limit.
"""

import multiprocessing
import signal
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import permutations
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

from sparse import checks, kernels, matrices, ours
from sparse.matrices import random_values
from sparse.ours import Problem

COLUMNS = 32
# A plan is stopped once its first call has taken this much longer than the planner's.
PATIENCE_FACTOR = 2
PATIENCE_SECONDS = 0.01
SCREENING_SECONDS = 0.01

SQUARE = "A: f64[N, N] as csr"
MATRIX_RESULT = "(y: f64[N, N] as csr)"


@dataclass(frozen=True)
class Stage:
    name: str
    elements: str  # A letter for each loop.
    terms: str
    merges: bool = False  # Whether its innermost loop can meet several operands.
    is_sparse: bool = False
    format: str = ""


@dataclass(frozen=True)
class Form:
    """One way to write a query. Those after the first have sums factored out."""

    body: str
    stages: tuple[Stage, ...]


@dataclass(frozen=True)
class Query:
    signature: str
    forms: tuple[Form, ...]

    def text(self, form: Form) -> str:
        return f"kernel query{self.signature} {{\n  {form.body}\n}}\n"


def single(signature: str, body: str, stage: Stage) -> Query:
    return Query(signature, (Form(body, (stage,)),))


QUERIES = {
    "transposed": single(
        f"({SQUARE}, x: f64[N]) -> (y: f64[N])",
        "y[j] = sum[i](A[i, j] * x[i])",
        Stage("y", "j", "i"),
    ),
    "columns": single(
        f"({SQUARE}, x: f64[N, K]) -> (y: f64[N, K])",
        "y[i, n] = sum[k](A[i, k] * x[k, n])",
        Stage("y", "in", "k"),
    ),
    "gram": single(
        f"({SQUARE}) -> {MATRIX_RESULT}",
        "y[i, j] = sum[k](A[i, k] * A[j, k])",
        Stage("y", "ij", "k", is_sparse=True),
    ),
    "masked": single(
        f"({SQUARE}) -> {MATRIX_RESULT}",
        "y[i, j] = A[i, j] * sum[k](A[i, k] * A[k, j])",
        Stage("y", "ij", "k", merges=True, is_sparse=True),
    ),
    "closed": single(
        f"({SQUARE}) -> (y: f64)",
        "y = sum[i, j, k](A[i, j] * A[j, k] * A[i, k])",
        Stage("y", "", "ijk", merges=True),
    ),
    "chain": Query(
        f"({SQUARE}, x: f64[N]) -> (y: f64[N])",
        (
            Form("y[i] = sum[j, k](A[i, j] * A[j, k] * x[k])", (Stage("y", "i", "jk"),)),
            Form(
                "t[j] = sum[k](A[j, k] * x[k])  y[i] = sum[j](A[i, j] * t[j])",
                (Stage("t", "j", "k"), Stage("y", "i", "j")),
            ),
            Form(
                "t[i, k] = sum[j](A[i, j] * A[j, k])  y[i] = sum[k](t[i, k] * x[k])",
                (Stage("t", "ik", "j", is_sparse=True, format=".format(csr)"), Stage("y", "i", "")),
            ),
        ),
    ),
    "merge": single(
        f"({SQUARE}, B: f64[N, N] as csr, C: f64[N, N] as csr) -> {MATRIX_RESULT}",
        "y[i, j] = (A[i, j] + B[i, j]) * C[i, j]",
        Stage("y", "ij", "", merges=True, is_sparse=True),
    ),
}


def endings_of(stage: Stage, order: tuple[str, ...]) -> list[str]:
    last = order[-1]
    if stage.merges:
        return [f".merge({last}, {method})" for method in ("fingers", "gallop", "lookup")] + [""]
    if "n" in order:
        return [f".vectorize(n, {COLUMNS})"]
    is_short_sum = len(order) == 2 and last in stage.terms
    return ["", f".vectorize({last}, 4)"] if is_short_sum else [""]


def chains_of(stage: Stage) -> Iterator[str]:
    for order in permutations(stage.elements + stage.terms):
        first = order[0]
        for ending in endings_of(stage, order):
            loops = f"reorder({', '.join(order)}){ending}"
            if first in stage.elements:
                yield f"{stage.name}{stage.format}.{loops}.parallel({first})"
            elif stage.elements:
                yield f"{stage.name}{stage.format}.{loops}"
            else:
                yield f"{stage.name}.rfactor({first}, part) part.{loops}.parallel({first})"


def plans_of(query: Query) -> dict[str, Path]:
    """Their libraries, by their schedules."""
    plans = {}
    for form in query.forms:
        schedules = [""]
        for stage in form.stages:
            schedules = [f"{before} {chain}" for before in schedules for chain in chains_of(stage)]
        for schedule in schedules:
            text = f"{query.text(form)}schedule query {{{schedule} }}\n"
            plans[schedule.strip()] = kernels.compiled(text, "--no-auto")
    return plans


def problem_of(name: str, matrix: str) -> Problem:
    query, a = QUERIES[name], matrices.first_operand(matrix)
    inputs, result, sizes = {"A": a}, None, {}
    if name == "merge":
        inputs |= {"B": matrices.addend(matrix, a), "C": matrices.mask(matrix, a)}
    elif name == "closed":
        result = np.zeros(())
    elif "x: " in query.signature:
        sizes = {"K": COLUMNS} if name == "columns" else {}
        inputs["x"] = random_values(a.shape[0], *sizes.values(), dtype=np.float64)
        result = np.zeros_like(inputs["x"])
    return Problem(query.text(query.forms[0]), inputs, result, sizes=sizes)


def in_child(work: Callable[[], Any]) -> Any:
    """None if it was stopped. The parent never loads the runtime, so the child can use threads."""

    def answer(connection: Connection) -> None:
        connection.send(work())

    ours_end, theirs = multiprocessing.Pipe()
    child = multiprocessing.get_context("fork").Process(target=answer, args=(theirs,))
    child.start()
    theirs.close()
    try:
        return ours_end.recv()
    except EOFError:
        child.join()
        if child.exitcode != -signal.SIGALRM:
            raise
        return None
    finally:
        child.join()


def screen(problem: Problem, library: Path, limit: float) -> tuple[float, float] | None:
    """The seconds of a first call and the best of a few more, if the first is within `limit`."""

    def work() -> tuple[float, float]:
        plan = ours.contender(problem, library)
        signal.setitimer(signal.ITIMER_REAL, limit)
        first = plan.seconds_per_call()
        signal.setitimer(signal.ITIMER_REAL, 0)
        calls = min(2 + int(SCREENING_SECONDS / first), 100)
        return first, min(plan.seconds_per_call() for _ in range(calls))

    found: tuple[float, float] | None = in_child(work)
    return found


def measure(name: str, matrix: str, rounds: int) -> dict[str, Any]:
    """The two that screen best are checked and timed beside the planner's."""
    problem = problem_of(name, matrix)
    automatic, plans = problem.automatic(), plans_of(QUERIES[name])
    if rounds == 0:
        return {}
    first, _ = screen(problem, automatic, 0) or (0, 0)
    times: dict[str, float] = {}
    limit = PATIENCE_FACTOR * first + PATIENCE_SECONDS
    while not times:
        found = {plan: screen(problem, library, limit) for plan, library in plans.items()}
        times = {plan: seconds[1] for plan, seconds in found.items() if seconds}
        limit *= 4
    best = sorted(times, key=times.__getitem__)[:2]

    def race() -> list[Any]:
        rivals = [ours.contender(problem, plans[plan], plan, "best plan") for plan in best]
        return checks.compare([ours.contender(problem, automatic), *rivals], rounds)

    return {"timings": in_child(race)}
