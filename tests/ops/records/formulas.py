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
from .base import Bad, Record, matrix, method

_BAD_UNARY = (Bad("x_none", {"x": None}, TypeError), Bad("x_scalar", {"x": 1}, TypeError))
_BAD_BINARY = (
    Bad("y_string", {"y": "1"}, TypeError),
    Bad("no_broadcast", {"y": np.zeros((3, 17), np.int32)}, ValueError, (17,)),
)
POSITIVE = (0.3, 3)
_BITS = ("bool", *INTEGERS)


def binary_samples(rng, x):
    """The scalar is an ordinary number, so that finite differences can use it."""
    *arrays, (_, scalar) = samples.bitwise_or(rng, x)
    yield from arrays
    yield x, 1.25 if isinstance(scalar, float) else scalar


def _record(primitive, expected, names, python=None, *, arity, dtypes=ALL_DTYPES, max_ulp=0, domain=(-2, 2)):
    """`names` are both functions and methods, unless they start with "ops."."""
    spellings = {"operator": python} if python else {}
    for name in names.split():
        spellings["ops." + name.removeprefix("ops.")] = getattr(ops, name.removeprefix("ops."))
        if not name.startswith("ops."):
            spellings[name] = method(name)
    x = matrix("float32" if "float32" in dtypes else "int32")
    return Record(
        primitive=primitive,
        spellings=spellings,
        dtypes=dtypes,
        loop_reference=expected,
        numpy_reference=expected,
        samples=samples.unary if arity == 1 else binary_samples,
        example={"x": x} if arity == 1 else {"x": x, "y": x[::-1].copy()},
        bad_inputs=_BAD_UNARY if arity == 1 else _BAD_BINARY,
        max_ulp=max_ulp,
        thorough=False,
        domain=domain,
    )


def unary(*args, **kwargs):
    return _record(*args, arity=1, **kwargs)


def binary(*args, **kwargs):
    return _record(*args, arity=2, **kwargs)


def inexact(primitive, function, max_ulp=2, **kwargs):
    return unary(primitive, refs.rounded(function), primitive.name.lower(), max_ulp=max_ulp, **kwargs)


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
    unary(P.Neg, reference(np.negative), "neg", operator.neg, dtypes=INTEGERS + FLOATS),
    unary(P.Abs, reference(np.abs), "abs absolute", abs),
    unary(P.Sign, reference(np.sign), "sign"),
    unary(P.Square, reference(np.square), "square"),
    unary(P.Reciprocal, reference(np.reciprocal, floating=True), "reciprocal", domain=POSITIVE),
    unary(P.Sqrt, reference(np.sqrt, floating=True), "sqrt", domain=POSITIVE),
    unary(P.Rsqrt, reference(refs.rsqrt, floating=True), "rsqrt", domain=POSITIVE),
    unary(P.Floor, reference(refs.whole(np.floor)), "floor"),
    unary(P.Ceil, reference(refs.whole(np.ceil)), "ceil"),
    unary(P.Trunc, reference(refs.whole(np.trunc)), "trunc"),
    unary(P.Round, reference(refs.whole(np.rint)), "round", round),
    unary(P.ReLU, reference(lambda x: refs.maximum(x, np.zeros_like(x))), "ops.relu"),
    unary(P.IsNan, reference(np.isnan), "isnan", domain=None),
    unary(P.IsInf, reference(np.isinf), "isinf", domain=None),
    unary(P.IsFinite, reference(np.isfinite), "isfinite", domain=None),
    unary(P.LogicalNot, reference(np.logical_not), "logical_not", operator.invert, domain=None),
    unary(P.Invert, reference(np.invert), "invert", dtypes=INTEGERS),
)

TRANSCENDENTAL = (
    inexact(P.Exp, np.exp),
    inexact(P.Expm1, np.expm1),
    inexact(P.Log, np.log, domain=POSITIVE),
    inexact(P.Log1p, np.log1p, domain=POSITIVE),
    inexact(P.Sin, np.sin),
    inexact(P.Cos, np.cos),
    inexact(P.Sinh, np.sinh),
    inexact(P.Tanh, np.tanh, max_ulp=3),
    inexact(P.Sigmoid, refs.sigmoid),
    inexact(P.Erf, refs.erf),
)

ARITHMETIC = (
    binary(P.Add, reference(np.add), "add ops.tensor_add", operator.add),
    binary(P.Sub, reference(np.subtract), "sub subtract", operator.sub),
    binary(P.Mul, reference(np.multiply), "mul multiply ops.tensor_mul", operator.mul),
    binary(P.Div, reference(np.divide, floating=True), "div divide", operator.truediv, domain=POSITIVE),
    binary(P.Maximum, reference(refs.maximum), "maximum"),
    binary(P.Minimum, reference(refs.minimum), "minimum"),
    binary(P.LogicalAnd, reference(np.logical_and), "logical_and", domain=None),
    binary(P.LogicalOr, reference(np.logical_or), "logical_or", domain=None),
    binary(P.BitwiseAnd, reference(np.bitwise_and), "bitwise_and", operator.and_, dtypes=_BITS),
    binary(P.BitwiseXor, reference(np.bitwise_xor), "bitwise_xor", operator.xor, dtypes=_BITS),
)

DIVISIONS = (
    binary(P.RealDiv, reference(refs.real_div), "", domain=POSITIVE),
    binary(P.FloorDiv, reference(np.floor_divide), "floor_divide ops.floor_div ops.tensor_floordiv", operator.floordiv),
    binary(P.FloorMod, reference(np.remainder), "remainder ops.floor_mod", operator.mod, domain=POSITIVE),
    binary(P.Mod, reference(np.fmod), "fmod", domain=POSITIVE),
)

POW = binary(P.Pow, reference(refs.power), "pow ops.pows ops.tensor_pow", operator.pow, max_ulp=2, domain=POSITIVE)

COMPARISONS = (
    binary(P.Equal, reference(np.equal), "equal eq", operator.eq, domain=None),
    binary(P.NotEqual, reference(np.not_equal), "not_equal ne", operator.ne, domain=None),
    binary(P.Greater, reference(np.greater), "greater gt", operator.gt, domain=None),
    binary(P.GreaterEqual, reference(np.greater_equal), "greater_equal ge", operator.ge, domain=None),
    binary(P.Less, reference(np.less), "less lt", operator.lt, domain=None),
    binary(P.LessEqual, reference(np.less_equal), "less_equal le", operator.le, domain=None),
)

RECORDS = (SELECT, *EXACT_UNARY, *TRANSCENDENTAL, *ARITHMETIC, *DIVISIONS, POW, *COMPARISONS)
