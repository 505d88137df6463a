import copy
import itertools
import pickle

import numpy as np
import pytest

import msops as ms
from msops import Tensor, dtype, ops

pytestmark = pytest.mark.level0


@pytest.mark.parametrize(
    ("data", "expected"),
    [(1, ms.int64), (1.0, ms.float32), (True, ms.bool_), ([1, 2.5], ms.float32), (((1,), (2,)), ms.int64),
     ([], ms.float32), (np.float64(2), ms.float64), (np.ones(2, ">u2"), ms.uint16), (Tensor(1, ms.int8), ms.int8),
     ([Tensor(1.0), Tensor(2.0)], ms.float32)],
    ids=repr,
)  # fmt: skip
def test_dtype_of_data(data, expected):
    tensor = Tensor(data)
    assert tensor.dtype is expected
    assert np.array_equal(tensor.asnumpy(), np.asarray(data))


def test_a_given_dtype_loses_no_precision_on_the_way():
    assert Tensor(0.1, ms.float64).item() == 0.1
    assert Tensor([2**64 - 1, 1], ms.uint64).tolist() == [2**64 - 1, 1]
    assert Tensor(2**70, np.float64).item() == 2.0**70


@pytest.mark.parametrize(
    ("data", "error"),
    [("1", TypeError), (None, TypeError), (1j, TypeError), ({1: 2}, TypeError), ([1, None], TypeError),
     (np.array(["a"]), TypeError), ([[1], [2, 3]], ValueError), (2**70, OverflowError)],
    ids=repr,
)  # fmt: skip
def test_bad_data(data, error):
    with pytest.raises(error):
        Tensor(data)


def test_what_copies_and_what_shares():
    array = np.zeros(4, np.float32)
    copied, shared = Tensor(array), Tensor.from_numpy(array[::2])
    again = Tensor(shared)
    array[2] = 5
    shared.asnumpy()[0] = 7
    assert (copied.tolist(), again.tolist(), shared.tolist(), array[0]) == ([0, 0, 0, 0], [0, 0], [7, 5], 7)


def test_reshaping_a_shared_array_in_place_leaves_the_tensor_alone():
    array = np.zeros(4, np.float32)
    tensor = Tensor.from_numpy(array)
    array.resize((2, 2), refcheck=False)
    tensor.asnumpy().resize((4, 1), refcheck=False)
    assert tensor.asnumpy().shape == ops.cosh(tensor).shape == (4,)


def test_python_protocols():
    one, matrix = Tensor([3]), Tensor([[1, 2], [3, 4], [5, 6]])
    assert (int(one), float(one), bool(one), range(5)[one], len(matrix)) == (3, 3.0, True, 3, 3)
    assert (matrix.ndim, matrix.size, matrix.nbytes) == (2, 6, 48)
    assert repr(one) == "Tensor(shape=[1], dtype=Int64, value= [3])"
    assert np.shares_memory(np.asarray(matrix), matrix.asnumpy())
    assert not np.shares_memory(np.array(matrix), matrix.asnumpy())
    with pytest.raises(ValueError, match=r"\(3, 2\)"):
        bool(matrix)


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_are_equal_and_separate(clone):
    tensor = Tensor([[1, 2]], ms.uint8)
    tensor.names = ["row", "column"]
    twin = clone(tensor)
    assert (twin.tolist(), twin.dtype, twin.names) == ([[1, 2]], ms.uint8, ("row", "column"))
    assert not np.shares_memory(twin.asnumpy(), tensor.asnumpy())
    assert clone(ms.bool_) is ms.bool_


def test_to():
    tensor = Tensor([1.5])
    assert tensor.to("cpu") is tensor.to("CPU") is tensor
    assert tensor.to(np.int8).dtype is tensor.to("int8").dtype is ms.int8
    with pytest.raises(ValueError, match="npu"):
        tensor.to("npu")


def test_promotion_is_numpys_except_that_integers_never_widen_a_float():
    for a, b in itertools.product(dtype.ALL, repeat=2):
        by_numpy = dtype.pytype_to_dtype(np.promote_types(a.numpy, b.numpy))
        floats = [x for x in (a, b) if x.kind == "f"]
        expected = floats[0] if len(floats) == 1 else None if by_numpy.kind == "f" and not floats else by_numpy
        assert dtype.promote(a, b) is expected, (a, b)


def test_an_impossible_size_is_an_error():
    column = Tensor.from_numpy(np.broadcast_to(np.int8(1), (2**40, 1)))
    for width in (2**20, 2**40):
        with pytest.raises((MemoryError, ValueError)):
            column | Tensor.from_numpy(np.broadcast_to(np.int8(1), (width,)))


def test_python_integers_stay_exact_or_are_refused():
    assert Tensor([2**63 + 1, 1]).tolist() == [2**63 + 1, 1]
    assert Tensor([255, -1], ms.uint8).tolist() == [255, 255]
    assert Tensor([2**70, 0.5]).dtype is ms.float32
    weight = ms.Parameter(Tensor([1, 2], ms.int8))
    for write in (weight.set_data, lambda value: weight.__setitem__(..., [value, 1]), lambda v: Tensor(v, ms.int8)):
        with pytest.raises(OverflowError, match="300"):
            write(300)
    assert weight.tolist() == [1, 2]
    assert weight.set_data(np.int64(3)).tolist() == [3, 3]


class Weight(ms.Parameter):
    def __init__(self, rows, columns):
        super().__init__(np.ones((rows, columns)), name="weight")


def test_a_subclass_with_its_own_constructor_can_be_copied():
    twin = copy.deepcopy(Weight(1, 2))
    assert (type(twin), twin.name, twin.tolist()) == (Weight, "weight", [[1, 1]])
