"""Times Weft's sparse kernels against MKL, GraphBLAS, Eigen and SciPy, and prints tables."""

import argparse
import json
import os
import re
import statistics
import sys
from collections import defaultdict
from dataclasses import dataclass

from report import duration, table, with_spread
from run import BUILD, SOURCE, environment_for, output_of, version_of
from suite import Timing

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
        environment = environment_for(threads) | {
            "GRAPHBLAS_CACHE_PATH": str(LIBRARIES / "graphblas"),
            "MALLOC_MMAP_MAX_": "0",  # The peers' large results then reuse their pages, as ours do.
        }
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
        prepares = [timing.prepare_seconds for timing in (ours, peer)]
        return [
            result.case.name,
            with_spread(ours),
            f"{with_spread(peer)}, {peer.name}",
            f"{result.ratio:.2f}",
            " / ".join(duration(s) if s else "none" for s in prepares) if any(prepares) else "",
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


def peer_table(results: list[Result]) -> str:
    rows = [
        [r.case.name, timing.name, with_spread(timing)] for r in results for timing in r.timings
    ]
    return table(["Case", "Contender", "Time"], rows)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench sparse", description=__doc__)
    parser.add_argument(
        "filter",
        nargs="?",
        default="",
        type=re.compile,
        help="a regular expression over names such as spmv/power-2M/tuned/1t",
    )
    parser.add_argument("--rounds", type=int, default=5, help="how often each contender is timed")
    parser.add_argument("--every-peer", action="store_true", help="show the slower peers too")
    options = parser.parse_args()
    if options.rounds < 2:
        parser.error("a spread needs at least 2 rounds")
    return options


def main() -> None:
    options = parse_options()
    cores = len(os.sched_getaffinity(0))
    cases = [case for case in all_cases(cores) if options.filter.search(case.name)]
    if not FILES.is_dir():
        print(f"bench: there is no {FILES}; set WEFT_DATA for real matrices", file=sys.stderr)
    if not cases:
        sys.exit(f"bench: no case matches `{options.filter.pattern}`")
    build(cases)
    results = measure(cases, options.rounds)
    compared = [result for result in results if result.case.work.ratio]
    sections = {
        "Targets": target_table(compared),
        "Cases": case_table(compared),
        "Growth": growth_table([result for result in results if not result.case.work.ratio]),
        "Every contender": peer_table(compared if options.every_peer else []),
    }
    versions = (f"{name} {version_of(name.lower())}" for name in ("MKL", "GraphBLAS", "SciPy"))
    print(f"{cores} cores. {', '.join(versions)}, and the system's Eigen.")
    print("A ratio is the fastest peer's time over Weft's.\n")
    print("\n".join(f"### {title}\n\n{body}" for title, body in sections.items() if body))


if __name__ == "__main__":
    main()
