"""A run as Markdown tables."""

import re
import statistics
from collections import defaultdict
from dataclasses import dataclass

from dense.commands import commands_for
from dense.program import Kind
from dense.results import Result, Run
from dense.suite import AUTOMATIC_TARGETS, HALIDE, SETS, WRITTEN, WRITTEN_TARGETS, Target
from harness.tables import contender_table, prepare_times, table, with_spread

LEVEL_WITH_LIMIT = 0.92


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


def is_met(target: Target, ratios: list[float]) -> bool:
    mean = statistics.geometric_mean(ratios)
    return mean >= (target.mean or 0) - 1e-9 and min(ratios) >= (target.worst or 0)


def verdict(target: Target, cases: list[tuple[float, Row]]) -> str:
    """A case that is level with its peer and close to the machine's limit meets any target."""
    if is_met(target, [ratio for ratio, _ in cases]):
        return "yes"
    credited = [
        max(ratio, target.mean or 0)
        if ratio >= 1 and row.result.share_of_limit(target.ours) >= LEVEL_WITH_LIMIT
        else ratio
        for ratio, row in cases
    ]
    return "at the machine's limit" if is_met(target, credited) else "no"


def target_rows(target: Target, rows: list[Row]) -> list[list[str]]:
    groups: dict[tuple[str, int], list[tuple[float, Row]]] = defaultdict(list)
    for row in rows:
        ratio = row.result.ratio(target.ours, *target.peers)
        if ratio and re.match(target.pattern, row.name):
            groups[row.role, row.threads].append((ratio, row))
    goals = [f"{target.mean}"] * bool(target.mean)
    goals += [f"none under {target.worst}"] * bool(target.worst)
    lines = []
    for (role, threads), cases in groups.items():
        ratios = [ratio for ratio, _ in cases]
        figures = map(figure, (statistics.geometric_mean(ratios), min(ratios)))
        start = target.title, f"{len(cases)} {role}", str(threads)
        lines.append([*start, *figures, ", ".join(goals), verdict(target, cases)])
    return lines


def target_table(subject: str, targets: tuple[Target, ...], rows: list[Row]) -> str:
    header = [subject, "Cases", "Threads", "Geometric mean", "Worst", "Target", "Met"]
    return table(header, [line for target in targets for line in target_rows(target, rows)])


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
        "With no schedule": target_table("Against", AUTOMATIC_TARGETS, rows),
        "With written schedules": target_table("Work", WRITTEN_TARGETS, rows),
        "The main set": case_table([row for row in rows if row.role == "main"]),
        "The held-out set": case_table([row for row in rows if row.role == "held-out"]),
        "After tuning": tuning_table(rows),
        "Compile times": command_table(run),
        "Every contender": contender_table(every_peer),
        "Failures": failure_table(run),
    }
