"""The forms of `dim`, for every operator that takes one."""

import numpy as np
import pytest
from numpy.exceptions import AxisError

from msops import Tensor

from .arrays import replaced
from .checks import Net, as_tuple, assert_same, raises, run, tensors
from .records import RECORDS, for_each

pytestmark = [pytest.mark.level0, for_each([record for record in RECORDS if "dim" in record.example])]

NAMES = ("batch", "row", "column")
FORMS = {
    "positive": lambda axis: axis,
    "negative": lambda axis: axis - len(NAMES),
    "numpy_int64": np.int64,
    "numpy_uint8": np.uint8,
    "int32_tensor": lambda axis: Tensor(np.array(axis, np.int32)),
    "negative_int64_tensor": lambda axis: Tensor(axis - len(NAMES)),
    "name": lambda axis: NAMES[axis],
}


def dim_position(record):
    return list(record.example).index("dim")


@pytest.mark.parametrize("form", FORMS)
def test_form(record, form, mode, rng):
    net, position = Net(record.primitive()), dim_position(record)
    for args in record.calls(rng, [(4, 4, 4)]):
        x, *rest = tensors(replaced(args, position, FORMS[form](args[position] % len(NAMES))))
        x.names = NAMES
        for function in (net, *record.spellings.values()):
            results = as_tuple(function(x, *rest))
            assert_same([result.asnumpy() for result in results], record.numpy_reference(*args), record.max_ulp)
            assert not any(name for result in results for name in result.names or ())
        assert tuple(x.names) == NAMES


def test_renaming_is_seen_by_the_next_call(record, mode):
    net = Net(record.primitive())
    x, *rest = tensors(record.example_args(dim="row", x=record.example["x"].repeat(2, axis=0)))
    for names in (["row", "column"], ["column", "row"]):
        x.names = names
        expected = record.numpy_reference(*record.example_args(dim=names.index("row"), x=x.asnumpy()))
        assert_same(run(net, x, *rest), expected, record.max_ulp)


def test_unknown_name(record):
    x, *rest = tensors(record.example_args(dim="depth"))
    x.names = ["row", "column"]
    with raises(record, ValueError, "depth"):
        run(record.primitive(), x, *rest)


def test_a_refused_renaming_keeps_the_old_names(record):
    x, *rest = tensors(record.example_args(dim="column"))
    x.names = ["row", "column"]
    for names in (["column"], ["column", "row", "depth"]):
        with pytest.raises(ValueError, match="names"):
            x.names = names
    assert_same(run(record.primitive(), x, *rest), record.numpy_reference(*record.example_args(dim=1)), record.max_ulp)


@pytest.mark.parametrize("dim", [1, -2])
def test_a_0d_tensor_has_one_axis_to_name(record, dim, rng):
    args = next(record.calls(rng, [()]))
    with raises(record, AxisError, dim):
        run(record.primitive(), *replaced(args, dim_position(record), dim))
