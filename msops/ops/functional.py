"""The operators as functions, usually imported as `F`."""

# ruff: noqa: F405
from msops.ops.index_ops import gather_d, gather_elements, index_fill
from msops.ops.math_ops import *  # noqa: F403
from msops.ops.reduce_ops import (
    all,
    amax,
    amin,
    any,
    argmax,
    argmin,
    max,
    mean,
    min,
    prod,
    reduce_max,
    reduce_mean,
    reduce_sum,
    sum,
)
from msops.ops.shape_ops import (
    broadcast_to,
    cat,
    concat,
    expand_dims,
    flatten,
    permute,
    reshape,
    squeeze,
    stack,
    swapaxes,
    transpose,
    unsqueeze,
)
from msops.ops.slicing import slice
from msops.ops.softmax_ops import log_softmax, softmax
from msops.ops.sort_ops import kthvalue
from msops.ops.state_ops import assign

__all__ = [
    "all", "amax", "amin", "any", "argmax", "argmin", "assign", "broadcast_to", "cat", "concat", "expand_dims",
    "flatten", "gather_d", "gather_elements", "index_fill", "kthvalue", "log_softmax", "max", "mean", "min", "permute",
    "prod", "reduce_max", "reduce_mean", "reduce_sum", "reshape", "slice", "softmax", "squeeze", "stack", "sum",
    "swapaxes", "transpose", "unsqueeze",
]  # fmt: skip
__all__ += [
    "abs", "absolute", "add", "bitwise_and", "bitwise_or", "bitwise_xor", "cast", "ceil", "clamp", "clip", "cos",
    "cosh", "div", "divide", "eq", "equal", "erf", "exp", "expm1", "floor", "floor_div", "floor_divide", "floor_mod",
    "fmod", "ge", "greater", "greater_equal", "gt", "invert", "isfinite", "isinf", "isnan", "le", "less", "less_equal",
    "log", "log1p", "logical_and", "logical_not", "logical_or", "logical_xor", "lt", "maximum", "minimum", "mul",
    "multiply", "ne", "neg", "not_equal", "pow", "pows", "reciprocal", "relu", "remainder", "round", "rsqrt", "select",
    "sigmoid", "sign", "sin", "sinh", "sqrt", "square", "sub", "subtract", "tanh", "tensor_add", "tensor_floordiv",
    "tensor_mul", "tensor_pow", "trunc", "where",
]  # fmt: skip
