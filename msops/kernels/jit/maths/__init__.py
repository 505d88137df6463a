"""Maths on `Lanes` of any width, scalars included. Floats are float32 or float64. `docs/accuracy.md` has the bounds.

Nothing here calls a library, and a value's result does not depend on its lane or its neighbours.
"""

from msops.kernels.jit.maths.arithmetic import (
    ceil,
    compare,
    divide,
    floor,
    floor_divide,
    fmod,
    maximum,
    minimum,
    remainder,
    rint,
    round_decimals,
    sign,
    trunc,
)
from msops.kernels.jit.maths.exponential import cosh, exp, exp_of_nonpositive, expm1, sigmoid, sinh, tanh
from msops.kernels.jit.maths.floats import copysign, isfinite, isinf, isnan, polynomial, sqrt
from msops.kernels.jit.maths.logarithm import half_power, log, log1p, pow
from msops.kernels.jit.maths.special import erf
from msops.kernels.jit.maths.trigonometric import cos, sin

__all__ = [
    "ceil", "compare", "copysign", "cos", "cosh", "divide", "erf", "exp", "exp_of_nonpositive", "expm1", "floor",
    "floor_divide", "fmod", "half_power", "isfinite", "isinf", "isnan", "log", "log1p", "maximum", "minimum",
    "polynomial", "pow", "remainder", "rint", "round_decimals", "sigmoid", "sign", "sin", "sinh", "sqrt", "tanh",
    "trunc",
]  # fmt: skip
