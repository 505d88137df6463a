"""Every operator that is a function."""

from typing import TYPE_CHECKING

from msops import lazy

# fmt: off
# isort: off
if TYPE_CHECKING:
    from msops.ops.conv_ops.avg_pooling import adaptive_avg_pool2d, avg_pool1d, avg_pool2d
    from msops.ops.conv_ops.convolution import conv1d, conv2d, conv_transpose2d
    from msops.ops.conv_ops.max_pooling import adaptive_max_pool2d, max_pool2d
    from msops.ops.index_ops.fills import index_fill
    from msops.ops.index_ops.gathers import gather, gather_d, gather_elements, gather_nd, index_select, take
    from msops.ops.index_ops.masks import argwhere, masked_select, nonzero
    from msops.ops.index_ops.scatters import (
        scatter, scatter_nd, tensor_scatter_add, tensor_scatter_div, tensor_scatter_elements, tensor_scatter_max,
        tensor_scatter_min, tensor_scatter_mul, tensor_scatter_sub, tensor_scatter_update, unsorted_segment_sum,
    )
    from msops.ops.index_ops.slices import slice, strided_slice
    from msops.ops.index_ops.updates import (
        index_add, scatter_add, scatter_div, scatter_max, scatter_min, scatter_mul, scatter_nd_add, scatter_nd_div,
        scatter_nd_max, scatter_nd_min, scatter_nd_mul, scatter_nd_sub, scatter_nd_update, scatter_sub, scatter_update,
    )
    from msops.ops.loss_ops.classes import cross_entropy, nll_loss
    from msops.ops.loss_ops.pointwise import (
        binary_cross_entropy, binary_cross_entropy_with_logits, huber_loss, l1_loss, mse_loss, smooth_l1_loss,
    )
    from msops.ops.math_ops.activations import (
        celu, elu, fast_gelu, gelu, logsigmoid, mish, selu, silu, softplus, softsign, tanhshrink,
    )
    from msops.ops.math_ops.arithmetic import (
        abs, absolute, add, mul, multiply, neg, negative, sgn, sign, sub, subtract, tensor_add, tensor_mul, tensor_sub,
    )
    from msops.ops.math_ops.channels import bias_add, prelu
    from msops.ops.math_ops.combinations import addcdiv, addcmul, addn, lerp, xdivy
    from msops.ops.math_ops.comparison import (
        eq, equal, ge, greater, greater_equal, gt, isclose, isfinite, isinf, isnan, isneginf, isposinf, le, less,
        less_equal, lt, ne, not_equal, tensor_ge, tensor_gt, tensor_le, tensor_lt,
    )
    from msops.ops.math_ops.logic import (
        bitwise_and, bitwise_left_shift, bitwise_or, bitwise_right_shift, bitwise_xor, invert, logical_and, logical_not,
        logical_or, logical_xor,
    )
    from msops.ops.math_ops.powers import inv, pow, pows, reciprocal, rsqrt, sqrt, square, tensor_pow
    from msops.ops.math_ops.quotients import (
        div, divide, floor_div, floor_divide, floor_mod, floormod, fmod, frac, remainder, tensor_div, tensor_floordiv,
        tensor_mod, true_divide, truncate_div, truncate_mod,
    )
    from msops.ops.math_ops.rectifiers import (
        hardshrink, hardsigmoid, hardswish, hardtanh, leaky_relu, relu, relu6, soft_shrink, softshrink, threshold,
    )
    from msops.ops.math_ops.rounding import cast, ceil, floor, round, scalar_cast, trunc
    from msops.ops.math_ops.selection import (
        clamp, clip, clip_by_value, masked_fill, maximum, minimum, nan_to_num, select, where,
    )
    from msops.ops.math_ops.transcendental import (
        cos, cosh, erf, erfc, erfinv, exp, expm1, log, log10, log1p, log2, sigmoid, sin, sinh, tanh, tensor_exp,
        tensor_expm1, xlogy,
    )
    from msops.ops.math_ops.trigonometry import (
        acos, acosh, arccos, arccosh, arcsin, arcsinh, arctan, arctan2, arctanh, asin, asinh, atan, atan2, atanh,
        deg2rad, hypot, rad2deg, tan,
    )
    from msops.ops.norm_ops.channels import batch_norm, group_norm
    from msops.ops.norm_ops.rows import layer_norm
    from msops.ops.product_ops.matrices import bmm, dense, ger, matmul, mm, mv, outer
    from msops.ops.product_ops.tensors import dot, einsum, inner, tensor_dot, vecdot
    from msops.ops.product_ops.weighted import addbmm, addmm, addmv, addr, baddbmm
    from msops.ops.random_ops.choosing import bernoulli, multinomial, randperm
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
    from msops.ops.resize_ops import interpolate, upsample
    from msops.ops.scan_ops import cummax, cummin, cumprod, cumsum
    from msops.ops.shape_ops.diagonals import diag, diagonal, eye, tril, triu
    from msops.ops.shape_ops.filling import (
        fill, full, full_like, identity, ones, ones_like, scalar_to_tensor, zeros, zeros_like,
    )
    from msops.ops.shape_ops.joining import cat, chunk, concat, narrow, split, stack, tensor_split, unbind, unstack
    from msops.ops.shape_ops.padding import pad
    from msops.ops.shape_ops.queries import dtype, dyn_shape, numel, rank, shape, size, tuple_len, tuple_to_array
    from msops.ops.shape_ops.ranges import arange, linspace, make_range, one_hot, range, sequence_mask
    from msops.ops.shape_ops.reordering import flip, reverse, reverse_sequence, roll
    from msops.ops.shape_ops.blocks import pixel_shuffle, pixel_unshuffle
    from msops.ops.shape_ops.repeating import meshgrid, repeat_elements, repeat_interleave, tile
    from msops.ops.shape_ops.views import (
        broadcast_to, expand_dims, flatten, moveaxis, movedim, permute, ravel, reshape, squeeze, swapaxes, swapdims, t,
        transpose, unsqueeze,
    )
    from msops.ops.softmax_ops import log_softmax, logsumexp, softmax, softmin
    from msops.ops.sort_ops.searching import bucketize, searchsorted, unique, unique_consecutive
    from msops.ops.sort_ops.selection import kthvalue, median, nanmedian
    from msops.ops.sort_ops.sorting import argsort, msort, sort, top_k, topk
    from msops.ops.state_ops import assign, assign_add, assign_sub, depend, print_
