"""Times Weft's dense kernels against Halide, oneDNN, MKL, OpenBLAS and PyTorch."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from dense.calls import native_library_path
from dense.commands import Command, commands_for, time_command
from dense.measure import Compiled
from dense.program import Program
from dense.publish import print_run
from dense.results import Result, Run, load
from dense.runner import Choices, Worker, compile_contenders
from dense.suite import SETS, case_name, thread_counts
from harness.environment import CommandError, describe_setting
from harness.options import option_parser

PEERS = "oneDNN", "MKL", "OpenBLAS", "PyTorch", "Halide"

Cases = dict[int, dict[str, Program]]  # By the number of threads, and then by name.


def parse_options() -> argparse.Namespace:
    examples = "lstm/L=10,B=1/main/2t, schedule/blur/H=1536,W=2560 and compile/rmsnorm/written"
    parser = option_parser("./dev bench", __doc__, examples)
    add = parser.add_argument
    add("--held-out", action="store_true", help="include the set that nothing is tuned on")
    add("--tune", type=float, metavar="SECONDS", help="also time each kernel after tuning it")
    add("--generic", action="store_true", help="give Weft the sizes only as estimates")
    add(
        "--schedule",
        type=Path,
        metavar="FILE",
        help="try it in the automatic one's place",
    )
    add("--no-halide", action="store_true", help="leave out Halide, which is slow to compile")
    add("--compile-only", action="store_true", help="compile what a later run needs; time nothing")
    add("--save", type=Path, metavar="FILE", help="add each result to this JSON file as it comes")
    return parser.parse_args()


def select(options: argparse.Namespace) -> tuple[Cases, list[Command]]:
    roles = list(SETS) if options.held_out else ["main"]
    cases = {
        threads: {
            name: program
            for role in roles
            for program in SETS[role]
            if options.filter.search(name := case_name(program, role, threads))
        }
        for threads in thread_counts()
    }
    commands = commands_for([program for role in roles for program in SETS[role]])
    return cases, [command for command in commands if options.filter.search(command.name)]


def results_of(
    cases: Cases, compiled: dict[Program, Compiled], commands: list[Command], rounds: int
) -> Iterator[tuple[str, Result]]:
    for threads, programs in cases.items():
        with closing(Worker(threads)) as worker:
            for name, program in programs.items():
                yield name, worker.measure(compiled[program], rounds)
    for command in commands:
        yield command.name, time_command(command)


def benchmark(options: argparse.Namespace) -> Run:
    cases, commands = select(options)
    programs = dict.fromkeys(program for group in cases.values() for program in group.values())
    if not programs and not commands:
        raise ValueError(f"no case matches `{options.filter.pattern}`")
    run = Run(describe_setting(*PEERS))
    saved = load(options.save) if options.save and options.save.exists() else Run(run.setting)
    if saved.setting != run.setting:
        raise ValueError(f"{options.save} is from another machine or other peers: {saved.setting}")

    native_library_path()
    choices = Choices(options.generic, options.schedule, options.tune, not options.no_halide)
    compiled = {program: compile_contenders(program, choices) for program in programs}
    if options.compile_only:
        run.results = {p.label: Result([], failures=c.failures) for p, c in compiled.items()}
        return run
    for name, result in results_of(cases, compiled, commands, options.rounds):
        print(name + ": other processes disturbed it" * result.was_disturbed, file=sys.stderr)
        run.results[name] = saved.results[name] = result
        if options.save:
            saved.save(options.save)
    return run


def main() -> None:
    options = parse_options()
    try:
        run = benchmark(options)
    except (CommandError, OSError, ValueError) as error:
        sys.exit(f"bench: {error}")
    print_run(run, options.every_peer)
    if any(name.startswith("Weft") for result in run.results.values() for name in result.failures):
        sys.exit("bench: Weft failed in some cases")


if __name__ == "__main__":
    main()
