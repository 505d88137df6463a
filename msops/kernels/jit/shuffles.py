"""Moving values between lanes. This is where instruction sets differ most."""

from __future__ import annotations

from collections.abc import Sequence

from llvmlite import ir

from msops import dtype as dtypes
from msops.dtype import Type, bool_, int8, int32, int64, uint8
from msops.kernels.jit import emit
from msops.kernels.jit.lanes import Lanes, choose, count_true, llvm_type, mask_bits, splat
from msops.kernels.jit.memory import Part, Pointer, constant_table, leading_lanes, load, store
from msops.kernels.target import target


def shuffle(a: Lanes, b: Lanes, picks: Sequence[int]) -> Lanes:
    """The given lanes of `a` followed by `b`."""
    return Lanes(emit.builder().shuffle_vector(a.value, b.value, emit.indices(picks)), a.dtype, len(picks))


def transpose(rows: list[Lanes]) -> list[Lanes]:
    """Transpose a block by rounds of interleaving. If it is not square, its columns come out end to end."""
    width, half = rows[0].width, len(rows) // 2
    picks = [[start + lane // 2 + lane % 2 * width for lane in range(width)] for start in (0, width // 2)]
    for _ in range(half.bit_length()):
        rows = [shuffle(rows[row], rows[row + half], pick) for row in range(half) for pick in picks]
    return rows


def _permute_instruction(dtype: Type) -> tuple[str, Type]:
    """The instruction for `Target.permute_width` lanes of this dtype, and the dtype of the units that it moves."""
    size = target().permute_width(dtype) * dtype.itemsize
    if size == 64:
        letter = {1: "q", 2: "h", 4: "s", 8: "d"}[dtype.itemsize]
        return f"llvm.x86.avx512.permvar.{letter}i.512", dtypes.bits_of(dtype)
    if size == 32:
        return "llvm.x86.avx2.permd", int32
    return "llvm.aarch64.neon.tbl1.v16i8" if target().is_arm else "llvm.x86.ssse3.pshuf.b.128", int8


def permutation(picks: Lanes, dtype: Type) -> Lanes:
    """What `permute` needs in order to take lane `picks[i]` to lane i."""
    unit = _permute_instruction(dtype)[1]
    parts, bits = dtype.itemsize // unit.itemsize, 8 * unit.itemsize
    # Part p of a lane comes from unit `pick * parts + p`: one multiplication writes that into all the parts.
    scale, ramp = sum(parts << (bits * p) for p in range(parts)), sum(p << (bits * p) for p in range(parts))
    return ((picks.to(dtypes.bits_of(dtype)) & (picks.width - 1)) * scale + ramp).view(unit)


def permute(x: Lanes, control: Lanes) -> Lanes:
    units = x.view(control.dtype)
    name = _permute_instruction(x.dtype)[0]
    return units.holding(emit.call(name, units.value.type, units.value, control.value)).view(x.dtype)


def permute_pair(a: Lanes, b: Lanes, picks: Lanes) -> Lanes:
    """The given lanes of `a` followed by `b`, with AVX-512."""
    name = f"llvm.x86.avx512.vpermi2var.{ {1: 'qi', 2: 'hi', 4: 'd', 8: 'q'}[a.dtype.itemsize] }.512"
    return a.holding(emit.call(name, a.value.type, a.value, picks.value, b.value))


def mask_of(bits: Lanes, width: int) -> Lanes:
    """The inverse of `mask_bits`."""
    packed = emit.builder().trunc(bits.value, ir.IntType(width))
    return Lanes(emit.builder().bitcast(packed, llvm_type(bool_, width)), bool_, width)


def load_stepped(source: Pointer, step: Lanes, width: int) -> Lanes:
    """For a step of -1, 0, 1 or 2. Nothing is read past the first and the last element."""

    def every_other() -> Lanes:
        picks = [2 * lane + (2 * lane >= width) for lane in range(width)]
        return shuffle(load(source, width), load(source + (width - 1), width), picks)

    def backward() -> Lanes:
        window = load(source + (1 - width), width)
        return shuffle(window, window, range(width - 1, -1, -1))

    def uneven() -> Lanes:
        return choose(step < 0, backward, lambda: choose(step > 0, every_other, lambda: splat(source[0], width)))

    return choose(step.equals(1), lambda: load(source, width), uneven)


def _compressed(x: Lanes, mask: Lanes) -> Lanes:
    name = f"llvm.x86.avx512.mask.compress.{emit.suffix(x.value.type)}"
    return x.holding(emit.call(name, x.value.type, x.value, x.value, mask.value))


def _parted(x: Lanes, mask: Lanes) -> Lanes:
    """The selected lanes of a register of at most eight, and then the others."""
    unit = _permute_instruction(x.dtype)[1]
    parts = x.dtype.itemsize // unit.itemsize
    picks = [
        lane * parts + part
        for bits in range(1 << x.width)
        for lane in sorted(range(x.width), key=lambda lane: -(bits >> lane & 1))
        for part in range(parts)
    ]
    table = constant_table(f"selected_lanes_{x.width}", uint8, picks)
    return permute(x, load(table + mask_bits(mask) * 8, 8).to(unit))


def store_selected(to: Pointer, x: Lanes, mask: Lanes) -> None:
    """Store the selected lanes of a register of int32 or int64 side by side. The rest of the register may follow."""
    if target().avx2:
        store(to, _compressed(x, mask) if target().avx512 else _parted(x, mask))
    else:
        for lane in range(x.width):
            to[0] = x[lane]
            to += mask[lane].to(int64)


def store_apart(front: Pointer, back: Pointer, x: Lanes, mask: Lanes) -> None:
    """Store the selected lanes from `front` on, and the others just before `back`. What lies between may change.

    The gap must be one register, or at least two.
    """
    if x.width > 8:
        others = count_true(~mask)
        store_selected(front, x, mask)
        store(back + -others, _compressed(x, ~mask), Part(others, leading_lanes(others, x.width)))
    elif target().avx2:
        parted = _parted(x, mask)
        store(front, parted)
        store(back + -x.width, parted)
    else:
        for lane in range(x.width):
            front[0] = back[-1] = x[lane]
            front, back = front + mask[lane].to(int64), back + (mask[lane].to(int64) - 1)
