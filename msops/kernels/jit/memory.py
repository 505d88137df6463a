"""Pointers and tiles, and vector loads and stores that never touch memory outside the elements asked for."""

from __future__ import annotations

from typing import Any, NamedTuple

from llvmlite import ir

from msops.dtype import Type, bool_, float16, int32, int64, uint8
from msops.kernels.jit import emit
from msops.kernels.jit.emit import I1, I8, I32, I64, VOID
from msops.kernels.jit.lanes import (
    Lanes,
    Pieces,
    choose,
    constant,
    greater,
    half_piece_width,
    iota,
    lesser,
    llvm_type,
    splat,
    unify,
)
from msops.kernels.target import CACHE_LINE, target


def stored_as(dtype: Type) -> Type:
    return uint8 if dtype is bool_ else dtype


class Pointer:
    """The address of an element. Numba code indexes it too, without wraparound or bounds checks."""

    __slots__ = ("dtype", "value")

    def __init__(self, value: Any, dtype: Type) -> None:
        self.value = value
        self.dtype = dtype

    def __add__(self, elements: Any) -> Pointer:
        return Pointer(emit.builder().gep(self.value, [unify(elements)[0].to(int64).value]), self.dtype)

    def __getitem__(self, i: Any) -> Any:
        return Lanes(emit.builder().load((self + i).value), stored_as(self.dtype)).to(self.dtype)

    def __setitem__(self, i: Any, x: Any) -> None:
        emit.builder().store(x.to(stored_as(self.dtype)).value, (self + i).value)

    def address(self) -> Lanes:
        return Lanes(emit.builder().ptrtoint(self.value, I64), int64)

    def to(self, pointee: Any) -> Any:
        return emit.builder().bitcast(self.value, pointee.as_pointer())


class Tile(NamedTuple):
    """A plane of rows and columns. The steps count elements, and can be 0 or negative."""

    data: Pointer
    row_step: Any
    step: Any

    def row(self, number: Any) -> Pointer:
        return self.data + self.row_step * number


def pointer_at(address: Lanes, dtype: Type) -> Pointer:
    return Pointer(emit.builder().inttoptr(address.value, llvm_type(stored_as(dtype)).as_pointer()), dtype)


def on_stack(dtype: Type, count: int) -> Pointer:
    builder = emit.builder()
    block = builder.block
    builder.position_at_start(builder.function.entry_basic_block)
    memory = builder.alloca(llvm_type(stored_as(dtype)), count)
    memory.align = CACHE_LINE
    builder.position_at_end(block)
    return Pointer(memory, dtype)


def leading_lanes(count: Lanes, width: int) -> Lanes:
    """The mask of the first `count` lanes, for a count from 0 to `width`."""
    if target().avx512 and width <= 64:
        bits = emit.call("llvm.x86.bmi.bzhi.64", I64, I64(-1), count.value)
        mask = emit.builder().trunc(bits, ir.IntType(width))
        return Lanes(emit.builder().bitcast(mask, llvm_type(bool_, width)), bool_, width)
    return iota(int32 if width <= 32 else uint8, width) < count


def first_lanes(count: Lanes, width: int) -> Lanes:
    """`leading_lanes` for a count that may be larger than `width`."""
    return leading_lanes(lesser(count, width), width)


class Part(NamedTuple):
    """A count that is less than the width, with its mask, for several loads and stores to share."""

    count: Lanes  # type: ignore[assignment]
    mask: Lanes


def _mask(count: Lanes | Part, width: int) -> Any:
    return (count.mask if isinstance(count, Part) else first_lanes(count, width)).value


def _always_partly(count: Lanes | Part) -> bool:
    """A masked move costs no more than a whole one with AVX-512, so it needs no branch."""
    return isinstance(count, Part) or target().avx512


def copy_elements(to: Pointer, source: Pointer, count: Any) -> None:
    size = greater(count.count if isinstance(count, Part) else count, 0) * to.dtype.itemsize
    emit.call("llvm.memcpy.p0.p0.i64", VOID, to.to(I8), source.to(I8), size.value, I1(0))