else:
    lazy.defer(__name__)

__all__ = [
    "abs", "absolute", "acos", "acosh", "adaptive_avg_pool2d", "adaptive_max_pool2d", "add", "addbmm", "addcdiv",
    "addcmul", "addmm", "addmv", "addn", "addr", "all", "amax", "amin", "aminmax", "any", "arange", "arccos", "arccosh",
    "arcsin", "arcsinh", "arctan", "arctan2", "arctanh", "argmax", "argmin", "argsort", "argwhere", "asin", "asinh",
    "assign", "assign_add", "assign_sub", "atan", "atan2", "atanh", "avg_pool1d", "avg_pool2d", "baddbmm", "batch_norm",
    "bernoulli", "bias_add", "binary_cross_entropy", "binary_cross_entropy_with_logits", "bitwise_and",
    "bitwise_left_shift", "bitwise_or", "bitwise_right_shift", "bitwise_xor", "bmm", "broadcast_to", "bucketize",
    "cast", "cat", "ceil", "celu", "chunk", "clamp", "clip", "clip_by_value", "concat", "conv1d", "conv2d",
    "conv_transpose2d", "cos", "cosh", "count_nonzero", "cross_entropy", "cummax", "cummin", "cumprod", "cumsum",
    "deg2rad", "dense", "depend", "diag", "diagonal", "div", "divide", "dot", "dropout", "dropout2d", "dtype",
    "dyn_shape", "einsum", "elu", "eq", "equal", "erf", "erfc", "erfinv", "exp", "expand_dims", "expm1", "eye",
    "fast_gelu", "fill", "flatten", "flip", "floor", "floor_div", "floor_divide", "floor_mod", "floormod", "fmod",
    "frac", "full", "full_like", "gather", "gather_d", "gather_elements", "gather_nd", "ge", "gelu", "ger", "greater",
    "greater_equal", "group_norm", "gt", "hardshrink", "hardsigmoid", "hardswish", "hardtanh", "huber_loss", "hypot",
    "identity", "index_add", "index_fill", "index_select", "inner", "interpolate", "inv", "invert", "isclose",
    "isfinite", "isinf", "isnan", "isneginf", "isposinf", "kthvalue", "l1_loss", "layer_norm", "le", "leaky_relu",
    "lerp", "less", "less_equal", "linspace", "log", "log1p", "log2", "log10", "log_softmax", "logical_and",
    "logical_not", "logical_or", "logical_xor", "logsigmoid", "logsumexp", "lt", "make_range", "masked_fill",
    "masked_select", "matmul", "matrix_norm", "max", "max_pool2d", "maximum", "mean", "median", "meshgrid", "min",
    "minimum", "mish", "mm", "moveaxis", "movedim", "mse_loss", "msort", "mul", "multinomial", "multiply", "mv",
    "nan_to_num", "nanmedian", "nansum", "narrow", "ne", "neg", "negative", "nll_loss", "nonzero", "norm", "normal",
    "not_equal", "numel", "one_hot", "ones", "ones_like", "outer", "pad", "permute", "pixel_shuffle", "pixel_unshuffle",
    "pow", "pows", "prelu", "print_", "prod", "rad2deg", "rand", "rand_like", "randint", "randint_like", "randn",
    "randn_like", "randperm", "range", "rank", "ravel", "reciprocal", "reduce_max", "reduce_mean", "reduce_min",
    "reduce_prod", "reduce_sum", "relu", "relu6", "remainder", "repeat_elements", "repeat_interleave", "reshape",
    "reverse", "reverse_sequence", "roll", "round", "rsqrt", "scalar_cast", "scalar_to_tensor", "scatter",
    "scatter_add", "scatter_div", "scatter_max", "scatter_min", "scatter_mul", "scatter_nd", "scatter_nd_add",
    "scatter_nd_div", "scatter_nd_max", "scatter_nd_min", "scatter_nd_mul", "scatter_nd_sub", "scatter_nd_update",
    "scatter_sub", "scatter_update", "searchsorted", "select", "selu", "sequence_mask", "sgn", "shape", "sigmoid",
    "sign", "silu", "sin", "sinh", "size", "slice", "smooth_l1_loss", "soft_shrink", "softmax", "softmin", "softplus",
    "softshrink", "softsign", "sort", "split", "sqrt", "square", "squeeze", "stack", "standard_normal", "std",
    "std_mean", "strided_slice", "sub", "subtract", "sum", "swapaxes", "swapdims", "t", "take", "tan", "tanh",
    "tanhshrink", "tensor_add", "tensor_div", "tensor_dot", "tensor_exp", "tensor_expm1", "tensor_floordiv",
    "tensor_ge", "tensor_gt", "tensor_le", "tensor_lt", "tensor_mod", "tensor_mul", "tensor_pow", "tensor_scatter_add",
    "tensor_scatter_div", "tensor_scatter_elements", "tensor_scatter_max", "tensor_scatter_min", "tensor_scatter_mul",
    "tensor_scatter_sub", "tensor_scatter_update", "tensor_split", "tensor_sub", "threshold", "tile", "top_k", "topk",
    "transpose", "tril", "triu", "true_divide", "trunc", "truncate_div", "truncate_mod", "tuple_len", "tuple_to_array",
    "unbind", "uniform", "unique", "unique_consecutive", "unsorted_segment_sum", "unsqueeze", "unstack", "upsample",
    "var", "var_mean", "vecdot", "vector_norm", "where", "xdivy", "xlogy", "zeros", "zeros_like",
]
