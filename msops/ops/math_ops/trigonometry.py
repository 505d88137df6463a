"""The tangent, the inverse functions and `hypot`. Integers and bool give float32; float16 is computed in float32."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from msops.ops.applying import apply
from msops.ops.math_ops.arithmetic import Mul
from msops.ops.math_ops.base import FloatBinary, FloatUnary
from msops.ops.math_ops.slopes import Slope

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


class Tan(FloatUnary):
    """See `tan`."""

    formula = "maths.tan({0})"
    cost = 0.15
    partials = (Slope("{g} * (1 + {z} * {z})", z=lambda z: 2 * z),)


def tan(input: Tensor) -> Tensor:
    """The tangent of an angle of any size in radians, within 3.5 ulp.

    >>> ops.tan(Tensor([0.0, float("inf")])).tolist()
    [0.0, nan]
    """
    return apply(Tan, None, input)


class Asin(FloatUnary):
    """See `asin`."""

    formula = "maths.asin({0})"
    cost = 0.12
    partials = (Slope("{g} / maths.sqrt((1 - {x}) * (1 + {x}))", 0.07, x=lambda x: x * (1 - x * x) ** -1.5),)


def asin(input: Tensor) -> Tensor:
    """The inverse of `sin`, in [-pi/2, pi/2], within 3 ulp.

    >>> ops.asin(Tensor([0.0, 2.0])).tolist()
    [0.0, nan]
    """
    return apply(Asin, None, input)


def arcsin(x: Tensor) -> Tensor:
    """`asin` with another name for its parameter.

    >>> ops.arcsin(x=Tensor([0.0])).tolist()
    [0.0]
    """
    return apply(Asin, None, x)


class ACos(FloatUnary):
    """See `acos`."""

    formula = "maths.acos({0})"
    cost = 0.12
    partials = (Slope("-{g} / maths.sqrt((1 - {x}) * (1 + {x}))", 0.07, x=lambda x: -x * (1 - x * x) ** -1.5),)


def acos(input: Tensor) -> Tensor:
    """The inverse of `cos`, in [0, pi], within 2 ulp.

    >>> ops.acos(Tensor([1.0, 2.0])).tolist()
    [0.0, nan]
    """
    return apply(ACos, None, input)


arccos = acos


class Atan(FloatUnary):
    """See `atan`."""

    formula = "maths.atan({0})"
    cost = 0.12
    partials = (Slope("{g} / (1 + {x} * {x})", 0.02, x=lambda x: -2 * x / (1 + x * x) ** 2),)


def atan(input: Tensor) -> Tensor:
    """The inverse of `tan`, in [-pi/2, pi/2], within 2.5 ulp.

    >>> ops.atan(Tensor([0.0, float("inf")], msops.float64)).tolist()
    [0.0, 1.5707963267948966]
    """
    return apply(Atan, None, input)


arctan = atan


def _twist(x: Tensor, y: Tensor) -> Tensor:
    """The mixed second derivative of `atan2(x, y)`."""
    return (x * x - y * y) / (x * x + y * y) ** 2


def _bend(x: Tensor, y: Tensor) -> Tensor:
    """Its second derivative by `y`. That by `x` is the opposite."""
    return 2 * x * y / (x * x + y * y) ** 2


class Atan2(FloatBinary):
    """See `atan2`."""

    formula = "maths.atan2({0}, {1})"
    cost = 0.15
    partials = (
        Slope("{g} * ({y} / ({x} * {x} + {y} * {y}))", 0.03, x=lambda x, y: -_bend(x, y), y=_twist),
        Slope("-{g} * ({x} / ({x} * {x} + {y} * {y}))", 0.03, x=_twist, y=_bend),
    )


def atan2(input: Tensor | float, other: Tensor | float) -> Tensor:
    """The angle of the point `(other, input)`, in [-pi, pi], within 2.5 ulp and with C's special cases.

    >>> ops.atan2(Tensor([0.0, -0.0], msops.float64), -1).tolist()
    [3.141592653589793, -3.141592653589793]
    """
    return apply(Atan2, None, input, other)


arctan2 = atan2


class Hypot(FloatBinary):
    """See `hypot`."""

    formula = "maths.hypot({0}, {1})"
    cost = 0.1
    partials = (
        Slope("{g} * ({x} / {z})", 0.02, z=lambda z, x: -x / (z * z), x=lambda z, x: 1 / z),
        Slope("{g} * ({y} / {z})", 0.02, z=lambda z, y: -y / (z * z), y=lambda z, y: 1 / z),
    )


def hypot(input: Tensor | float, other: Tensor | float) -> Tensor:
    """`sqrt(input^2 + other^2)` within 1.5 ulp, even where the squares would overflow or underflow.

    >>> ops.hypot(Tensor([3.0, 0.0]), 4).tolist()
    [5.0, 4.0]
    """
    return apply(Hypot, None, input, other)


class Asinh(FloatUnary):
    """See `asinh`."""

    formula = "maths.asinh({0})"
    cost = 0.3
    partials = (
        Slope(
            "{g} / where(abs({x}) > 1e18, abs({x}), maths.sqrt({x} * {x} + 1))",
            0.07,
            x=lambda x: -x * (x * x + 1) ** -1.5,
        ),
    )


def asinh(input: Tensor) -> Tensor:
    """The inverse of `sinh`, within 2.5 ulp.

    >>> ops.asinh(Tensor([0.0, float("-inf")])).tolist()
    [0.0, -inf]
    """
    return apply(Asinh, None, input)


arcsinh = asinh


class Acosh(FloatUnary):
    """See `acosh`."""

    formula = "maths.acosh({0})"
    cost = 0.25
    partials = (Slope("{g} / (maths.sqrt({x} - 1) * maths.sqrt({x} + 1))", 0.1, x=lambda x: -x * (x * x - 1) ** -1.5),)


def acosh(input: Tensor) -> Tensor:
    """The inverse of `cosh`, within 2.5 ulp.

    >>> ops.acosh(Tensor([1.0, 0.0])).tolist()
    [0.0, nan]
    """
    return apply(Acosh, None, input)


arccosh = acosh


class Atanh(FloatUnary):
    """See `atanh`."""

    formula = "maths.atanh({0})"
    cost = 0.2
    partials = (Slope("{g} / ((1 - {x}) * (1 + {x}))", 0.02, x=lambda x: 2 * x / (1 - x * x) ** 2),)


def atanh(input: Tensor) -> Tensor:
    """The inverse of `tanh`, within 2.5 ulp.

    >>> ops.atanh(Tensor([0.0, -1.0, 2.0])).tolist()
    [0.0, -inf, nan]
    """
    return apply(Atanh, None, input)


arctanh = atanh


def deg2rad(x: Tensor) -> Tensor:
    """Degrees as radians.

    >>> ops.deg2rad(Tensor([180.0], msops.float64)).tolist()
    [3.141592653589793]
    """
    return apply(Mul, None, x, math.pi / 180)


def rad2deg(x: Tensor) -> Tensor:
    """Radians as degrees.

    >>> ops.rad2deg(Tensor([np.pi], msops.float64)).tolist()
    [180.0]
    """
    return apply(Mul, None, x, 180 / math.pi)
