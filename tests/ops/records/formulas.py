"""Records of the elementwise operators that differ from BitwiseOr and Cosh only in their formula.

Those two go through the tests of layouts, sizes and memory for them all. `test_elementwise.py` covers every dtype.
"""

import operator

import numpy as np

from msops import ops
from msops.ops import operations as P

from .. import math_references as refs
from .. import samples
from ..arrays import ALL_DTYPES, FLOATS, INTEGERS, random_array
from ..math_references import reference
from .base import Bad, Record, function_only, matrix, method

BAD_UNARY = (Bad("x_none", {"x": None}, TypeError), Bad("x_scalar", {"x": 1}, TypeError))
_BAD_BINARY = (
    Bad("y_string", {"y": "1"}, TypeError),
    Bad("no_broadcast", {"y": np.zeros((3, 17), np.int32)}, ValueError, (17,)),
)
POSITIVE = (0.3, 3)
_WITHIN_ONE = (-0.9, 0.9)
_BITS = ("bool", *INTEGERS)


def binary_samples(rng, x):
    """The scalar is an ordinary number, so that finite differences can use it."""
    *arrays, (_, scalar) = samples.bitwise_or(rng, x)
    yield from arrays
    yield x, 1.25 if isinstance(scalar, float) else scalar


def small_samples(rng, x):
    """Integers that are not 0, and whose results fit their dtype."""
    yield (x if x.dtype.kind == "f" else np.asarray(np.int8(x % 13 - 6 * (x.dtype.kind == "i")) | 1, x.dtype),)


def spelled(names):
    """`names` are both functions and methods, unless they start with "ops."."""
    spellings = {}
    for name in names.split():
        spellings["ops." + name.removeprefix("ops.")] = getattr(ops, name.removeprefix("ops."))
        if not name.startswith("ops."):
            spellings[name] = method(name)
    return spellings


def _record(primitive, expected, names, python=None, *, arity, dtypes=ALL_DTYPES, more=(), **fields):
    spellings = {**spelled(names), **dict(more), **({"operator": python} if python else {})}
    x = matrix("float32" if "float32" in dtypes else "int32")
    return Record(
        primitive=primitive,
        spellings=spellings,
        dtypes=dtypes,
        loop_reference=expected,
        numpy_reference=expected,
        example={"x": x} if arity == 1 else {"x": x, "y": x[::-1].copy()},
        thorough=False,
        **{
            "max_ulp": 0,
            "bad_inputs": BAD_UNARY if arity == 1 else _BAD_BINARY,
            "samples": samples.unary if arity == 1 else binary_samples,
            **fields,
        },
    )


def unary(*args, **kwargs):
    return _record(*args, arity=1, **kwargs)


def binary(*args, **kwargs):
    return _record(*args, arity=2, **kwargs)


def inexact(primitive, function, aliases="", max_ulp=2, **kwargs):
    return unary(
        primitive, refs.rounded(function), f"{primitive.__name__.lower()} {aliases}", max_ulp=max_ulp, **kwargs
    )


def _select_samples(rng, condition):
    x, y = (random_array(rng, condition.shape, "float32") for _ in range(2))
    yield condition, x, y
    yield condition, 2.5, y
    yield condition, x, random_array(rng, condition.shape[-1:], "float32")
    yield random_array(rng, [n if rng.integers(2) else 1 for n in condition.shape], "bool"), x, y


SELECT = Record(
    primitive=P.Select,
    spellings={
        "select": ops.select,
        "where": ops.where,
        "method": lambda condition, x, y: (ops.cast(x, "float32") if isinstance(x, float) else x).where(condition, y),
    },
    dtypes=("bool",),
    loop_reference=refs.select_loop,
    numpy_reference=refs.select,
    samples=_select_samples,
    example={"condition": matrix("int32") % 3 == 0, "x": matrix("float32"), "y": -matrix("float32")},
    bad_inputs=(*_BAD_BINARY, Bad("y_too_wide", {"x": matrix("int8"), "y": 300}, OverflowError, (300,))),
    max_ulp=0,
)

