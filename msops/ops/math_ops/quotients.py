"""Division and remainders. The operands broadcast and promote, and may be scalars."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from msops.compiler.terms import Lowering, Term, before_widening
from msops.dtype import float32
from msops.errors import complaint
from msops.ops.applying import apply
from msops.ops.math_ops.base import Binary, FloatBinary, floating
from msops.ops.math_ops.slopes import Slope
from msops.ops.recording import Operand, this_thread

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


class Div(FloatBinary):
    """See `div`."""

    formula = "{0} / {1}"
    fractions = "made"
    cost = 0.02
    partials = (
        Slope("{g} / {y}", 0.02, y=lambda y: -1 / (y * y)),
        Slope("-{g} * ({z} / {y})", 0.02, z=lambda z, y: -1 / y, y=lambda z, y: z / (y * y)),
    )

    def __call__(self, input: Tensor | float, other: Tensor | float) -> Tensor:
        if this_thread.tape is not None and isinstance(input, Operand) != isinstance(other, Operand):
            # MindSpore's Primitive converts an integer first, so its gradient is an integer, unlike that of `x / 2`.
            input, other = (_as_float(input), other) if isinstance(input, Operand) else (input, _as_float(other))
        return apply(Div, None, input, other)

    @classmethod
    def lower(cls, at: Lowering, *operands: Term) -> Term:
        if operands[1].type.scalar_kind and at.type.dtype is float32:
            own = before_widening(operands[0]).type.dtype
            if own.kind != "f" and own.itemsize <= 2:
                return cls.mapped(at, "maths.divide_whole({0}, {1})", operands, cls.cost)
        return super().lower(at, *operands)


def _as_float(x: Any) -> Any:
    return x.astype(floating(x.dtype), copy=False)


def div(input: Tensor | float, other: Tensor | float, *, rounding_mode: str | None = None) -> Tensor:
    """`input / other`, in float32 for integers. With the `rounding_mode` "floor" or "trunc", integers stay integers.

    >>> ops.div(Tensor([7, -7]), 2).tolist()
    [3.5, -3.5]
    """
    return apply(Div if rounding_mode is None else division(rounding_mode), None, input, other)


def division(rounding_mode: str | None) -> type[Binary]:
    if rounding_mode not in (None, "floor", "trunc"):
        raise ValueError(complaint("Div", "rounding_mode", "None, 'floor' or 'trunc'", repr(rounding_mode)))
    return Div if rounding_mode is None else FloorDiv if rounding_mode == "floor" else TruncateDiv


divide = div


def true_divide(dividend: Tensor | float, divisor: Tensor | float) -> Tensor:
    """`dividend / divisor`, in float32 for integers.

    >>> ops.true_divide(Tensor([7, -7]), 2).tolist()
    [3.5, -3.5]
    """
    return apply(Div, None, dividend, divisor)


def tensor_div(x: Tensor | float, y: Tensor | float) -> Tensor:
    """`true_divide` with other names for its parameters.

    >>> ops.tensor_div(x=Tensor([7, -7]), y=2).tolist()
    [3.5, -3.5]
    """
    return apply(Div, None, x, y)


class RealDiv(Binary):
    """`input / other` as in C: integers stay integers, and round toward zero. Over zero, they saturate.

    >>> ops.RealDiv()(Tensor([7, -7]), 2).tolist()
    [3, -3]
    """

    formula = "maths.divide({0}, {1})"
    cost = 0.04
    partials = (
        Div.partials[0],
        lambda g, z, x, y: Div.partials[1](g, z, x, y) if z.dtype.kind == "f" else -apply(RealDiv, None, g, y) * z,
    )


class TruncateDiv(Binary):
    """See `truncate_div`."""

    formula = "maths.trunc(maths.divide({0}, {1}))"
    cost = 0.04
    partials = ()


def truncate_div(x: Tensor | float, y: Tensor | float) -> Tensor:
    """`x / y`, rounded toward zero, in the operands' dtype.

    >>> ops.truncate_div(Tensor([7.0, -7.0]), 2).tolist()
    [3.0, -3.0]
    """
    return apply(TruncateDiv, None, x, y)


class FloorDiv(Binary):
    """See `floor_divide`."""

    formula = "maths.floor_divide({0}, {1})"
    cost = 0.2
    partials = ()


def floor_divide(input: Tensor | float, other: Tensor | float) -> Tensor:
    """`input // other`, as in Python. An integer over zero is the dtype's limit with its sign, or 0 if it is 0.

    >>> ops.floor_divide(Tensor([7, -7]), 2).tolist()
    [3, -4]
    """
    return apply(FloorDiv, None, input, other)


tensor_floordiv = floor_divide


def floor_div(x: Tensor | float, y: Tensor | float) -> Tensor:
    """`floor_divide` with other names for its parameters.

    >>> ops.floor_div(x=Tensor([7, -7]), y=2).tolist()
    [3, -4]
    """
    return apply(FloorDiv, None, x, y)


class FloorMod(Binary):
    """See `remainder`."""

    formula = "maths.remainder({0}, {1})"
    cost = 0.15
    partials = (lambda g, z, x, y: g, lambda g, z, x, y: -g * floor_divide(x, y))


def remainder(input: Tensor | float, other: Tensor | float) -> Tensor:
    """`input % other`, exactly, with the sign of `other`. Modulo zero, an integer is 0 and a float NaN.

    >>> ops.remainder(Tensor([7, -7]), 3).tolist()
    [1, 2]
    """
    return apply(FloorMod, None, input, other)


def floor_mod(x: Tensor | float, y: Tensor | float) -> Tensor:
    """`remainder` with other names for its parameters.

    >>> ops.floor_mod(x=Tensor([7, -7]), y=3).tolist()
    [1, 2]
    """
    return apply(FloorMod, None, x, y)


floormod = tensor_mod = floor_mod


class Mod(Binary):
    """See `fmod`."""

    formula = "maths.fmod({0}, {1})"
    cost = 0.15
    partials = (lambda g, z, x, y: g, lambda g, z, x, y: -g * truncate_div(x, y))


def fmod(input: Tensor | float, other: Tensor | float) -> Tensor:
    """`input - trunc(input / other) * other`, exactly, with the sign of `input`. Modulo zero it is as `remainder`.

    >>> ops.fmod(Tensor([7, -7]), 3).tolist()
    [1, -1]
    """
    return apply(Mod, None, input, other)


class TruncateMod(Mod):
    """See `truncate_mod`."""


def truncate_mod(x: Tensor | float, y: Tensor | float) -> Tensor:
    """The remainder of `truncate_div`, which is `fmod`.

    >>> ops.truncate_mod(Tensor([7, -7]), 3).tolist()
    [1, -1]
    """
    return apply(TruncateMod, None, x, y)


def frac(x: Tensor) -> Tensor:
    """The fraction of each element, with its sign.

    >>> ops.frac(Tensor([2.5, -1.25])).tolist()
    [0.5, -0.25]
    """
    return apply(Mod, None, x, 1)
