"""Checks and times `torch.compile(backend="weft")` against eager and compiled PyTorch."""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from ctypes import c_int64
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

import weft.torch
from dense.calls import Operator
from harness.environment import CORES, CommandError, describe_setting, restart_in_environment
from harness.options import pattern, round_count
from harness.standings import Goal, Standing, enter_standings
from harness.tables import duration, fill_page, sections, table, with_spread
from harness.timing import Contender, Pace, time_in_rounds
from models.cases import CASES, Case, load

TARGETS = {"eager": 1.3, "torch.compile": 1.0}
TOLERANCE = 1e-4  # Of the largest element.

Standings = dict[str, Standing]  # By the kind of peer.


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench models", description=__doc__)
    add = parser.add_argument
    add("filter", nargs="?", default="", type=pattern, help=f"a pattern over {', '.join(CASES)}")
    add("--tokens", type=int, nargs="+", default=[32, 128], help="the lengths of sequences")
    add("--dynamic", action="store_true", help="compile for sequences of any length")
    add("--rounds", type=round_count, default=7, help="how often each contender is timed")
    add("--into", type=Path, metavar="PAGE", help="also put the tables in docs/performance.md")
    add("--first-call", metavar="MODEL", help=argparse.SUPPRESS)
    return parser.parse_args()


def case_for(name: str, tokens: int, options: argparse.Namespace) -> Case:
    case = load(name, tokens)
    if options.dynamic:
        case.make_sizes_dynamic()
    return case


def report_first_call(case: Case) -> None:
    start = time.perf_counter()
    report = weft.torch.explain(case.model, **case.inputs)
    seconds = duration(time.perf_counter() - start)
    print(seconds, len(set(report.kernels)), ", ".join(report.left) or "nothing", sep="\n")


def start_up(name: str) -> list[str]:
    """Runs the model in two new processes, the first of which finds the cache of code empty."""
    with tempfile.TemporaryDirectory() as cache:

        def run() -> tuple[list[str], set[tuple[str, int]]]:
            command = [*sys.orig_argv, "--first-call", name]
            output = subprocess.check_output(
                command, env=os.environ | {"WEFT_CACHE": cache}, text=True
            )
            # An entry that is written again is a new file.
            entries = {(path.name, path.stat().st_ino) for path in Path(cache).glob("*.weftcode")}
            return output.splitlines(), entries

        ((cold, kernels, left), first), ((warm, _, _), second) = run(), run()
    if not first or second != first:
        raise ValueError(f"a second process compiled {name} again, or the first saved nothing")
    return [name, kernels, left, cold, warm, str(len(second - first))]


def forms_of(case: Case) -> dict[tuple[str, str], Callable[[], Any]]:
    """By kind and name."""
    forms: dict[tuple[str, str], Callable[[], Any]] = {
        ("Weft", ""): partial(case.result_of, torch.compile(case.model, backend="weft")),
        ("eager", ""): partial(case.result_of, case.model),
        ("torch.compile", ""): partial(case.result_of, torch.compile(case.model)),
    }
    if last := case.with_channels_last():
        forms["eager", ", channels last"] = partial(last.result_of, last.model)
    return forms


def limit_for(case: Case) -> Contender:
    """As many multiplications and additions as the linear layers and convolutions have."""
    with FlopCounterMode(display=False) as counter:
        case.result_of(case.model)
    loop = Operator("limit_of_arithmetic", c_int64(counter.get_total_flops()))
    call = loop.bound(torch.randn(4096), torch.empty(4096))
    return Contender("", call, list, kind="limit")


def measure(name: str, case: Case, threads: int, rounds: int, standings: Standings) -> list[str]:
    torch.compiler.reset()
    torch.set_num_threads(threads)
    forms = forms_of(case)
    wanted = forms["eager", ""]()
    errors = [float((run() - wanted).abs().max() / wanted.abs().max()) for run in forms.values()]
    if not all(error < TOLERANCE for error in errors):
        raise ValueError(f"the results of {name} differ from eager PyTorch's by {errors}")

    contenders = [Contender(label, run, list, kind=kind) for (kind, label), run in forms.items()]
    contenders.append(limit_for(case))
    first_calls = [contender.seconds_per_call() for contender in contenders]
    ours, *others, limit = time_in_rounds(contenders, first_calls, Pace(rounds, 0.03, 10, math.inf))
    cells = [name, str(threads), with_spread(ours)]
    for kind, standing in standings.items():
        best = min((t for t in others if t.kind == kind), key=lambda t: t.median)
        standing.add(best.median / ours.median, threads)
        cells.append(f"**{best.median / ours.median:.2f}** {with_spread(best)}{best.name}")
    return [*cells, f"{limit.median / ours.median:.0%}", f"{errors[0]:.0e}"]


def rows_of(name: str, options: argparse.Namespace, standings: Standings) -> Iterator[list[str]]:
    for tokens in options.tokens:
        case = case_for(name, tokens, options)
        label = f"{name}, {tokens} tokens" if case.is_for_text else name
        for threads in sorted({1, CORES}):
            yield measure(label, case, threads, options.rounds, standings)
        if not case.is_for_text:
            break


def tables_of(options: argparse.Namespace, standings: Standings) -> dict[str, str]:
    names = [name for name in CASES if options.filter.search(name)]
    if not names:
        raise ValueError(f"no model matches; they are {', '.join(CASES)}")
    setting = describe_setting("PyTorch", "Transformers")
    setting += f" Lengths are {'not ' if options.dynamic else ''}fixed when compiling.\n\n"
    speeds = ["Model", "Threads", "Weft", *TARGETS, "Share of FMA peak", "Off eager's result by"]
    starts = [
        "Model",
        "Kernels",
        "Left to PyTorch",
        "First call",
        "In a second process",
        "Compiled there",
    ]
    return {
        "Models": setting
        + table(speeds, [row for name in names for row in rows_of(name, options, standings)]),
        "Starting": table(starts, [start_up(name) for name in names]),
    }


def main() -> None:
    options = parse_options()
    restart_in_environment(CORES)
    torch.set_grad_enabled(False)
    if options.first_call:
        report_first_call(case_for(options.first_call, options.tokens[-1], options))
        return
    standings = {
        kind: Standing("PyTorch models", kind, Goal.of(worst=target))
        for kind, target in TARGETS.items()
    }
    try:
        tables = tables_of(options, standings)
    except (CommandError, OSError, subprocess.CalledProcessError, ValueError) as error:
        sys.exit(f"bench: {error}")
    print(sections(tables))
    if options.into:
        fill_page(options.into, "model table", tables)
        enter_standings(options.into, standings.values())


if __name__ == "__main__":
    main()