EXACT_UNARY = (
    unary(P.Neg, reference(np.negative), "neg negative", operator.neg, dtypes=INTEGERS + FLOATS),
    unary(P.Abs, reference(np.abs), "abs absolute", abs),
    unary(P.Sign, reference(np.sign), "sign sgn"),
    unary(P.Square, reference(np.square), "square"),
    unary(P.Reciprocal, reference(np.reciprocal, floating=True), "reciprocal", domain=POSITIVE),
    unary(P.Sqrt, reference(np.sqrt, floating=True), "sqrt", domain=POSITIVE),
    unary(P.Rsqrt, reference(refs.rsqrt, floating=True), "rsqrt", domain=POSITIVE),
    unary(P.Floor, reference(refs.whole(np.floor)), "floor"),
    unary(P.Ceil, reference(refs.whole(np.ceil)), "ceil"),
    unary(P.Trunc, reference(refs.whole(np.trunc)), "trunc"),
    unary(P.Round, reference(refs.whole(np.rint)), "round", round),
    unary(P.Rint, reference(refs.whole(np.rint)), ""),
    unary(P.ReLU, reference(lambda x: refs.maximum(x, np.zeros_like(x))), "ops.relu"),
    unary(P.IsNan, reference(np.isnan), "isnan", domain=None),
    unary(P.IsInf, reference(np.isinf), "isinf", domain=None),
    unary(P.IsFinite, reference(np.isfinite), "isfinite", domain=None),
    unary(P.LogicalNot, reference(np.logical_not), "logical_not", operator.invert, domain=None),
    unary(P.Invert, reference(np.invert), "invert", dtypes=INTEGERS),
)

TRANSCENDENTAL = (
    inexact(P.Exp, np.exp, "ops.tensor_exp"),
    inexact(P.Expm1, np.expm1, "ops.tensor_expm1"),
    inexact(P.Log, np.log, domain=POSITIVE),
    inexact(P.Log1p, np.log1p, domain=POSITIVE),
    inexact(P.Sin, np.sin),
    inexact(P.Cos, np.cos),
    inexact(P.Sinh, np.sinh),
    inexact(P.Tanh, np.tanh, max_ulp=3),
    inexact(P.Sigmoid, refs.sigmoid),
    inexact(P.Erf, refs.erf),
    inexact(P.Erfc, refs.erfc, max_ulp=6),
    inexact(P.Erfinv, refs.erfinv, max_ulp=4, domain=_WITHIN_ONE),
    inexact(function_only(ops.log2), np.log2, max_ulp=3, domain=POSITIVE),
    inexact(function_only(ops.log10), np.log10, max_ulp=3, domain=POSITIVE),
    inexact(P.Tan, np.tan, max_ulp=4, domain=_WITHIN_ONE),
    inexact(P.Asin, np.arcsin, "arcsin", max_ulp=3, domain=_WITHIN_ONE),
    inexact(P.ACos, np.arccos, "arccos", domain=_WITHIN_ONE),
    inexact(P.Atan, np.arctan, "arctan", max_ulp=3),
    inexact(P.Asinh, np.arcsinh, "arcsinh", max_ulp=3),
    inexact(P.Acosh, np.arccosh, "arccosh", max_ulp=3, domain=(1.2, 4)),
    inexact(P.Atanh, np.arctanh, "arctanh", max_ulp=3, domain=_WITHIN_ONE),
)

ARITHMETIC = (
    binary(P.Add, reference(np.add), "add ops.tensor_add", operator.add),
    binary(P.Sub, reference(np.subtract), "sub subtract ops.tensor_sub", operator.sub),
    binary(P.Mul, reference(np.multiply), "mul multiply ops.tensor_mul", operator.mul),
    binary(
        P.Div,
        reference(np.divide, floating=True),
        "div divide true_divide ops.tensor_div",
        operator.truediv,
        domain=POSITIVE,
    ),
    binary(P.Maximum, reference(refs.maximum), "maximum"),
    binary(P.Minimum, reference(refs.minimum), "minimum"),
    binary(P.LogicalAnd, reference(np.logical_and), "logical_and", domain=None),
    binary(P.LogicalOr, reference(np.logical_or), "logical_or", domain=None),
    binary(P.BitwiseAnd, reference(np.bitwise_and), "bitwise_and", operator.and_, dtypes=_BITS),
    binary(P.BitwiseXor, reference(np.bitwise_xor), "bitwise_xor", operator.xor, dtypes=_BITS),
)

