"""What a benchmark case is, and one builder for each operator."""

from __future__ import annotations

import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .inputs import CACHE_LINE, Array, Input
from .operators import Function, Operators


class Traffic(NamedTuple):
    """The bytes that any implementation has to move."""

    read: int
    written: int


@dataclass(frozen=True)
class Case:
    """A call to time.

    `program` is the name of one of the `Operators`, or for a graph of several, a module-level function
    ``program(operators, *args)``. A name resolves to the library's own function, so a tiny call pays for no wrapper.
    """

    group: str
    name: str
    program: str | Function
    args: tuple[Input | int | float, ...]
    size: int  # elements in the largest operand or result
    traffic: Traffic | None = None  # None for a graph, which reads its inputs and writes its results once
    exact: bool = True  # False where libraries may round differently
    operators: int = 1  # stated where costs are shown per operator

    @property
    def is_graph(self) -> bool:
        return not isinstance(self.program, str)

    def bind(self, operators: Operators) -> Function:
        if not isinstance(self.program, str):
            return partial(self.program, operators)
        function: Function = getattr(operators, self.program)
        return function

    @property
    def inputs(self) -> list[Input]:
        return [arg for arg in self.args if isinstance(arg, Input)]

    def build_bases(self) -> list[Array]:
        seed = zlib.crc32(self.name.encode())
        return [recipe.build_base((seed, position)) for position, recipe in enumerate(self.inputs)]

    def arguments(self, bases: Sequence[Any], convert: Callable[[Input, Any], Any] = Input.view) -> tuple[Any, ...]:
        """`args`, with each recipe replaced by ``convert(recipe, its base array)``."""
        remaining = iter(bases)
        return tuple(convert(arg, next(remaining)) if isinstance(arg, Input) else arg for arg in self.args)


def cosh(x: Input) -> Case:
    written = x.nbytes if np.dtype(x.dtype).kind == "f" else 4 * x.size
    return Case("Cosh", f"Cosh {x.describe()}", "cosh", (x,), x.size, Traffic(x.nbytes, written), exact=False)


def bitwise_or(x: Input, y: Input | int) -> Case:
    name = f"BitwiseOr {x.describe()}"
    if isinstance(y, Input):
        name += "" if y == x else f" with {y.describe()}"
        size = math.prod(np.broadcast_shapes(x.shape, y.shape))
        traffic = Traffic(x.nbytes + y.nbytes, size * np.promote_types(x.dtype, y.dtype).itemsize)
    else:
        name, size, traffic = f"{name} with {y}", x.size, Traffic(x.nbytes, x.nbytes)
    return Case("BitwiseOr", name, "bitwise_or", (x, y), size, traffic)


def index_fill(x: Input, dim: int, index: Input, label: str = "") -> Case:
    label = label or (f"index {index.describe('int64')}" if index.values is None else str(list(index.values)))
    unread = 0
    if index.values is not None and math.prod(x.shape[dim:][1:]) * x.itemsize >= CACHE_LINE:
        unread = x.nbytes // x.shape[dim] * len(set(index.values))  # whole cache lines that are only overwritten
    value = {"f": 1.5, "b": True}.get(np.dtype(x.dtype).kind, 7)
    name = f"IndexFill {x.describe()}, dim {dim}, {label}"
    return Case("IndexFill", name, "index_fill", (x, dim, index, value), x.size, Traffic(x.nbytes - unread, x.nbytes))


def gather(x: Input, dim: int, index: Input) -> Case:
    name = f"GatherD {x.describe()}, dim {dim}"
    if (index.shape, index.dtype, index.layout) != (x.shape, "int64", "contiguous"):
        name += f", index {index.describe('int64')}"
    traffic = Traffic(min(x.nbytes, index.size * CACHE_LINE) + index.nbytes, index.size * x.itemsize)
    return Case("GatherD", name, "gather", (x, dim, index), max(x.size, index.size), traffic)


def kthvalue(x: Input, k: int, dim: int) -> Case:
    traffic = Traffic(x.nbytes, x.size // x.shape[dim] * (x.itemsize + 8))
    return Case("KthValue", f"KthValue {x.describe()}, dim {dim}, k {k}", "kthvalue", (x, k, dim), x.size, traffic)
