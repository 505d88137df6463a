"""The Primitives, usually imported as `P`."""

from msops.ops.index_ops import GatherD, IndexFill
from msops.ops.math_ops import BitwiseOr, Cast, Cosh
from msops.ops.sort_ops import KthValue

__all__ = ["BitwiseOr", "Cast", "Cosh", "GatherD", "IndexFill", "KthValue"]
