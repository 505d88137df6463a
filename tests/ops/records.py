"""One record per operator. To test a new operator, add its record to `RECORDS`; the generic tests do the rest."""

import operator
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.exceptions import AxisError

from msops import ops
from msops.ops import operations as P

from . import references, samples
from .arrays import ALL_DTYPES, FLOATS, INTEGERS, random_array

BAD_INDEX = (IndexError, RuntimeError)  # the error must be both


@dataclass(frozen=True)
class Bad:
    """A call that must fail: the record's example with some arguments changed."""

    name: str
    changes: dict
    error: type | tuple[type, ...]
    fragments: tuple = ()  # the offending values, which the message must show


@dataclass(frozen=True)
class Record:
    """What the generic tests know of an operator. All its callables take the Primitive's positional arguments."""

    primitive: type
    spellings: dict[str, Callable]  # every way to call it but the Primitive
    dtypes: tuple[str, ...]  # of the first input; all others must be refused
    loop_reference: Callable
    numpy_reference: Callable
    samples: Callable  # see samples.py
    example: dict  # one valid call, by argument name, with results of rank 1 or more
    bad_inputs: tuple[Bad, ...]
    out_function: Callable | None = None  # the function that takes `out=`
    max_ulp: int | None = None  # None demands the reference's bits, NaN payloads included

    @property
    def name(self):
        return self.primitive.__name__

    @property
    def main_dtype(self):
        """The dtype for tests that are not about dtypes, so that they share compiled kernels."""
        return self.example_args()[0].dtype.name

    def example_args(self, **changes):
        return tuple({**self.example, **changes}.values())

    def calls(self, rng, shapes, dtype=None):
        """Yields the sample argument tuples for a random first input of each shape."""
        for shape in shapes:
            yield from self.samples(rng, random_array(rng, shape, dtype or self.main_dtype))


def method(name):
    """The spelling `x.name(...)`."""
    return lambda x, *args: getattr(x, name)(*args)


def _matrix(dtype):
    return np.arange(12).reshape(3, 4).astype(dtype)


_BAD_DIMS = (
    Bad("dim_past_end", {"dim": 2}, AxisError, (2,)),
    Bad("dim_before_start", {"dim": -3}, AxisError, (-3,)),
    Bad("dim_over_32_bits", {"dim": 2**32}, AxisError, (2**32,)),
    Bad("dim_float", {"dim": 1.0}, TypeError),
    Bad("dim_float_tensor", {"dim": np.array(1.0, np.float32)}, TypeError),
    Bad("dim_unknown_name", {"dim": "depth"}, ValueError, ("depth",)),
)


def _bad_indices(shape):
    """Bad index tensors of `shape` for an axis of length 4. Only the last entry is out of range."""

    def ending_in(value, dtype):
        index = np.zeros(shape, dtype)
        index.flat[-1] = value
        return {"index": index}

    out_of_range = [(value, "int32") for value in (4, -5, 2**31 - 1, -(2**31))]
    out_of_range += [(value, "int64") for value in (4, -5, 2**32, -(2**32), 2**63 - 1, -(2**63))]
    return (
        *(Bad(f"index_{dtype}_{value}", ending_in(value, dtype), BAD_INDEX, (value,)) for value, dtype in out_of_range),
        *(
            Bad(f"index_{dtype}", ending_in(1, dtype), TypeError, (dtype,))
            for dtype in ("bool", "uint8", "int16", "uint64", "float32")
        ),
    )


