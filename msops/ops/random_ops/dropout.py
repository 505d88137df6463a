"""Dropout. The mask follows from the key, so the backward pass draws it again and nothing is stored."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from msops.compiler.terms import Lowering, Map, Term, compute, copy
from msops.dtype import bool_, float32, float64
from msops.errors import complaint
from msops.graph.types import TensorType, result_type, tensor_type
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.arguments import probability
from msops.ops.random_ops.drawing import Seeded
from msops.ops.random_ops.streams import next_key, own_stream, random_bits
from msops.ops.tape import Call

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


class Dropout(Seeded):
    """`Dropout(keep_prob)(x)` gives the result of `dropout`, and a mask of ones and zeros in the dtype of `x`.

    The attribute says whether there is a mask. The operands are `x`, a key, and the probability of keeping.
    """

    #: The rank that it takes, if it drops whole channels
    rank: ClassVar[int] = 0

    def __init__(self, keep_prob: float = 0.5, Seed0: int = 0, Seed1: int = 0) -> None:
        self.keep_prob = probability(self.name, "keep_prob", keep_prob)
        if not self.keep_prob and not self.rank:
            raise ValueError(complaint(self.name, "keep_prob", "in (0, 1]", keep_prob))
        self.Seed0, self.Seed1 = Seed0, Seed1
        self._stream = own_stream(self.name, Seed0=Seed0, Seed1=Seed1)

    def __call__(self, x: Tensor) -> tuple[Tensor, Tensor]:
        output, mask = apply(type(self), True, x, self._key(), self.keep_prob)
        return output, mask

    @classmethod
    def infer(cls, has_mask: bool, x: TensorType, *scalars: TensorType) -> TensorType | tuple[TensorType, ...]:
        checks.tensor(cls.name, "x", x)
        if x.dtype.kind not in ("iuf" if cls.rank else "f"):
            raise TypeError(complaint(cls.name, "x", "of a floating type", x.dtype))
        if cls.rank and len(x.shape) != cls.rank:
            raise ValueError(complaint(cls.name, "x", f"of rank {cls.rank}", x.shape))
        output = result_type(x.dtype, x.shape, [x])
        return (output, result_type(bool_ if cls.rank else x.dtype, x.shape, [x])) if has_mask else output

    @classmethod
    def lower(cls, at: Lowering, x: Term, key: Term, keep: Term) -> Term | tuple[Term, ...]:
        shape, dtype = x.type.shape, x.type.dtype
        drawn = tensor_type(bool_, shape[:2] + (1,) * (len(shape) - 2)) if cls.rank else at.type
        # With 52 bits, the threshold is exact for a probability of 1.
        formula = "({0} >> 12).to(dtype.int64) < ({1} * 2.0**52).to(dtype.int64)"
        kept = Map(result_type(bool_, drawn.shape, [drawn]), formula, random_bits(drawn, key), keep, itemsize=8)
        working = float32 if dtype.kind == "f" and dtype is not float64 else float64
        formula = f"where({{0}}, (1 / {{1}}).to(dtype.{working.name}), 0)"
        factor = Map(result_type(working, drawn.shape, [drawn]), formula, kept, keep)
        output = compute(at.type, "{0} * {1}", [x, factor], working)
        return (output, copy(at.node.results[1].type, kept)) if at.attrs else output

    @classmethod
    def backward(cls, call: Call, grad: Tensor, *of_mask: Tensor) -> tuple[Tensor, None, None]:  # type: ignore[override]
        return apply(cls, False, grad, *call.operands[1:]), None, None


def dropout(input: Tensor, p: float = 0.5, training: bool = True, seed: int | None = None) -> Tensor:
    """Multiply each element by 0 with the probability `p`, and else by `1 / (1 - p)`. Unless `training`, give `input`.

    >>> sorted(set(ops.dropout(Tensor([1.0] * 100), 0.5).tolist()))
    [0.0, 2.0]
    """
    if training is not True and not checks.flag("dropout", "training", training):
        return input
    if not (type(p) is float and 0 <= p < 1) and (p := probability("dropout", "p", p)) == 1:
        raise ValueError(complaint("dropout", "p", "in [0, 1)", p))
    return apply(Dropout, False, input, next_key("dropout", seed), 1 - p)


class Dropout2D(Dropout):
    """`Dropout2D(keep_prob)(x)` gives the result of `dropout2d`, and a bool mask of the same shape."""

    rank = 4

    def __init__(self, keep_prob: float = 0.5) -> None:
        super().__init__(keep_prob)


def dropout2d(input: Tensor, p: float = 0.5, training: bool = True) -> Tensor:
    """`dropout` of whole channels of an (N, C, H, W) tensor. `p` may be 1.

    >>> ops.dropout2d(Tensor([[[[1.0, 1.0]]]]), 0.5).sum().item() in (0.0, 4.0)
    True
    """
    if not checks.flag("dropout2d", "training", training):
        return input
    return apply(Dropout2D, False, input, next_key(), 1 - probability("dropout2d", "p", p))
