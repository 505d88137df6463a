"""Every operator that is a Primitive."""

# fmt: off
# isort: off
from msops.ops.index_ops import GatherD, IndexFill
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
from msops.ops.random_ops.drawing import StandardNormal, UniformInt, UniformReal
from msops.ops.random_ops.dropout import Dropout, Dropout2D
from msops.ops.reduce_ops.extremes import Argmax, Argmin, ReduceMax, ReduceMin
from msops.ops.reduce_ops.moments import ReduceStd
from msops.ops.reduce_ops.norms import LpNorm
from msops.ops.reduce_ops.totals import ReduceAll, ReduceAny, ReduceMean, ReduceProd, ReduceSum
from msops.ops.row_norm_ops import L2Normalize, LayerNorm
from msops.ops.shape_ops import BroadcastTo, Concat, ExpandDims, Reshape, Squeeze, Transpose
from msops.ops.slicing import Slice
from msops.ops.softmax_ops import LogSoftmax, Softmax
from msops.ops.sort_ops import KthValue
from msops.ops.state_ops import Assign, AssignAdd, AssignSub, Depend, Print

__all__ = [
    "Abs", "Add", "Argmax", "Argmin", "Assign", "AssignAdd", "AssignSub", "BatchNorm", "BitwiseAnd", "BitwiseOr",
    "BitwiseXor", "BroadcastTo", "Cast", "Ceil", "Concat", "Cos", "Cosh", "Depend", "Div", "Dropout", "Dropout2D",
    "Equal", "Erf", "Exp", "ExpandDims", "Expm1", "Floor", "FloorDiv", "FloorMod", "GatherD", "Greater", "GreaterEqual",
    "IndexFill", "Invert", "IsFinite", "IsInf", "IsNan", "KthValue", "L2Normalize", "LayerNorm", "Less", "LessEqual",
    "Log", "Log1p", "LogSoftmax", "LogicalAnd", "LogicalNot", "LogicalOr", "LpNorm", "Maximum", "Minimum", "Mod", "Mul",
    "Neg", "NotEqual", "Pow", "Print", "ReLU", "RealDiv", "Reciprocal", "ReduceAll", "ReduceAny", "ReduceMax",
    "ReduceMean", "ReduceMin", "ReduceProd", "ReduceStd", "ReduceSum", "Reshape", "Round", "Rsqrt", "Select", "Sigmoid",
    "Sign", "Sin", "Sinh", "Slice", "Softmax", "Sqrt", "Square", "Squeeze", "StandardNormal", "Sub", "Tanh",
    "Transpose", "Trunc", "UniformInt", "UniformReal",
]
