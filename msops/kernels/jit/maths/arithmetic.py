"""Comparison, rounding and division, for integers and floats. All are exact, and defined for every input."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from msops.dtype import bool_, float32, float64, int32, integer_range, uint8, uint16, uint64
from msops.kernels.jit.lanes import Lanes, anywhere, choose, fma, greater, intrinsic, lesser, repeat_while, unify, where
from msops.kernels.jit.maths.floats import copysign, isfinite, isnan, like, mantissa_bits, rounder
from msops.kernels.target import target

_COMPARISONS: dict[str, Callable[[Lanes, Any], Lanes]] = {
    "==": Lanes.equals,
    "!=": Lanes.differs,
    "<": Lanes.__lt__,
    "<=": Lanes.__le__,
    ">": Lanes.__gt__,
    ">=": Lanes.__ge__,
}


def compare(x: Lanes, symbol: str, y: Lanes) -> Lanes:
    """Operands of different dtypes are integers, and a float among them is one that 64 bits cannot hold.

    The comparison runs in the narrower dtype. Where the wider does not fit that, 0 or 2 is compared with 1.
    """
    holds = _COMPARISONS[symbol]
    if x.dtype is y.dtype:
        return holds(x, y)
    x, y = (z.to(uint8) if z.dtype is bool_ else z for z in (x, y))
    narrow, wide = sorted((x, y), key=lambda z: (z.dtype.kind == "f", z.dtype.itemsize))
    if wide.dtype.kind == "f":
        return holds(like(y, 0), y) if wide is y else holds(x, 0)
    (low, high), (least, most) = integer_range(narrow.dtype), integer_range(wide.dtype)
    fits = (wide >= max(low, least)) & (wide <= min(high, most))
    ours, theirs = where(fits, narrow, 1), where(fits, wide, where(wide > 0, like(wide, 2), 0)).to(narrow.dtype)
    return holds(ours, theirs) if wide is y else holds(theirs, ours)


def maximum(x: Lanes, y: Lanes) -> Lanes:
    return _unless_nan(x, greater(x, y))


def minimum(x: Lanes, y: Lanes) -> Lanes:
    return _unless_nan(x, lesser(x, y))


def _unless_nan(x: Lanes, extreme: Lanes) -> Lanes:
    """Without the fence, LLVM would merge the two conditions, and lose the CPU's own minimum and maximum."""
    return where(isnan(x), x, intrinsic("arithmetic.fence", extreme)) if x.dtype in (float32, float64) else extreme


def share(grad: Lanes, x: Lanes, y: Lanes) -> Lanes:
    """What `x` gets of the gradient of `maximum(x, y)`: half in a tie, and all unless it is the lesser."""
    return where(x.equals(y), grad * 0.5, where(x < y, 0, grad))


def sign(x: Lanes) -> Lanes:
    return where(x > 0, 1, where(x < 0, -1, abs(x)))


def _whole(instruction: str, x: Lanes, from_nearest: Callable[[Lanes], Lanes]) -> Lanes:
    """SSE2 cannot round, and LLVM would call a library. There, an addition pushes the fraction out."""
    if x.dtype.kind != "f":
        return x
    if target().avx2 or target().is_arm:
        # Without the fence, LLVM would round a float16 in its own type, one element at a time.
        return intrinsic(instruction, intrinsic("arithmetic.fence", x))
    limit = 2.0 ** mantissa_bits(x)
    nearest = where(abs(x) < limit, copysign(abs(x) + limit - limit, x), x)
    return copysign(from_nearest(nearest), x)


def rint(x: Lanes) -> Lanes:
    return _whole("rint", x, lambda n: n)


def floor(x: Lanes) -> Lanes:
    return _whole("floor", x, lambda n: where(n > x, n - 1, n))


def ceil(x: Lanes) -> Lanes:
    return _whole("ceil", x, lambda n: where(n < x, n + 1, n))


def trunc(x: Lanes) -> Lanes:
    return _whole("trunc", x, lambda n: where(abs(n) > abs(x), abs(n) - 1, n))


def round_decimals(x: Lanes, decimals: int) -> Lanes:
    scale = float(10 ** abs(decimals))
    if decimals < 0:
        return rint(x / scale) * scale
    scaled = x * scale
    return where(isfinite(scaled), rint(scaled) / scale, x)


def divide(x: Lanes, y: Lanes) -> Lanes:
    """Integers round toward zero. x / 0 is the dtype's limit with the sign of x, and the least value over -1 wraps."""
    if x.dtype.kind == "f":
        return x / y
    trivial = y.equals(0) | y.equals(-1) if x.dtype.kind == "i" else y.equals(0)  # the CPU would trap
    return where(trivial, where(y.equals(0), _over_zero(x), -x), _quotient(x, where(trivial, 1, y)))


def divide_whole(x: Lanes, y: Lanes) -> Lanes:
    """`x / y` for whole numbers of at most 16 bits, as pixels are, and one number `y`. It spares the divider.

    With a correctly rounded inverse, one correction rounds the quotient correctly, unless it overflows or underflows.
    """
    if not target().fma:
        return x / y

    def corrected() -> Lanes:
        estimate = x * inverse
        return fma(fma(-estimate, y, x), inverse, estimate)

    inverse, size = 1 / y, abs(y[0])
    return choose((size > 2.0**-60) & (size < 2.0**60), corrected, lambda: x / y)


def _over_zero(x: Lanes) -> Lanes:
    least, most = integer_range(x.dtype)
    return where(x > 0, most, where(x < 0, least, x))


