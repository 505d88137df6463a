"""Operators: every Primitive of `operations` and every function of `functional`."""

from msops.ops import functional, operations
from msops.ops.custom import kernel_op, scalar_op
from msops.ops.functional import *  # noqa: F403
from msops.ops.operations.array_ops import *  # noqa: F403
from msops.ops.operations.math_ops import *  # noqa: F403
from msops.ops.primitive import Primitive

__all__ = ["Primitive", "functional", "kernel_op", "operations", "scalar_op"]
__all__ += functional.__all__
__all__ += operations.__all__
