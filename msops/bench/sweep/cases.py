"""The entries' own cases."""

from __future__ import annotations

import pkgutil
from collections.abc import Iterator
from importlib import import_module
from typing import NamedTuple

from . import entries
from .entry import Entry, Inputs


class SweepCase(NamedTuple):
    family: str
    entry: Entry
    inputs: Inputs

    @property
    def name(self) -> str:
        shapes = ", ".join([f"{name} {recipe.describe() or '0-d'}" for name, recipe in self.inputs.items()])
        return f"{self.entry.ours[0]}: {shapes}".removesuffix(": ")


def largest(inputs: Inputs) -> int:
    return max([x.size for x in inputs.values()], default=0)


def all_cases() -> Iterator[SweepCase]:
    for module in pkgutil.iter_modules(entries.__path__):
        for entry in getattr(import_module(f"{entries.__name__}.{module.name}"), "ENTRIES", ()):
            for inputs in entry.cases:
                yield SweepCase(module.name, entry, inputs)