DIVISIONS = (
    binary(P.RealDiv, reference(refs.real_div), "", domain=POSITIVE),
    binary(
        P.FloorDiv,
        reference(refs.floor_div),
        "floor_divide ops.floor_div ops.tensor_floordiv",
        operator.floordiv,
        domain=POSITIVE,
    ),
    binary(
        P.FloorMod,
        reference(np.remainder),
        "remainder ops.floor_mod ops.floormod ops.tensor_mod",
        operator.mod,
        domain=POSITIVE,
    ),
    binary(P.Mod, reference(np.fmod), "fmod", domain=POSITIVE),
    binary(
        P.TruncateDiv,
        reference(lambda x, y: refs.whole(np.trunc)(refs.real_div(x, y))),
        "ops.truncate_div",
        domain=POSITIVE,
    ),
    binary(P.TruncateMod, reference(np.fmod), "ops.truncate_mod", domain=POSITIVE),
)

POW = binary(P.Pow, reference(refs.power), "pow ops.pows ops.tensor_pow", operator.pow, max_ulp=2, domain=POSITIVE)

COMPARISONS = (
    binary(P.Equal, reference(np.equal), "equal eq", operator.eq, domain=None, bad_inputs=_BAD_BINARY[1:]),
    binary(P.NotEqual, reference(np.not_equal), "not_equal ne", operator.ne, domain=None, bad_inputs=_BAD_BINARY[1:]),
    binary(P.Greater, reference(np.greater), "greater gt ops.tensor_gt", operator.gt, domain=None),
    binary(P.GreaterEqual, reference(np.greater_equal), "greater_equal ge ops.tensor_ge", operator.ge, domain=None),
    binary(P.Less, reference(np.less), "less lt ops.tensor_lt", operator.lt, domain=None),
    binary(P.LessEqual, reference(np.less_equal), "less_equal le ops.tensor_le", operator.le, domain=None),
)


def _xlogy(x, y):
    return np.where((x == 0) & ~np.isnan(y), 0, x * np.log(y))


OTHERS = (
    unary(
        P.Inv, refs.truncating(np.reciprocal), "inv", dtypes=INTEGERS + FLOATS, samples=small_samples, domain=POSITIVE
    ),
    unary(function_only(ops.frac), lambda x: reference(np.fmod)(x, 1), "frac", bad_inputs=BAD_UNARY[:1]),
    unary(
        function_only(ops.deg2rad),
        lambda x: reference(np.multiply)(x, np.pi / 180),
        "deg2rad",
        bad_inputs=BAD_UNARY[:1],
    ),
    unary(
        function_only(ops.rad2deg),
        lambda x: reference(np.multiply)(x, 180 / np.pi),
        "rad2deg",
        bad_inputs=BAD_UNARY[:1],
    ),
    unary(function_only(ops.isposinf), reference(np.isposinf), "isposinf", domain=None, bad_inputs=BAD_UNARY[:1]),
    unary(function_only(ops.isneginf), reference(np.isneginf), "isneginf", domain=None, bad_inputs=BAD_UNARY[:1]),
    binary(P.Atan2, refs.rounded(np.arctan2), "atan2 arctan2", max_ulp=3),
    binary(P.Hypot, refs.rounded(np.hypot), "hypot", max_ulp=2),
    binary(P.Xlogy, refs.rounded(_xlogy), "xlogy", max_ulp=3, domain=POSITIVE),
    binary(P.Xdivy, reference(lambda x, y: np.where(x == 0, 0, x / y), floating=True), "xdivy", domain=POSITIVE),
    binary(P.DivNoNan, reference(lambda x, y: np.where(y == 0, 0, x / y), floating=True), "", domain=POSITIVE),
    binary(P.MulNoNan, reference(lambda x, y: np.where(y == 0, 0, x * y)), ""),
    binary(P.SquaredDifference, reference(lambda x, y: np.square(x - y)), ""),
    binary(P.LogicalXor, reference(np.logical_xor), "logical_xor", domain=None),
    binary(P.LeftShift, reference(refs.shift(np.left_shift)), "bitwise_left_shift", dtypes=INTEGERS),
    binary(P.RightShift, reference(refs.shift(np.right_shift)), "bitwise_right_shift", dtypes=INTEGERS),
)

RECORDS = (*OTHERS, SELECT, *EXACT_UNARY, *TRANSCENDENTAL, *ARITHMETIC, *DIVISIONS, POW, *COMPARISONS)
