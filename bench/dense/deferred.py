"""The peers' modules, which take seconds to import, and are loaded on first use."""

import importlib
from typing import Any


class Deferred:
    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        value = getattr(importlib.import_module(self._module), name)
        setattr(self, name, value)
        return value


hl = Deferred("halide")
torch = Deferred("torch")
functional = Deferred("torch.nn.functional")
