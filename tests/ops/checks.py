"""Calling msops on NumPy data, and comparing what comes back."""

from contextlib import contextmanager

import numpy as np
import pytest

from msops import Tensor, nn

from .arrays import bits, map_arrays
from .records.base import Scaled


class Net(nn.Cell):
    """A Cell that calls `function` on its inputs."""

    def __init__(self, function):
        super().__init__()
        self.function = function

    def construct(self, *args):
        return self.function(*args)


def as_tuple(result):
    """An operator's results as a tuple, however many there are."""
    return tuple(result) if isinstance(result, (tuple, list)) else (result,)


def tensors(args):
    """`args` with each array wrapped, not copied, so that the operator sees its layout."""
    return map_arrays(Tensor.from_numpy, args)


def run(function, *args, **kwargs):
    """Calls `function` on NumPy data and reads its results, which also brings out deferred errors."""
    return tuple(result.asnumpy() for result in as_tuple(function(*tensors(args), **kwargs)))


def describe(args):
    """A one-line account of a call's arguments, for failure messages."""
    return str(map_arrays(lambda array: f"{array.dtype}{list(array.shape)} strides {array.strides}", args))


def _differences(actual, expected, max_ulp):
    got, wanted = bits(actual), bits(expected)
    if max_ulp is None or expected.dtype.kind != "f":
        return got != wanted
    if isinstance(max_ulp, Scaled):
        info, finite = np.finfo(expected.dtype), np.isfinite(expected)
        limit = max_ulp * float(info.eps) * max(float(abs(expected[finite]).max(initial=0)), float(info.tiny))
        return ~np.isclose(actual.astype(np.float64), expected.astype(np.float64), 0, limit, equal_nan=True)
    # Neighbouring floats of one sign have neighbouring bit patterns. So do inf and the largest finite value, hence
    # the second condition.
    too_far = np.maximum(got, wanted) - np.minimum(got, wanted) > max_ulp
    return np.where(np.isnan(expected), ~np.isnan(actual), too_far | (np.isfinite(actual) != np.isfinite(expected)))


def assert_same(actual, expected, max_ulp=None, note=""):
    """Compares shapes, dtypes and bits of arrays or tuples of them. With `max_ulp`, any NaN matches any other."""
    for got, wanted in zip(as_tuple(actual), as_tuple(expected), strict=True):
        assert (got.shape, got.dtype.name) == (wanted.shape, wanted.dtype.name), (
            f"got {got.dtype}{got.shape}, expected {wanted.dtype}{wanted.shape} {note}"
        )
        got, wanted = (np.asarray(array, array.dtype.name).reshape(-1) for array in (got, wanted))
        wrong = np.flatnonzero(_differences(got, wanted, max_ulp))
        assert not wrong.size, (
            f"{wrong.size} of {got.size} elements differ, first at flat positions {wrong[:5]}: "
            f"got {got[wrong[:5]]}, expected {wanted[wrong[:5]]} {note}"
        )


def check(record, *args, function=None, reference=None):
    """Asserts that `function` (by default the Primitive) agrees with `reference` (by default the NumPy one)."""
    expected = (reference or record.numpy_reference)(*args)
    assert_same(run(function or record.primitive(), *args), expected, record.max_ulp, describe(args))


def call_with_out(record, args, outs):
    """Calls the `out=` form on the tensors `outs`, and asserts that it returns these very tensors."""
    returned = record.out_function(*tensors(args), out=tuple(outs) if len(outs) > 1 else outs[0])
    assert [id(result) for result in as_tuple(returned)] == [id(out) for out in outs]
    return tuple(out.asnumpy() for out in outs)


def check_out(record, args, outs):
    """Asserts that the arrays `outs`, passed as `out=`, end up holding the reference's results."""
    expected = record.numpy_reference(*args)
    call_with_out(record, args, tensors(outs))
    assert_same(outs, expected, record.max_ulp, f"{describe(args)} into {describe(outs)}")


@contextmanager
def raises(record, error, *fragments):
    """Expects an error of every class in `error` whose message names the operator and holds each fragment."""
    with pytest.raises(error) as caught:
        yield
    assert all(isinstance(caught.value, kind) for kind in as_tuple(error)), repr(caught.value)
    message = str(caught.value)
    assert ("For '" if record.name.islower() else f"For '{record.name}'") in message, message
    assert all(str(fragment).lower() in message.lower() for fragment in fragments), message
