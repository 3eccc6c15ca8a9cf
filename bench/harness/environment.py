"""Where Weft and the peers are, and how the processes that time them are set up."""

import json
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
ROOT = SOURCE.parent
BUILD = ROOT / "build"
PEERS = Path(os.environ.get("WEFT_PEERS", ROOT / ".cache/peers")).resolve()
CORES = len(os.sched_getaffinity(0))


class CommandError(Exception):
    pass


def output_of(*command: object, environment: dict[str, str] | None = None) -> str:
    words = list(map(str, command))
    result = subprocess.run(words, env=environment, stdout=subprocess.PIPE, text=True, check=False)
    if result.returncode != 0:
        raise CommandError(f"{result.stdout}`{' '.join(words)}` failed")
    return result.stdout


def version_of(package: str) -> str | None:
    """Of a package among the peers, whether from conda-forge or from PyPI."""
    for record in PEERS.glob(f"conda-meta/{package}-[0-9]*.json"):
        return str(json.loads(record.read_text())["version"])
    for record in PEERS.glob(f"lib/python*/site-packages/{package}-[0-9]*.dist-info"):
        return record.stem.partition("-")[2]
    return None


def about_processor(key: str) -> str:
    line = re.search(rf"^{key}\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return line[1] if line else ""


def processor_flags() -> set[str]:
    return set(about_processor("flags").split())


def processor() -> str:
    """In a virtual machine, several generations may have one name."""
    flags = processor_flags()
    vectors = ", AVX-512" if "avx512f" in flags else ", AVX2" if "avx2" in flags else ""
    return (about_processor("model name") or platform.machine()) + vectors


def describe_setting(*peers: str) -> str:
    versions = (f"{name} {version_of(name.lower()) or 'is missing'}" for name in peers)
    return f"{processor()}, {CORES} cores. {', '.join(versions)}."


def environment_for(threads: int) -> dict[str, str]:
    overrides = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")  # OpenBLAS does best to pick its own.
    return {
        **{name: value for name, value in os.environ.items() if name not in overrides},
        **{f"{pool}_NUM_THREADS": str(threads) for pool in ("OMP", "MKL", "OPENBLAS", "HL")},
        "MKL_THREADING_LAYER": "GNU",
        # Idle threads spin for a millisecond or two, and not into the next contender's turn.
        "OPENBLAS_THREAD_TIMEOUT": "22",
        "KMP_BLOCKTIME": "1",
        # The peers' temporaries and results then reuse their pages, as ours do. Otherwise page
        # faults would be most of PyTorch's time.
        "MALLOC_MMAP_THRESHOLD_": "33554432",
        "MALLOC_TRIM_THRESHOLD_": "2000000000",
        "MALLOC_MMAP_MAX_": "0",
    }


def restart_in_environment(threads: int) -> None:
    """Libraries read it as they load, so this process starts again unless it already has it."""
    if (wanted := environment_for(threads)) != dict(os.environ):
        os.execve(sys.executable, sys.orig_argv, wanted)
