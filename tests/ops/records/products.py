"""Matrix products. The samples are small whole numbers, whose sums are exact in any order."""

import numpy as np

from msops import ops
from msops.ops import operations as P

from ..arrays import FLOATS, INTEGERS
from .base import Bad, Record, Scaled, configured, function_only, matrix, method


def whole(rng, shape, dtype):
    """Integers span their range, so that sums wrap."""
    if np.dtype(dtype).kind in "bf":
        return np.asarray(rng.integers(-4, 5, shape), dtype)
    return np.asarray(rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True))


def widely(function):
    """A reference that computes in 64 bits, and then rounds or wraps."""

    def reference(*args):
        dtype = next(x for x in args if isinstance(x, np.ndarray)).dtype
        wide = np.float64 if dtype.kind == "f" else np.int64
        with np.errstate(over="ignore"):
            return np.asarray(function(*[x.astype(wide) if isinstance(x, np.ndarray) else x for x in args])).astype(
                dtype.name
            )

    return reference


def _matmul(a, b, transpose_a=False, transpose_b=False):
    a, b = (x.swapaxes(-1, -2) if flag else x for x, flag in ((a, transpose_a), (b, transpose_b)))
    return a @ b


def _arrays(shapes):
    """Samples from a function that lists the arguments for a first input of some shape: tuples stand for arrays."""

    def samples(rng, x):
        for args in shapes(x.shape):
            yield tuple(whole(rng, arg, x.dtype) if isinstance(arg, tuple) else arg for arg in args)

    return samples


def _at_least(rank, shape):
    return (2,) * (rank - len(shape)) + shape


def _exactly(rank, shape):
    return _at_least(rank, shape)[-rank:]


def _mat_mul(shape):
    m, k = (int(np.prod(shape[:-1])), *shape[-1:], 1)[:2]
    yield (m, k), (k, 3), False, False
    yield (m, k), (min(m, 70 if m * k < 10_000 else 2), k), False, True
    yield (m, k), (m, 2), True, False
    yield (m, k), (1, m), True, True


def _batch_mat_mul(shape):
    *batch, m, k = shape = _at_least(2, shape)
    yield shape, (*batch, k, 5), False, False
    yield shape, (*batch, 2, m), True, True
    yield shape, (*[1] * len(batch), 3, k), False, True
    yield (*[1] * len(batch), k, 2), shape, True, True


def _any_ranks(shape):
    shape = _at_least(1, shape)
    yield shape, (shape[-1], 3)
    yield shape, shape[-1:]
    yield shape[-2:][:1], shape
    yield (2, *[1] * len(shape), shape[-1]), (*shape, 4)


def _dense(shape):
    shape = _at_least(1, shape)
    yield shape, (5, shape[-1]), (5,)
    yield shape, (2, shape[-1]), None
    yield shape, shape[-1:], ()


def _tensor_dot(shape):
    yield shape, (2,), 0
    yield shape, shape, len(shape)
    if shape:
        yield shape, (3, shape[0]), [0, -1]
    if len(shape) > 1:
        yield shape, (shape[-1], 3, shape[0]), [[0, -1], [2, 0]]


def _einsum(shape):
    *batch, m, k = shape = _at_least(2, shape)
    yield shape, (k, 3), "...ij,jk"
    yield shape, (*batch, 2, k), "...ij,...kj->k...i"
    yield shape, shape, "...ij,...ij->...i"
    yield shape, (m, m), "...ij,ii->j..."


def _product(primitive, reference, shapes, example, bad=(), dtypes=(*INTEGERS, *FLOATS), thorough=False, **spellings):
    first, second = [*example][:2]
    return Record(
        primitive=function_only(primitive) if primitive.__name__.islower() else primitive,
        spellings={name.replace("_", ".", 1): function for name, function in spellings.items()},
        dtypes=dtypes,
        numpy_reference=widely(reference),
        samples=_arrays(shapes),
        example=example,
        bad_inputs=bad(example[first], second) if callable(bad) else bad,
        max_ulp=Scaled(0),
        thorough=thorough,
        large_results=False,
    )


