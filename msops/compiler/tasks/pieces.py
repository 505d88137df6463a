"""Making an array out of boxes of others, as concatenating, padding and rolling do."""

from __future__ import annotations

import functools
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from operator import floordiv, mul
from typing import NamedTuple

from msops.compiler import staging
from msops.compiler.assembly import Assembly
from msops.compiler.loop import NANOSECONDS_PER_BYTE, Axes, Loop
from msops.compiler.tasks import weaving
from msops.compiler.tasks.weaving import Move
from msops.compiler.terms import Alias, Joined, Map, Routine, Term, copy
from msops.compiler.views import Space, View
from msops.dtype import Type, bits_of
from msops.graph.types import Shape, TensorType, axis_order, result_type, strided_type
from msops.kernels import catalog
from msops.kernels.loader import Kernel, load
from msops.kernels.target import register_width, target
from msops.runtime.device import cache_bytes

_MAX_FUSED = 8  # pieces. Those of one shape share a kernel, which takes longer to compile with each.
_TILE_BYTES = 32 << 10
_MAX_SLAB_BYTES = 256 << 10
_MAX_ADDED_AXES = 16  # the driver's time for each stage grows with the rank
_NANOSECONDS_PER_STAGE = 15
_NANOSECONDS_TO_TRANSPOSE = 0.1  # an element
_LONG_ROW_BYTES = 1024  # beside which the time to call a kernel does not count
_SHORTEST_TRANSPOSED = 8  # elements of a piece in one slab
_SHORTEST_ROW = 3  # that is worth a masked store


class Piece(NamedTuple):
    term: Term
    #: The index in the whole of its first element
    corner: Shape
    #: If it is added to what is there already: its step along each axis of the whole, which may be 0 or -1
    steps: Shape | None = None


def assemble(type: TensorType, pieces: Sequence[Piece], may_fuse: bool) -> Term:
    """The array that the pieces make up. With `may_fuse`, what computes a few of them writes straight into it.

    Pieces that are added come last, and cannot fuse.
    """
    pieces = [piece for piece in pieces if piece.term.type.size]
    if len(pieces) == 1 and may_fuse:
        return copy(type, pieces[0].term)
    if not may_fuse or len(pieces) > _MAX_FUSED:
        return _Copied(type, [piece._replace(term=_in_dtype(piece.term, type)) for piece in pieces])
    parts = [
        (copy(strided_type(type.dtype, x.type.shape, type.strides), x), sum(map(mul, corner, type.strides)))
        for x, corner, _ in pieces
    ]
    return Joined(type, parts)


def is_computed(x: Term) -> bool:
    """Whether a term need not be in memory before it is copied."""
    return isinstance(x.operands[0] if isinstance(x, Alias) else x, Map)


def _in_dtype(x: Term, whole: TensorType) -> Term:
    return x if x.type.dtype is whole.dtype else copy(result_type(whole.dtype, x.type.shape, [x.type]), x)


@functools.cache
def row_copy(dtype: Type) -> Kernel:
    """It is loaded together with the other copies, which another shape may need."""
    kernel = Kernel("copy", "copy_rows", (bits_of(dtype),) * 2)
    load(kernel)
    catalog.copies(dtype)
    return kernel


class _Copied(Routine):
    """Copies pieces that are in memory. It compiles nothing for their number, shapes or layouts."""

    def __init__(self, type: TensorType, pieces: Sequence[Piece]) -> None:
        super().__init__(type, *[piece.term for piece in pieces])
        self.places = [(piece.corner, piece.steps) for piece in pieces]

    def emit(self, assembly: Assembly, memory: Mapping[Term, View]) -> None:
        row_copy(self.type.dtype)
        whole, itemsize, moves = memory[self], self.type.dtype.itemsize, []
        for x, (corner, steps) in zip(self.operands, self.places, strict=True):
            offset = whole.offset + sum(map(mul, corner, whole.strides)) * itemsize
            strides = whole.strides if steps is None else tuple(map(mul, steps, whole.strides))
            to = whole._replace(offset=offset, strides=strides)
            moves.append(Move(x.type.shape, to, memory[x], bool(steps), corner))
        if moves:
            shape = self.type.shape
            _move_all(assembly, shape, whole, weaving.woven(shape, whole, moves), self.type.size * itemsize)


def copy_array(assembly: Assembly, shape: Shape, to: View, source: View) -> None:
    """Copy between any two layouts, without the scratch memory that a generated kernel would need for them."""
    row_copy(to.dtype)
    if size := math.prod(shape) * to.dtype.itemsize:
        _run(assembly, shape, [Move(shape, to, source.with_strides(source.broadcast(len(shape))))], size)


