"""The operators as functions, usually imported as `F`."""

from typing import TYPE_CHECKING

from msops import lazy

if TYPE_CHECKING:
    from msops.ops.clipping import clip_by_global_norm as clip_by_global_norm
    from msops.ops.functions import *  # noqa: F403
    from msops.ops.gradients import grad as grad
    from msops.ops.gradients import stop_gradient as stop_gradient
    from msops.ops.gradients import value_and_grad as value_and_grad
    from msops.ops.higher_order import partial as partial
    from msops.ops.primitive import constexpr as constexpr
    from msops.ops.tensor import is_floating_point as is_floating_point
    from msops.ops.tensor import is_tensor as is_tensor
else:
    lazy.defer(__name__)
