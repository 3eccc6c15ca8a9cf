"""The tables of a run."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from harness.tables import contender_table, prepare_times, table, with_spread
from harness.timing import Timing
from sparse.cases import Case, Group
from sparse.planning import TARGET_SECONDS

LIBRARIES = ("peer", "by hand")
LEAST_AGAINST_WRITTEN = 0.9
AGAINST_BY_HAND = 1.5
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


def ratios_of(results: Iterable[Result], *kinds: str) -> list[float]:
    return [ratio for result in results if (ratio := result.ratio(*kinds))]


def by_setting(results: list[Result]) -> dict[tuple[str, int], list[Result]]:
    """By the role of the matrix and the number of threads, the tuned ones first."""
    settings = defaultdict(list)
    for result in sorted(results, key=lambda r: (r.case.role != "tuned", r.case.threads)):
        settings[result.case.role, result.case.threads].append(result)
    return settings


def figure(ratio: float) -> str:
    return f"{ratio:.2f}" if ratio < 100 else f"{ratio:.0f}"


def is_near_best(ratios: list[float]) -> bool:
    near = sum(ratio * NEAR_BEST >= 1 for ratio in ratios)
    return near >= SHARE_NEAR_BEST * len(ratios) and min(ratios) * FAR_FROM_BEST >= 1


def target_table(results: list[Result]) -> str:
    mean = statistics.geometric_mean

    def reaches(target: float) -> Callable[[list[float]], bool]:
        return lambda ratios: mean(ratios) >= target

    lines: list[tuple[str, Group, str, str, Callable[[list[float]], bool] | None]] = [
        (
            "Written schedules",
            Group.KERNEL,
            "written",
            f"none under {LEAST_AGAINST_WRITTEN}",
            lambda ratios: min(ratios) >= LEAST_AGAINST_WRITTEN,
        ),
        (
            "SciPy or GraphBLAS, one operation",
            Group.KERNEL,
            "by hand",
            str(AGAINST_BY_HAND),
            reaches(AGAINST_BY_HAND),
        ),
        (
            "SciPy or GraphBLAS, apps ordered by hand",
            Group.APP,
            "by hand",
            str(AGAINST_BY_HAND),
            reaches(AGAINST_BY_HAND),
        ),
        ("SciPy, apps as written", Group.APP, "formula", "", None),
        ("Finch with Galley", Group.FINCH, "finch", "2", reaches(2)),
        (
            "The best of all plans",
            Group.QUERY,
            "best plan",
            "90% over 0.67, none under 0.2",
            is_near_best,
        ),
    ]
    rows = []
    for title, group, kind, target, is_met in lines:
        for (role, threads), some in by_setting(of_groups(results, group)).items():
            if ratios := ratios_of(some, kind):
                verdict = "" if is_met is None else "yes" if is_met(ratios) else "no"
                figures = figure(mean(ratios)), figure(min(ratios))
                rows.append(
                    [title, f"{len(ratios)} {role}", str(threads), *figures, target, verdict]
                )
    return table(["Against", "Cases", "Threads", "Geometric mean", "Worst", "Target", "Met"], rows)


def work_table(results: list[Result], *kinds: str, has_target: bool = False) -> str:
    """A row for each work, with the geometric mean and the worst case in each setting."""
    settings = by_setting(results)
    rows = []
    for work in dict.fromkeys(result.case.work for result in results):
        row = [work.title, *([f"{work.target:.2f}"] if has_target else [])]
        for some in settings.values():
            ratios = ratios_of((result for result in some if result.case.work == work), *kinds)
            mean = statistics.geometric_mean(ratios) if ratios else 0
            row.append(f"{figure(mean)} ({figure(min(ratios))})" if ratios else "")
        rows += [row] if any(row[1 + has_target :]) else []
    columns = [f"{role.capitalize()}, {n} thread{'s' * (n > 1)}" for role, n in settings]
    return table(["Work", *(["Target"] if has_target else []), *columns], rows)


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
    operations = of_groups(results, Group.KERNEL, Group.READING)
    return {
        "Targets": target_table(results),
        "Operations": work_table(operations, *LIBRARIES, has_target=True),
        "Operations on each matrix": matrix_table(kernels, *LIBRARIES),
        "Against written schedules": work_table(kernels, "written"),
        "Apps": work_table(apps, "by hand"),
        "Apps on each graph": matrix_table(apps, "by hand"),
        "Apps as written in SciPy": work_table(apps, "formula"),
        "Finch": matrix_table(of_groups(results, Group.FINCH), "finch"),
        "All plans": matrix_table(of_groups(results, Group.QUERY), "best plan"),
        "Planning": planning_table(plannings),
        "Growth": growth_table(of_groups(results, Group.GROWTH)),
    }


def details(results: list[Result], with_every_peer: bool) -> dict[str, str]:
    """What is printed, and is too long for the manual."""
    every_peer = {result.case.name: result.timings for result in results if with_every_peer}
    return {"Cases": case_table(results), "Every contender": contender_table(every_peer)}
