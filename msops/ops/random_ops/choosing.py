"""Random choices among classes."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from msops.compiler.tasks.checking import Checked
from msops.compiler.terms import Lowering, Term, compute
from msops.dtype import float64, int32, int64, pytype_to_dtype
from msops.errors import complaint
from msops.graph.types import TensorType, result_type
from msops.ops import checks
from msops.ops.applying import apply, apply_many
from msops.ops.primitive import Primitive
from msops.ops.random_ops.drawing import Seeded, UniformReal
from msops.ops.random_ops.streams import next_key
from msops.ops.recording import Operand
from msops.ops.sort_ops.searching import searchsorted
from msops.ops.sort_ops.sorting import topk

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


class Weights(Primitive):
    """A float64 copy. The attribute says whether it holds totals, which must be positive, and not merely 0 or more."""

    can_fail = True
    backward = None

    @staticmethod
    def infer(are_totals: bool, x: TensorType) -> TensorType:
        checks.kind("Multinomial", "input", x, "iuf")
        return result_type(float64, x.shape, [x])

    @staticmethod
    def lower(at: Lowering, x: Term) -> Term:
        x = compute(at.type, "{0}", [x], float64)
        expected = "weights with a positive, finite sum" if at.attrs else "finite weights of 0 or more"
        fault = at.fault(x, lambda value: ValueError(complaint("Multinomial", "input", expected, value)))
        return Checked(x, fault, f"~(({{0}} {'>' if at.attrs else '>='} 0) & maths.isfinite({{0}}))")


def _choose(x: Tensor, count: Any, replacement: bool, key: int) -> Tensor:
    op = "Multinomial"
    if not isinstance(x, Operand):
        raise TypeError(complaint(op, "input", "a Tensor", checks.describe(x)))
    if x.ndim not in (1, 2) or not x.shape[-1]:
        raise ValueError(complaint(op, "input", "of one or two axes, with some classes", f"the shape {x.shape}"))
    count, most = checks.integer(op, "num_samples", count), math.inf if replacement else x.shape[-1]
    if not 0 <= count <= most:
        raise ValueError(complaint(op, "num_samples", f"from 0 to {most}", count))
    weights: Tensor = apply(Weights, False, x)
    if not replacement:  # the classes whose exponential clocks ring first. Those without weight come last.
        times = apply_many(UniformReal, (x.shape, float64), key, -1.0, 1.0).log().abs()
        return topk(weights / (times + 1e-300), count)[1]
    bounds = weights.cumsum(-1)
    shares = apply_many(UniformReal, ((*x.shape[:-1], count), float64), key, 1.0, 0.0)
    return searchsorted(bounds[..., :-1], shares * apply(Weights, True, bounds[..., -1:]), right=True)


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
