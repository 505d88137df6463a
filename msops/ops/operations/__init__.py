"""The Primitives, usually imported as `P`."""

from typing import TYPE_CHECKING

from msops import lazy

if TYPE_CHECKING:
    from msops.ops.gradients import StopGradient as StopGradient
    from msops.ops.higher_order import Partial as Partial
    from msops.ops.operations import array_ops as array_ops
    from msops.ops.operations import math_ops as math_ops
    from msops.ops.operations import nn_ops as nn_ops
    from msops.ops.primitive import Primitive as Primitive
    from msops.ops.primitives import *  # noqa: F403
    from msops.ops.python_op import Custom as Custom
else:
    lazy.defer(__name__)
