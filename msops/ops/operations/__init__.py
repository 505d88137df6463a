"""The Primitives, usually imported as `P`."""

from msops.ops.operations import array_ops, math_ops
from msops.ops.operations.array_ops import *  # noqa: F403
from msops.ops.operations.math_ops import *  # noqa: F403

__all__: list[str] = []
__all__ += array_ops.__all__
__all__ += math_ops.__all__
