"""Terms: what operators lower to. Each is an array, defined from other terms."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from msops.dtype import Type
from msops.graph.nodes import Node
from msops.graph.types import FLOAT_SCALAR, INT_SCALAR, Shape, TensorType, tensor_type
from msops.kernels import source
from msops.kernels.user import UserFunction
from msops.runtime.plan import Fault

if TYPE_CHECKING:
    from msops.compiler.assembly import Assembly
    from msops.compiler.loop import Loop
    from msops.compiler.views import Space, View


class Cut(NamedTuple):
    """How a loop goes over the axes that a term reduces. Terms share a loop only if they agree on this."""

    axes: tuple[int, ...]  # the slowest first
    block: int = 0  # if not 0, a tile takes at most so much of the first axis, and its result is for a later loop
    across: bool = False  # whether lanes run across the results, rather than along the reduced axes
    transposes: bool = False  # whether that takes a copy of each tile, since the reduced axes are the fastest in memory


class Term:
    """`type` gives the layout that the term has if it is stored."""

    #: The index space of the loop that computes it, and the axes of that space that it lacks
    space: Shape
    reduced: Cut | None = None
    #: How many of the first operands it reads tile by tile. Only those can be computed in the same loop.
    tiled = 0
    #: Whether others can read it tile by tile
    hands_on = True
    #: Nanoseconds of one thread for each element of the space, roughly, apart from the time to move it
    cost = 0.0
    #: The term whose memory it is a part of, and the element at which it starts there
    home: tuple[Term, int] | None = None
    #: The node that it comes from, if the plan is being described
    node: Node | None = None
    #: The nodes of the Maps whose work it has taken over
    absorbed: tuple[Node, ...] = ()

    def __init__(self, type: TensorType, *operands: Term) -> None:
        self.type = type
        self.operands = operands
        self.space = type.shape
        self.owner = self
        self.results: tuple[Term, ...] = (self,)

    def replace_operands(self, operands: Sequence[Term]) -> None:
        self.operands = tuple(operands)

    def structure(self) -> Hashable:
        """All that its stages depend on, beside its class and the types and memory of its operands and results.

        None if that is not known, or if it can report a fault. Its region is then always scheduled anew.
        """
        return None


class Input(Term):
    def __init__(self, type: TensorType, index: int) -> None:
        super().__init__(type)
        self.index = index


class Constant(Term):
    """A scalar that follows from the shapes. It is in the plan and in no kernel, so a new shape compiles nothing."""

    def __init__(self, value: float) -> None:
        super().__init__(FLOAT_SCALAR if isinstance(value, float) else INT_SCALAR)
        self.value = value


class Alias(Term):
    """The memory of another term from `offset` elements on, seen through the shape and strides of `type`."""

    def __init__(self, type: TensorType, base: Term, offset: int = 0) -> None:
        if isinstance(base, Alias):
            offset += base.offset
            base = base.operands[0]
        super().__init__(type, base)
        self.offset: int = offset

    def unwrapped(self, rank: int) -> Term:
        """The base, if broadcasting that to `rank` axes gives the same as broadcasting this."""
        base, padding = self.operands[0], rank - len(self.type.shape)
        strides = (0,) * padding + self.type.strides
        if self.offset or strides != base.type.strides or not self.type.size:
            return self
        sizes = zip((1,) * padding + self.type.shape, base.type.shape, strict=True)
        return base if all([whole in (size, 1) for size, whole in sizes]) else self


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

    #: The user's function that the formula calls
    function: UserFunction | None = None

    def __init__(self, type: TensorType, formula: str, *operands: Term, itemsize: int = 1, cost: float = 0.01) -> None:
        super().__init__(type)
        self.formula = formula
        self.itemsize = max(itemsize, type.dtype.itemsize)  # of the widest dtype that it computes in
        self.tiled = len(operands)
        self.cost = cost
        self.replace_operands(operands)

    def structure(self) -> Hashable:
        return self.formula, self.itemsize, self.cost, self.function

    def like(self, type: TensorType, operands: Sequence[Term]) -> Map:
        """The same formula on other operands."""
        twin = Map(type, self.formula, *operands, itemsize=self.itemsize, cost=self.cost)
        twin.function, twin.node = self.function, self.node
        return twin

    def replace_operands(self, operands: Sequence[Term]) -> None:
        shape = self.type.shape
        self.operands = tuple([x.unwrapped(len(shape)) if isinstance(x, Alias) else x for x in operands])
        #: Whether it can run in the loop of a reduction that it depends on
        self.follows_reduction = False
        for x in self.operands:
            if x.reduced and not x.reduced.block and x.hands_on:
                self.follows_reduction |= shape in (x.space, x.type.shape)
                if shape == x.type.shape and not self.reduced:
                    self.space, self.reduced = x.space, x.reduced
            elif isinstance(x, Map) and x.follows_reduction and x.space == shape:
                self.follows_reduction = True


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


def before_widening(x: Term) -> Term:
    """The integers of at most 2 bytes that `x` is an exact cast of, or else `x`."""
    if isinstance(x, Map) and len(x.operands) == 1 and x.type.dtype.kind != "u" and x.type.dtype.itemsize >= 4:
        narrow = x.operands[0].type
        is_cast = narrow.shape == x.type.shape and x.formula == source.cast("{0}", narrow.dtype, x.type.dtype)
        if is_cast and narrow.dtype.kind != "f" and narrow.dtype.itemsize <= 2 and narrow.strides == x.type.strides:
            return x.operands[0]
    return x


class Reduce(Term):
    """Combines a formula of `x` along some axes, with one of `kernels/jit/reducers.py`, in the kernel of its Maps.

    The formula gives the dtype `working`, in which a few elements are combined before they join the total.
    """

    tiled = 1
    cost = 0.02
    reduced: Cut

    def __init__(self, type: TensorType, reducer: str, formula: str, working: Type, x: Term, cut: Cut) -> None:
        super().__init__(type, x)
        self.reducer, self.formula, self.working = reducer, formula, working
        self.space, self.reduced, self.order = x.type.shape, cut, x.type.strides
        self.itemsize = working.itemsize

    def structure(self) -> Hashable:
        return self.reducer, self.formula, self.working, self.order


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


class Producer(Task):
    """A Task that works much harder than the terms after it, so it chooses the tile. They run while that is cached.

    It reads its operands from memory, and must keep apart the axes that it cannot walk as one with `other_strides`.
    Its own tile may lie in scratch memory or in a result, in any layout: see `staging.writable`.
    """

    def blocks(self, space: Space, memory: Mapping[Term, View], fixed: Mapping[int, int]) -> list[int] | None:
        """The size of a tile along each axis, given the sizes that a reduction or another Producer has `fixed`.

        With None it is computed beforehand, in a loop of its own. There nothing is fixed, and it must not refuse.
        """
        raise NotImplementedError


class Routine(Term):
    """Has loops of its own, with all its operands and results in memory."""

    #: Whether it has a use for `unread`: those of its results that it need not compute
    may_skip = False
    unread: Collection[Term] = ()

    def emit(self, assembly: Assembly, memory: Mapping[Term, View]) -> None:
        raise NotImplementedError


class Joined(Routine):
    """Its parts are computed straight into its memory, so there is nothing left for it to do."""

    def __init__(self, type: TensorType, parts: Sequence[tuple[Map, int]]) -> None:
        """Each part has the strides of `type`, and comes with the element at which it starts."""
        super().__init__(type, *[part for part, _ in parts])
        self.parts = parts
        for part, start in parts:
            part.home = self, start

    def emit(self, assembly: Assembly, memory: Mapping[Term, View]) -> None:
        pass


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


def in_order(outputs: Sequence[Term]) -> list[Term]:
    """The terms that the outputs need, each after its operands. A Sibling is represented by its owner."""
    done: dict[Term, None] = {}
    stack = [term.owner for term in reversed(outputs)]
    while stack:
        top = len(stack)
        for operand in reversed(stack[-1].operands):
            if operand.owner not in done:
                stack.append(operand.owner)
        if len(stack) == top:
            done[stack.pop()] = None
    return list(done)


def results_of(at: Lowering, terms: Sequence[Term]) -> tuple[Term, ...]:
    """The terms in the shapes of the results, which may lack axes of length 1."""
    return tuple([seen_as(value.type, term) for value, term in zip(at.node.results, terms, strict=True)])
