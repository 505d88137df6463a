"""Records of the operators that index or order an axis."""

import numpy as np
from numpy.exceptions import AxisError

from msops import ops
from msops.ops import operations as P

from .. import references, samples
from ..arrays import ALL_DTYPES, FLOATS, INTEGERS
from .base import BAD_INDEX, Bad, Record, matrix, method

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


GATHER_D = Record(
    primitive=P.GatherD,
    spellings={"gather_d": ops.gather_d, "gather_elements": ops.gather_elements, "method": method("gather_elements")},
    dtypes=ALL_DTYPES,
    loop_reference=references.gather_d_loop,
    numpy_reference=references.gather_d_numpy,
    samples=samples.gather_d,
    example={"x": matrix("float32"), "dim": 1, "index": np.array([[3, 0], [-1, 2], [1, 1]], np.int64)},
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
    example={"x": matrix("float32"), "dim": 1, "index": np.array([0, -1], np.int64), "value": 2.5},
    bad_inputs=(
        *_BAD_DIMS,
        *_bad_indices((3,)),
        Bad("x_none", {"x": None}, TypeError),
        Bad("indexmatrix", {"index": np.zeros((2, 2), np.int64)}, ValueError),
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
    example={"x": matrix("float32"), "k": 2, "dim": 1, "keepdim": False},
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

RECORDS = (GATHER_D, INDEX_FILL, KTH_VALUE)
