"""Every operator that is a function."""

# fmt: off
# isort: off
from msops.ops.index_ops.fills import index_fill
from msops.ops.index_ops.gathers import gather, gather_d, gather_elements, gather_nd, index_select, take
from msops.ops.index_ops.masks import argwhere, masked_select, nonzero
from msops.ops.index_ops.scatters import (
    scatter, scatter_nd, tensor_scatter_add, tensor_scatter_div, tensor_scatter_elements, tensor_scatter_max,
    tensor_scatter_min, tensor_scatter_mul, tensor_scatter_sub, tensor_scatter_update, unsorted_segment_sum,
)
from msops.ops.index_ops.updates import (
    index_add, scatter_add, scatter_div, scatter_max, scatter_min, scatter_mul, scatter_nd_add, scatter_nd_div,
    scatter_nd_max, scatter_nd_min, scatter_nd_mul, scatter_nd_sub, scatter_nd_update, scatter_sub, scatter_update,
)
from msops.ops.math_ops.arithmetic import (
    abs, absolute, add, div, divide, floor_div, floor_divide, floor_mod, fmod, mul, multiply, neg, pow, pows,
    reciprocal, remainder, rsqrt, sign, sqrt, square, sub, subtract, tensor_add, tensor_floordiv, tensor_mul,
    tensor_pow,
)
from msops.ops.math_ops.comparison import (
    eq, equal, ge, greater, greater_equal, gt, isfinite, isinf, isnan, le, less, less_equal, lt, ne, not_equal,
)
from msops.ops.math_ops.logic import (
    bitwise_and, bitwise_or, bitwise_xor, invert, logical_and, logical_not, logical_or, logical_xor,
)
from msops.ops.math_ops.rounding import cast, ceil, floor, round, trunc
from msops.ops.math_ops.selection import clamp, clip, maximum, minimum, relu, select, where
from msops.ops.math_ops.transcendental import cos, cosh, erf, exp, expm1, log, log1p, sigmoid, sin, sinh, tanh
from msops.ops.norm_ops import batch_norm, group_norm
from msops.ops.product_ops.matrices import addbmm, addmm, addmv, addr, baddbmm, bmm, dense, ger, matmul, mm, mv, outer
from msops.ops.random_ops.drawing import (
    normal, rand, rand_like, randint, randint_like, randn, randn_like, standard_normal, uniform,
)
from msops.ops.random_ops.dropout import dropout, dropout2d
from msops.ops.reduce_ops.extremes import amax, amin, aminmax, argmax, argmin, max, min, reduce_max, reduce_min
from msops.ops.reduce_ops.moments import std, std_mean, var, var_mean
from msops.ops.reduce_ops.norms import matrix_norm, norm, vector_norm
from msops.ops.reduce_ops.totals import (
    all, any, count_nonzero, mean, nansum, prod, reduce_mean, reduce_prod, reduce_sum, sum,
)
from msops.ops.row_norm_ops import layer_norm
from msops.ops.shape_ops.diagonals import diag, diagonal, eye, tril, triu
from msops.ops.shape_ops.filling import (
    fill, full, full_like, identity, ones, ones_like, scalar_to_tensor, zeros, zeros_like,
)
from msops.ops.shape_ops.joining import cat, chunk, concat, narrow, split, stack, tensor_split, unbind, unstack
from msops.ops.shape_ops.padding import pad
from msops.ops.shape_ops.queries import dtype, dyn_shape, numel, rank, shape, size, tuple_len, tuple_to_array
from msops.ops.shape_ops.ranges import arange, linspace, make_range, one_hot, range
from msops.ops.shape_ops.reordering import flip, reverse, reverse_sequence, roll
from msops.ops.shape_ops.repeating import meshgrid, repeat_elements, repeat_interleave, tile
from msops.ops.shape_ops.views import (
    broadcast_to, expand_dims, flatten, moveaxis, movedim, permute, ravel, reshape, squeeze, swapaxes, swapdims, t,
    transpose, unsqueeze,
)
from msops.ops.slicing import slice, strided_slice
from msops.ops.softmax_ops import log_softmax, logsumexp, softmax, softmin
from msops.ops.sort_ops import kthvalue
from msops.ops.state_ops import assign, assign_add, assign_sub, depend, print_

__all__ = [
    "abs", "absolute", "add", "addbmm", "addmm", "addmv", "addr", "all", "amax", "amin", "aminmax", "any", "arange",
    "argmax", "argmin", "argwhere", "assign", "assign_add", "assign_sub", "baddbmm", "batch_norm", "bitwise_and",
    "bitwise_or", "bitwise_xor", "bmm", "broadcast_to", "cast", "cat", "ceil", "chunk", "clamp", "clip", "concat",
    "cos", "cosh", "count_nonzero", "dense", "depend", "diag", "diagonal", "div", "divide", "dropout", "dropout2d",
    "dtype", "dyn_shape", "eq", "equal", "erf", "exp", "expand_dims", "expm1", "eye", "fill", "flatten", "flip",
    "floor", "floor_div", "floor_divide", "floor_mod", "fmod", "full", "full_like", "gather", "gather_d",
    "gather_elements", "gather_nd", "ge", "ger", "greater", "greater_equal", "group_norm", "gt", "identity",
    "index_add", "index_fill", "index_select", "invert", "isfinite", "isinf", "isnan", "kthvalue", "layer_norm", "le",
    "less", "less_equal", "linspace", "log", "log1p", "log_softmax", "logical_and", "logical_not", "logical_or",
    "logical_xor", "logsumexp", "lt", "make_range", "masked_select", "matmul", "matrix_norm", "max", "maximum", "mean",
    "meshgrid", "min", "minimum", "mm", "moveaxis", "movedim", "mul", "multiply", "mv", "nansum", "narrow", "ne", "neg",
    "nonzero", "norm", "normal", "not_equal", "numel", "one_hot", "ones", "ones_like", "outer", "pad", "permute", "pow",
    "pows", "print_", "prod", "rand", "rand_like", "randint", "randint_like", "randn", "randn_like", "range", "rank",
    "ravel", "reciprocal", "reduce_max", "reduce_mean", "reduce_min", "reduce_prod", "reduce_sum", "relu", "remainder",
    "repeat_elements", "repeat_interleave", "reshape", "reverse", "reverse_sequence", "roll", "round", "rsqrt",
    "scalar_to_tensor", "scatter", "scatter_add", "scatter_div", "scatter_max", "scatter_min", "scatter_mul",
    "scatter_nd", "scatter_nd_add", "scatter_nd_div", "scatter_nd_max", "scatter_nd_min", "scatter_nd_mul",
    "scatter_nd_sub", "scatter_nd_update", "scatter_sub", "scatter_update", "select", "shape", "sigmoid", "sign", "sin",
    "sinh", "size", "slice", "softmax", "softmin", "split", "sqrt", "square", "squeeze", "stack", "standard_normal",
    "std", "std_mean", "strided_slice", "sub", "subtract", "sum", "swapaxes", "swapdims", "t", "take", "tanh",
    "tensor_add", "tensor_floordiv", "tensor_mul", "tensor_pow", "tensor_scatter_add", "tensor_scatter_div",
    "tensor_scatter_elements", "tensor_scatter_max", "tensor_scatter_min", "tensor_scatter_mul", "tensor_scatter_sub",
    "tensor_scatter_update", "tensor_split", "tile", "transpose", "tril", "triu", "trunc", "tuple_len",
    "tuple_to_array", "unbind", "uniform", "unsorted_segment_sum", "unsqueeze", "unstack", "var", "var_mean",
    "vector_norm", "where", "zeros", "zeros_like",
]
