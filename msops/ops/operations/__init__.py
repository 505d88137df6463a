"""The Primitives, usually imported as `P`."""

from msops.ops.index_ops import GatherD, IndexFill
from msops.ops.operations import math_ops
from msops.ops.operations.math_ops import *  # noqa: F403
from msops.ops.sort_ops import KthValue

__all__ = ["GatherD", "IndexFill", "KthValue"]
__all__ += math_ops.__all__
