"""Times Weft's kernels against oneDNN, MKL, OpenBLAS and PyTorch, and prints Markdown tables."""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

from chart import chart
from report import report
from suite import COMPILE_LIMITS, Case, Result, Timing, all_cases

SOURCE = Path(__file__).resolve().parent
BUILD = SOURCE.parent / "build"
PEERS = Path(os.environ.get("WEFT_PEERS", SOURCE.parent / ".cache/peers")).resolve()
PACKAGES = {"oneDNN": "onednn", "MKL": "mkl", "OpenBLAS": "openblas", "PyTorch": "pytorch"}


def output_of(*command: object, environment: dict[str, str] | None = None) -> str:
    words = list(map(str, command))
    result = subprocess.run(words, env=environment, stdout=subprocess.PIPE, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{result.stdout}bench: `{' '.join(words)}` failed")
    return result.stdout


def build() -> None:
    folders = f"-DWEFT_BUILD={BUILD}", f"-DWEFT_PEERS={PEERS}"
    output_of("cmake", "-G", "Ninja", "-S", SOURCE, "-B", BUILD / "bench", *folders)
    output_of("cmake", "--build", BUILD / "bench")


def version_of(package: str) -> str | None:
    records = (PEERS / "conda-meta").glob(f"{package}-[0-9]*.json")
    return next((json.loads(record.read_text())["version"] for record in records), None)


def describe_setting(cores: int) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    peers = (f"{name} {version_of(package) or 'is missing'}" for name, package in PACKAGES.items())
    return (
        f"{model[1] if model else platform.machine()}, {cores} cores. {', '.join(peers)}.\n"
        "A ratio is the fastest peer's time over Weft's. Times are medians of interleaved rounds,\n"
        "± half the interquartile range.\n"
    )


def environment_for(threads: int) -> dict[str, str]:
    overrides = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")  # OpenBLAS does best to pick its own.
    return {
        **{name: value for name, value in os.environ.items() if name not in overrides},
        **{f"{pool}_NUM_THREADS": str(threads) for pool in ("OMP", "MKL", "OPENBLAS")},
        "MKL_THREADING_LAYER": "GNU",
        # Idle threads spin for a millisecond or two, and not into the next contender's turn.
        "OPENBLAS_THREAD_TIMEOUT": "22",
        "KMP_BLOCKTIME": "1",
        # Otherwise page faults on fresh temporaries would be most of PyTorch's time.
        "MALLOC_MMAP_THRESHOLD_": "33554432",
        "MALLOC_TRIM_THRESHOLD_": "2000000000",
    }


def measure(case: Case, rounds: int) -> Result:
    print(case.name, file=sys.stderr)
    command: tuple[object, ...] = (BUILD / "bench/weft-bench", PEERS, rounds, case.problem)
    if needs_torch(case):
        script = PEERS / "bin/python", SOURCE / "torch_rmsnorm.py"
        command = (*script, BUILD / "bench/libkernels.so", rounds, *case.shape)
    lines = output_of(*command, environment=environment_for(case.threads)).splitlines()
    return Result(case, [Timing(**json.loads(line)) for line in lines])


def needs_torch(case: Case) -> bool:
    return case.target.name.startswith("torch")


def time_compiling(kernel: str, rounds: int) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        command = BUILD / "bin/weft", "compile", SOURCE / f"kernels/{kernel}.weft", "-o", folder
        seconds = timeit.repeat(lambda: output_of(*command), number=1, repeat=rounds)
    return Timing("ours", kernel, 0, seconds)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "filter",
        nargs="?",
        default="",
        type=re.compile,
        help="a regular expression over names such as linear/16x768x768/tuned/1t, "
        "softmax/64x32000/held-out/2t and compile/rmsnorm",
    )
    parser.add_argument("--rounds", type=int, default=7, help="how often each contender is timed")
    parser.add_argument("--every-peer", action="store_true", help="show the slower peers too")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="also write an SVG chart")
    options = parser.parse_args()
    if options.rounds < 2:
        parser.error("a spread needs at least 2 rounds")
    return options


def main() -> None:
    options = parse_options()
    cores = len(os.sched_getaffinity(0))
    cases = [case for case in all_cases(cores) if options.filter.search(case.name)]
    kernels = [kernel for kernel in COMPILE_LIMITS if options.filter.search(f"compile/{kernel}")]
    if not cases and not kernels:
        sys.exit(f"bench: no case matches `{options.filter.pattern}`")
    if not version_of("pytorch"):
        cases = [case for case in cases if not needs_torch(case)]

    build()
    results = [measure(case, options.rounds) for case in cases]
    compile_times = [time_compiling(kernel, min(options.rounds, 3)) for kernel in kernels]
    print(describe_setting(cores))
    print(report(results, compile_times, options.every_peer))
    if options.chart:
        options.chart.write_text(chart(results))


if __name__ == "__main__":
    main()