def _bad_second(x, name):
    return (
        Bad("lengths", {name: np.ones((5, 5), x.dtype)}, ValueError, ("(5, 5)",)),
        Bad("dtypes", {name: np.ones((4, 4), "float64")}, TypeError, ("Float64", "Float32")),
        Bad("scalar", {name: 2.0}, TypeError, ("Tensor",)),
    )


def _transposing(primitive):
    return configured(primitive, lambda cls, a, b, *transposes: cls(*transposes)(a, b))


def _plain(function):
    """A function without the transposes, as a spelling of a Primitive that has them."""
    return lambda a, b, first, second: function(a.swapaxes(-1, -2) if first else a, b.swapaxes(-1, -2) if second else b)


def _weighted(function, reference, shapes, example, wrapping=widely):
    """`function(input, x, y, beta=, alpha=)`, with the factors first, since their dtypes are the ones it checks."""

    def as_method(x, y, input, beta, alpha):
        return getattr(input, function.__name__)(x, y, beta=beta, alpha=alpha)

    def expected(x, y, input, beta, alpha):
        product = reference(x, y)
        return (beta * input).astype(product.dtype) + alpha * product

    def with_weights(shape):
        x, y, result = shapes(shape)
        yield x, y, result, 1, 1
        yield x, y, result[-1:], 2, 3
        yield x, y, (2, 1, *result), 0, 2

    example = {"x": example[0], "y": example[1], "input": np.ones(1, "float32"), "beta": 2, "alpha": 3}
    return Record(
        primitive=configured(function, lambda f, x, y, input, beta, alpha: f(input, x, y, beta=beta, alpha=alpha)),
        spellings={"method": as_method},
        dtypes=(*INTEGERS, *FLOATS),
        numpy_reference=wrapping(expected),
        samples=_arrays(with_weights),
        example=example,
        bad_inputs=(Bad("weight", {"beta": "2"}, TypeError, ("beta",)),),
        max_ulp=Scaled(0),
        thorough=False,
    )


def _summed_batch(x, y):
    return widely(np.matmul)(x, y).sum(0, None if x.dtype.kind == "f" or x.dtype == "uint64" else "int64")


def _pair(rank):
    def shapes(shape):
        *batch, m, k = _exactly(rank, shape)
        return (*batch, m, k), (*batch, k, 3), (m, 3)

    return shapes


_X, _Y, _V = matrix("float32"), matrix("float32").T.copy(), np.arange(4, dtype="float32")
_FLAGS = {"transpose_a": False, "transpose_b": False}

MAT_MUL = _product(
    _transposing(P.MatMul),
    _matmul,
    _mat_mul,
    {"input": _X, "mat2": _Y, **_FLAGS},
    (*_bad_second(_X, "mat2"), Bad("rank", {"mat2": _Y[None]}, ValueError, ("(1, 4, 3)",))),
    thorough=True,
    ops_mm=_plain(ops.mm),
    method=_plain(method("mm")),
)

