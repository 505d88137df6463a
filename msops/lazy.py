"""Modules that only list names. Each name is imported when it is first used, so a program pays for what it needs.

Such a module has its imports under `if TYPE_CHECKING:`, where IDEs and type checkers see them. `defer` reads them from
there, so that there is no second list to keep.
"""

from __future__ import annotations

import importlib
import importlib.util
import os
import re
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from msops import missing

_IMPORT = re.compile(r"^    from (\S+) import (\([^)]*\)|[^#\n]*)", re.MULTILINE)


class _Listing:
    def __init__(self, module: str, imports: Sequence[tuple[str, str]]) -> None:
        """`imports` has the two halves of each `from ... import ...`. None renames anything."""
        self.module, self.scope = module, vars(sys.modules[module])
        self.homes = {name: home for home, names in imports for name in re.findall(r"\w+", names) if name != "as"}
        self.starred = [home for home, names in imports if "*" in names]
        self.is_complete = False
        self.scope.update(__getattr__=self.attribute, __dir__=self.names)
        _listings[module] = self

    def attribute(self, name: str) -> Any:
        if name == "__all__":  # `import *` is about to take what the module has
            self.load_all()
        return self.scope[name] if self.load(name) else missing.explain(self.module, name, depth=2)

    def names(self) -> list[str]:
        self.load_all()
        return sorted(self.scope)

    def load(self, name: str) -> bool:
        """Put the name into the module, if it belongs there."""
        if name in self.scope or name.startswith("_") or not name.isidentifier():
            return name in self.scope
        inner = f"{self.module}.{name}"
        may_be_inner = "__path__" in self.scope and self.homes.get(name, self.module) == self.module
        if may_be_inner and importlib.util.find_spec(inner):
            self.scope[name] = importlib.import_module(inner)
        elif home := self.homes.get(name) or next((home for home in self.starred if _exports(home, name)), None):
            self.scope[name] = getattr(importlib.import_module(home), name)
        return name in self.scope

    def load_all(self) -> None:
        if self.is_complete:
            return
        for name in self.homes:
            self.load(name)
        for home in map(importlib.import_module, self.starred):
            for name in getattr(home, "__all__", None) or [name for name in dir(home) if not name.startswith("_")]:
                self.scope.setdefault(name, getattr(home, name))
        self.is_complete = True


_listings: dict[str, _Listing] = {}


def _exports(module: str, name: str) -> bool:
    """Whether `from module import *` gives the name."""
    scope = vars(importlib.import_module(module))
    if "__all__" in scope or module not in _listings:
        return name in scope.get("__all__", scope)
    return _listings[module].load(name)


def defer(module: str) -> None:
    """Give a module the names that it imports under `if TYPE_CHECKING:`."""
    scope = vars(sys.modules[module])
    _Listing(module, _IMPORT.findall(scope["__loader__"].get_data(scope["__file__"]).decode()))
    del scope["TYPE_CHECKING"], scope["lazy"]  # they are not for `import *`


def mirror(source: str, *paths: str) -> None:
    """Make modules with all the names of `source`, for the many paths at which MindSpore keeps some of them."""
    for path in paths:
        parent, _, child = path.rpartition(".")
        importlib.import_module(parent)
        sys.modules[path] = module = ModuleType(path)
        module.__spec__ = ModuleSpec(path, None)
        vars(sys.modules[parent]).setdefault("__path__", [])  # only a package can have modules inside
        setattr(sys.modules[parent], child, module)
        _Listing(path, [(source, "*")])


def _load_everything() -> None:
    for listing in [*_listings.values()]:
        listing.load_all()


if hasattr(os, "register_at_fork"):  # a child would wait for ever for an import that another thread had begun
    os.register_at_fork(before=_load_everything)
