"""Making an array out of boxes of others, as concatenating, padding and rolling do."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from operator import mul

from msops.compiler import staging
from msops.compiler.assembly import Assembly
from msops.compiler.loop import NANOSECONDS_PER_BYTE, Loop
from msops.compiler.terms import Alias, Joined, Map, Routine, Term, copy
from msops.compiler.views import Space, View
from msops.graph.types import Shape, TensorType, axis_order, result_type, strided_type
from msops.kernels import catalog
from msops.runtime.device import cache_bytes

#: A term, and the index in the whole at which it starts
Piece = tuple[Term, Shape]
#: The shape of a piece, where it goes and where it comes from
_Move = tuple[Shape, View, View]

_MAX_FUSED = 8  # pieces. Those of one shape share a kernel, which takes longer to compile with each.
_TILE_BYTES = 32 << 10
_MAX_SLAB_BYTES = 256 << 10
_MAX_ADDED_AXES = 16  # the driver's time for each stage grows with the rank
_NANOSECONDS_PER_STAGE = 15


def assemble(type: TensorType, pieces: Sequence[Piece], may_fuse: bool) -> Term:
    """The array that the pieces make up. With `may_fuse`, what computes a few of them writes straight into it."""
    pieces = [piece for piece in pieces if piece[0].type.size]
    if not may_fuse or len(pieces) > _MAX_FUSED:
        return _Copied(type, [(_in_dtype(x, type), corner) for x, corner in pieces])
    parts = [
        (copy(strided_type(type.dtype, x.type.shape, type.strides), x), sum(map(mul, corner, type.strides)))
        for x, corner in pieces
    ]
    return Joined(type, parts)


def is_computed(x: Term) -> bool:
    """Whether a term need not be in memory before it is copied."""
    return isinstance(x.operands[0] if isinstance(x, Alias) else x, Map)


def _in_dtype(x: Term, whole: TensorType) -> Term:
    return x if x.type.dtype is whole.dtype else copy(result_type(whole.dtype, x.type.shape, [x.type]), x)


class _Copied(Routine):
    """Copies pieces that are in memory. It compiles nothing for their number, shapes or layouts."""

    def __init__(self, type: TensorType, pieces: Sequence[Piece]) -> None:
        super().__init__(type, *[x for x, _ in pieces])
        self.corners = [corner for _, corner in pieces]

    def emit(self, assembly: Assembly, memory: Mapping[Term, View]) -> None:
        catalog.copies(self.type.dtype)
        whole, shape, itemsize = memory[self], self.type.shape, self.type.dtype.itemsize
        by_shape: dict[Shape, list[_Move]] = defaultdict(list)
        for x, corner in zip(self.operands, self.corners, strict=True):
            to = whole._replace(offset=whole.offset + sum(map(mul, corner, whole.strides)) * itemsize)
            by_shape[x.type.shape].append((x.type.shape, to, memory[x]))
        if not by_shape:
            return
        # A slab is all that lies under one index of the slowest axes that no piece cuts.
        slabs = [1] * len(shape)
        for axis in axis_order(whole.strides):
            if any([piece[axis] != shape[axis] for piece in by_shape]):
                break
            slabs[axis] = shape[axis]
        count, size = math.prod(slabs), self.type.size * itemsize
        sizes = {(axis, n) for piece in by_shape for axis, n in enumerate(piece) if n != slabs[axis]}
        by_slabs = size <= _MAX_SLAB_BYTES * count and (count >= 4 or size <= 2 * _TILE_BYTES)
        if by_slabs and len(sizes) <= _MAX_ADDED_AXES:
            _copy(assembly, tuple(slabs), [move for moves in by_shape.values() for move in moves], size)
        else:
            for piece, moves in by_shape.items():
                _copy(assembly, piece, moves, size)


def _copy(assembly: Assembly, shared: Shape, moves: Sequence[_Move], whole_bytes: int) -> None:
    """One loop over the axes that the pieces share, so that each line of the result is finished while it is in cache.

    Each tile has the whole of the pieces' other axes.
    """
    first = moves[0][1]
    space = Space(shared, [*{view.strides: None for _, *views in moves for view in views}], order=first.strides)
    size = sum([math.prod(shape) for shape, _, _ in moves]) * first.dtype.itemsize
    nanoseconds = 2 * size * NANOSECONDS_PER_BYTE + len(moves) * _NANOSECONDS_PER_STAGE
    elements, wishes = _TILE_BYTES * space.size // size, {}
    if all([shape == shared for shape, _, _ in moves]):
        wishes = staging.transposing_wishes(space.project(moves[0][2]), len(space.sizes) - 1, True)
        if space.project(first).strides[-1:] == (1,):  # these pieces share no lines
            elements = max(elements, _TILE_BYTES // first.dtype.itemsize)
    with Loop(assembly, space.sizes, nanoseconds, elements, wishes) as loop:
        loop.stream = 3 * whole_bytes // 2 > cache_bytes()
        added: dict[tuple[int, int], int] = {}  # by the place among a piece's own axes, and the size
        for shape, to, source in moves:
            rest = tuple([n // common for n, common in zip(shape, shared, strict=True)])
            own = Space(rest, [to.strides, source.strides], order=to.strides)
            for key in enumerate(own.sizes):
                if key not in added:
                    added[key] = loop.add_axis(key[1])
            axes, views = [added[key] for key in enumerate(own.sizes)], []
            for view in (to, source):
                along = dict(
                    [*enumerate(space.project(view).strides), *zip(axes, own.project(view).strides, strict=True)]
                )
                views.append(view.with_strides([along.get(axis, 0) for axis in range(len(loop.sizes))]))
            staging.copy(loop, views[0], views[1], [*loop.axes, *axes])