BITWISE_OR = Record(
    primitive=P.BitwiseOr,
    spellings={"function": ops.bitwise_or, "method": method("bitwise_or"), "operator": operator.or_},
    dtypes=("bool", *INTEGERS),
    loop_reference=references.bitwise_or_loop,
    numpy_reference=references.bitwise_or_numpy,
    samples=samples.bitwise_or,
    example={"x": _matrix("int32"), "y": _matrix("int32") * 5},
    bad_inputs=(
        Bad("y_float_tensor", {"y": _matrix("float32")}, TypeError, ("float32",)),
        Bad("y_float_scalar", {"y": 1.5}, TypeError),
        Bad("y_string", {"y": "1"}, TypeError),
        Bad("y_none", {"y": None}, TypeError),
        Bad("y_uint64", {"y": _matrix("uint64")}, TypeError, ("uint64",)),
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
    example={"x": _matrix("float32"), "dtype": np.dtype("int32")},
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
    example={"x": _matrix("float32")},
    bad_inputs=(Bad("x_string", {"x": "1"}, TypeError), Bad("x_none", {"x": None}, TypeError)),
    out_function=ops.cosh,
    max_ulp=2,
)

GATHER_D = Record(
    primitive=P.GatherD,
    spellings={"gather_d": ops.gather_d, "gather_elements": ops.gather_elements, "method": method("gather_elements")},
    dtypes=ALL_DTYPES,
    loop_reference=references.gather_d_loop,
    numpy_reference=references.gather_d_numpy,
    samples=samples.gather_d,
    example={"x": _matrix("float32"), "dim": 1, "index": np.array([[3, 0], [-1, 2], [1, 1]], np.int64)},
    bad_inputs=(
        *_BAD_DIMS,
        *_bad_indices((3, 2)),
        Bad("x_none", {"x": None}, TypeError),
        Bad("index_none", {"index": None}, TypeError),
        Bad("index_lower_rank", {"index": np.zeros(3, np.int64)}, ValueError),
        Bad("index_higher_rank", {"index": np.zeros((3, 2, 1), np.int64)}, ValueError),
        Bad("index_larger", {"index": np.zeros((17, 2), np.int64)}, ValueError, (17,)),
        Bad("x_would_broadcast", {"x": np.zeros((1, 4), np.float32)}, ValueError),
        Bad("x_axis_empty", {"x": np.zeros((3, 0), np.float32)}, BAD_INDEX),
    ),
    out_function=ops.gather_elements,
)

INDEX_FILL = Record(
    primitive=P.IndexFill,
    spellings={
        "function": ops.index_fill,
        "axis_keyword": lambda x, dim, index, value: ops.index_fill(x, axis=dim, index=index, value=value),
        "dim_keyword": lambda x, dim, index, value: ops.index_fill(x, dim=dim, index=index, value=value),
        "method": method("index_fill"),
    },
    dtypes=ALL_DTYPES,
    loop_reference=references.index_fill_loop,
    numpy_reference=references.index_fill_numpy,
    samples=samples.index_fill,
    example={"x": _matrix("float32"), "dim": 1, "index": np.array([0, -1], np.int64), "value": 2.5},
    bad_inputs=(
        *_BAD_DIMS,
        *_bad_indices((3,)),
        Bad("x_none", {"x": None}, TypeError),
        Bad("index_matrix", {"index": np.zeros((2, 2), np.int64)}, ValueError),
        Bad("index_list_out_of_range", {"index": [0, 17]}, BAD_INDEX, (17,)),
        Bad("index_list_of_floats", {"index": [0.5]}, TypeError),
        Bad("x_empty", {"x": np.zeros((0, 4), np.float32), "index": np.array([17], np.int64)}, BAD_INDEX, (17,)),
        Bad("x_axis_empty", {"x": np.zeros((3, 0), np.float32)}, BAD_INDEX),
        Bad("value_vector", {"value": np.zeros(2, np.float32)}, ValueError),
        Bad("value_string", {"value": "1"}, TypeError),
        Bad("value_none", {"value": None}, TypeError),
        Bad("value_too_large", {"value": 1e39}, ValueError, (1e39,)),
    ),
)

KTH_VALUE = Record(
    primitive=P.KthValue,
    spellings={
        "function": ops.kthvalue,
        "keywords": lambda x, k, dim, keepdim: ops.kthvalue(input=x, k=k, dim=dim, keepdim=keepdim),
        "method": method("kthvalue"),
    },
    dtypes=INTEGERS + FLOATS,
    loop_reference=references.kth_value_loop,
    numpy_reference=references.kth_value_numpy,
    samples=samples.kth_value,
    example={"x": _matrix("float32"), "k": 2, "dim": 1, "keepdim": False},
    bad_inputs=(
        *_BAD_DIMS,
        *(Bad(f"k_{k}", {"k": k}, ValueError, (k,)) for k in (0, -1, 5, 2**32 + 1, 2**70)),
        Bad("k_float", {"k": 2.0}, TypeError),
        Bad("x_none", {"x": None}, TypeError),
        Bad("x_axis_empty", {"x": np.zeros((3, 0), np.float32), "k": 1}, ValueError),
        Bad("x_empty", {"x": np.zeros((0, 4), np.float32), "k": 17}, ValueError, (17,)),
    ),
    out_function=ops.kthvalue,
)

RECORDS = (BITWISE_OR, CAST, COSH, GATHER_D, INDEX_FILL, KTH_VALUE)
OUT_RECORDS = tuple(record for record in RECORDS if record.out_function)


def for_each(records):
    """Parametrises a test by `record`."""
    return pytest.mark.parametrize("record", records, ids=lambda record: record.name)


def for_each_pair(records, name, options):
    """Parametrises a test by `record` and by `name`, which runs over `options(record)`: strings, or named objects."""
    cases = [
        pytest.param(record, option, id=f"{record.name}-{getattr(option, 'name', option)}")
        for record in records
        for option in options(record)
    ]
    return pytest.mark.parametrize(("record", name), cases)


def one_dtype_per_width(record):
    """The main dtype and one of each other size, since vector loops and their tails differ by element size."""
    return {np.dtype(dtype).itemsize: dtype for dtype in (*record.dtypes, record.main_dtype)}.values()
