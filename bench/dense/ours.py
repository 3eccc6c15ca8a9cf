"""Weft's kernels: compiled by the command line, and linked into libraries that Python loads."""

import ctypes
import os
import shutil
import subprocess
import sys
import weakref
from ctypes import addressof, byref, c_void_p
from functools import cache, partial
from pathlib import Path

from dense.cache import OUR_FILES, cached, digest, link
from dense.calls import Call
from dense.program import Program
from harness.environment import BUILD, ROOT, CommandError
from harness.tensors import Array, tensor_of

WEFT = BUILD / "bin/weft"
RUNTIME = BUILD / "runtime/libweft_runtime.a"


def weft(*arguments: object) -> None:
    words = [str(word) for word in (WEFT, *arguments)]
    untuned = os.environ | {"WEFT_TUNING": "off"}  # The user's database is not read or written.
    result = subprocess.run(words, env=untuned, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        reason = result.stderr.partition("\n")[0].replace(f"{ROOT}/", "")
        raise CommandError(reason or f"`weft` ended with status {result.returncode}")


@cache
def folder() -> Path:
    """For this build of the compiler. What earlier builds compiled is removed."""
    current = OUR_FILES / digest([WEFT, RUNTIME])
    for other in OUR_FILES.glob("*/runtime.so"):
        if other.parent != current:
            shutil.rmtree(other.parent)
    return current


def runtime_library() -> Path:
    archive = "-Wl,--whole-archive", RUNTIME, "-Wl,--no-whole-archive"
    return cached(folder() / "runtime.so", lambda path: link("c++", path, *archive, "-fopenmp"))


def wrapper(program: Program) -> str:
    """C code that calls the kernel with its tensors from an array, after the prepared state."""
    arguments = ["arguments[0]"] if program.has_const else []
    for parameter in program.parameters:
        if parameter.value is not None:
            arguments.append(parameter.value)
        elif not parameter.is_const:
            arguments.append(f"arguments[{1 + program.tensors.index(parameter)}]")
    function = f"{program.name}_run" if program.has_const else program.name
    return (
        f'#include "{program.name}.h"\n'
        f"int entry(void** arguments) {{ return {function}({', '.join(arguments)}); }}\n"
    )


def make_library(program: Program, arguments: list[object], library: Path) -> None:
    weft("compile", *arguments, "-o", library.parent)
    library.with_name("entry.c").write_text(wrapper(program))
    parts = library.with_name("entry.c"), library.with_name(f"{program.name}.o"), runtime_library()
    link("cc", library, f"-I{ROOT}/runtime/include", *parts)


def library_for(program: Program, *arguments: object) -> Path:
    """The arguments are those of `weft compile`."""
    key = digest([wrapper(program), *arguments, *program.imports])
    path = folder() / f"{program.name}-{key}.so"
    return cached(path, partial(make_library, program, list(arguments)))


def tuned_schedule(program: Program, seconds: float) -> Path:
    def tune(path: Path) -> None:
        print(f"bench: tuning {program.label} for {seconds:g} s", file=sys.stderr)
        weft("schedule", program.source, *program.values, "--tune", seconds, "-o", path)

    key = digest([program.source, program.values, seconds])
    return cached(folder() / f"{program.name}-{key}.weft", tune)


def kernel_call(program: Program, path: Path, arrays: list[Array]) -> Call:
    """Runs the prepare step, if there is one."""
    library = ctypes.CDLL(str(path))
    library.weft_error_message.restype = ctypes.c_char_p
    descriptors, state = list(map(tensor_of, arrays)), c_void_p()
    constants = [byref(d) for d, t in zip(descriptors, program.tensors, strict=True) if t.is_const]
    if constants and library[f"{program.name}_prepare"](*constants, byref(state)) != 0:
        raise RuntimeError(library.weft_error_message().decode())
    call = Call(library.entry, [state.value, *map(addressof, descriptors)], (descriptors, arrays))
    if constants:
        weakref.finalize(call, library[f"{program.name}_release"], state)
    return call
