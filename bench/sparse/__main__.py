"""Times Weft's sparse kernels and apps against their peers, and prints tables."""

import json
import shutil
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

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
from harness.tables import fill_page, sections
from harness.timing import Timing
from sparse import kernels, planning, report
from sparse.cases import FILES, LIBRARIES, Case, Group, all_cases
from sparse.report import Result

FINCH_SECONDS = 15  # For one work on all its matrices, with its compilation.


def build_libraries() -> None:
    if not (LIBRARIES / "build.ninja").exists():
        source = SOURCE / "sparse"
        output_of("cmake", "-G", "Ninja", "-S", source, "-B", LIBRARIES, f"-DWEFT_BUILD={BUILD}")
    output_of("cmake", "--build", LIBRARIES)
    for folder in LIBRARIES.glob("kernels/*"):
        if folder.name != kernels.compiler_stamp():
            shutil.rmtree(folder)


def run_cases(cases: list[Case], rounds: int) -> list[str]:
    """In one process. Gives a line for each, or fewer if Finch ran out of time."""
    threads = cases[0].threads
    environment = environment_for(threads) | {"GRAPHBLAS_CACHE_PATH": str(LIBRARIES / "graphblas")}
    names = (f"{case.work.name}/{case.matrix}" for case in cases)
    command = [sys.executable, "-m", "sparse.measure", str(threads), str(rounds), *names]
    if cases[0].work.group != Group.FINCH or rounds == 0:
        return output_of(*command, environment=environment).splitlines()
    try:
        output = subprocess.run(
            command, env=environment, stdout=subprocess.PIPE, timeout=FINCH_SECONDS, check=False
        ).stdout
    except subprocess.TimeoutExpired as stopped:
        output = stopped.stdout or b""
    return output.decode().splitlines()


def compile_kernels(cases: list[Case]) -> None:
    """The queries share no kernel with the other cases, so the two can be compiled side by side."""
    once = {
        (case.work.problem, case.work.group == Group.QUERY, case.matrix): case for case in cases
    }
    queries = [case for case in once.values() if case.work.group == Group.QUERY]
    others = [case for case in once.values() if case.work.group != Group.QUERY]
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(lambda some: run_cases(some, 0), filter(None, (others, queries))))


def process_of(case: Case) -> tuple[str, str, int]:
    """Those that try all plans fork, and so must not have loaded the runtime for another case."""
    if case.work.group == Group.FINCH:
        return case.work.name, "", case.threads
    return (
        ("plans", "", case.threads)
        if case.work.group == Group.QUERY
        else ("", case.matrix, case.threads)
    )


def measure(cases: list[Case], rounds: int) -> list[Result]:
    processes: dict[tuple[str, str, int], list[Case]] = defaultdict(list)
    for case in cases:
        processes[process_of(case)].append(case)
    results = {case: Result(case, failure=f"over {FINCH_SECONDS} s") for case in cases}
    for group in processes.values():
        for case, found in zip(group, map(json.loads, run_cases(group, rounds)), strict=False):
            timings = [Timing(**timing) for timing in found.pop("timings", [])]
            results[case] = Result(case, timings, **found)
    return list(results.values())


def main() -> None:
    parser = option_parser("./dev bench sparse", __doc__, "spmv/power-2M/tuned/1t, or planning")
    parser.add_argument("--compile-only", action="store_true", help="time nothing")
    parser.add_argument("--into", type=Path, metavar="PAGE", help="such as docs/performance.md")
    parser.set_defaults(rounds=5)
    options = parser.parse_args()
    cases = [case for case in all_cases(CORES) if options.filter.search(case.name)]
    counts = planning.TARGET_SECONDS if options.filter.search("planning") else {}
    if not FILES.is_dir():
        print(f"bench: there is no {FILES}; set WEFT_DATA for real matrices", file=sys.stderr)
    if not cases and not counts:
        sys.exit(f"bench: no case matches `{options.filter.pattern}`")
    try:
        build_libraries()
        compile_kernels(cases)
        if options.compile_only:
            return
        results = measure(cases, options.rounds)
        plannings = [
            (count, planning.time_planning(shape, count, options.rounds))
            for count in counts
            for shape in planning.SHAPES
        ]
        setting = describe_setting("MKL", "GraphBLAS", "SciPy", "finch_tensor")
        bodies = report.tables(results, plannings)
        print(setting, "Eigen is the system's.\nA ratio is the peer's time over Weft's.\n")
        print(sections(bodies | report.details(results, options.every_peer)))
        if options.into:
            fill_page(options.into, "sparse table", {"Setting": f"{setting}\n", **bodies})
    except (CommandError, OSError, ValueError) as error:
        sys.exit(f"bench: {error}")


if __name__ == "__main__":
    main()
