"""The parts of a float, and the exact steps that the other functions are built from."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from msops import dtype as dtypes
from msops.kernels.jit import emit
from msops.kernels.jit.emit import I8, I32
from msops.kernels.jit.lanes import Lanes, constant, fma, intrinsic, unify, where
from msops.kernels.target import register_width, target


def mantissa_bits(x: Lanes) -> int:
    return int(np.finfo(x.dtype.numpy).nmant)


def exponent_bias(x: Lanes) -> int:
    return int(np.finfo(x.dtype.numpy).maxexp) - 1


def rounder(x: Lanes) -> float:
    """Adding this rounds to a whole number, and leaves that number in the low bits."""
    return 1.5 * 2.0 ** mantissa_bits(x)


def unsigned_bits(x: Lanes) -> Lanes:
    return x.view(dtypes.of("u", x.dtype.itemsize))


def like(x: Lanes, value: float) -> Lanes:
    return constant(value, x.dtype, x.width)


def pieces(value: Fraction, *bits: int) -> list[float]:
    """Floats with so many significant bits each, whose sum is ever closer to `value`."""
    parts = []
    for count in bits:
        unit = Fraction(2) ** (math.frexp(value)[1] - count)
        parts.append(round(value / unit) * unit)
        value -= parts[-1]
    return [float(part) for part in parts]


def polynomial(x: Lanes, coefficients: Mapping[int, Sequence[float]] | Sequence[float]) -> Lanes:
    """Horner's rule, highest power first. A mapping has the coefficients for each size of float."""
    first, *rest = coefficients[x.dtype.itemsize] if isinstance(coefficients, Mapping) else coefficients
    result = like(x, first)
    for coefficient in rest:
        result = fma(result, x, coefficient)
    return result


def isnan(x: Lanes) -> Lanes:
    return x.differs(x)


def isinf(x: Lanes) -> Lanes:
    return abs(x).equals(math.inf)


def isfinite(x: Lanes) -> Lanes:
    return abs(x) < math.inf


def sqrt(x: Lanes) -> Lanes:
    return intrinsic("sqrt", x)


def copysign(size: Any, sign: Lanes) -> Lanes:
    return intrinsic("copysign", size, sign)


def exact_sum(large: Lanes, small: Lanes) -> tuple[Lanes, Lanes]:
    """The rounded sum and what the rounding lost. `large` is zero, or at least as large as `small`."""
    total = large + small
    return total, small - (total - large)


def exact_product(a: Lanes, b: Any) -> tuple[Lanes, Lanes]:
    """The rounded product and what the rounding lost. Without FMA, half-length factors multiply exactly (Dekker)."""
    a, b = unify(a, b)
    product = a * b
    if target().fma:
        return product, fma(a, b, -product)
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    return product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low


def _halves(x: Lanes) -> tuple[Lanes, Lanes]:
    spread = x * (2.0 ** (mantissa_bits(x) // 2 + 1) + 1)
    high = spread - (spread - x)
    return high, x - high


def fills_avx512(x: Lanes) -> bool:
    """Whether `x` is 1, 2, 4... whole AVX-512 registers."""
    return target().avx512 and x.width >= register_width(x.dtype) and x.width.bit_count() == 1


def avx512(instruction: str, *operands: Lanes, immediate: int | None = None) -> Lanes:
    """An instruction that LLVM has no portable name for, on one register after another."""
    builder, x = emit.builder(), operands[0]
    if x.width > register_width(x.dtype):
        halves = []
        for lanes in (range(x.width // 2), range(x.width // 2, x.width)):
            values = [builder.shuffle_vector(y.value, y.value, emit.indices(lanes)) for y in operands]
            parts = [Lanes(value, x.dtype, len(lanes)) for value in values]
            halves.append(avx512(instruction, *parts, immediate=immediate).value)
        return x.holding(builder.shuffle_vector(halves[0], halves[1], emit.indices(range(x.width))))
    form, every_lane = ("ps", constant(-1, dtypes.int16).value) if x.dtype.itemsize == 4 else ("pd", I8(-1))
    arguments = [y.value for y in operands] + ([] if immediate is None else [I32(immediate)])
    name, usual_rounding = f"llvm.x86.avx512.mask.{instruction}.{form}.512", I32(4)
    return x.holding(emit.call(name, x.value.type, *arguments, x.value, every_lane, usual_rounding))


def power_of_two(biased: Lanes) -> Lanes:
    """The float whose exponent field is in the low bits of `biased`."""
    dtype = dtypes.of("f", biased.dtype.itemsize)
    return (unsigned_bits(biased) << int(np.finfo(dtype.numpy).nmant)).view(dtype)


def ldexp(x: Lanes, n: Lanes) -> Lanes:
    """`x * 2^n`, rounded once, for `x` near 1 and a whole `n` within twice the range of exponents."""
    if fills_avx512(x):
        return avx512("scalef", x, n)
    both = unsigned_bits(n + (rounder(x) + 2 * exponent_bias(x)))
    half = both >> 1
    return x * power_of_two(half) * power_of_two(both - half)


def split_exponent(x: Lanes) -> tuple[Lanes, Lanes]:
    """n and m with x = 2^n m and m in [0.75, 1.5), for a positive finite `x`, which may be subnormal."""
    if fills_avx512(x):
        m = avx512("getmant", x, immediate=3)
        n = avx512("getexp", x)
        return where(m < 1, n + 1, n), m
    bits, bias = mantissa_bits(x), exponent_bias(x)
    subnormal = x < 2.0 ** (1 - bias)
    moved = unsigned_bits(where(subnormal, x * 2.0**bits, x)) + (1 << bits - 1)  # from 1.5 up, it carries
    m = ((moved & (1 << bits) - 1) + unsigned_bits(like(x, 0.75))).view(x.dtype)
    field = ((moved >> bits) | unsigned_bits(like(x, rounder(x)))).view(x.dtype)
    return field - where(subnormal, like(x, rounder(x) + bias + bits), rounder(x) + bias), m


def hypot(x: Lanes, y: Lanes) -> Lanes:
    """Sides whose squares could leave the normal range are scaled by a power of two. Infinity beats NaN, as in C."""
    reach, factor = 2.0 ** (exponent_bias(x) * 2 // 5), 2.0 ** (exponent_bias(x) * 7 // 10)
    size = abs(x) + abs(y)
    is_huge, is_tiny = size > reach, size < 1 / reach
    scale = where(is_huge, 1 / factor, where(is_tiny, factor, like(x, 1)))
    back = where(is_huge, factor, where(is_tiny, 1 / factor, like(x, 1)))
    a, b = x * scale, y * scale
    return where(isinf(x) | isinf(y), math.inf, sqrt(fma(a, a, b * b)) * back)
