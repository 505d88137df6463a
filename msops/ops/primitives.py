"""Every operator that is a Primitive."""

from typing import TYPE_CHECKING

from msops import lazy

# fmt: off
# isort: off
if TYPE_CHECKING:
    from msops.ops.conv_ops.avg_pooling import AdaptiveAvgPool2D, AvgPool
    from msops.ops.conv_ops.convolution import Conv2D, Conv2DBackpropInput, Conv2DTranspose
    from msops.ops.conv_ops.max_pooling import AdaptiveMaxPool2D, MaxPool, MaxPoolWithArgmaxV2
    from msops.ops.index_ops.fills import IndexFill
    from msops.ops.index_ops.gathers import Gather, GatherD, GatherNd
    from msops.ops.index_ops.masks import MaskedSelect, NonZero
    from msops.ops.index_ops.scatters import (
        ScatterNd, TensorScatterAdd, TensorScatterDiv, TensorScatterElements, TensorScatterMax, TensorScatterMin,
        TensorScatterMul, TensorScatterSub, TensorScatterUpdate, UnsortedSegmentSum,
    )
    from msops.ops.index_ops.slices import Slice, StridedSlice
    from msops.ops.index_ops.updates import (
        IndexAdd, ScatterAdd, ScatterDiv, ScatterMax, ScatterMin, ScatterMul, ScatterNdAdd, ScatterNdDiv, ScatterNdMax,
        ScatterNdMin, ScatterNdMul, ScatterNdSub, ScatterNdUpdate, ScatterSub, ScatterUpdate,
    )
    from msops.ops.loss_ops.classes import NLLLoss, SoftmaxCrossEntropyWithLogits, SparseSoftmaxCrossEntropyWithLogits
    from msops.ops.loss_ops.pointwise import (
        BCEWithLogitsLoss, BinaryCrossEntropy, L2Loss, SigmoidCrossEntropyWithLogits, SmoothL1Loss,
    )
    from msops.ops.math_ops.activations import (
        CeLU, Elu, FastGeLU, FastGelu, GeLU, Gelu, Mish, SeLU, SiLU, Softplus, Softsign,
    )
    from msops.ops.math_ops.arithmetic import Abs, Add, Mul, Neg, Sign, Sub, TensorAdd
    from msops.ops.math_ops.channels import BiasAdd, PReLU
    from msops.ops.math_ops.combinations import (
        AddN, Addcdiv, Addcmul, DivNoNan, Lerp, MulNoNan, SquaredDifference, Xdivy,
    )
    from msops.ops.math_ops.comparison import (
        Equal, Greater, GreaterEqual, IsClose, IsFinite, IsInf, IsNan, Less, LessEqual, NotEqual,
    )
    from msops.ops.math_ops.logic import (
        BitwiseAnd, BitwiseOr, BitwiseXor, Invert, LeftShift, LogicalAnd, LogicalNot, LogicalOr, LogicalXor, RightShift,
    )
    from msops.ops.math_ops.powers import Inv, Pow, Reciprocal, Rsqrt, Sqrt, Square
    from msops.ops.math_ops.quotients import Div, FloorDiv, FloorMod, Mod, RealDiv, TruncateDiv, TruncateMod
    from msops.ops.math_ops.rectifiers import HShrink, HSigmoid, HSwish, ReLU, ReLU6, SoftShrink
    from msops.ops.math_ops.rounding import Cast, Ceil, Floor, Rint, Round, ScalarCast, Trunc
    from msops.ops.math_ops.selection import MaskedFill, Maximum, Minimum, NanToNum, Select
    from msops.ops.math_ops.transcendental import (
        Cos, Cosh, Erf, Erfc, Erfinv, Exp, Expm1, Log, Log1p, Sigmoid, Sin, Sinh, Tanh, Xlogy,
    )
    from msops.ops.math_ops.trigonometry import ACos, Acosh, Asin, Asinh, Atan, Atan2, Atanh, Hypot, Tan
    from msops.ops.norm_ops.channels import BatchNorm
    from msops.ops.norm_ops.rows import L2Normalize, LayerNorm
    from msops.ops.product_ops.matrices import BatchMatMul, Dense, Ger, MatMul
    from msops.ops.product_ops.tensors import Einsum
    from msops.ops.random_ops.choosing import Multinomial
    from msops.ops.random_ops.drawing import StandardNormal, UniformInt, UniformReal
    from msops.ops.random_ops.dropout import Dropout, Dropout2D
    from msops.ops.reduce_ops.extremes import ArgMaxWithValue, ArgMinWithValue, Argmax, Argmin, ReduceMax, ReduceMin
    from msops.ops.reduce_ops.moments import ReduceStd
    from msops.ops.reduce_ops.norms import LpNorm
    from msops.ops.reduce_ops.totals import ReduceAll, ReduceAny, ReduceMean, ReduceProd, ReduceSum
    from msops.ops.resize_ops import ResizeBicubic, ResizeBilinearV2, ResizeNearestNeighbor, ResizeNearestNeighborV2
    from msops.ops.scan_ops import CumProd, CumSum, Cummax, Cummin
    from msops.ops.shape_ops.diagonals import Diag, Eye, Tril, Triu
    from msops.ops.shape_ops.filling import Fill, FillV2, Identity, Ones, OnesLike, ScalarToTensor, Zeros, ZerosLike
    from msops.ops.shape_ops.joining import Concat, Split, Stack, Unstack
    from msops.ops.shape_ops.padding import MirrorPad, Pad, PadV3
    from msops.ops.shape_ops.queries import DType, DynamicShape, Rank, Shape, Size, TensorShape, TupleToArray
    from msops.ops.shape_ops.ranges import LinSpace, OneHot, Range
    from msops.ops.shape_ops.reordering import ReverseSequence, ReverseV2, Roll
    from msops.ops.shape_ops.blocks import DepthToSpace, SpaceToDepth
    from msops.ops.shape_ops.repeating import Meshgrid, Tile
    from msops.ops.shape_ops.views import BroadcastTo, ExpandDims, Flatten, Reshape, Squeeze, Transpose
    from msops.ops.softmax_ops import LogSoftmax, Softmax
    from msops.ops.sort_ops.searching import SearchSorted, Unique
    from msops.ops.sort_ops.selection import KthValue, Median
    from msops.ops.sort_ops.sorting import Sort, TopK
    from msops.ops.state_ops import Assign, AssignAdd, AssignSub, Depend, Print
