"""Times Weft's sparse kernels and apps against their peers, and prints tables."""

import json
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from itertools import chain, repeat
from pathlib import Path
from typing import Any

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
from harness.saved import saved_findings
from harness.standings import enter_standings
from harness.tables import fill_page, sections
from harness.timing import Timing
from sparse import kernels, planning, report
from sparse.cases import FILES, LIBRARIES, Case, Group, all_cases
from sparse.report import Result

SAVED_VERSION = "sparse 1"
FINCH_SECONDS = 12  # For one work on all its matrices, with its compilation.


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
    """Each core takes some of the problems, on all of their matrices."""
    once = list({(case.work.problem, case.matrix): case for case in cases}.values())
    problems = list(dict.fromkeys(case.work.problem for case in once))
    shares = [[c for c in once if c.work.problem in problems[n::CORES]] for n in range(CORES)]
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(lambda share: run_cases(share, 0), filter(None, shares)))


def process_of(case: Case) -> tuple[str, str, int]:
    """Those that try all plans fork, and so must not have loaded the runtime for another case."""
    if case.work.group == Group.FINCH:
        return case.work.name, "", case.threads
    return (
        ("plans", "", case.threads)
        if case.work.group == Group.QUERY
        else ("", case.matrix, case.threads)
    )


def measure(cases: list[Case], rounds: int) -> Iterator[dict[str, Any]]:
    """What each process found, by the name of the case."""
    processes: dict[tuple[str, str, int], list[Case]] = defaultdict(list)
    for case in cases:
        processes[process_of(case)].append(case)
    stopped = {"failure": f"over {FINCH_SECONDS} s"}
    for group in processes.values():
        answers = chain(map(json.loads, run_cases(group, rounds)), repeat(stopped))
        yield {case.name: answer for case, answer in zip(group, answers, strict=False)}


def measure_planning(rounds: int) -> dict[str, Any]:
    timings = [
        (count, asdict(planning.time_planning(shape, count, rounds)))
        for count in planning.TARGET_SECONDS
        for shape in planning.SHAPES
    ]
    return {"planning": timings}


def publish(findings: dict[str, Any], page: Path | None, with_every_peer: bool) -> None:
    results = [Result.of(c, findings[c.name]) for c in all_cases(CORES) if c.name in findings]
    plannings = [(count, Timing(**timing)) for count, timing in findings.get("planning", [])]
    setting = describe_setting("MKL", "GraphBLAS", "SciPy", "finch_tensor")
    bodies = report.tables(results, plannings)
    print(setting, "Eigen is the system's.\nA ratio is the peer's time over Weft's.\n")
    print(sections(bodies | report.details(results, with_every_peer)))
    if page:
        fill_page(page, "sparse table", {"Setting": f"{setting}\n", **bodies})
        enter_standings(page, report.standings(results))


def main() -> None:
    parser = option_parser("./dev bench sparse", __doc__, "spmv/power-2M/tuned/1t, or planning")
    parser.add_argument("--compile-only", action="store_true", help="time nothing")
    parser.add_argument("--save", type=Path, metavar="FILE", help="add to the run that it holds")
    parser.add_argument("--into", type=Path, metavar="PAGE", help="such as docs/performance.md")
    parser.set_defaults(rounds=3)
    options = parser.parse_args()
    cases = [case for case in all_cases(CORES) if options.filter.search(case.name)]
    has_planning = bool(options.filter.search("planning"))
    if not FILES.is_dir():
        print(f"bench: there is no {FILES}; set WEFT_DATA for real matrices", file=sys.stderr)
    if not cases and not has_planning:
        sys.exit(f"bench: no case matches `{options.filter.pattern}`")
    try:
        findings = saved_findings(options.save, SAVED_VERSION)
        build_libraries()
        compile_kernels(cases)
        if options.compile_only:
            return
        plannings = [measure_planning(options.rounds)] if has_planning else []
        for found in chain(plannings, measure(cases, options.rounds)):
            findings |= found
            if options.save:
                options.save.write_text(json.dumps(findings))
        publish(findings, options.into, options.every_peer)
    except (CommandError, OSError, ValueError) as error:
        sys.exit(f"bench: {error}")


if __name__ == "__main__":
    main()
