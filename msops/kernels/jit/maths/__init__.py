"""Maths on `Lanes` of any width, scalars included. Floats are float32 or float64. `docs/accuracy.md` has the bounds.

Nothing here calls a library, and a value's result does not depend on its lane or its neighbours.
"""

from msops.kernels.jit.maths.activations import (
    gated,
    gated_slope,
    gelu,
    gelu_slope,
    mish,
    mish_slope,
    softplus,
    tanh_gelu,
    tanh_gelu_slope,
)
from msops.kernels.jit.maths.arithmetic import (
    ceil,
    compare,
    divide,
    divide_whole,
    floor,
    floor_divide,
    fmod,
    maximum,
    minimum,
    remainder,
    rint,
    round_decimals,
    share,
    shift_left,
    shift_right,
    sign,
    trunc,
)
from msops.kernels.jit.maths.exponential import cosh, cosh_of_half, exp, exp_of_nonpositive, expm1, sigmoid, sinh, tanh
from msops.kernels.jit.maths.floats import copysign, hypot, isfinite, isinf, isnan, polynomial, sqrt
from msops.kernels.jit.maths.inverses import acos, acosh, asin, asinh, atan, atan2, atanh
from msops.kernels.jit.maths.logarithm import half_power, log, log1p, log_to_base, pow
from msops.kernels.jit.maths.special import erf, erfc, erfinv
from msops.kernels.jit.maths.trigonometric import cos, sin, tan

__all__ = [
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "ceil", "compare", "copysign", "cos", "cosh",
    "cosh_of_half", "divide", "divide_whole", "erf", "erfc", "erfinv", "exp", "exp_of_nonpositive", "expm1", "floor",
    "floor_divide", "fmod", "gated", "gated_slope", "gelu", "gelu_slope", "half_power", "hypot", "isfinite", "isinf",
    "isnan", "log", "log1p", "log_to_base", "maximum", "minimum", "mish", "mish_slope", "polynomial", "pow",
    "remainder", "rint", "round_decimals", "share", "shift_left", "shift_right", "sigmoid", "sign", "sin", "sinh",
    "softplus", "sqrt", "tan", "tanh", "tanh_gelu", "tanh_gelu_slope", "trunc",
]  # fmt: skip