def load(source: Pointer, width: int, count: Any = None) -> Lanes:
    """`width` elements. With `count`, only that many are read, and the other lanes hold 0."""
    dtype = stored_as(source.dtype)
    if dtype is float16 and count is None and (piece := half_piece_width(width)):
        return Pieces([load(source + start, piece) for start in range(0, width, piece)])
    vector = llvm_type(dtype, width)

    def whole(pointer: Pointer = source) -> Lanes:
        return Lanes(emit.builder().load(pointer.to(vector), align=dtype.itemsize), dtype, width)

    def part() -> Lanes:
        zeros = constant(0, dtype, width)
        if target().has_masks(dtype.itemsize):
            arguments = source.to(vector), I32(dtype.itemsize), _mask(count, width), zeros.value
            return zeros.holding(emit.call(f"llvm.masked.load.{emit.suffix(vector)}.p0", vector, *arguments))
        buffer = on_stack(dtype, width)
        store(buffer, zeros)
        copy_elements(buffer, source, count)
        return whole(buffer)

    loaded = whole() if count is None else part() if _always_partly(count) else choose(count >= width, whole, part)
    return loaded.to(source.dtype)


def store(to: Pointer, x: Lanes, count: Any = None) -> None:
    """Store the lanes of `x`, or only the first `count` of them."""
    builder = emit.builder()
    x = x.to(stored_as(x.dtype))
    vector = x.value.type

    def part() -> None:
        if target().has_masks(x.dtype.itemsize):
            arguments = x.value, to.to(vector), I32(x.dtype.itemsize), _mask(count, x.width)
            emit.call(f"llvm.masked.store.{emit.suffix(vector)}.p0", VOID, *arguments)
        else:
            buffer = on_stack(x.dtype, x.width)
            store(buffer, x)
            copy_elements(to, buffer, count)

    if count is None and isinstance(x, Pieces):
        for number, piece in enumerate(x.pieces):
            store(to + number * piece.width, piece)
    elif count is None:
        builder.store(x.value, to.to(vector), align=x.dtype.itemsize)
    elif _always_partly(count):
        part()
    else:
        with builder.if_else((count >= x.width).value) as (whole, partial):
            with whole:
                store(to, x)
            with partial:
                part()


def store_or_stream(to: Pointer, x: Lanes, stream: Lanes) -> None:
    """If `stream` is 1 and not 0, store past the caches where alignment allows: the old line is then never read."""
    builder = emit.builder()
    x = x.to(stored_as(x.dtype))
    alignment = min(x.width * x.dtype.itemsize, CACHE_LINE)
    streaming = stream.differs(0) & (to.address() & (alignment - 1)).equals(0)
    with builder.if_else(streaming.value) as (past, through):
        with past:
            emit.barrier()  # or LLVM merges the two stores and drops the hint
            for number, piece in enumerate(x.pieces if isinstance(x, Pieces) else [x]):
                if x.dtype is float16:  # LLVM has no such store of a converted float16, so hide what it is
                    piece = piece.bits() ^ (stream - 1)  # that is 0
                place = (to + number * piece.width).to(piece.value.type)
                instruction = builder.store(piece.value, place, align=min(piece.width * x.dtype.itemsize, alignment))
                instruction.set_metadata("nontemporal", builder.module.add_metadata([I32(1)]))
            emit.barrier()
        with through:
            store(to, x)


def load_invariant(source: Pointer, width: int) -> Lanes:
    """One element that nothing writes meanwhile, in every lane. LLVM lifts it, and its casts, out of loops."""
    instruction = emit.builder().load(source.value)
    instruction.set_metadata("invariant.load", emit.builder().module.add_metadata([]))
    return splat(Lanes(instruction, stored_as(source.dtype)).to(source.dtype), width)


def prefetch(pointer: Pointer, locality: int = 3, for_writing: bool = False) -> None:
    """A hint that never faults, whatever the address."""
    emit.call("llvm.prefetch.p0", VOID, pointer.to(I8), I32(int(for_writing)), I32(locality), I32(1))


def constant_table(name: str, dtype: Type, values: list[int]) -> Pointer:
    module, element = emit.builder().module, llvm_type(dtype)
    if name not in module.globals:
        table = ir.GlobalVariable(module, ir.ArrayType(element, len(values)), name)
        table.initializer, table.global_constant, table.linkage = table.value_type(values), True, "internal"
    return Pointer(emit.builder().bitcast(module.globals[name], element.as_pointer()), dtype)
