"""The Primitives that move, pick, order or reduce elements."""

from msops.ops.index_ops import GatherD, IndexFill
from msops.ops.reduce_ops import (
    Argmax,
    Argmin,
    ReduceAll,
    ReduceAny,
    ReduceMax,
    ReduceMean,
    ReduceMin,
    ReduceProd,
    ReduceSum,
)
from msops.ops.shape_ops import BroadcastTo, Concat, ExpandDims, Reshape, Squeeze, Transpose
from msops.ops.slicing import Slice
from msops.ops.softmax_ops import LogSoftmax, Softmax
from msops.ops.sort_ops import KthValue
from msops.ops.state_ops import Assign

__all__ = [
    "Argmax", "Argmin", "Assign", "BroadcastTo", "Concat", "ExpandDims", "GatherD", "IndexFill", "KthValue",
    "LogSoftmax", "ReduceAll", "ReduceAny", "ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum",
    "Reshape", "Slice", "Softmax", "Squeeze", "Transpose",
]  # fmt: skip