def _floored_quotient(x: Lanes, y: Lanes) -> Lanes:
    """For integers of at most 4 bytes. Anything where `y` is 0.

    (x + sign(y) / 2) / y has the same floor as x / y, and is further from a whole number than any rounding moves it.
    """
    if x.dtype is uint8:  # 16-bit lanes are enough for an estimate that is low by at most 1
        x, y = x.to(uint16), greater(y, 1).to(uint16)
        estimate = (x * (256 / y.to(float32)).to(int32).to(uint16)) >> 8
        return (estimate + (x - estimate * y >= y).to(uint16)).to(uint8)
    floating = float32 if x.dtype.itemsize <= 2 else float64
    inverse = 1 / y.to(floating)
    less_a_half = fma(x.to(floating), inverse, abs(inverse) * 0.5 - 0.5)
    return (less_a_half + rounder(inverse)).bits().to(x.dtype)


def _is_narrow(x: Lanes) -> bool:
    return x.dtype.kind != "f" and x.dtype.itemsize <= 4


def _quotient(x: Lanes, y: Lanes) -> Lanes:
    """No vector unit divides integers. A float inverse with bits to spare serves, and for a scalar is computed once.

    It is high by enough that a whole quotient never comes out lower, and by too little for another to become whole.
    """
    if x.dtype.itemsize <= 2:
        return (x.to(float32) * ((1 + 2.0**-20) / y.to(float32))).to(int32).to(x.dtype)
    if x.dtype.itemsize == 4:
        return (x.to(float64) * ((1 + 2.0**-40) / y.to(float64))).to(x.dtype)
    if not target().avx2:
        return x / y
    size = _wide_quotient(abs(x).view(uint64), abs(y).view(uint64)).view(x.dtype)
    return where((x ^ y) < 0, -size, size)


def _wide_quotient(x: Lanes, y: Lanes) -> Lanes:
    """For uint64. Each estimate is low by at most 2^-49 of itself, so two leave the quotient 1 short at most."""
    inverse = (1 - 2.0**-50) / y.to(float64)  # low by more than the four roundings of an estimate
    first = _whole_part(x.to(float64) * inverse)
    rest = x - first * y
    second = _whole_part(rest.to(float64) * inverse)
    return first + second + (rest - second * y >= y).to(uint64)


def _whole_part(x: Lanes) -> Lanes:
    """Of a float64 in the range of uint64. Only AVX-512 has an instruction for it."""
    if target().avx512:
        return x.to(uint64)
    bits = x.view(uint64)
    return where(x < 1, 0, ((bits << 11) | 1 << 63) >> ((1023 + 63 - (bits >> 52)) & 63))


def fmod(x: Lanes, y: Lanes) -> Lanes:
    """The remainder with the sign of `x`. For integers, x % 0 is 0."""
    x, y = unify(x, y)
    if x.dtype.kind != "f":
        return where(y.equals(0), 0, x - divide(x, y) * y)
    size, step = abs(x), abs(y)
    defined = isfinite(x) & (step > 0)
    reducible = defined & (size >= step)

    def by_subtraction() -> Lanes:
        return _long_division(where(reducible, size, 0), where(reducible, step, 1))

    def by_one_fma() -> Lanes:
        rest = fma(-trunc(quotient), step, size)  # exact, but the quotient may have rounded up
        return where(rest < 0, rest + step, rest)

    if target().fma:
        quotient = size / step
        rest = choose(anywhere(reducible & (quotient >= 2.0 ** mantissa_bits(x))), by_subtraction, by_one_fma)
    else:
        rest = by_subtraction()
    return where(reducible, copysign(rest, x), where(defined, x, math.nan))


def _long_division(size: Lanes, step: Lanes) -> Lanes:
    """The remainder, one bit of the quotient at a time. Floats within a factor of two subtract exactly."""
    (multiple,) = repeat_while(lambda m: m + m <= size, lambda m: [where(m + m <= size, m + m, m)], step)
    return repeat_while(
        lambda rest, m: rest >= step, lambda rest, m: [where(rest >= greater(m, step), rest - m, rest), m * 0.5],
        size, multiple,
    )[0]  # fmt: skip


def _overshoots(rest: Lanes, y: Lanes) -> Lanes:
    """Whether rounding toward zero gave a quotient above the floor."""
    return rest.differs(0) & ((rest < 0) ^ (y < 0))


def remainder(x: Lanes, y: Lanes) -> Lanes:
    """The remainder with the sign of `y`."""
    x, y = unify(x, y)
    if _is_narrow(x):
        return where(y.equals(0), 0, x - _floored_quotient(x, y) * y)
    rest = fmod(x, y)
    rest = where(_overshoots(rest, y), rest + y, rest)
    return copysign(rest, y) if x.dtype.kind == "f" else rest


def floor_divide(x: Lanes, y: Lanes) -> Lanes:
    """As in Python, it agrees with the remainder: 1 // 0.1 is 9, although 1 / 0.1 rounds to 10."""
    if _is_narrow(x):
        return where(y.equals(0), _over_zero(x), _floored_quotient(x, y))
    rest = fmod(x, y)
    quotient = divide(x - rest if x.dtype.kind == "f" else x, y)
    quotient = where(_overshoots(rest, y), quotient - 1, quotient)
    if x.dtype.kind != "f":
        return quotient
    whole, plain = floor(quotient), x / y
    return where(y.equals(0), plain, copysign(where(quotient - whole > 0.5, whole + 1, whole), plain))


def shift_left(x: Lanes, count: Lanes) -> Lanes:
    """The count is taken modulo the width, since LLVM leaves any other undefined."""
    return x << (count & 8 * x.dtype.itemsize - 1)


def shift_right(x: Lanes, count: Lanes) -> Lanes:
    return x >> (count & 8 * x.dtype.itemsize - 1)
