"""Operators that move elements without computing with them."""

from msops.ops.shape_ops.base import view_type
from msops.ops.shape_ops.joining import concat, split, stack, unbind
from msops.ops.shape_ops.padding import pad
from msops.ops.shape_ops.reordering import flip
from msops.ops.shape_ops.repeating import tile
from msops.ops.shape_ops.views import broadcast_to, expand_dims, flatten, reshape, squeeze, swapaxes, transpose

__all__ = [
    "broadcast_to", "concat", "expand_dims", "flatten", "flip", "pad", "reshape", "split", "squeeze", "stack",
    "swapaxes", "tile", "transpose", "unbind", "view_type",
]  # fmt: skip