else:
    lazy.defer(__name__)

__all__ = [
    "ACos", "Abs", "Acosh", "AdaptiveAvgPool2D", "AdaptiveMaxPool2D", "Add", "AddN", "Addcdiv", "Addcmul",
    "ArgMaxWithValue", "ArgMinWithValue", "Argmax", "Argmin", "Asin", "Asinh", "Assign", "AssignAdd", "AssignSub",
    "Atan", "Atan2", "Atanh", "AvgPool", "BCEWithLogitsLoss", "BatchMatMul", "BatchNorm", "BiasAdd",
    "BinaryCrossEntropy", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "BroadcastTo", "Cast", "CeLU", "Ceil", "Concat",
    "Conv2D", "Conv2DBackpropInput", "Conv2DTranspose", "Cos", "Cosh", "CumProd", "CumSum", "Cummax", "Cummin", "DType",
    "Dense", "Depend", "DepthToSpace", "Diag", "Div", "DivNoNan", "Dropout", "Dropout2D", "DynamicShape", "Einsum",
    "Elu", "Equal", "Erf", "Erfc", "Erfinv", "Exp", "ExpandDims", "Expm1", "Eye", "FastGeLU", "FastGelu", "Fill",
    "FillV2", "Flatten", "Floor", "FloorDiv", "FloorMod", "Gather", "GatherD", "GatherNd", "GeLU", "Gelu", "Ger",
    "Greater", "GreaterEqual", "HShrink", "HSigmoid", "HSwish", "Hypot", "Identity", "IndexAdd", "IndexFill", "Inv",
    "Invert", "IsClose", "IsFinite", "IsInf", "IsNan", "KthValue", "L2Loss", "L2Normalize", "LayerNorm", "LeftShift",
    "Lerp", "Less", "LessEqual", "LinSpace", "Log", "Log1p", "LogSoftmax", "LogicalAnd", "LogicalNot", "LogicalOr",
    "LogicalXor", "LpNorm", "MaskedFill", "MaskedSelect", "MatMul", "MaxPool", "MaxPoolWithArgmaxV2", "Maximum",
    "Median", "Meshgrid", "Minimum", "MirrorPad", "Mish", "Mod", "Mul", "MulNoNan", "Multinomial", "NLLLoss",
    "NanToNum", "Neg", "NonZero", "NotEqual", "OneHot", "Ones", "OnesLike", "PReLU", "Pad", "PadV3", "Pow", "Print",
    "Range", "Rank", "ReLU", "ReLU6", "RealDiv", "Reciprocal", "ReduceAll", "ReduceAny", "ReduceMax", "ReduceMean",
    "ReduceMin", "ReduceProd", "ReduceStd", "ReduceSum", "Reshape", "ResizeBicubic", "ResizeBilinearV2",
    "ResizeNearestNeighbor", "ResizeNearestNeighborV2", "ReverseSequence", "ReverseV2", "RightShift", "Rint", "Roll",
    "Round", "Rsqrt", "ScalarCast", "ScalarToTensor", "ScatterAdd", "ScatterDiv", "ScatterMax", "ScatterMin",
    "ScatterMul", "ScatterNd", "ScatterNdAdd", "ScatterNdDiv", "ScatterNdMax", "ScatterNdMin", "ScatterNdMul",
    "ScatterNdSub", "ScatterNdUpdate", "ScatterSub", "ScatterUpdate", "SeLU", "SearchSorted", "Select", "Shape", "SiLU",
    "Sigmoid", "SigmoidCrossEntropyWithLogits", "Sign", "Sin", "Sinh", "Size", "Slice", "SmoothL1Loss", "SoftShrink",
    "Softmax", "SoftmaxCrossEntropyWithLogits", "Softplus", "Softsign", "Sort", "SpaceToDepth",
    "SparseSoftmaxCrossEntropyWithLogits", "Split", "Sqrt", "Square", "SquaredDifference", "Squeeze", "Stack",
    "StandardNormal", "StridedSlice", "Sub", "Tan", "Tanh", "TensorAdd", "TensorScatterAdd", "TensorScatterDiv",
    "TensorScatterElements", "TensorScatterMax", "TensorScatterMin", "TensorScatterMul", "TensorScatterSub",
    "TensorScatterUpdate", "TensorShape", "Tile", "TopK", "Transpose", "Tril", "Triu", "Trunc", "TruncateDiv",
    "TruncateMod", "TupleToArray", "UniformInt", "UniformReal", "Unique", "UnsortedSegmentSum", "Unstack", "Xdivy",
    "Xlogy", "Zeros", "ZerosLike",
]
