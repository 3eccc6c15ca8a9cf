"""Runs clang-tidy on the project's sources in parallel, and remembers which have passed.

Usage: tidy.py CACHE [FILE...]

A pass is remembered under a digest of the file, the project's headers that it includes, its flags
and the configuration. No path of the checkout is in the digest, so clones share the cache.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
INCLUDE = re.compile(rb'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)

# Parsing these is over half of the work on a typical file, so they are precompiled.
LIBRARY_HEADERS = [
    *("algorithm", "array", "cmath", "filesystem", "functional", "map", "memory", "optional"),
    *("set", "span", "stdexcept", "string", "unordered_map", "variant", "vector", "fmt/core.h"),
]
TEST_HEADERS = [*LIBRARY_HEADERS, "gmock/gmock.h", "gtest/gtest.h"]


@dataclass(frozen=True)
class Source:
    path: Path
    flags: tuple[str, ...]
    is_built: bool  # By the default build. Benchmarks are not, and may lack their peers' headers.


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True, cwd=ROOT).stdout


def preprocessor_flags(command: str) -> tuple[str, ...]:
    """Other flags are for GCC's code generation, and would not match the precompiled headers."""
    words = shlex.split(command.replace(" -isystem ", " -isystem"))
    return tuple(word for word in words if word.startswith(("-I", "-isystem", "-D")))


def find_sources() -> list[Source]:
    database = json.loads((BUILD / "compile_commands.json").read_text())
    built = {Path(entry["file"]).resolve(): entry["command"] for entry in database}
    peers = Path(os.environ.get("WEFT_PEERS", ROOT / ".cache/peers"))
    default_flags = (
        *(f"-I{folder}" for folder in (ROOT, ROOT / "runtime/include")),
        f"-idirafter{peers}/include",
    )
    names = output_of("git", "ls-files", "-z", "-co", "--exclude-standard", "*.cpp").split("\0")
    return [
        Source(path, preprocessor_flags(built[path]), True)
        if path in built
        else Source(path, default_flags, False)
        for path in (ROOT / name for name in names)
        if path.is_file()
    ]


def project_files(source: Source) -> list[Path]:
    """The source and every header of ours that it may include."""
    folders = [Path(flag[2:]) for flag in source.flags if flag.startswith("-I")]
    found = [source.path]
    for path in found:
        for name in INCLUDE.findall(path.read_bytes()):
            candidates = (folder / name.decode() for folder in (path.parent, *folders))
            header = next((candidate for candidate in candidates if candidate.is_file()), None)
            if header and header.resolve() not in found:
                found.append(header.resolve())
    return found


@cache
def configuration() -> bytes:
    version = output_of("clang-tidy-22", "--version").splitlines()[0]
    return version.encode() + (ROOT / ".clang-tidy").read_bytes() + Path(__file__).read_bytes()


def digest(source: Source) -> str:
    parts = [configuration(), " ".join(source.flags).encode()]
    for path in project_files(source):
        parts += [bytes(path), path.read_bytes()]
    return hashlib.sha256(b"\0".join(parts).replace(bytes(ROOT), b"")).hexdigest()


@cache
def common_flags() -> list[str]:
    gcc_headers = output_of("g++", "-print-file-name=include").strip()  # For omp.h.
    return ["-std=c++20", "-w", f"-idirafter{gcc_headers}"]


def precompile(headers: list[str], path: Path) -> Path:
    path.write_text("".join(f"#include <{header}>\n" for header in headers))
    result = path.with_suffix(".pch")
    options = ("-fpch-instantiate-templates", "-xc++-header", str(path), "-o", str(result))
    output_of("clang++-22", *common_flags(), *options)
    return result


def lint(source: Source, precompiled: Path, stamp: Path) -> bool:
    flags = [*common_flags(), *source.flags, "-include-pch", str(precompiled)]
    command = ["clang-tidy-22", "--quiet", str(source.path), "--", *flags]
    result = subprocess.run(command, check=False, capture_output=True, text=True)
    missing = re.search(r"'([^']+)' file not found", result.stdout)
    if result.returncode == 0:
        stamp.touch()
    elif missing and not source.is_built:
        print(f"tidy: skipped {source.path.relative_to(ROOT)}, as {missing[1]} is not there")
    else:
        print(result.stdout or result.stderr, flush=True)
        return False
    return True


def main() -> int:
    stamps = Path(sys.argv[1])
    stamps.mkdir(parents=True, exist_ok=True)
    chosen = [Path(name).resolve() for name in sys.argv[2:]] or [ROOT]
    sources = [source for source in find_sources() if any(map(source.path.is_relative_to, chosen))]
    stamp_of = {source: stamps / digest(source) for source in sources}
    stale = [source for source in sources if not stamp_of[source].exists()]
    print(f"tidy: checking {len(stale)} of {len(sources)} files", flush=True)
    if not stale:
        return 0

    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(cores) as pool:
        library, tests = pool.map(
            precompile,
            (LIBRARY_HEADERS, TEST_HEADERS),
            (Path(folder, "library.h"), Path(folder, "tests.h")),
        )

        def check(source: Source) -> bool:
            is_test = source.path.is_relative_to(ROOT / "tests")
            return lint(source, tests if is_test else library, stamp_of[source])

        failures = list(pool.map(check, stale)).count(False)
    if failures:
        print(f"tidy: {failures} files have findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
