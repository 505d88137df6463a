"""Conversions between all dtypes. The result is defined for every input, and the same on every CPU."""

from __future__ import annotations

from llvmlite import ir

from msops.dtype import Type, float16, float32, float64, int16, int32, int64, integer_range, uint16, uint32, uint64
from msops.kernels.jit import emit
from msops.kernels.jit.lanes import Lanes, Pieces, half_piece_width, intrinsic, llvm_type, where
from msops.kernels.target import target


def cast(x: Lanes, dtype: Type) -> Lanes:
    if x.dtype is dtype:
        return x
    if x.dtype is float16:
        return cast(_from_half(x), dtype)
    if dtype is float16:
        return _to_half(_round_to_odd(x) if x.dtype is float64 else x.to(float32))
    if x.dtype.kind == "f" and dtype.kind in "iu":
        return _truncate(x, dtype)
    return x.to(dtype)


def _truncate(x: Lanes, dtype: Type) -> Lanes:
    """As x86 converts: through int32 or int64, whose least value stands for NaN and for all that does not fit."""
    through = int64 if dtype.itemsize == 8 or dtype is uint32 else int32
    least = float(integer_range(through)[0])
    signed = where(abs(x) < -least, x, least).to(through).to(dtype)
    if dtype is not uint64:
        return signed
    upper_half = (x >= 2.0**63) & (x < 2.0**64)
    return where(upper_half, where(upper_half, x, 0).to(uint64), signed)


def _round_to_odd(x: Lanes) -> Lanes:
    """A float32 that rounds to the same float16 as the float64 `x`. LLVM would call a library for the direct way."""
    nearest = x.to(float32)
    back = nearest.to(float64)
    toward_zero = nearest.bits() - (abs(back) > abs(x)).to(int32)
    return (toward_zero | back.differs(x).to(int32)).view(float32)


def _half_type(width: int) -> ir.Type:
    return ir.VectorType(ir.HalfType(), width) if width else ir.HalfType()


def _from_half(x: Lanes) -> Lanes:
    builder = emit.builder()
    if piece := half_piece_width(x.width):  # the fence keeps LLVM from joining the pieces first
        return Pieces([intrinsic("arithmetic.fence", _from_half(half)) for half in x.split(piece)])
    if target().converts_half:
        half = builder.bitcast(x.value, _half_type(x.width))
        return Lanes(builder.fpext(half, llvm_type(float32, x.width)), float32, x.width)
    bits = x.view(uint16).to(int32)
    magnitude = bits & 0x7FFF
    normal = (magnitude << 13) + where(magnitude >= 0x7C00, 224 << 23, 112 << 23).to(int32)  # rebias the exponent
    subnormal = (magnitude.to(float32) * 2.0**-24).bits()
    return (where(magnitude < 0x400, subnormal, normal) | ((bits ^ magnitude) << 16)).view(float32)


def _to_half(x: Lanes) -> Lanes:
    builder = emit.builder()
    if piece := half_piece_width(x.width):
        return Pieces([_to_half(wide) for wide in x.split(piece)])
    if target().converts_half:
        half = builder.fptrunc(x.value, _half_type(x.width))
        return Lanes(builder.bitcast(half, llvm_type(float16, x.width)), float16, x.width)
    size = abs(x)
    bits = size.bits()
    normal = (bits - (112 << 23) + 0xFFF + ((bits >> 13) & 1)) >> 13  # rebias, and round to nearest even
    subnormal = (size + 0.5).bits() - (126 << 23)  # floats near 0.5 are 2^-24 apart, as subnormal halves are
    finite = where(size < 2.0**-14, subnormal, normal)
    magnitude = where(size < 65520.0, finite, where(size.differs(size), ((bits >> 13) & 0x3FF) | 0x7E00, 0x7C00))
    return (magnitude | ((x.bits() >> 16) & 0x8000)).to(int16).view(float16)
