"""Tensors of random numbers."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from msops.compiler.terms import Lowering, Map, Term, compute
from msops.dtype import Type, float32, float64, int32, int64, integer_range, pytype_to_dtype
from msops.errors import complaint
from msops.graph.types import Shape, TensorType, result_type
from msops.kernels import source
from msops.ops import arguments
from msops.ops.applying import apply
from msops.ops.arguments import shape_of, whole_number
from msops.ops.primitive import Primitive
from msops.ops.random_ops.streams import fractions, next_key, own_stream, random_bits
from msops.ops.recording import Operand
from msops.ops.shape_ops.base import new_type

if TYPE_CHECKING:
    from msops.ops.tensor import Ints, Tensor

#: Taylor's series for sin(pi t) / t in t^2, the highest power first. It is within 1e-7 for |t| <= 1/2.
_SINE = tuple([(-1) ** k * math.pi ** (2 * k + 1) / math.factorial(2 * k + 1) for k in range(5, -1, -1)])


class Seeded(Primitive):
    """A random operator. If a seed is not 0, the instance has a sequence of its own, which `set_seed` leaves alone."""

    backward = None

    def __init__(self, seed: int = 0, seed2: int = 0) -> None:
        self.seed, self.seed2 = seed, seed2
        self._stream = own_stream(self.name, seed=seed, seed2=seed2)

    def _key(self) -> int:
        return next_key() if self._stream is None else self._stream.key()


class Distribution(Seeded):
    """The attributes are the shape and the dtype. The operands are a key, and a scale and a shift for the numbers."""

    @classmethod
    def infer(cls, attrs: tuple[Shape, Type], *scalars: TensorType) -> TensorType:
        return new_type(cls.name, attrs[1], attrs[0])


class UniformReal(Distribution):
    """`UniformReal(seed, seed2)(shape)` gives float32 numbers in [0, 1)."""

    def __call__(self, shape: Ints) -> Tensor:
        return _standard(UniformReal, shape, float32, self._key())

    @staticmethod
    def lower(at: Lowering, key: Term, scale: Term, shift: Term) -> Term:
        numbers = fractions(random_bits(at.type, key), at.type.dtype)
        return compute(at.type, "{0} * {1} + {2}", [numbers, scale, shift], numbers.type.dtype)


class StandardNormal(Distribution):
    """`StandardNormal(seed, seed2)(shape)` gives normal float32 numbers of mean 0 and variance 1."""

    def __call__(self, shape: Ints) -> Tensor:
        return _standard(StandardNormal, shape, float32, self._key())

    @staticmethod
    def lower(at: Lowering, key: Term, scale: Term, shift: Term) -> Term:
        """Box and Muller's method, with half of the bits for the radius and half for the angle."""
        bits, type = random_bits(at.type, key), result_type(float32, at.type.shape)
        above_zero = "(({0} >> 33).to(dtype.int32).to(dtype.float32) + 0.5) * 2.0**-31"
        radius = Map(type, f"maths.sqrt(-2 * maths.log({above_zero}))", bits, cost=0.25)
        turn = Map(type, "{0}.to(dtype.int32).to(dtype.float32) * 2.0**-32", bits)
        numbers = Map(type, f"{{0}} * {{1}} * maths.polynomial({{1}} * {{1}}, {_SINE})", radius, turn, cost=0.05)
        working = float64 if at.type.dtype is float64 else float32
        return compute(at.type, "{0} * {1} + {2}", [numbers, scale, shift], working)


class UniformInt(Distribution):
    """`UniformInt(seed, seed2)(shape, minval, maxval)` gives int32 numbers in [minval, maxval)."""

    def __call__(self, shape: Ints, minval: Tensor | int, maxval: Tensor | int) -> Tensor:
        return _integers(self.name, shape, minval, maxval, int32, self._key())

    @staticmethod
    def lower(at: Lowering, key: Term, count: Term, low: Term) -> Term:
        """The top word of the product of 64 random bits and a count of at most 2^32."""
        size = "{1}.to(dtype.uint64)"
        picked = f"((({{0}} >> 32) * {size} + (({{0}} & 0xFFFFFFFF) * {size} >> 32)) >> 32).to(dtype.int64)"
        formula = source.cast(f"{picked} + {{2}}", int64, at.type.dtype)
        return Map(at.type, formula, random_bits(at.type, key), count, low, itemsize=8, cost=0.1)


def _standard(op: type[Distribution], shape: Any, dtype: Any, key: int) -> Tensor:
    if dtype is not float32 and (dtype := pytype_to_dtype(float32 if dtype is None else dtype)).kind != "f":
        raise ValueError(complaint(op.name, "dtype", "a floating type", dtype))
    return apply(op, (arguments.integers(op.name, "shape", shape), dtype), key, 1.0, 0.0)


