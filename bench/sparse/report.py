"""The tables of a run."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from harness.standings import Goal, Standing, figure, standings_table
from harness.tables import contender_table, prepare_times, table, with_spread
from harness.timing import Timing
from sparse.cases import WORKS, Case, Group
from sparse.planning import TARGET_SECONDS

LIBRARIES = ("peer", "by hand")
LEAST_AGAINST_WRITTEN = 0.9
AGAINST_BY_HAND = 1.5
AGAINST_FINCH = 2
NEAR_BEST = 1.5
SHARE_NEAR_BEST = 0.9
FAR_FROM_BEST = 5


@dataclass
class Result:
    case: Case
    timings: list[Timing] = field(default_factory=list)  # Ours comes first.
    bytes: int = 0
    failure: str = ""

    @staticmethod
    def of(case: Case, found: dict[str, Any]) -> "Result":
        rest = {key: value for key, value in found.items() if key != "timings"}
        return Result(case, [Timing(**timing) for timing in found.get("timings", [])], **rest)

    def fastest(self, *kinds: str) -> Timing | None:
        rivals = [timing for timing in self.timings if timing.kind in kinds]
        return min(rivals, key=lambda timing: timing.median, default=None)

    def ratio(self, *kinds: str) -> float | None:
        rival = self.fastest(*kinds)
        return rival.median / self.timings[0].median if rival else None


def of_groups(results: list[Result], *groups: Group) -> list[Result]:
    return [result for result in results if result.case.work.group in groups]


def is_near_best(ratios: list[float]) -> bool:
    near = sum(ratio * NEAR_BEST >= 1 for ratio in ratios)
    return near >= SHARE_NEAR_BEST * len(ratios) and min(ratios) * FAR_FROM_BEST >= 1


def standings(results: list[Result]) -> list[Standing]:
    def standing(work: str, against: str, goal: Goal, some: list[Result], *kinds: str) -> Standing:
        found = Standing(work, against, goal)
        for result in some:
            found.add(result.ratio(*kinds), result.case.threads, result.case.role == "held-out")
        return found

    def each(groups: tuple[Group, ...], against: str, *kinds: str) -> Iterator[Standing]:
        for work in (work for work in WORKS if work.group in groups):
            some = [result for result in results if result.case.work == work]
            yield standing(work.title, against, Goal.of(work.target), some, *kinds)

    kernels, apps = of_groups(results, Group.KERNEL), of_groups(results, Group.APP)
    finch, queries = of_groups(results, Group.FINCH), of_groups(results, Group.QUERY)
    by_hand, near_written = Goal.of(AGAINST_BY_HAND), Goal.of(worst=LEAST_AGAINST_WRITTEN)
    near_best = Goal("90% over 0.67, none under 0.2", is_near_best)
    return [
        *each((Group.KERNEL, Group.READING), "libraries", *LIBRARIES),
        standing("Sparse operations", "SciPy, GraphBLAS", by_hand, kernels, "by hand"),
        standing("Sparse operations", "written schedules", near_written, kernels, "written"),
        *each((Group.APP,), "SciPy, GraphBLAS", "by hand"),
        standing("Sparse apps", "SciPy, GraphBLAS", by_hand, apps, "by hand"),
        standing("Sparse apps", "SciPy, as written", Goal(), apps, "formula"),
        standing("Sparse apps", "Finch with Galley", Goal.of(AGAINST_FINCH), finch, "finch"),
        standing("Sparse queries", "the best of all plans", near_best, queries, "best plan"),
    ]


def matrix_table(results: list[Result], *kinds: str) -> str:
    works = list(dict.fromkeys(result.case.work for result in results))
    cells: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        case, ratio = result.case, result.ratio(*kinds)
        matrix = case.matrix + (" (held out)" if case.role == "held-out" else "")
        cells[matrix][case.work.name].append(figure(ratio) if ratio else result.failure)
    rows = [[matrix, *(" / ".join(row[w.name]) for w in works)] for matrix, row in cells.items()]
    return table(["Matrix", *(work.title for work in works)], rows)


def case_table(results: list[Result]) -> str:
    rows = []
    for result in results:
        if peer := result.fastest(*LIBRARIES, "finch", "best plan"):
            ours = result.timings[0]
            ratio, written = figure(peer.median / ours.median), result.ratio("written")
            rows.append(
                [
                    result.case.name,
                    with_spread(ours),
                    f"{with_spread(peer)}, {peer.name}",
                    ratio,
                    figure(written) if written else "",
                    prepare_times(ours, peer),
                ]
            )
    header = ["Case", "Weft", "Fastest peer", "Ratio", "Written schedule", "Prepare, Weft / peer"]
    return table(header, rows)


def growth_table(results: list[Result]) -> str:
    by_matrix = {result.case.matrix: result for result in results}
    rows = []
    for matrix, result in by_matrix.items():
        ours, growth = result.timings[0], ""
        if matrix.endswith("-20M") and (small := by_matrix.get(matrix.replace("-20M", "-2M"))):
            growth = (
                f"{ours.median / small.timings[0].median:.1f} / {result.bytes / small.bytes:.1f}"
            )
        rows.append([matrix, with_spread(ours), f"{result.bytes / 1e6:.1f} MB", growth])
    return table(["A + B of", "Time", "Memory", "Time / memory over a tenth of the entries"], rows)


def planning_table(plannings: list[tuple[int, Timing]]) -> str:
    rows = [
        [
            timing.name,
            str(count),
            with_spread(timing),
            f"under {TARGET_SECONDS[count]:g} s",
            "yes" if timing.median < TARGET_SECONDS[count] else "no",
        ]
        for count, timing in plannings
    ]
    return table(["Query", "Tensors", "`weft schedule`", "Target", "Met"], rows)


def tables(results: list[Result], plannings: list[tuple[int, Timing]]) -> dict[str, str]:
    kernels, apps = of_groups(results, Group.KERNEL), of_groups(results, Group.APP)
    return {
        "Targets": standings_table(standings(results)),
        "Operations on each matrix": matrix_table(kernels, *LIBRARIES),
        "Against written schedules": matrix_table(kernels, "written"),
        "Apps on each graph": matrix_table(apps, "by hand"),
        "Finch": matrix_table(of_groups(results, Group.FINCH), "finch"),
        "All plans": matrix_table(of_groups(results, Group.QUERY), "best plan"),
        "Planning": planning_table(plannings),
        "Growth": growth_table(of_groups(results, Group.GROWTH)),
    }


def details(results: list[Result], with_every_peer: bool) -> dict[str, str]:
    """What is printed, and is too long for the manual."""
    every_peer = {result.case.name: result.timings for result in results if with_every_peer}
    return {"Cases": case_table(results), "Every contender": contender_table(every_peer)}
