"""A run as Markdown tables."""

import re
from dataclasses import dataclass

from dense.commands import commands_for
from dense.program import Kind
from dense.results import Result, Run
from dense.suite import HALIDE, SETS, TARGETS, WRITTEN, Target
from harness.standings import Goal, Standing, standings_table
from harness.tables import contender_table, prepare_times, table, with_spread


@dataclass(frozen=True)
class Row:
    name: str
    label: str
    role: str
    threads: int
    result: Result


def rows_of(run: Run) -> list[Row]:
    """In the order of the suite."""
    labels = [program.label for programs in SETS.values() for program in programs]
    rows = []
    for name, result in run.results.items():
        if (parts := re.fullmatch(r"(.*)/([^/]+)/(\d+)t", name)) and parts[1] in labels:
            rows.append(Row(name, parts[1], parts[2], int(parts[3]), result))
    return sorted(rows, key=lambda row: (labels.index(row.label), row.threads))


def shown(label: str) -> str:
    return label.replace("/", " ").replace(",", " ")


def figure(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:.2f}"


def standing_of(target: Target, rows: list[Row]) -> Standing:
    standing = Standing(target.work, target.against, Goal.of(target.mean, target.worst))
    for row in rows:
        if re.match(target.pattern, row.name):
            ratio = row.result.ratio(target.ours, *target.peers)
            standing.add(ratio, row.threads, row.role == "held-out")
    return standing


def standings(run: Run) -> list[Standing]:
    return [standing_of(target, rows_of(run)) for target in TARGETS]


def share_of_limit(result: Result, ours: Kind) -> str:
    if result.limit is None or result.fastest(ours) is None:
        return ""
    name = result.limit.name
    rate = result.work[name] / result.limit.median / 1e9
    unit = "GFLOP/s" if result.limit.kind == Kind.ARITHMETIC else f"GB/s {name}"
    return f"{result.share_of_limit(ours):.0%} of {rate:.0f} {unit}"


def against(result: Result, *kinds: Kind) -> str:
    peer = result.fastest(*kinds)
    if peer is None:
        return ""
    ratio = result.ratio(Kind.AUTOMATIC, *kinds)
    return f"**{figure(ratio)}** " * bool(ratio) + f"{with_spread(peer)}, {peer.name}"


def case_table(rows: list[Row]) -> str:
    def cells(row: Row) -> list[str]:
        result, ours = row.result, row.result.fastest(Kind.AUTOMATIC)
        return [
            shown(row.label),
            str(row.threads) + ", disturbed" * result.was_disturbed,
            with_spread(ours) if ours else "failed",
            against(result, Kind.LIBRARY),
            against(result, *HALIDE).replace("Halide ", ""),
            figure(result.ratio(Kind.AUTOMATIC, *WRITTEN)),
            share_of_limit(result, Kind.AUTOMATIC),
            prepare_times(ours, result.fastest(Kind.LIBRARY)),
        ]

    header = ["Case", "Threads", "Weft", "Fastest library", "Fastest Halide", "Written schedule"]
    return table([*header, "Share of the limit", "Prepare, Weft / library"], list(map(cells, rows)))


def tuning_table(rows: list[Row]) -> str:
    peers = (Kind.AUTOMATIC,), WRITTEN, (Kind.LIBRARY,)
    lines = [
        [shown(row.label), str(row.threads), with_spread(tuned)]
        + [figure(row.result.ratio(Kind.TUNED, *kinds)) for kinds in peers]
        for row in rows
        if (tuned := row.result.fastest(Kind.TUNED))
    ]
    return table(["Case", "Threads", "Tuned", "Untuned", "Written schedule", "Library"], lines)


def command_table(run: Run) -> str:
    """Of the commands for one program at several shapes, only the slowest."""
    programs = [program for programs in SETS.values() for program in programs]
    slowest: dict[str, tuple[float, list[str]]] = {}
    for command in commands_for(programs):
        result = run.results.get(command.name)
        if result and (timing := result.fastest(Kind.AUTOMATIC)):
            verb, _, subject = command.name.partition("/")
            group = command.name if "stages=" in subject else command.name.rpartition("/")[0]
            limit = command.most_seconds
            goal = [f"under {limit:g} s", "yes" if timing.median < limit else "no"] if limit else []
            cells = [f"`weft {verb}`", shown(subject), with_spread(timing), *(goal or ["", ""])]
            slowest[group] = max(slowest.get(group, (0, [])), (timing.median, cells))
    header = ["Command", "Program, at its slowest shape", "Time", "Target", "Met"]
    return table(header, [cells for _, cells in slowest.values()])


def failure_table(run: Run) -> str:
    failures = dict.fromkeys(
        (shown(re.sub(r"/[^/]+/\d+t$", "", name)), contender, reason)
        for name, result in run.results.items()
        for contender, reason in result.failures.items()
    )
    return table(["Case", "Contender", "Why it has no time"], list(map(list, failures)))


def tables(run: Run, with_every_peer: bool = False) -> dict[str, str]:
    rows = rows_of(run)
    every_peer = {row.name: row.result.timings for row in rows if with_every_peer}
    return {
        "Targets": standings_table(standings(run)),
        "The main set": case_table([row for row in rows if row.role == "main"]),
        "The held-out set": case_table([row for row in rows if row.role == "held-out"]),
        "After tuning": tuning_table(rows),
        "Compile times": command_table(run),
        "Every contender": contender_table(every_peer),
        "Failures": failure_table(run),
    }
