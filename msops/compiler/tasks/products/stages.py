"""The stages that multiply a tile."""

from __future__ import annotations

from collections.abc import Sequence

from msops.compiler.loop import Axes, Loop
from msops.compiler.staging import Plane, readable, writable, write_back
from msops.compiler.tasks.products.matrices import (
    Matrices,
)
from msops.compiler.tasks.products.methods import (
    Method,
    lanes_of,
    rounded_up,
    vectors_in_place,
)
from msops.compiler.views import View
from msops.dtype import int8
from msops.kernels.products import Job, products, tile_vectors
from msops.kernels.program import NO_SLOT

_FETCH_FROM = 128 << 10  # bytes of the second factor


def multiply(
    loop: Loop,
    axes: Axes,
    matrices: Matrices,
    method: Method,
    views: tuple[View, ...],
    terms: int,
    part: int = 0,
    streams: Sequence[View] = (),
) -> None:
    """Add the stage for a tile. With a `part`, the loop's last axis goes over parts of the sums, of that length.

    `streams` are arrays like the result that the loop goes through, to be prefetched. The first is taken to be written.
    """
    out, a, b = views
    if method.swapped:
        matrices, a, b = matrices.swapped(), b, a
    a, b = a.with_strides(matrices.a[:-1]), b.with_strides(matrices.b[:-1])
    rows, columns = ([axis for axis in axes if axis == own] for own in (matrices.rows, matrices.columns))
    plane = Plane(axes, [] if method.dots else columns)
    plain = writable(loop, out, plane)
    batch = max([axis for axis in matrices.batch() if axis in axes], key=loop.blocks.__getitem__, default=None)
    lanes, chunk = lanes_of(a.dtype), min(method.chunk, part or terms)
    copy_row = rounded_up(chunk, 2 * lanes) + lanes  # an odd number of registers, or rows would share a cache set
    panel_row = min(rounded_up(loop.extent(columns), lanes), tile_vectors() * lanes)
    fetches = matrices.factors()[1].size * terms * a.dtype.itemsize > _FETCH_FROM and (method.dots or method.packs_b)
    streams = [v for v in streams if columns and v.strides[columns[0]] == 1 and v.dtype.itemsize == out.dtype.itemsize]
    none = View(NO_SLOT, 0, out.dtype, (0,) * len(loop.sizes))
    job = Job._make([
        *((1, 1) if batch is None else (loop.sizes[batch], loop.blocks[batch])),
        *[0 if batch is None else view.strides[batch] for view in (plain, a, b)],
        terms, part or terms, method.chunk, matrices.a[-1], matrices.b[-1],
        int(method.packs_a), int(method.packs_b), copy_row, panel_row, int(fetches),
        vectors_in_place(*matrices.factors(), terms),
    ])  # fmt: skip
    operands = [
        plain,
        a,
        b,
        loop.scratch(out.dtype, (), method.packs_a * rounded_up(loop.extent(rows), lanes) * copy_row),
        loop.scratch(out.dtype, (), 0 if method.dots else rounded_up(chunk, lanes) * panel_row),
        _position(loop, batch, 1),
        _position(loop, len(loop.sizes) - 1, part),
        loop.assembly.table([*job]),
        *[*streams, none, none][:2],
    ]
    kernels = products(a.dtype)
    kernel = kernels.multiply_by_dots if method.dots else kernels.multiply_by_tiles
    loop.call(kernel, operands, [axis for axis in axes if axis != batch], columns, rows)
    write_back(loop, out, plain, plane)


def multiply_side_by_side(loop: Loop, matrices: Matrices, out: View, a: View, b: View, depth: int) -> None:
    """Add the stages that turn a tile of small matrices so that the batch runs fastest, multiply, and turn back."""
    lanes = [axis for axis in loop.axes if axis == matrices.longest_batch()]
    summed, unused = loop.add_axis(depth), (0,) * (len(loop.sizes) - 1 - len(matrices.sizes))

    def plane(view: View, *more: int) -> Plane:
        return Plane(sorted([*loop.axes, *more], key=lambda axis: -abs(view.strides[axis])), lanes)

    factors = [x.with_strides((*own[:-1], *unused, own[-1])) for x, own in ((a, matrices.a), (b, matrices.b))]
    factors = [readable(loop, x, plane(x, summed)) for x in factors]
    plain = writable(loop, out, plane(out))
    steps = [x.strides[summed] for x in factors]
    loop.call(products(a.dtype).multiply_side_by_side, [plain, *factors], loop.axes, lanes, None, [depth, *steps])
    write_back(loop, out, plain, plane(out))


def _position(loop: Loop, axis: int | None, scale: int) -> View:
    """An operand whose address is the index at which a tile starts along an axis."""
    return View(NO_SLOT, 0, int8, tuple([scale * (each == axis) for each in range(len(loop.sizes))]))
