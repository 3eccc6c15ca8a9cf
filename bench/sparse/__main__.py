"""Times Weft's sparse kernels against MKL, GraphBLAS, Eigen and SciPy, and prints tables."""

import json
import statistics
import sys
from collections import defaultdict
from dataclasses import dataclass

from harness.environment import (
    BUILD,
    CORES,
    SOURCE,
    CommandError,
    describe_setting,
    environment_for,
    output_of,
)
from harness.options import option_parser
from harness.tables import contender_table, prepare_times, sections, table, with_spread
from harness.timing import Timing
from sparse.cases import FILES, LIBRARIES, Case, Work, all_cases


@dataclass
class Result:
    case: Case
    timings: list[Timing]  # Ours comes first.
    bytes: int

    @property
    def peer(self) -> Timing:
        return min(self.timings[1:], key=lambda timing: timing.median)

    @property
    def ratio(self) -> float:
        return self.peer.median / self.timings[0].median


def build(cases: list[Case]) -> None:
    if not (LIBRARIES / "build.ninja").exists():
        source = SOURCE / "sparse"
        output_of("cmake", "-G", "Ninja", "-S", source, "-B", LIBRARIES, f"-DWEFT_BUILD={BUILD}")
    kernels = {case.work.kernel for case in cases if case.work.kernel}
    output_of("cmake", "--build", LIBRARIES, "--target", "runtime", "eigen", *kernels)


def measure(cases: list[Case], rounds: int) -> list[Result]:
    """Each matrix has a process for each number of threads."""
    groups: dict[tuple[str, int], list[Case]] = defaultdict(list)
    for case in cases:
        groups[case.matrix, case.threads].append(case)
    results = {}
    for (matrix, threads), group in groups.items():
        environment = environment_for(threads)
        environment["GRAPHBLAS_CACHE_PATH"] = str(LIBRARIES / "graphblas")
        command = sys.executable, "-m", "sparse.measure", matrix, threads, rounds
        lines = output_of(*command, *(case.work.name for case in group), environment=environment)
        for case, found in zip(group, map(json.loads, lines.splitlines()), strict=True):
            timings = [Timing(**timing) for timing in found["timings"]]
            results[case] = Result(case, timings, found.get("bytes", 0))
    return [results[case] for case in cases]


def target_table(results: list[Result]) -> str:
    groups: dict[tuple[Work, str, int], list[float]] = defaultdict(list)
    for result in results:
        groups[result.case.work, result.case.role, result.case.threads].append(result.ratio)
    rows = []
    for (work, role, threads), ratios in groups.items():
        mean, target = statistics.geometric_mean(ratios), work.ratio or 0
        figures = (f"{figure:.2f}" for figure in (mean, min(ratios), target))
        verdict = "yes" if mean >= target else "no"
        rows.append([work.title, f"{len(ratios)} {role}", str(threads), *figures, verdict])
    return table(["Work", "Matrices", "Threads", "Geometric mean", "Worst", "Target", "Met"], rows)


def case_table(results: list[Result]) -> str:
    def row(result: Result) -> list[str]:
        ours, peer = result.timings[0], result.peer
        return [
            result.case.name,
            with_spread(ours),
            f"{with_spread(peer)}, {peer.name}",
            f"{result.ratio:.2f}",
            prepare_times(ours, peer),
        ]

    header = ["Case", "Weft", "Fastest peer", "Ratio", "Prepare, Weft / peer"]
    return table(header, [row(result) for result in results])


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


def main() -> None:
    options = option_parser("./dev bench sparse", __doc__, "spmv/power-2M/tuned/1t").parse_args()
    cases = [case for case in all_cases(CORES) if options.filter.search(case.name)]
    if not FILES.is_dir():
        print(f"bench: there is no {FILES}; set WEFT_DATA for real matrices", file=sys.stderr)
    if not cases:
        sys.exit(f"bench: no case matches `{options.filter.pattern}`")
    try:
        build(cases)
        results = measure(cases, options.rounds)
    except CommandError as error:
        sys.exit(f"bench: {error}")
    compared = [result for result in results if result.case.work.ratio]
    every_peer = {r.case.name: r.timings for r in compared if options.every_peer}
    bodies = {
        "Targets": target_table(compared),
        "Cases": case_table(compared),
        "Growth": growth_table([result for result in results if not result.case.work.ratio]),
        "Every contender": contender_table(every_peer),
    }
    print(describe_setting("MKL", "GraphBLAS", "SciPy"), "Eigen is the system's.")
    print("A ratio is the fastest peer's time over Weft's.\n")
    print(sections(bodies))


if __name__ == "__main__":
    main()
