"""Times calls from Python, and sparse NumPy code against the same work as `.weft` programs."""

import json
import statistics
import sys
from pathlib import Path
from typing import Any

from harness.environment import CORES, CommandError, describe_setting, environment_for, output_of
from harness.options import option_parser
from harness.saved import saved_findings
from harness.standings import Goal, Standing, enter_standings
from harness.tables import duration, fill_page, sections, table, with_spread
from harness.timing import Timing
from python.workloads import ON_GRAPHS, OPERATIONS, WORKLOADS
from sparse.cases import FILES, GENERATED

SAVED_VERSION = "python 1"
MATRICES = ("bcsstk13", "pubmed", "power-300k", "banded-2M")
GRAPHS = ("ca-GrQc", "pubmed", "facebook-conv", "power-300k")
CALLS = {"kernel": ("`weft.compile`", 5e-6), "jit": ("`@weft.jit`", 50e-6)}
DATA = {"numpy": "NumPy", "torch": "PyTorch", "scipy": "SciPy CSR and NumPy"}
MOST_RATIO = 1.1

Findings = dict[str, Any]  # By the name of a case.


def all_cases() -> list[str]:
    calls = [f"{callee}/{data}/1t" for callee in CALLS for data in DATA]
    sparse = [
        f"{name}/{matrix}/{threads}t"
        for threads in sorted({1, CORES})
        for names, subjects in ((OPERATIONS, MATRICES), (ON_GRAPHS, GRAPHS))
        for name in names
        for matrix in subjects
        if matrix in GENERATED or (FILES / f"{matrix}.mtx.gz").exists()
    ]
    return [*calls, "cache/disk/1t", *sparse]


def measure(cases: list[str], threads: int, rounds: int) -> Findings:
    own = [case for case in cases if case.endswith(f"/{threads}t")]
    names = [case.rpartition("/")[0] for case in own]
    command = sys.executable, "-m", "python.measure", rounds, *names
    lines = output_of(*command, environment=environment_for(threads)).splitlines() if own else []
    return dict(zip(own, map(json.loads, lines), strict=True))


def timings_in(finding: list[dict[str, Any]]) -> dict[str, Timing]:
    return {timing["kind"]: Timing(**timing) for timing in finding}


def verdict(is_met: bool) -> str:
    return "yes" if is_met else "no"


def call_table(findings: Findings) -> str:
    rows = []
    for callee, (title, target) in CALLS.items():
        for data, library in DATA.items():
            if finding := findings.get(f"{callee}/{data}/1t"):
                timing = timings_in(finding)[callee]
                met = verdict(timing.median < target)
                rows.append([title, library, with_spread(timing), duration(target), met])
    return table(["Callable", "Arguments", "A whole call", "Target", "Met"], rows)


def cache_table(findings: Findings) -> str:
    found = findings.get("cache/disk/1t", {"seconds": [], "written": []})
    runs = zip(("first", "second"), found["seconds"], found["written"], strict=False)
    rows = [[process, duration(seconds), str(written)] for process, seconds, written in runs]
    return table(["Process", "Time to both results", "Plans and kernels made"], rows)


def cases_of(name: str, threads: int, findings: Findings) -> dict[str, dict[str, Timing]]:
    """By matrix."""
    return {
        case.split("/")[1]: timings_in(finding)
        for case, finding in findings.items()
        if case.startswith(f"{name}/") and case.endswith(f"/{threads}t")
    }


def workload_row(name: str, threads: int, findings: Findings) -> list[str] | None:
    cases = cases_of(name, threads, findings)
    if not cases:
        return None

    def ratios(kind: str) -> dict[str, float]:
        return {m: t["numpy"].median / t[kind].median for m, t in cases.items() if kind in t}

    planned, written = ratios("planned"), ratios("written")
    mean, worst = statistics.geometric_mean(planned.values()), max(planned, key=planned.__getitem__)
    times = (f"{with_spread(cases[worst][kind])}" for kind in ("numpy", "planned"))
    return [
        *(name, str(threads), f"{mean:.2f}", verdict(mean <= MOST_RATIO)),
        f"{planned[worst]:.2f}, {worst}: {' against '.join(times)}",
        f"{statistics.geometric_mean(written.values()):.2f}" if written else "",
    ]


def standing_of(findings: Findings) -> Standing:
    """Each workload counts once, with the mean over its matrices."""
    standing = Standing(
        "Sparse NumPy code", "`.weft` programs", Goal.of(worst=round(1 / MOST_RATIO, 2))
    )
    for name in WORKLOADS:
        for threads in sorted({1, CORES}):
            if cases := cases_of(name, threads, findings).values():
                ratios = (timings["planned"].median / timings["numpy"].median for timings in cases)
                standing.add(statistics.geometric_mean(ratios), threads)
    return standing


def tables(findings: Findings) -> dict[str, str]:
    rows = (workload_row(name, n, findings) for name in WORKLOADS for n in sorted({1, CORES}))
    header = ["Workload", "Threads", "Ratio", "Within 10%", "Worst", "To a written schedule"]
    return {
        "Calls": call_table(findings),
        "Cache": cache_table(findings),
        "NumPy code": table(header, list(filter(None, rows))),
        "Setting": f"{describe_setting('Python', 'NumPy', 'SciPy', 'PyTorch')}\n",
    }


def main() -> None:
    parser = option_parser("./dev bench python", __doc__, "kernel/torch/1t or gcn/pubmed/2t")
    parser.add_argument("--save", type=Path, metavar="FILE", help="add to the run that it holds")
    parser.add_argument("--into", type=Path, metavar="PAGE", help="such as docs/performance.md")
    options = parser.parse_args()
    cases = [case for case in all_cases() if options.filter.search(case)]
    if not cases:
        sys.exit(f"bench: no case matches `{options.filter.pattern}`")
    try:
        findings = saved_findings(options.save, SAVED_VERSION)
        for threads in sorted({1, CORES}):
            findings |= measure(cases, threads, options.rounds)
            if options.save:
                options.save.write_text(json.dumps(findings))
        print(sections(tables(findings)))
        if options.into:
            fill_page(options.into, "python table", tables(findings))
            enter_standings(options.into, [standing_of(findings)])
    except (CommandError, OSError, ValueError) as error:
        sys.exit(f"bench: {error}")


if __name__ == "__main__":
    main()
