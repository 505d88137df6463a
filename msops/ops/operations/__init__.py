"""The Primitives, usually imported as `P`."""

from msops.ops import primitives
from msops.ops.operations import array_ops, math_ops, nn_ops
from msops.ops.primitives import *  # noqa: F403

__all__ = ["array_ops", "math_ops", "nn_ops"]
__all__ += primitives.__all__
