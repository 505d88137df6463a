"""Makes `import mindspore` mean msops, in this process alone."""

from __future__ import annotations

import importlib
import importlib.abc
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from msops import missing


class Alias(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Gives the very modules of one package under the name of another."""

    def __init__(self, name: str, real: str) -> None:
        self.name, self.real = name, real

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if fullname.partition(".")[0] != self.name:
            return None
        real = self.real + fullname.removeprefix(self.name)
        try:
            found: Any = importlib.import_module(real)
            missing.watch(real)
        except ModuleNotFoundError as error:
            if not (error.name and f"{real}.".startswith(f"{error.name}.")):
                raise
            if not missing.defers:
                raise ModuleNotFoundError(missing.lacks(fullname), name=fullname) from None
            found = missing.StandIn(fullname)
        return ModuleSpec(fullname, self, loader_state=found)

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = module.__spec__.loader_state  # type: ignore[union-attr]


def install() -> None:
    """From now on, `import mindspore` gives msops. Forked children inherit that, and other processes do not."""
    if sys.modules.get("mindspore", sys.modules["msops"]) is not sys.modules["msops"]:
        raise RuntimeError("msops cannot stand in for MindSpore, which this process has already imported.")
    if not any(isinstance(finder, Alias) for finder in sys.meta_path):
        sys.meta_path.insert(0, Alias("mindspore", "msops"))
