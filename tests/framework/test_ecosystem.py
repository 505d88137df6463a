"""A Tensor among other libraries and Python's own protocols."""

import copy
import pickle

import numpy as np
import pytest

import msops as ms
from msops import Tensor, ops

pytestmark = pytest.mark.level0


@pytest.mark.skipif(not np.from_dlpack(np.ones(1)).flags.writeable, reason="this NumPy imports as read-only")
def test_dlpack_shares_memory_both_ways():
    array = np.arange(12, dtype=np.float32).reshape(3, 4)
    for x in (ms.from_dlpack(array.T), Tensor.from_dlpack(ms.from_numpy(array).T.to_dlpack())):
        back = np.from_dlpack(x)
        assert np.shares_memory(back, array)
        assert np.array_equal(back, array.T)
    with pytest.raises(TypeError, match="from_dlpack"):
        ms.from_dlpack([1])


def test_dlpack_inside_a_graph_gets_the_value():
    assert ms.jit(lambda x: np.from_dlpack(x * 2).tolist())(Tensor([1, 2])) == [2, 4]


def test_a_reversed_tensor_goes_as_a_copy():
    x = Tensor([1, 2, 3])[::-1]
    assert np.from_dlpack(x).strides == (8,)
    assert np.from_dlpack(x).tolist() == [3, 2, 1]
    with pytest.raises(BufferError):
        x.__dlpack__(copy=False)


def test_torch_and_jax():
    torch, jax = pytest.importorskip("torch"), pytest.importorskip("jax")
    x = ops.arange(100_000, dtype=ms.float32)
    address = x.asnumpy().ctypes.data
    theirs = torch.from_dlpack(x), jax.numpy.from_dlpack(x)
    assert (theirs[0].data_ptr(), theirs[1].unsafe_buffer_pointer()) == (address, address)
    assert [ms.from_dlpack(each).asnumpy().ctypes.data for each in theirs] == [address, address]


@pytest.mark.parametrize(
    ("x", "text"),
    [
        (Tensor(1.5), "shape=[], dtype=Float32, value= 1.5"),
        (Tensor([True, False]), "shape=[2], dtype=Bool, value= [ True, False]"),
        (Tensor([1.5, -np.inf], ms.float16), "shape=[2], dtype=Float16, value= [ 1.5000e+00,        -inf]"),
        (Tensor([[[-3, 4]], [[5, 60]]]), "shape=[2, 1, 2], dtype=Int64, value=\n[[[-3,  4]],\n [[ 5, 60]]]"),
        (Tensor(np.zeros(2000, np.uint8)), "shape=[2000], dtype=UInt8, value= [0, 0, 0 ... 0, 0, 0]"),
        (Tensor(shape=[None, 3], dtype=ms.int32), "shape=[-1, 3], dtype=Int32, value= "),
    ],
    ids=lambda case: case if isinstance(case, str) else "",
)
def test_repr_and_copies(x, text):
    for each in (x, copy.deepcopy(x), pickle.loads(pickle.dumps(x))):
        assert repr(each) == f"Tensor({text})"


def test_python_protocols():
    x = Tensor([[1.5, 2.0], [3.0, 4.0]])
    assert (len(x), [row.tolist() for row in x], float(x[0, 0]), f"{x[1, 1]:.2f}") == (2, x.tolist(), 1.5, "4.00")
    assert 3 in x
    assert 5 not in x
    assert np.shares_memory(np.asarray(x), x.asnumpy())


@pytest.mark.parametrize("function", [np.sum, np.mean, np.prod, np.std, np.var, np.max, np.min, np.all, np.any])
def test_numpys_reductions(function):
    array = np.array([[1.0, 0.0, 4.0], [2.0, 3.0, 7.0]])
    for options in ({}, {"axis": 1}, {"axis": 0, "keepdims": True}):
        actual, wanted = function(Tensor(array), **options).asnumpy(), function(array, **options)
        assert (actual.shape, actual.dtype) == (wanted.shape, wanted.dtype)
        np.testing.assert_allclose(actual, wanted)


def test_a_placeholder_is_no_operand():
    with pytest.raises(TypeError, match="placeholder"):
        ops.cosh(Tensor(shape=None, dtype=ms.float32))


def test_tensors_without_data():
    assert Tensor(shape=(2,), dtype=ms.int8).tolist() == [0, 0]
    assert Tensor(shape=(2,), dtype=ms.int8, init=ms.common.initializer.One()).init_data().tolist() == [1, 1]
    with pytest.raises(TypeError):
        Tensor()


def test_conversions():
    x = Tensor([1.5])
    assert x.to("cpu") is x
    assert [y.dtype for y in (x.to(Tensor(1)), x.to("CPU", ms.int8), x.type(ms.half))] == [ms.int64, ms.int8, ms.half]
    with pytest.raises(RuntimeError, match="CPU"):
        x.to("GPU")
