"""A benchmark program at one shape: its tensors, its work, and how the peers compute it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, fields
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from harness.environment import SOURCE
from harness.tensors import Array

# A kernel's tensors, as attributes with its names for them: PyTorch's tensors for `libraries`, and
# Halide's parameters for `halide`.
Tensors = Any

PARAMETER = re.compile(r"(const\s+)?(\w+):\s*(\w+)(?:\[([^]]*)\])?(?:\s*=\s*([\w.+-]+))?")


class Kind(StrEnum):
    AUTOMATIC = "automatic"
    TUNED = "tuned"
    WRITTEN = "written"  # For any size.
    WRITTEN_FIXED = "written, fixed sizes"
    HALIDE = "Halide"
    HALIDE_WRITTEN = "Halide, written"
    LIBRARY = "library"
    UNFUSED = "unfused"
    ARITHMETIC = "arithmetic limit"
    TRAFFIC = "traffic limit"


class Peer(NamedTuple):
    """`run` writes the kernel's outputs, or returns tensors that stand for them."""

    name: str
    run: Callable[[], Any]
    kind: Kind = Kind.LIBRARY


Peers = Iterator[Peer]


@dataclass(frozen=True)
class Parameter:
    name: str
    dtype: str
    shape: tuple[int, ...]
    value: str | None  # Of a scalar.
    is_const: bool
    is_output: bool


@dataclass(frozen=True)
class Program:
    """A subclass's fields are its kernel's sizes and integer scalars."""

    name: ClassVar[str]
    input_range: ClassVar[tuple[float, float]] = (-1, 1)

    def __init_subclass__(cls, name: str) -> None:
        cls.name = name

    def flops(self) -> int:
        """The arithmetic that no schedule can avoid, if that may be what limits it."""
        return 0

    def adjust(self, t: Tensors) -> None:
        """Changes the random inputs, as NumPy's arrays, where their values matter."""

    def libraries(self, t: Tensors) -> Peers:
        """The work done before each `yield` counts as that peer's prepare time."""
        raise NotImplementedError

    def halide(self, t: Tensors) -> list[Any]:
        """A `Func` for each output. Halide's indices are in reverse order: innermost first."""
        raise NotImplementedError

    def halide_schedules(self) -> tuple[str, ...]:
        """The names of autoschedulers, and `written` for `schedule_halide`."""
        return "Adams2019", "Li2018", "Mullapudi2016"

    def schedule_halide(self, outputs: list[Any]) -> None:
        raise NotImplementedError

    def halide_calls(self, arrays: list[Array]) -> list[list[Array]]:
        """The arguments of each of the calls that together do the kernel's work."""
        return [arrays]

    @property
    def label(self) -> str:
        """Sizes that have their usual values are left out."""
        shown = (
            f"{field.name}={getattr(self, field.name)}"
            for field in fields(self)
            if field.repr and field.default != getattr(self, field.name)
        )
        return f"{self.name}/{','.join(shown)}"

    @property
    def source(self) -> Path:
        paths = (SOURCE / folder / f"{self.name}.weft" for folder in ("programs", "held_out"))
        return next(path for path in paths if path.exists())

    @property
    def written_source(self) -> Path | None:
        path = SOURCE / "kernels" / f"{self.name}.weft"
        return path if path.exists() else None

    @property
    def imports(self) -> list[Path]:
        return []

    @property
    def sizes(self) -> dict[str, int]:
        return asdict(self)

    @property
    def values(self) -> list[str]:
        """As the command line takes them."""
        return [f"{name}={value}" for name, value in self.sizes.items()]

    @cached_property
    def parameters(self) -> list[Parameter]:
        last_kernel = re.sub(r"#.*", "", self.source.read_text()).rpartition("kernel ")[2]
        signature, sizes = last_kernel.partition("{")[0], self.sizes
        return [
            Parameter(
                name,
                dtype,
                eval(f"({shape},)", {}, sizes) if shape else (),
                None if shape or side == 1 else str(sizes.get(name, default)),
                is_const=bool(const),
                is_output=side == 1,
            )
            for side, text in enumerate(signature.split("->"))
            for const, name, dtype, shape, default in PARAMETER.findall(text)
        ]

    @property
    def tensors(self) -> list[Parameter]:
        return [parameter for parameter in self.parameters if parameter.value is None]

    @property
    def has_const(self) -> bool:
        return any(parameter.is_const for parameter in self.parameters)
