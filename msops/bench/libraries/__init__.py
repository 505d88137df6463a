"""One adapter per library. An adapter is imported only in that library's own process."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any, NamedTuple, Protocol, cast

from ..cases import Case
from ..inputs import Array
from ..operators import Function

PEERS = ("numpy", "torch", "torch.compile", "jax", "mindspore")

# A column is one way to call a library. A peer's usual column has the peer's name.
TORCH_MODULE = "torch.Module"
GRAPH_CELL, PYNATIVE_CELL = "graph Cell", "PyNative Cell"
INTERFACES = ("function", "method", "Primitive", GRAPH_CELL, PYNATIVE_CELL)
ON_DISK, EMPTY_CACHE = "kernels on disk", "empty cache"
FIRST_CALL, NEW_SHAPE, LATER_CALLS = "first call", "new shape", "later calls"
LIMITS = ("plain stores", "streaming stores", "plain stores, split reads", "streaming stores, split reads")

_ADAPTERS = {
    "msops": "msops_itself",
    "limit": "memory_probe",
    "numpy": "numpy_peer",
    "torch": "torch_peer",
    "torch.compile": "torch_peer",
    "jax": "jax_peer",
    "mindspore": "mindspore_peer",
}

# What a library imports only when it first compiles.
COMPILER_MODULES = {
    "msops": ("msops.kernels.jit.build",),
    "torch.compile": ("torch._dynamo", "torch._inductor.compile_fx"),
}


class SitsOut(Exception):
    """The library does not take part in this case."""


class Call(NamedTuple):
    """``function(*args)`` is what gets timed; it returns when the result has been computed."""

    function: Function
    args: tuple[Any, ...]
    to_numpy: Callable[[Any], Any] | None  # None where there is no result to check
    enter: Callable[[], object] = lambda: None  # sets the global state that the call needs
    repeats: int = 1  # times that one call does the work
    tolerance: float = 0  # for a peer that is known to be less accurate than the check allows


class Adapter(Protocol):
    def describe(self) -> str:
        """The version, and the settings that bear on speed."""

    def calls(self, case: Case, bases: Sequence[Array], columns: Sequence[str]) -> list[Call]:
        """One call for each column, on shared inputs."""


def load(library: str) -> Adapter:
    return cast(Adapter, import_module(f"{__name__}.{_ADAPTERS[library]}"))


def flipping(function: Function, axes: Mapping[int, int]) -> Function:
    """torch has no negative strides, so a reversed input costs it a flip. `axes` goes by the arguments' positions."""

    def flipped(*args: Any) -> Any:
        operands = list(args)
        for position, axis in axes.items():
            operands[position] = operands[position].flip(axis)
        return function(*operands)

    return flipped if axes else function


def require_quick_top_k(case: Case) -> None:
    """For peers whose only KthValue is top-k, which takes seconds on a large input unless k is small."""
    if case.program == "kthvalue" and case.size > 100_000:
        k = cast(int, case.args[1])
        if k > 16 or case.inputs[0].dtype != "float32" or case.size > 10**7:
            raise SitsOut("top-k is far behind at this size")
