"""Records of the operators that make a tensor, or tell of one. Their `x` often only gives a shape and a dtype."""

import numpy as np
from numpy.exceptions import AxisError

import msops as ms
from msops import Tensor, ops
from msops.ops import operations as P

from .. import samples
from ..arrays import ALL_DTYPES, random_array
from .base import X_NONE, Bad, configured, function_only, light, method

_INTEGERS = tuple(dtype for dtype in ALL_DTYPES if np.dtype(dtype).kind in "iu")
_BAD_SHAPES = (Bad("negative", {"shape": (2, -3)}, ValueError, (-3,)), Bad("float", {"shape": (2.0, 3)}, TypeError))


def _own_shape(rng, x):
    yield x, x.shape


def _value_and_shape(rng, x):
    yield random_array(rng, (), x.dtype), x.shape


def _bounds(rng, x):
    yield x, 0, min(x.size, 100), 1
    yield x, 90, 3, -7
    yield x, 0.5, x.ndim + 0.5, 0.25


def _indices(rng, x):
    for axis in {-1, 0, x.ndim // 2}:
        yield rng.integers(-1, 6, x.shape).astype(x.dtype), 5, np.array(2.5, "float32"), np.array(-1, "float32"), axis


def _one_hot(x, depth, on, off, axis):
    return np.moveaxis(np.where(x[..., None] == np.arange(depth), on, off), -1, axis)


def _constants(primitive, name):
    return light(
        configured(primitive, lambda cls, x, shape: cls()(shape, x.dtype)),
        {f"ops.{name}": lambda x, shape: getattr(ops, name)(shape, x.dtype), "method": method(f"new_{name}")},
        lambda x, shape: getattr(np, name)(shape, x.dtype),
        _own_shape,
        {"shape": (2, 3)},
        *_BAD_SHAPES,
    )


def _query(primitive, spellings, reference):
    """The answer is wrapped in a Tensor, so that it can be compared."""

    def as_tensor(answer):
        if not isinstance(answer, (int, tuple, Tensor)):
            answer = ord(np.dtype(ms.dtype_to_nptype(answer)).char)
        return answer if isinstance(answer, Tensor) else Tensor(np.array(answer, np.int64))

    return light(
        configured(primitive, lambda cls, x: as_tensor(cls()(x))),
        {f"ops.{name}": lambda x, ask=ask: as_tensor(ask(x)) for name, ask in spellings.items()},
        lambda x: np.array(reference(x), np.int64),
        samples.unary,
        {},
        X_NONE,
        domain=None,
    )


RECORDS = (
    _constants(P.Zeros, "zeros"),
    _constants(P.Ones, "ones"),
    light(P.ZerosLike, {"function": ops.zeros_like}, np.zeros_like, samples.unary, {}, X_NONE),
    light(P.OnesLike, {"function": ops.ones_like}, np.ones_like, samples.unary, {}, X_NONE),
    light(
        configured(P.Fill, lambda cls, x, shape: cls()(x.dtype, shape, x)),
        {
            "ops.fill": lambda x, shape: ops.fill(x.dtype, shape, x),
            "ops.full": lambda x, shape: ops.full(shape, x, dtype=x.dtype),
            "ops.full_like": lambda x, shape: ops.full_like(ops.zeros(shape, x.dtype), x),
            "method": lambda x, shape: ops.zeros(shape, x.dtype).fill(x),
        },
        lambda x, shape: np.full(shape, x),
        _value_and_shape,
        {"x": np.array(2.5, "float32"), "shape": (2, 3)},
        *_BAD_SHAPES,
        Bad("many_values", {"x": np.zeros(17, np.float32)}, ValueError, (17,)),
    ),
    light(
        configured(P.FillV2, lambda cls, x, shape: cls()(shape, x)),
        {},
        lambda x, shape: np.full(shape, x),
        _value_and_shape,
        {"x": np.array(2.5, "float32"), "shape": (2, 3)},
        X_NONE,
        *_BAD_SHAPES,
    ),
    light(
        configured(P.ScalarToTensor, lambda cls, x, number: cls()(number, x.dtype)),
        {"ops.scalar_to_tensor": lambda x, number: ops.scalar_to_tensor(number, x.dtype)},
        lambda x, number: np.array(number).astype(x.dtype),
        lambda rng, x: [(x, 3), (x, 2.75), (x, True)],
        {"number": 0.1},
        Bad("text", {"number": "1"}, TypeError),
    ),
    light(
        configured(P.TupleToArray, lambda cls, x, numbers: cls()(numbers)),
        {"ops.tuple_to_array": lambda x, numbers: ops.tuple_to_array(numbers)},
        lambda x, numbers: np.array(numbers, np.int32 if isinstance(numbers[0], int) else np.float32),
        lambda rng, x: [(x, (1, *x.shape))],
        {"numbers": (0.1, 2.0)},
        Bad("empty", {"numbers": ()}, ValueError),
        Bad("nested", {"numbers": ((1, 2), (3, 4))}, TypeError),
        domain=None,
    ),
    light(
        configured(P.Eye, lambda cls, x, n, m: cls()(n, m, x.dtype)),
        {"ops.eye": lambda x, n, m: ops.eye(n, m, x.dtype)},
        lambda x, n, m: np.eye(n, m, dtype=x.dtype),
        lambda rng, x: [(x, *(1, 1, *x.shape)[-2:])],
        {"n": 3, "m": 2},
        Bad("negative", {"m": -3}, ValueError, (-3,)),
        Bad("float", {"n": 3.0}, TypeError),
    ),
    light(
        configured(P.Range, lambda cls, x, *bounds: cls()(*bounds)),
        {"ops.range": lambda x, *bounds: ops.range(*bounds), "ops.arange": lambda x, *bounds: ops.arange(*bounds)},
        lambda x, *bounds: np.arange(*bounds, dtype=np.int64 if isinstance(bounds[0], int) else np.float32),
        _bounds,
        {"start": 1, "end": 9, "step": 3},
        Bad("no_step", {"step": 0}, ValueError),
        Bad("away_from_end", {"step": -17}, ValueError, (-17,)),
        Bad("endless", {"end": np.inf}, ValueError, ("inf",)),
        Bad("too_large", {"end": 2**70}, OverflowError),
        Bad("vector", {"start": np.zeros(2)}, ValueError),
        domain=None,
    ),
    light(
        P.LinSpace,
        {"function": ops.linspace},
        lambda x, stop, num: np.linspace(float(x), float(stop), num).astype(x.dtype if x.dtype.kind == "f" else "f4"),
        lambda rng, x: [(np.array(1, x.dtype), np.array(100, x.dtype), x.size + 1)],
        {"x": np.array(0.1, "float32"), "stop": np.array(7, "float32"), "num": 5},
        X_NONE,
        Bad("none", {"num": 0}, ValueError),
        Bad("vector", {"stop": np.zeros(2, np.float32)}, ValueError),
        Bad("float", {"num": 5.0}, TypeError),
        max_ulp=1,
        domain=None,
    ),
    light(
        configured(P.OneHot, lambda cls, x, depth, on, off, axis: cls(axis)(x, depth, on, off)),
        {"function": ops.one_hot},
        _one_hot,
        _indices,
        {"x": np.array([2, 0], "int32"), "depth": 3, "on": np.array(1.0), "off": np.array(0.0), "axis": -1},
        X_NONE,
        Bad("negative", {"depth": -3}, ValueError, (-3,)),
        Bad("past_end", {"axis": 2}, AxisError, (2,)),
        Bad("many_values", {"on": np.ones(3)}, ValueError),
        dtypes=_INTEGERS,
        domain=None,
    ),
    light(
        function_only(ops.sequence_mask),
        {},
        lambda x, most: np.arange(x.max() if most is None else most) < x[..., None],
        lambda rng, x: [(rng.integers(1, 6, x.shape).astype(x.dtype), most) for most in (4, None if x.size else 1)],
        {"x": np.array([2, 0], "int32"), "maxlen": 3},
        X_NONE,
        Bad("negative", {"maxlen": -3}, ValueError, (-3,)),
        dtypes=_INTEGERS,
        domain=None,
    ),
    _query(P.Shape, {"shape": ops.shape}, np.shape),
    _query(P.TensorShape, {"dyn_shape": ops.dyn_shape}, np.shape),
    _query(P.DType, {"dtype": ops.dtype}, lambda x: ord(np.dtype(x.dtype.name).char)),
    _query(P.Rank, {"rank": ops.rank, "tuple_len": lambda x: ops.tuple_len(x.shape)}, np.ndim),
    _query(
        P.Size, {"size": ops.size, "numel": ops.numel, "make_range": lambda x: len(ops.make_range(0, x.size))}, np.size
    ),
)
