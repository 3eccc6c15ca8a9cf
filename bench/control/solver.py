"""Conjugate gradients, whose sparse matrix is made and kept by `solver.cpp`."""

import ctypes
from ctypes import c_int64, c_void_p
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from control.models import App
from dense import ours
from dense.cache import cached, digest, link
from dense.calls import Call, address_of
from dense.program import Kind, Parameter, Peer, Peers, Tensors
from harness.environment import ROOT

NATIVE = Path(__file__).with_suffix(".cpp")


@dataclass(frozen=True)
class ConjugateGradients(App, name="conjugate_gradients"):
    """Poisson's equation on a square grid. With no tolerance, both sides take all the steps."""

    side: int
    steps: int = 200

    @cached_property
    def parameters(self) -> list[Parameter]:
        shape = (self.side**2,)
        return [Parameter(name, "f64", shape, None, False, name == "x") for name in ("b", "x")]

    def library(self) -> Path:
        def make(library: Path) -> None:
            folder = library.parent
            sizes = f"N={self.side**2}", "--estimate", f"A={5 * self.side**2}"
            ours.weft("compile", self.source, *sizes, "-o", folder)
            flags = "-std=c++20", "-O3", "-march=native", "-fopenmp", "-DNDEBUG"
            parts = NATIVE, folder / f"{self.name}.o", ours.runtime_library()
            link("c++", library, *flags, f"-I{folder}", f"-I{ROOT}/runtime/include", *parts)

        key = digest([self.source, NATIVE, self.side])
        return cached(ours.folder() / f"{self.name}-{key}.so", make)

    def libraries(self, t: Tensors) -> Peers:
        library = ctypes.CDLL(str(self.library()))
        library.poisson_problem.restype = c_void_p
        problem = library.poisson_problem(c_int64(self.side), c_int64(self.steps))
        addresses = problem, address_of(t.b), address_of(t.x)
        yield Peer("Eigen", Call(library.solve_with_eigen, addresses, t))
        yield Peer("Weft, automatic", Call(library.solve_with_weft, addresses, t), Kind.AUTOMATIC)