RECORDS = (
    MAT_MUL,
    _product(
        _transposing(P.BatchMatMul),
        _matmul,
        _batch_mat_mul,
        {"x": np.stack([_X, _X]), "y": np.stack([_Y, -_Y]), **_FLAGS},
        (*_bad_second(_X, "y"), Bad("batch", {"y": np.stack([_Y] * 3)}, ValueError, ("broadcast", "(3, 4, 3)"))),
        ops_bmm=_plain(ops.bmm),
        method=_plain(method("bmm")),
    ),
    _product(
        ops.matmul,
        np.matmul,
        _any_ranks,
        {"input": _X, "other": _Y},
        (*_bad_second(_X, "other"), Bad("rank", {"other": np.ones((), "float32")}, ValueError, ("rank",))),
        method=method("matmul"),
        keyword=lambda a, b: a.matmul(other=b),
        operator=lambda a, b: a @ b,
    ),
    _product(
        P.Dense,
        lambda x, weight, bias: x @ weight.T + (0 if bias is None else bias),
        _dense,
        {"input": _X, "weight": _X, "bias": _V[:3]},
        (*_bad_second(_X, "weight"), Bad("bias", {"bias": _V}, ValueError, ("bias", "(4,)"))),
        ops_dense=ops.dense,
    ),
    _product(ops.mv, np.matmul, lambda s: [(_exactly(2, s), _exactly(1, s))], {"mat": _X, "vec": _V}),
    _product(
        P.Ger,
        np.outer,
        lambda shape: [(_exactly(1, shape), (3,))],
        {"input": _V, "vec2": _V},
        _bad_second,
        ops_ger=ops.ger,
        method=method("ger"),
    ),
    _product(
        ops.outer,
        np.outer,
        lambda shape: [(shape, (3,))],
        {"input": _V, "vec2": _V},
        (Bad("scalar", {"vec2": 2.0}, TypeError, ("vec2",)),),
        dtypes=("bool", *INTEGERS, *FLOATS),
        method=method("outer"),
    ),
    _product(ops.dot, np.dot, _any_ranks, {"input": _X, "other": _Y}, _bad_second, method=method("dot")),
    _product(
        ops.inner,
        np.inner,
        lambda shape: [(shape, shape), (shape, shape[-1:])],
        {"input": _X, "other": _X},
        _bad_second,
        method=method("inner"),
    ),
    _product(
        ops.tensor_dot,
        np.tensordot,
        _tensor_dot,
        {"x1": _X, "x2": _Y, "axes": 1},
        (
            *_bad_second(_X, "x2"),
            Bad("count", {"axes": 3}, ValueError, ("[0, 2]",)),
            Bad("axis", {"axes": [2, 0]}, ValueError, ("2",)),
            Bad("unpaired", {"axes": [[0, 1], [0]]}, ValueError, ("equally many",)),
        ),
    ),
    _product(
        configured(P.Einsum, lambda cls, a, b, equation: cls(equation)((a, b))),
        lambda a, b, equation: np.einsum(equation, a, b),
        _einsum,
        {"a": _X, "b": _Y, "equation": "ij,jk->ik"},
        (*_bad_second(_X, "b"), Bad("equation", {"equation": 3}, TypeError, ("equation",))),
        ops_einsum=lambda a, b, equation: ops.einsum(equation, a, b),
    ),
    Record(
        primitive=configured(ops.vecdot, lambda function, x, y, axis: function(x, y, axis=axis)),
        spellings={},
        dtypes=("bool", *INTEGERS, *FLOATS),
        numpy_reference=lambda x, y, axis: np.asarray((x * y).sum(axis, None if x.dtype.kind == "f" else "int64")),
        samples=_arrays(lambda s: [(_at_least(1, s), _at_least(1, s), 0), (_at_least(1, s), _exactly(1, s), -1)]),
        example={"x": _X, "y": _X, "axis": -1},
        bad_inputs=(Bad("axis", {"axis": 2}, ValueError, ("2",)),),
        max_ulp=Scaled(0),
        thorough=False,
    ),
    _weighted(ops.addmm, np.matmul, _pair(2), (_X, _Y)),
    _weighted(ops.baddbmm, np.matmul, _pair(3), (_X[None], _Y[None])),
    _weighted(ops.addbmm, _summed_batch, _pair(3), (_X[None], _Y[None]), lambda reference: reference),
    _weighted(ops.addmv, np.matmul, lambda s: (_exactly(2, s), _exactly(1, s), _exactly(2, s)[:1]), (_X, _V)),
    _weighted(ops.addr, np.outer, lambda s: (_exactly(1, s), (3,), (*_exactly(1, s), 3)), (_V, _V)),
)
