"""Times models with loops, branches and recursion against PyTorch, and a solver against Eigen."""

import argparse
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from control.models import App, Autoencoder, Decode, NasRnn, Seq2Seq, SkipNet, TreeLstm
from control.solver import ConjugateGradients
from dense.calls import native_library_path
from dense.measure import Compiled
from dense.program import Kind
from dense.report import Row, against, failure_table, figure, shown, standing_of
from dense.results import Run
from dense.runner import Choices, Worker, compile_contenders
from dense.suite import LIBRARY, Target, case_name, thread_counts
from harness.environment import CommandError, describe_setting
from harness.options import option_parser
from harness.standings import enter_standings, standings_table
from harness.tables import contender_table, fill_page, sections, table, with_spread

BATCHES = 1, 64
MODELS = NasRnn, Decode, Seq2Seq, SkipNet, Autoencoder, TreeLstm
CASES: tuple[App, ...] = (
    *(model(batch) for model in MODELS for batch in BATCHES),
    *(SkipNet(batch, skips="none") for batch in BATCHES),
    *(ConjugateGradients(side) for side in (128, 1024)),
)
TARGETS = (
    Target(
        "Control flow, batch 1", "PyTorch", r"\w+/(B|trees)=1/", Kind.AUTOMATIC, LIBRARY, None, 2.0
    ),
    Target(
        "Control flow, batch 64",
        "PyTorch",
        r"\w+/(B|trees)=64/",
        Kind.AUTOMATIC,
        LIBRARY,
        None,
        1.2,
    ),
    Target(
        "Conjugate gradients", "Eigen", "conjugate_gradients/", Kind.AUTOMATIC, LIBRARY, None, 1.2
    ),
)
MOST_WITH_HALF_SKIPPED = 0.6


def parse_options() -> argparse.Namespace:
    examples = "seq2seq/B=1/main/2t and tree_lstm/trees=64/main/1t"
    parser = option_parser("./dev bench control", __doc__, examples)
    add = parser.add_argument
    add("--eager", action="store_true", help="leave out TorchScript and torch.compile")
    add("--generic", action="store_true", help="give Weft the models' sizes only as estimates")
    add("--into", type=Path, metavar="PAGE", help="also put the tables in docs/performance.md")
    return parser.parse_args()


def compile_case(app: App, options: argparse.Namespace) -> Compiled:
    if isinstance(app, ConjugateGradients):
        app.library()
        return Compiled(app)
    choices = Choices(options.generic, None, None, with_halide=False)
    return compile_contenders(replace(app, is_eager_only=options.eager), choices)


def benchmark(options: argparse.Namespace) -> list[Row]:
    native_library_path()
    rows = []
    for threads in thread_counts():
        with closing(Worker(threads)) as worker:
            for app in CASES:
                if options.filter.search(name := case_name(app, "main", threads)):
                    result = worker.measure(compile_case(app, options), options.rounds)
                    note = ": other processes disturbed it" * result.was_disturbed
                    print(name + note, file=sys.stderr)
                    rows.append(Row(name, app.label, "main", threads, result))
    if not rows:
        raise ValueError(f"no case matches `{options.filter.pattern}`")
    return rows


def case_table(rows: list[Row]) -> str:
    lines = [
        [shown(row.label), str(row.threads) + ", disturbed" * row.result.was_disturbed]
        + [with_spread(ours), against(row.result, Kind.LIBRARY)]
        for row in rows
        if (ours := row.result.fastest(Kind.AUTOMATIC))
    ]
    return table(["Case", "Threads", "Weft", "Fastest peer"], lines)


def skipping_table(rows: list[Row]) -> str:
    times = {(row.label, row.threads): row.result.fastest(Kind.AUTOMATIC) for row in rows}
    lines = []
    for batch in BATCHES:
        for threads in thread_counts():
            half, none = (times.get((SkipNet(batch, s).label, threads)) for s in ("half", "none"))
            if half and none:
                share = half.median / none.median
                verdict = "yes" if share <= MOST_WITH_HALF_SKIPPED else "no"
                lines.append([str(batch), str(threads), figure(share), verdict])
    header = ["Batch", "Threads", "Time with 7 of 15 blocks skipped, over that with none"]
    return table([*header, f"At most {MOST_WITH_HALF_SKIPPED}"], lines)


def main() -> None:
    options = parse_options()
    try:
        rows = benchmark(options)
    except (CommandError, OSError, ValueError) as error:
        sys.exit(f"bench: {error}")
    run = Run(describe_setting("PyTorch"), {row.name: row.result for row in rows})
    every_peer = {row.name: row.result.timings for row in rows if options.every_peer}
    standings = [standing_of(target, rows) for target in TARGETS]
    tables = {
        "Targets": standings_table(standings),
        "Skipped blocks": skipping_table(rows),
        "The cases": case_table(rows),
        "Every contender": contender_table(every_peer),
        "Failures": failure_table(run),
    }
    print(f"{run.setting}\nA ratio is the peer's time over Weft's.\n\n{sections(tables)}")
    if options.into:
        fill_page(options.into, "control table", {"Setting": f"{run.setting}\n", **tables})
        enter_standings(options.into, standings)
    if any(name.startswith("Weft") for row in rows for name in row.result.failures):
        sys.exit("bench: Weft failed in some cases")


if __name__ == "__main__":
    main()
