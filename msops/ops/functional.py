"""The operators as functions, usually imported as `F`."""

from msops.ops.index_ops import gather_d, gather_elements, index_fill
from msops.ops.math_ops import bitwise_or, cast, cosh
from msops.ops.sort_ops import kthvalue

__all__ = ["bitwise_or", "cast", "cosh", "gather_d", "gather_elements", "index_fill", "kthvalue"]
