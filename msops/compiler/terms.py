"""Terms: what operators lower to. Each is an array, defined from other terms."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from msops.dtype import Type
from msops.graph.nodes import Node
from msops.graph.types import Shape, TensorType, tensor_type
from msops.kernels import source
from msops.runtime.plan import Fault

if TYPE_CHECKING:
    from msops.compiler.assembly import Assembly
    from msops.compiler.loop import Loop
    from msops.compiler.views import Space, View


class Term:
    """`type` gives the layout that the term has if it is stored."""

    #: The index space of the loop that computes it, and the axes of that space that it lacks.
    space: Shape
    reduced: tuple[int, ...] = ()
    #: How many of the first operands it reads tile by tile. Only those can be computed in the same loop.
    tiled = 0
    #: Nanoseconds of one thread for each element of the space, roughly, apart from the time to move it.
    cost = 0.0

    def __init__(self, type: TensorType, *operands: Term) -> None:
        self.type = type
        self.operands = operands
        self.space = type.shape
        self.owner = self
        self.results: tuple[Term, ...] = (self,)


class Input(Term):
    def __init__(self, type: TensorType, index: int) -> None:
        super().__init__(type)
        self.index = index


class Alias(Term):
    """The memory of another term, seen through the shape and strides of `type`."""

    def __init__(self, type: TensorType, base: Term) -> None:
        super().__init__(type, base.operands[0] if isinstance(base, Alias) else base)


def seen_as(type: TensorType, x: Term) -> Term:
    return x if type is x.type else Alias(type, x)


def at_least_1d(x: Term) -> Term:
    return x if x.type.shape else Alias(tensor_type(x.type.dtype, (1,)), x)


class Sibling(Term):
    """A further result of `owner`."""

    def __init__(self, type: TensorType, owner: Term) -> None:
        super().__init__(type)
        self.owner, self.space, self.reduced = owner, owner.space, owner.reduced
        owner.results += (self,)


class Map(Term):
    """A formula over the elements of its operands, which broadcast. Maps fuse into one generated kernel."""

    def __init__(self, type: TensorType, formula: str, *operands: Term, itemsize: int = 1, cost: float = 0.01) -> None:
        super().__init__(type, *operands)
        self.formula = formula
        self.itemsize = max(itemsize, type.dtype.itemsize)  # of the widest dtype that it computes in
        self.tiled = len(operands)
        self.cost = cost
        for operand in operands:  # what follows a reduction can stay in its loop
            if operand.reduced and operand.type.shape == type.shape:
                self.space, self.reduced = operand.space, operand.reduced
                break


def compute(
    type: TensorType,
    formula: str,
    operands: Sequence[Term],
    dtype: Type,
    result: Type | None = None,
    cost: float = 0.01,
) -> Map:
    """Cast the operands to `dtype`, apply a formula that gives `result` (by default `dtype`), and cast to `type`."""
    places = [source.cast(f"{{{i}}}", operand.type.dtype, dtype) for i, operand in enumerate(operands)]
    whole = source.cast(formula.format(*places), result or dtype, type.dtype)
    return Map(type, whole, *operands, itemsize=dtype.itemsize, cost=cost)


def copy(type: TensorType, x: Term) -> Map:
    return compute(type, "{0}", [x], type.dtype)


class Task(Term):
    """Runs a hand-written kernel on each tile of a loop, which it shares with the terms before and after it."""

    def other_strides(self, memory: Mapping[Term, View]) -> list[Shape]:
        """The strides in `space` of whatever else it walks through, beside its tiled operands and its results."""
        return []

    def wishes(self, space: Space, memory: Mapping[Term, View]) -> dict[int, int]:
        """The least size of a tile that it wants along some axes."""
        return {}

    def emit(self, loop: Loop, space: Space, tiles: Mapping[Term, View], memory: Mapping[Term, View]) -> None:
        """Add its stages. `tiles` has its tiled operands and its results, and `memory` its other operands."""
        raise NotImplementedError

    def check(self, assembly: Assembly, memory: Mapping[Term, View]) -> None:
        """Add loops that find any fault before a result is written, since the results replace the user's data."""


class Routine(Term):
    """Has loops of its own, with all its operands and results in memory."""

    def emit(self, assembly: Assembly, memory: Mapping[Term, View]) -> None:
        raise NotImplementedError


class Lowering:
    """What an operator may know while it lowers one node."""

    __slots__ = ("alone", "attrs", "in_place", "node", "overwrites", "type")

    def __init__(self, node: Node, alone: bool, overwrites: bool, in_place: bool) -> None:
        self.node = node
        self.attrs: Any = node.attrs
        self.type = node.results[0].type
        self.alone = alone  # whether the graph has no other node to fuse with
        self.overwrites = overwrites  # whether the results replace the user's data, so that faults must come first
        self.in_place = in_place  # whether the result goes into the very memory of the first operand

    def fault(self, operand: Term, error: Callable[[Any], Exception]) -> Fault:
        return Fault(self.node, operand.type.dtype, error)