def _move_all(assembly: Assembly, shape: Shape, whole: View, moves: Sequence[Move], whole_bytes: int) -> None:
    """Fill a box of the result. Its slabs lie along the slowest axes that no piece cuts, and should fit in the cache.

    If they do not, the box is taken in bands along the first axis that is cut.
    """
    slabs, cut = [1] * len(shape), 0
    for cut in axis_order(whole.strides):
        if any([(move.shape[cut], move.to.strides[cut]) != (shape[cut], whole.strides[cut]) for move in moves]):
            break
        slabs[cut] = shape[cut]
    count, size = math.prod(slabs), math.prod(shape) * whole.dtype.itemsize
    sizes = {(axis, n) for move in moves for axis, n in enumerate(move.shape) if n != slabs[axis]}
    fits = size <= _MAX_SLAB_BYTES * count and (count >= 4 or size <= 2 * _TILE_BYTES)
    if size > _LONG_ROW_BYTES * count and size > 2 * _TILE_BYTES:  # so few slabs to a tile that it cannot transpose
        fits &= not any([_is_transposed(move, slabs) for move in moves])
    if fits and len(sizes) <= _MAX_ADDED_AXES:
        _run(assembly, tuple(slabs), moves, whole_bytes)
        return
    bands: dict[tuple[int, int], list[Move]] = defaultdict(list)  # by their start and length
    last: list[Move] = []
    for move in moves:
        band = move.corner[cut], move.shape[cut]
        is_along = move.to.strides[cut] == whole.strides[cut]
        (bands[band] if not move.adds or (is_along and band in bands) else last).append(move)
    by_shape: dict[Shape, list[Move]] = defaultdict(list)
    for (_, length), band_moves in bands.items():
        if len(band_moves) == 1:
            by_shape[band_moves[0].shape] += band_moves
        else:
            _move_all(assembly, (*shape[:cut], length, *shape[cut + 1 :]), whole, band_moves, whole_bytes)
    for alike in by_shape.values():
        _run(assembly, alike[0].shape, alike, whole_bytes)
    for move in last:  # threads may share any axis along which it reaches different elements
        shared = [n if stride else 1 for n, stride in zip(move.shape, move.to.strides, strict=True)]
        _run(assembly, tuple(shared), [move], whole_bytes)


def _is_transposed(move: Move, slabs: Sequence[int]) -> bool:
    """Whether the source is contiguous from slab to slab, and the result inside one."""
    steps = [stride for stride, count in zip(move.source.strides, slabs, strict=True) if count > 1]
    return 1 in steps and move.size >= _SHORTEST_TRANSPOSED * math.prod(slabs)


def _run(assembly: Assembly, shared: Shape, moves: Sequence[Move], whole_bytes: int) -> None:
    """One loop over the axes that the pieces share, so that each line of the result is finished while it is in cache.

    Each tile has the whole of the pieces' other axes.
    """
    first = moves[0].to
    space = Space(shared, [*{view.strides: None for move in moves for view in move.views}], order=first.strides)
    size = sum([move.size for move in moves]) * first.dtype.itemsize
    nanoseconds = 2 * size * NANOSECONDS_PER_BYTE + len(moves) * _NANOSECONDS_PER_STAGE
    elements = _TILE_BYTES * space.size // size
    wishes: dict[int, int] = {}
    if all([move.shape == shared and not move.weave for move in moves]):
        for source in {move.source.strides: move.source for move in moves}.values():
            wishes |= staging.transposing_wishes(space.project(source), len(space.sizes) - 1, True)
        nanoseconds += space.size * len(moves) * _NANOSECONDS_TO_TRANSPOSE * bool(wishes)
        if space.project(first).strides[-1:] == (1,):  # these pieces share no lines
            elements = max(elements, 2 * _TILE_BYTES // first.dtype.itemsize)
    with Loop(assembly, space.sizes, nanoseconds, elements, wishes) as loop:
        loop.stream = 3 * whole_bytes > 2 * cache_bytes() and not moves[-1].adds
        added: dict[tuple[int, int], int] = {}  # by the place among a piece's own axes, and the size
        # The largest piece goes first. It walks memory in order, and brings in the lines that thin ones would miss.
        for move in sorted(moves, key=lambda move: 0 if move.adds else -move.size):
            rest = tuple(map(floordiv, move.shape, shared))
            own = Space(rest, [view.strides for view in move.views], order=move.to.strides)
            for key in enumerate(own.sizes):
                if key not in added:
                    added[key] = loop.add_axis(key[1])
            axes, views = [added[key] for key in enumerate(own.sizes)], []
            for view in move.views:
                along = dict(enumerate(space.project(view).strides))
                along.update(zip(axes, own.project(view).strides, strict=True))
                views.append(view.with_strides([along.get(axis, 0) for axis in range(len(loop.sizes))]))
            if move.weave:
                weaving.add_stage(loop, move.weave, views, [*loop.axes, *axes])
            else:
                _add_stage(loop, views, [*loop.axes, *axes], move.adds)


def _suits_row_copy(loop: Loop, to: View, source: View, axes: Axes, columns: Axes) -> bool:
    if not columns or to.strides[columns[-1]] != 1 or source.strides[columns[-1]] not in (0, 1):
        return False
    length, rows = loop.extent(columns), axes[: -len(columns)][-1:]
    if not source.strides[columns[-1]]:
        return length >= (_SHORTEST_ROW if target().has_masks(to.dtype.itemsize) else register_width(to.dtype))
    # One permutation serves several rows if they lie close together on both sides.
    lanes = target().permute_width(to.dtype)
    return not any([to.strides[row] == length and 4 * max(abs(source.strides[row]), length) <= lanes for row in rows])


def _add_stage(loop: Loop, views: Sequence[View], axes: Axes, adds: bool) -> None:
    to, source = views
    if adds:
        # The order of the sums must not depend on the tile, so the kernel's rows and columns are the last axes that
        # reach one element again, if there are any.
        again = [axis for axis in axes if not to.strides[axis]]
        columns = again[-1:] or loop.longest_run(views, axes)
        loop.call(Kernel("copy", "add_each", (to.dtype,) * 2), views, axes, columns, again[-2:-1] or None)
        return
    axes = sorted(axes, key=lambda axis: -abs(to.strides[axis]))
    columns = loop.run(views, axes)
    if _suits_row_copy(loop, to, source, axes, columns):
        is_long = loop.extent(columns) * to.dtype.itemsize >= _LONG_ROW_BYTES
        rows = loop.run(views, axes[: -len(columns)]) if is_long else None  # in the order of memory, or the most
        loop.call(row_copy(to.dtype), views, axes, columns, rows, [loop.streams(to, columns)])
    else:
        staging.copy(loop, to, source, axes)