def _integers(op: str, shape: Any, low: Any, high: Any, dtype: Any, key: int) -> Tensor:
    if (dtype := pytype_to_dtype(dtype)).kind not in "iu":
        raise ValueError(complaint(op, "dtype", "an integer type", dtype))
    low, high = whole_number(op, "minval", low), whole_number(op, "maxval", high)
    least, most = integer_range(dtype)
    if not (least <= low < high <= min(most + 1, 2**63) and high - low <= 2**32):
        raise ValueError(complaint(op, "[minval, maxval)", f"from 1 to 2**32 numbers of {dtype}", f"[{low}, {high})"))
    return apply(UniformInt, (arguments.integers(op, "shape", shape), dtype), key, high - low, low)


def rand(*size: Ints, dtype: Any = None, seed: int | None = None) -> Tensor:
    """Uniform numbers in [0, 1), float32 by default. Without a size there is one, of the shape (1,).

    A `seed` gives the function a sequence of its own, which is the same in every run.

    >>> ops.rand(2, 3).shape
    (2, 3)
    """
    return _standard(UniformReal, arguments.spread(size or (1,)), dtype, next_key("rand", seed))


def rand_like(input: Tensor, seed: int | None = None, *, dtype: Any = None) -> Tensor:
    """`rand` in the shape of `input`, and by default in its dtype.

    >>> ops.rand_like(Tensor([1.0, 2.0], msops.float16)).dtype
    msops.float16
    """
    return _standard(
        UniformReal, shape_of("rand_like", "input", input), dtype or input.dtype, next_key("rand_like", seed)
    )


def randn(*size: Ints, dtype: Any = None, seed: int | None = None) -> Tensor:
    """Normal numbers of mean 0 and variance 1, with the precision of float32. See `rand`.

    >>> abs(ops.randn(10000).mean().item()) < 0.1
    True
    """
    return _standard(StandardNormal, arguments.spread(size or (1,)), dtype, next_key("randn", seed))


def randn_like(input: Tensor, seed: int | None = None, *, dtype: Any = None) -> Tensor:
    """`randn` in the shape of `input`. As in MindSpore, it is float32 by default.

    >>> ops.randn_like(Tensor([1, 2])).dtype
    msops.float32
    """
    return _standard(StandardNormal, shape_of("randn_like", "input", input), dtype, next_key("randn_like", seed))


def standard_normal(shape: Ints, seed: int | None = None) -> Tensor:
    """See `randn`.

    >>> ops.standard_normal((2, 3)).shape
    (2, 3)
    """
    return _standard(StandardNormal, shape, float32, next_key("standard_normal", seed))


def normal(shape: Ints, mean: Tensor | float, stddev: Tensor | float, seed: int | None = None) -> Tensor:
    """`randn(shape) * stddev + mean`, which broadcast.

    >>> ops.normal((2,), 5.0, 0.0).tolist()
    [5.0, 5.0]
    """
    if type(mean) is float and type(stddev) is float:
        attrs = arguments.integers("normal", "shape", shape), float32
        return apply(StandardNormal, attrs, next_key("normal", seed), stddev, mean)
    return _standard(StandardNormal, shape, float32, next_key("normal", seed)) * stddev + mean


def uniform(
    shape: Ints, minval: Tensor | float, maxval: Tensor | float, seed: int | None = None, dtype: Any = float32
) -> Tensor:
    """Uniform numbers from `minval` up to `maxval`. The bounds broadcast for floats, and are single for integers.

    >>> ops.uniform((2,), Tensor(3, msops.int32), Tensor(4, msops.int32), dtype=msops.int32).tolist()
    [3, 3]
    """
    dtype = pytype_to_dtype(dtype)
    for name, bound in ("minval", minval), ("maxval", maxval):
        if isinstance(bound, Operand) and bound.dtype is not dtype:
            raise TypeError(complaint("uniform", name, f"of the dtype {dtype}", bound.dtype))
    if dtype.kind != "f":
        return _integers("uniform", shape, minval, maxval, dtype, next_key("uniform", seed))
    return _standard(UniformReal, shape, dtype, next_key("uniform", seed)) * (maxval - minval) + minval


def randint(low: int, high: int, size: Ints, seed: int | None = None, *, dtype: Any = None) -> Tensor:
    """Uniform integers in [low, high), int64 by default. The range may have up to 2**32 of them.

    >>> ops.randint(4, 5, (3,)).tolist()
    [4, 4, 4]
    """
    return _integers("randint", size, low, high, dtype or int64, next_key("randint", seed))


def randint_like(input: Tensor, low: int, high: int, seed: int | None = None, *, dtype: Any = None) -> Tensor:
    """`randint` in the shape of `input`, and by default in its dtype.

    >>> ops.randint_like(Tensor([7, 8]), 4, 5).tolist()
    [4, 4]
    """
    shape = shape_of("randint_like", "input", input)
    return _integers("randint_like", shape, low, high, dtype or input.dtype, next_key("randint_like", seed))
