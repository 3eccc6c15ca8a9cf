"""Files that are slow to make, kept under a digest of whatever they depend on."""

import hashlib
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from harness.environment import BUILD, PEERS, output_of

OUR_FILES = BUILD / "bench"
# Beside the peers, these outlive the build and serve every checkout.
PEER_FILES = PEERS / "weft-bench" if PEERS.exists() else OUR_FILES


def digest(parts: Iterable[object]) -> str:
    """A path stands for its file's contents."""
    contents = (p.read_bytes() if isinstance(p, Path) else repr(p).encode() for p in parts)
    return hashlib.sha256(b"\0".join(contents)).hexdigest()[:16]


def cached(path: Path, make: Callable[[Path], object]) -> Path:
    """`make` writes a file of that name in an empty folder, so a killed run leaves no half file."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            make(Path(folder, path.name))
            Path(folder, path.name).replace(path)
    return path


def link(compiler: str, library: Path, *arguments: object) -> None:
    """The peers need their own C++ library and OpenMP, so the whole process uses those."""
    search = f"-L{PEERS}/lib", f"-Wl,-rpath,{PEERS}/lib"
    output_of(compiler, "-shared", "-fPIC", "-O2", "-o", library, *search, *arguments)
