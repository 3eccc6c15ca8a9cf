"""Compiles a program's Halide pipeline ahead of time, with every size and stride a constant."""

import ast
import inspect
import math
import multiprocessing
import os
import resource
import signal
import sys
import textwrap
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from dense import funcs
from dense.cache import PEER_FILES, cached, digest, link
from dense.deferred import hl
from dense.program import Parameter, Program
from harness.environment import CORES, processor, version_of

MOST_SECONDS = 300  # Of processor time, for one autoscheduler on one pipeline.
MOST_BYTES = 8 << 30
GREEDY = "Adams2019-greedy"  # Its search with a beam of one, for when the usual one fails.


def last_level_cache_bytes() -> int:
    sizes = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    return max((int(path.read_text().strip()[:-1]) << 10 for path in sizes), default=16 << 20)


def constrain(buffer: Any, tensor: Parameter) -> None:
    extents = tensor.shape[::-1]
    for axis, extent in enumerate(extents):
        buffer.dim(axis).set_bounds(0, extent).set_stride(math.prod(extents[:axis]))
    buffer.set_host_alignment(64)


def bounds_of(tensor: Parameter) -> list[tuple[int, int]]:
    return [(0, extent) for extent in reversed(tensor.shape)]


def parameter_for(tensor: Parameter) -> Any:
    kind = {"f": hl.Float, "i": hl.Int, "u": hl.UInt}[tensor.dtype[0]]
    image = hl.ImageParam(kind(int(tensor.dtype[1:])), len(tensor.shape), tensor.name)
    image.set_estimates(bounds_of(tensor))
    constrain(image, tensor)
    return image


def autoschedule(pipeline: Any, name: str, target: Any) -> None:
    settings = {"parallelism": str(CORES)}
    if name == GREEDY:
        name, settings["beam_size"] = "Adams2019", "1"
    if name == "Mullapudi2016":
        settings["last_level_cache_size"] = str(last_level_cache_bytes())
    hl.load_plugin(str(next(Path(hl.install_dir()).rglob(f"libautoschedule_{name.lower()}.so"))))
    pipeline.apply_autoscheduler(target, hl.AutoschedulerParams(name, settings))


def compile_object(program: Program, schedule: str, path: Path) -> None:
    """It runs in a process of its own, since an autoscheduler may abort or never end."""
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS + 10))
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with path.with_suffix(".log").open("w") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    inputs = {t.name: parameter_for(t) for t in program.tensors if not t.is_output}
    outputs = program.halide(SimpleNamespace(**inputs))
    for func, tensor in zip(outputs, program.tensors[len(inputs) :], strict=True):
        func.set_estimates(bounds_of(tensor))
        constrain(func.output_buffer(), tensor)
    target = hl.get_host_target().with_feature(hl.TargetFeature.NoRuntime)
    pipeline = hl.Pipeline(outputs)
    if schedule == "written":
        program.schedule_halide(outputs)
    else:
        autoschedule(pipeline, schedule, target)
    pipeline.compile_to_object(str(path), list(inputs.values()), "pipeline", target)


def runtime_library() -> Path:
    """One for all pipelines, so that they share a pool of threads."""

    def make(library: Path) -> None:
        compiled = library.with_suffix(".o")
        hl.compile_standalone_runtime(str(compiled), hl.get_host_target())
        link("c++", library, compiled)

    return cached(PEER_FILES / f"halide-runtime-{version_of('halide')}.so", make)


def make_library(program: Program, schedule: str, library: Path) -> None:
    """If Halide fails, the file holds the reason in place of a library."""
    compiled = library.with_suffix(".o")
    print(f"bench: compiling {program.label} with Halide, {schedule}", file=sys.stderr)
    process = multiprocessing.get_context("spawn").Process(
        target=compile_object, args=(program, schedule, compiled)
    )
    process.start()
    process.join()
    if process.exitcode == 0:
        link("c++", library, compiled, runtime_library())
    elif process.exitcode == -signal.SIGXCPU:
        library.write_text(f"it was stopped after {MOST_SECONDS} s")
    elif process.exitcode in (1, -signal.SIGABRT, -signal.SIGSEGV):
        lines = compiled.with_suffix(".log").read_text().strip().splitlines() or ["it crashed"]
        is_full = "bad_alloc" in lines[-1] or "MemoryError" in lines[-1]
        library.write_text(f"it needs over {MOST_BYTES >> 30} GiB" if is_full else lines[-1][:200])
    else:
        raise InterruptedError(f"Halide was ended by signal {-(process.exitcode or 0)}")


def code_of(definition: Any) -> str:
    """Without its layout and comments."""
    return ast.dump(ast.parse(textwrap.dedent(inspect.getsource(definition))))


def library_for(program: Program, schedule: str) -> Path:
    methods = inspect.getmembers(type(program), inspect.isfunction)
    code = [code_of(method) for name, method in methods if "halide" in name]
    setting = processor(), CORES, version_of("halide")
    key = digest([*code, code_of(funcs), program.tensors, schedule, setting])
    path = PEER_FILES / "halide" / f"{program.name}-{schedule}-{key}.so"
    return cached(path, partial(make_library, program, schedule))


def failure_in(library: Path) -> str | None:
    contents = library.read_bytes()
    return None if contents.startswith(b"\x7fELF") else contents.decode()


def libraries_for(program: Program) -> Iterator[tuple[str, Path]]:
    for schedule in program.halide_schedules():
        library = library_for(program, schedule)
        yield schedule, library
        if schedule == "Adams2019" and failure_in(library):
            yield GREEDY, library_for(program, GREEDY)
