"""Compiles the contenders of a case, and measures it in a process apart."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from pathlib import Path

from dense import halide_build, ours
from dense.measure import Compiled, measure
from dense.program import Kind, Program
from dense.results import Result
from harness.environment import CommandError, environment_for, version_of


@dataclass(frozen=True)
class Choices:
    """How Weft compiles the programs, and whether Halide takes part."""

    is_generic: bool
    schedule: Path | None
    tuning_seconds: float | None
    with_halide: bool


def compile_arguments(program: Program, kind: Kind, choices: Choices) -> list[object]:
    if kind == Kind.WRITTEN:
        return [program.written_source]
    if kind == Kind.WRITTEN_FIXED:
        return [program.written_source, *program.values]
    sizes = program.values
    if choices.is_generic:
        sizes = [word for value in sizes for word in ("--estimate", value)]
    if kind == Kind.TUNED and choices.tuning_seconds:
        schedule = ours.tuned_schedule(program, choices.tuning_seconds)
        return [program.source, *sizes, "--schedule", schedule, "--no-auto"]
    return [program.source, *sizes, *(["--schedule", choices.schedule] if choices.schedule else [])]


def compile_contenders(program: Program, choices: Choices) -> Compiled:
    compiled = Compiled(program)
    kinds = [Kind.AUTOMATIC]
    kinds += [Kind.TUNED] if choices.tuning_seconds else []
    kinds += [Kind.WRITTEN, Kind.WRITTEN_FIXED] if program.written_source else []
    for kind in kinds:
        try:
            library = ours.library_for(program, *compile_arguments(program, kind, choices))
            compiled.libraries[f"Weft, {kind}"] = kind, library
        except CommandError as error:
            compiled.failures[f"Weft, {kind}"] = str(error)

    if choices.with_halide and version_of("halide"):
        for schedule, library in halide_build.libraries_for(program):
            if failure := halide_build.failure_in(library):
                compiled.failures[f"Halide {schedule}"] = failure
            else:
                kind = Kind.HALIDE_WRITTEN if schedule == "written" else Kind.HALIDE
                compiled.libraries[f"Halide {schedule}"] = kind, library
    return compiled


class Worker:
    """One process for many cases, as the peers load slowly. After a crash, another starts."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.pool: ProcessPoolExecutor | None = None

    def measure(self, compiled: Compiled, rounds: int) -> Result:
        self.pool = self.pool or self.start()
        try:
            return self.pool.submit(measure, compiled, rounds).result()
        except (BrokenProcessPool, RuntimeError) as error:
            self.close()
            reason = "the process crashed" if isinstance(error, BrokenProcessPool) else str(error)
            return Result([], failures={"Weft and its peers": reason})

    def start(self) -> ProcessPoolExecutor:
        """The libraries read their settings as they load, so the process must inherit them."""
        own = dict(os.environ)
        # The peers' temporaries are then on huge pages, as ours are.
        settings = environment_for(self.threads) | {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
        os.environ.clear()
        os.environ.update(settings)
        pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        pool.submit(int).result()
        os.environ.clear()
        os.environ.update(own)
        return pool

    def close(self) -> None:
        if self.pool:
            self.pool.shutdown()
        self.pool = None
