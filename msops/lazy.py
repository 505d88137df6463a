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
        self.originals = dict(self.scope)
        self.is_complete = False
        self.scope.update(__getattr__=self.attribute, __dir__=self.names)
        _listings[module] = self

    def attribute(self, name: str) -> Any:
        if name == "__all__":  # `import *` is about to take what the module has
            self.load_all()
        if (value := self.original(name)) is None:
            return missing.explain(self.module, name, depth=2)
        return self.scope.setdefault(name, value)

    def names(self) -> list[str]:
        self.load_all()
        return sorted(self.scope)

    def original(self, name: str) -> Any:
        """What the module's own imports give, or None. A program's patch of one module must not spread to others."""
        if name.startswith("_") or not name.isidentifier():
            return None
        if name not in self.originals and (value := self._imported(name)) is not None:
            self.originals[name] = value
        return self.originals.get(name)

    def _imported(self, name: str) -> Any:
        inner = f"{self.module}.{name}"
        may_be_inner = "__path__" in self.scope and self.homes.get(name, self.module) == self.module
        if may_be_inner and importlib.util.find_spec(inner):
            return importlib.import_module(inner)
        if name in self.homes:
            return _original(importlib.import_module(self.homes[name]), name)
        for home in map(importlib.import_module, self.starred):
            if name in vars(home).get("__all__", [name]) and (value := _original(home, name)) is not None:
                return value
        return None

    def load_all(self) -> None:
        if self.is_complete:
            return
        names = [*self.homes]
        for home in map(importlib.import_module, self.starred):
            names += getattr(home, "__all__", None) or dir(home)
        for name in names:
            if (value := self.original(name)) is not None:
                self.scope.setdefault(name, value)
        self.is_complete = True


_listings: dict[str, _Listing] = {}


def _original(module: ModuleType, name: str) -> Any:
    listing = _listings.get(module.__name__)
    return listing.original(name) if listing else vars(module).get(name)


def defer(module: str) -> None:
    """Give a module the names that it imports under `if TYPE_CHECKING:`."""
    scope = vars(sys.modules[module])
    del scope["TYPE_CHECKING"], scope["lazy"]  # they are not for `import *`
    _Listing(module, _IMPORT.findall(scope["__loader__"].get_data(scope["__file__"]).decode()))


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
