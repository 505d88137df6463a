"""Operators: every Primitive of `operations` and every function of `functional`."""

from msops.ops import functional as functional
from msops.ops import operations as operations
from msops.ops.custom import kernel_op as kernel_op
from msops.ops.custom import scalar_op as scalar_op
from msops.ops.functional import *  # noqa: F403
from msops.ops.gradients import GradOperation as GradOperation
from msops.ops.primitive import Primitive as Primitive
from msops.ops.primitives import *  # noqa: F403
