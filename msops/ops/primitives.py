"""Every operator that is a Primitive."""

# fmt: off
# isort: off
from msops.ops.index_ops.fills import IndexFill
from msops.ops.index_ops.gathers import Gather, GatherD, GatherNd
from msops.ops.index_ops.masks import MaskedSelect, NonZero
from msops.ops.index_ops.scatters import (
    ScatterNd, TensorScatterAdd, TensorScatterDiv, TensorScatterElements, TensorScatterMax, TensorScatterMin,
    TensorScatterMul, TensorScatterSub, TensorScatterUpdate, UnsortedSegmentSum,
)
from msops.ops.index_ops.updates import (
    IndexAdd, ScatterAdd, ScatterDiv, ScatterMax, ScatterMin, ScatterMul, ScatterNdAdd, ScatterNdDiv, ScatterNdMax,
    ScatterNdMin, ScatterNdMul, ScatterNdSub, ScatterNdUpdate, ScatterSub, ScatterUpdate,
)
from msops.ops.math_ops.arithmetic import (
    Abs, Add, Div, FloorDiv, FloorMod, Mod, Mul, Neg, Pow, RealDiv, Reciprocal, Rsqrt, Sign, Sqrt, Square, Sub,
)
from msops.ops.math_ops.comparison import (
    Equal, Greater, GreaterEqual, IsFinite, IsInf, IsNan, Less, LessEqual, NotEqual,
)
from msops.ops.math_ops.logic import BitwiseAnd, BitwiseOr, BitwiseXor, Invert, LogicalAnd, LogicalNot, LogicalOr
from msops.ops.math_ops.rounding import Cast, Ceil, Floor, Round, Trunc
from msops.ops.math_ops.selection import Maximum, Minimum, ReLU, Select
from msops.ops.math_ops.transcendental import Cos, Cosh, Erf, Exp, Expm1, Log, Log1p, Sigmoid, Sin, Sinh, Tanh
from msops.ops.norm_ops import BatchNorm
from msops.ops.product_ops.matrices import BatchMatMul, Dense, Ger, MatMul
from msops.ops.random_ops.drawing import StandardNormal, UniformInt, UniformReal
from msops.ops.random_ops.dropout import Dropout, Dropout2D
from msops.ops.reduce_ops.extremes import Argmax, Argmin, ReduceMax, ReduceMin
from msops.ops.reduce_ops.moments import ReduceStd
from msops.ops.reduce_ops.norms import LpNorm
from msops.ops.reduce_ops.totals import ReduceAll, ReduceAny, ReduceMean, ReduceProd, ReduceSum
from msops.ops.row_norm_ops import L2Normalize, LayerNorm
from msops.ops.shape_ops.diagonals import Diag, Eye, Tril, Triu
from msops.ops.shape_ops.filling import Fill, FillV2, Identity, Ones, OnesLike, ScalarToTensor, Zeros, ZerosLike
from msops.ops.shape_ops.joining import Concat, Split, Stack, Unstack
from msops.ops.shape_ops.padding import MirrorPad, Pad, PadV3
from msops.ops.shape_ops.queries import DType, Rank, Shape, Size, TensorShape, TupleToArray
from msops.ops.shape_ops.ranges import LinSpace, OneHot, Range
from msops.ops.shape_ops.reordering import DepthToSpace, ReverseSequence, ReverseV2, Roll, SpaceToDepth
from msops.ops.shape_ops.repeating import Meshgrid, Tile
from msops.ops.shape_ops.views import BroadcastTo, ExpandDims, Flatten, Reshape, Squeeze, Transpose
from msops.ops.slicing import Slice, StridedSlice
from msops.ops.softmax_ops import LogSoftmax, Softmax
from msops.ops.sort_ops import KthValue
from msops.ops.state_ops import Assign, AssignAdd, AssignSub, Depend, Print

__all__ = [
    "Abs", "Add", "Argmax", "Argmin", "Assign", "AssignAdd", "AssignSub", "BatchMatMul", "BatchNorm", "BitwiseAnd",
    "BitwiseOr", "BitwiseXor", "BroadcastTo", "Cast", "Ceil", "Concat", "Cos", "Cosh", "DType", "Dense", "Depend",
    "DepthToSpace", "Diag", "Div", "Dropout", "Dropout2D", "Equal", "Erf", "Exp", "ExpandDims", "Expm1", "Eye", "Fill",
    "FillV2", "Flatten", "Floor", "FloorDiv", "FloorMod", "Gather", "GatherD", "GatherNd", "Ger", "Greater",
    "GreaterEqual", "Identity", "IndexAdd", "IndexFill", "Invert", "IsFinite", "IsInf", "IsNan", "KthValue",
    "L2Normalize", "LayerNorm", "Less", "LessEqual", "LinSpace", "Log", "Log1p", "LogSoftmax", "LogicalAnd",
    "LogicalNot", "LogicalOr", "LpNorm", "MaskedSelect", "MatMul", "Maximum", "Meshgrid", "Minimum", "MirrorPad", "Mod",
    "Mul", "Neg", "NonZero", "NotEqual", "OneHot", "Ones", "OnesLike", "Pad", "PadV3", "Pow", "Print", "Range", "Rank",
    "ReLU", "RealDiv", "Reciprocal", "ReduceAll", "ReduceAny", "ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd",
    "ReduceStd", "ReduceSum", "Reshape", "ReverseSequence", "ReverseV2", "Roll", "Round", "Rsqrt", "ScalarToTensor",
    "ScatterAdd", "ScatterDiv", "ScatterMax", "ScatterMin", "ScatterMul", "ScatterNd", "ScatterNdAdd", "ScatterNdDiv",
    "ScatterNdMax", "ScatterNdMin", "ScatterNdMul", "ScatterNdSub", "ScatterNdUpdate", "ScatterSub", "ScatterUpdate",
    "Select", "Shape", "Sigmoid", "Sign", "Sin", "Sinh", "Size", "Slice", "Softmax", "SpaceToDepth", "Split", "Sqrt",
    "Square", "Squeeze", "Stack", "StandardNormal", "StridedSlice", "Sub", "Tanh", "TensorScatterAdd",
    "TensorScatterDiv", "TensorScatterElements", "TensorScatterMax", "TensorScatterMin", "TensorScatterMul",
    "TensorScatterSub", "TensorScatterUpdate", "TensorShape", "Tile", "Transpose", "Tril", "Triu", "Trunc",
    "TupleToArray", "UniformInt", "UniformReal", "UnsortedSegmentSum", "Unstack", "Zeros", "ZerosLike",
]
