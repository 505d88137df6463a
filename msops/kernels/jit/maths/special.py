"""The error function."""

from __future__ import annotations

from msops.kernels.coefficients import ERF_TAIL, LOG_ERFC_TO_4, LOG_ERFC_TO_6
from msops.kernels.jit.lanes import Lanes, fma, lesser, where
from msops.kernels.jit.maths.exponential import exp_of_nonpositive
from msops.kernels.jit.maths.floats import copysign, polynomial


def erf(x: Lanes) -> Lanes:
    """A series below 1. Above, 1 - erfc(x), whose logarithm is close to a polynomial until the result rounds to 1."""
    size, (limit, logarithm) = abs(x), (4, LOG_ERFC_TO_4) if x.dtype.itemsize == 4 else (6, LOG_ERFC_TO_6)
    near = fma(size, polynomial(x * x, ERF_TAIL), size)
    far = 1 - exp_of_nonpositive(polynomial(lesser(limit, size) - 1, logarithm))
    return copysign(where(size < 1, near, far), x)
