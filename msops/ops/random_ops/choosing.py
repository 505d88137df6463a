"""Random choices: among classes, of an order, and of 0 or 1."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from msops.compiler.tasks.checking import Checked
from msops.compiler.tasks.permutation import Shuffled
from msops.compiler.tasks.reductions import Positions
from msops.compiler.terms import Lowering, Term, compute
from msops.dtype import Type, bool_, float32, float64, int32, int64, integer_range, pytype_to_dtype
from msops.errors import complaint
from msops.graph.types import TensorType, result_type, tensor_type
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.arguments import probability, shape_of, whole_number
from msops.ops.math_ops.base import mapped
from msops.ops.primitive import Primitive
from msops.ops.random_ops.drawing import Distribution, Seeded, UniformReal
from msops.ops.random_ops.streams import fractions, next_key, own_stream, random_bits
from msops.ops.recording import Operand
from msops.ops.sort_ops.searching import searchsorted
from msops.ops.sort_ops.sorting import topk

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


class Limits(NamedTuple):
    op: str
    argument: str
    expected: str
    holds: str  # a formula


_WEIGHTS = Limits("Multinomial", "input", "finite weights of 0 or more", "({0} >= 0) & maths.isfinite({0})")
_TOTALS = Limits("Multinomial", "input", "weights with a positive, finite sum", "({0} > 0) & maths.isfinite({0})")
_CHANCES = Limits("bernoulli", "p", "in [0, 1]", "({0} >= 0) & ({0} <= 1)")


class Within(Primitive):
    """A float64 copy of a tensor, which must be within some `Limits`."""

    can_fail = True
    backward = None

    @staticmethod
    def infer(limits: Limits, x: TensorType) -> TensorType:
        checks.kind(limits.op, limits.argument, x, "iuf")
        return result_type(float64, x.shape, [x])

    @staticmethod
    def lower(at: Lowering, x: Term) -> Term:
        x = compute(at.type, "{0}", [x], float64)
        op, argument, expected, holds = at.attrs
        return Checked(
            x, at.fault(x, lambda value: ValueError(complaint(op, argument, expected, value))), f"~({holds})"
        )


def _choose(x: Tensor, count: Any, replacement: bool, key: int) -> Tensor:
    op = "Multinomial"
    if len(shape_of(op, "input", x)) not in (1, 2) or not x.shape[-1]:
        raise ValueError(complaint(op, "input", "of one or two axes, with some classes", f"the shape {x.shape}"))
    count, most = whole_number(op, "num_samples", count), math.inf if replacement else x.shape[-1]
    if not 0 <= count <= most:
        raise ValueError(complaint(op, "num_samples", f"from 0 to {most}", count))
    weights: Tensor = apply(Within, _WEIGHTS, x)
    if not replacement:  # the classes whose exponential clocks ring first. Those without weight come last.
        times = apply(UniformReal, (x.shape, float64), key, -1.0, 1.0).log().abs()
        return topk(weights / (times + 1e-300), count)[1]
    bounds = weights.cumsum(-1)
    shares = apply(UniformReal, ((*x.shape[:-1], count), float64), key, 1.0, 0.0)
    return searchsorted(bounds[..., :-1], shares * apply(Within, _TOTALS, bounds[..., -1:]), right=True)


class Multinomial(Seeded):
    """`Multinomial(seed, seed2, dtype)(x, num_samples)` is `multinomial` with replacement, as int32 or int64."""

    def __init__(self, seed: int = 0, seed2: int = 0, dtype: Any = int32) -> None:
        super().__init__(seed, seed2)
        self.dtype = pytype_to_dtype(dtype)
        if self.dtype not in (int32, int64):
            raise TypeError(complaint(self.name, "dtype", "Int32 or Int64", self.dtype))

    def __call__(self, x: Tensor, num_samples: int) -> Tensor:
        return _choose(x, num_samples, True, self._key()).astype(self.dtype, copy=False)


def multinomial(input: Tensor, num_samples: int, replacement: bool = True, seed: int | None = None) -> Tensor:
    """For a vector of weights, or each row of a matrix, int32 indices that are drawn in proportion to them.

    >>> ops.multinomial(Tensor([0.0, 2.0, 0.0]), 3).tolist()
    [1, 1, 1]
    """
    replacement = checks.flag("multinomial", "replacement", replacement)
    return _choose(input, num_samples, replacement, next_key("multinomial", seed)).astype(int32, copy=False)


class _Permutation(Primitive):
    """The attributes are the count and the dtype, and the operand is the key."""

    backward = None

    @staticmethod
    def infer(attrs: tuple[int, Type], key: TensorType) -> TensorType:
        count, dtype = attrs
        if dtype.kind == "b":
            raise TypeError(complaint("randperm", "dtype", "an integer or floating type", dtype))
        most = 2 ** (np.finfo(dtype.numpy).nmant + 1) if dtype.kind == "f" else integer_range(dtype)[1]
        if not 0 <= count <= most + 1:
            raise ValueError(complaint("randperm", "n", f"from 0 to {most + 1}, for {dtype}", count))
        return tensor_type(dtype, (count,))

    @staticmethod
    def lower(at: Lowering, key: Term) -> Term:
        whole = tensor_type(int64, at.type.shape)
        shares = fractions(random_bits(whole, key), float64)  # at most 1 - 2^-53, so no product rounds up to i + 1
        return Shuffled(whole, compute(whole, "{0} * ({1} + 1)", [shares, Positions(whole, (1,))], float64))


def randperm(n: Tensor | int, seed: int = 0, offset: int = 0, dtype: Any = int64) -> Tensor:
    """The integers below `n` in a random order. A `seed` or an `offset` above 0 fixes that order.

    >>> sorted(ops.randperm(4).tolist())
    [0, 1, 2, 3]
    """
    attrs = whole_number("randperm", "n", n), pytype_to_dtype(dtype)
    is_plain = type(seed) is type(offset) is int and not (seed or offset)
    stream = None if is_plain else own_stream("randperm", seed=0 if seed == -1 else seed, offset=offset)
    return apply(_Permutation, attrs, stream.key() if stream else next_key())


class _Toss(Distribution):
    """The operands are the key and the chances."""

    @staticmethod
    def lower(at: Lowering, key: Term, chances: Term) -> Term:
        shares = fractions(random_bits(at.type, key), float32)
        tested = float64 if chances.type.dtype is float64 and not chances.type.scalar_kind else float32
        return mapped(result_type(bool_, at.type.shape), "{0} < {1}", [shares, chances], 0.01, tested)


def bernoulli(input: Tensor, p: Tensor | float = 0.5, seed: int | None = None) -> Tensor:
    """Ones with the probability `p`, and else zeros, in the shape and dtype of `input`. A Tensor `p` broadcasts.

    >>> ops.bernoulli(Tensor([7, 7]), Tensor([0.0, 1.0])).tolist()
    [0, 1]
    """
    shape = shape_of("bernoulli", "input", input)
    chances = (
        apply(Within, _CHANCES, p).broadcast_to(shape) if isinstance(p, Operand) else probability("bernoulli", "p", p)
    )
    return apply(_Toss, (shape, input.dtype), next_key("bernoulli", None if seed == -1 else seed), chances)
