"""Records of the elementwise operators."""

import operator

import numpy as np

from msops import ops
from msops.ops import operations as P

from .. import references, samples
from ..arrays import ALL_DTYPES, INTEGERS
from .base import Bad, Record, matrix, method

BITWISE_OR = Record(
    primitive=P.BitwiseOr,
    spellings={"function": ops.bitwise_or, "method": method("bitwise_or"), "operator": operator.or_},
    dtypes=("bool", *INTEGERS),
    loop_reference=references.bitwise_or_loop,
    numpy_reference=references.bitwise_or_numpy,
    samples=samples.bitwise_or,
    example={"x": matrix("int32"), "y": matrix("int32") * 5},
    bad_inputs=(
        Bad("y_float_tensor", {"y": matrix("float32")}, TypeError, ("float32",)),
        Bad("y_float_scalar", {"y": 1.5}, TypeError),
        Bad("y_string", {"y": "1"}, TypeError),
        Bad("y_none", {"y": None}, TypeError),
        Bad("y_uint64", {"y": matrix("uint64")}, TypeError, ("uint64",)),
        Bad("y_too_wide", {"y": 2**32}, OverflowError, (2**32,)),
        Bad("no_broadcast", {"y": np.zeros((3, 17), np.int32)}, ValueError, (17,)),
        Bad("no_broadcast_with_empty", {"y": np.zeros((0, 4), np.int32)}, ValueError),
    ),
    out_function=ops.bitwise_or,
)

CAST = Record(
    primitive=P.Cast,
    spellings={"function": ops.cast, "astype": method("astype"), "to": method("to")},
    dtypes=ALL_DTYPES,
    loop_reference=references.cast_loop,
    numpy_reference=references.cast_numpy,
    samples=samples.cast,
    example={"x": matrix("float32"), "dtype": np.dtype("int32")},
    bad_inputs=(
        Bad("dtype_number", {"dtype": 1.5}, TypeError),
        Bad("dtype_complex", {"dtype": np.dtype("complex64")}, TypeError, ("complex64",)),
    ),
    max_ulp=0,
)

COSH = Record(
    primitive=P.Cosh,
    spellings={"function": ops.cosh, "method": method("cosh")},
    dtypes=ALL_DTYPES,
    loop_reference=references.cosh_loop,
    numpy_reference=references.cosh_numpy,
    samples=samples.unary,
    example={"x": matrix("float32")},
    bad_inputs=(Bad("x_string", {"x": "1"}, TypeError), Bad("x_none", {"x": None}, TypeError)),
    out_function=ops.cosh,
    max_ulp=2,
)

RECORDS = (BITWISE_OR, CAST, COSH)
