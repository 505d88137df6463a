"""What convolution and pooling share: results with channels last, in tiles of whole rows or whole images."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from msops.compiler.loop import Loop
from msops.compiler.terms import Alias, Map, Producer, Term, copy
from msops.compiler.views import Space, View
from msops.dtype import Type, int8
from msops.graph.types import Shape, TensorType, dense_strides, strided_type, tensor_type
from msops.kernels.program import NO_SLOT

_ORDER = (0, 2, 3, 1)


def image_type(dtype: Type, shape: Shape) -> TensorType:
    return tensor_type(dtype, shape, dense_strides(shape, _ORDER))


def has_channels_last(x: TensorType) -> bool:
    return x.strides[1] == 1 or x.shape[1] == 1


def channels_last(x: Term, dtype: Type) -> Term:
    repeats = x.type.strides.count(0) > x.type.shape.count(1)  # `push_down` may give such a view any layout
    is_ready = x.type.dtype is dtype and has_channels_last(x.type) and not repeats
    return x if is_ready else copy(image_type(dtype, x.type.shape), x)


def permuted(x: Term, axes: Shape) -> Term:
    type = x.type
    return Alias(
        strided_type(type.dtype, [type.shape[axis] for axis in axes], [type.strides[axis] for axis in axes]), x
    )


def pieces(size: int, block: int) -> int:
    return -(-size // block)


def evened(size: int, most: int, unit: int = 1) -> int:
    """The smallest multiple of `unit` that cuts an axis into as few blocks as `most` does; or all of it."""
    units = pieces(size, unit)
    return min(size, unit * pieces(units, pieces(units, max(most // unit, 1))))


class Block(NamedTuple):
    """Sizes, or anything else that each axis has, in the order of memory."""

    images: int
    rows: int
    columns: int
    channels: int

    @classmethod
    def of(cls, per_axis: Shape) -> Block:
        return cls(*[per_axis[axis] for axis in _ORDER])

    @property
    def pixels(self) -> int:
        return self.images * self.rows * self.columns

    def part(self, pixels: int, units: tuple[int, int] = (1, 1)) -> Block:
        """Whole images, whole rows or part of a row: about so many pixels, in whole `units` of rows and columns."""
        if pixels >= self.rows * self.columns:
            return self._replace(images=evened(self.images, pixels // (self.rows * self.columns)))
        rows = evened(self.rows, pixels // self.columns, units[0])
        is_cut = pixels < units[0] * self.columns
        return Block(1, rows, evened(self.columns, pixels // rows, units[1]) if is_cut else self.columns, self.channels)


def strided(view: View, strides: Mapping[int, int]) -> View:
    """The view with these strides along a loop's axes."""
    return view.with_strides([strides.get(axis, 0) for axis in range(max(strides) + 1)])


def later(view: View, elements: int) -> View:
    return view._replace(offset=view.offset + elements * view.dtype.itemsize)


def position(axis: int, scale: int = 1) -> View:
    """An operand whose address tells a kernel where its tile starts along an axis."""
    return strided(View(NO_SLOT, 0, int8, ()), {axis: scale})


class Sliding(Producer):
    """Computes an image from others in memory."""

    def __init__(self, type: TensorType, *operands: Term) -> None:
        super().__init__(type, *operands)
        self.whole = Block.of(type.shape)

    def choose(self) -> Block:
        raise NotImplementedError

    def suits(self, block: Block) -> bool:
        """Whether it can work in another's tiles."""
        raise NotImplementedError

    def add_stages(self, loop: Loop, axes: Block, results: list[View], final: View, operands: list[View]) -> None:
        """`results` have the strides of the loop, and `operands` their own.

        The stages that follow write `final` in a burst. They would wait for its cache lines, unless ours claim them.
        """
        raise NotImplementedError

    def other_strides(self, memory: Mapping[Term, View]) -> list[Shape]:
        primes = 7, 2, 5, 3  # so that no two axes merge
        return [tuple([prime * (size > 1) for prime, size in zip(primes, self.type.shape, strict=True)])]

    def blocks(self, space: Space, memory: Mapping[Term, View], fixed: Mapping[int, int]) -> list[int] | None:
        axes = [space.axis_of.get(axis, -1) for axis in _ORDER]
        if space.reduced or [axis for axis in axes if axis >= 0] != [*range(len(space.sizes))]:
            return None
        block = Block(*[fixed.get(axis, 1) for axis in axes]) if fixed else self.choose()
        if fixed and not self.suits(block):
            return None
        return [size for size, axis in zip(block, axes, strict=True) if axis >= 0]

    def emit(self, loop: Loop, space: Space, tiles: Mapping[Term, View], memory: Mapping[Term, View]) -> None:
        axes = Block(*[space.axis_of[axis] if axis in space.axis_of else loop.add_axis(1) for axis in _ORDER])
        final = next((x for x in tiles if x in memory and self._leads_to(x, memory)), self)
        *results, last = [
            strided(tiles[x], dict.fromkeys(axes, 0) | dict(enumerate(tiles[x].strides)))
            for x in (*self.results, final)
        ]
        self.add_stages(loop, axes, results, last, [memory[x] for x in self.operands])

    def _leads_to(self, term: Term, memory: Mapping[Term, View]) -> bool:
        """Whether a term is this one, or an image of its type that the loop makes from it."""
        seen, reached = set[Term](), [term] if term.type is self.type else []
        while reached and self not in reached:
            seen.update(reached)
            reached = [*{x for y in reached if isinstance(y, Map) for x in y.operands if x not in memory} - seen]
        return bool(reached)
