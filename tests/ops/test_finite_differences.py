"""Every operator's gradients, of the first and the second order, against finite differences in float64."""

import itertools

import numpy as np
import pytest

import msops as ms
from msops import Tensor

from .arrays import array_positions, replaced
from .checks import as_tuple, describe, tensors
from .records import ALL_RECORDS, for_each

pytestmark = pytest.mark.level1

STEP = 1e-6
DIFFERENTIABLE = [record for record in ALL_RECORDS if record.domain and "float64" in record.dtypes]


def _smooth_calls(record, rng):
    """Yields a function of the float arrays of a sample call, and values for them at which nothing ties."""
    for shape in [(), (5,), (3, 4), (2, 3, 4), (2, 3, 4, 5), (0, 3)]:
        for args in itertools.islice(record.calls(rng, [shape], "float64"), 6):
            places = [at for at in array_positions(args) if args[at].dtype.kind == "f" and at not in record.constants]

            def function(*inputs, args=args, places=places):
                args = tensors(args)
                for place, x in zip(places, inputs, strict=True):
                    args = replaced(args, place, x)
                return tuple(y for y in as_tuple(record.primitive()(*args)) if y.dtype is ms.float64)

            yield function, [np.asarray(rng.uniform(*record.domain, args[at].shape)) for at in places], describe(args)


def _at(function, arrays):
    return [result.asnumpy() for result in function(*map(Tensor, arrays))]


def _pulled_back(function, count, weights):
    """The function that gives the gradients of the outputs' weighted sum."""
    gradients = ms.grad(function, tuple(range(count)), sens_param=True)
    return lambda *inputs: as_tuple(gradients(*inputs, tuple(map(Tensor, weights))))


def _check(function, arrays, rng, note):
    """Compares the slope along a random direction for each input. Returns the function that gave the gradients."""
    weights = [rng.standard_normal(result.shape) for result in _at(function, arrays)]
    gradients = _pulled_back(function, len(arrays), weights)
    for place, (x, gradient) in enumerate(zip(arrays, _at(gradients, arrays), strict=True)):
        assert (gradient.shape, gradient.dtype) == (x.shape, x.dtype), note
        direction = rng.standard_normal(x.shape)
        up, down = (_at(function, replaced(arrays, place, x + sign * STEP * direction)) for sign in (1, -1))
        terms = [w * (a - b) / (2 * STEP) for w, a, b in zip(weights, up, down, strict=True) if x.size]
        scale = 1 + sum(abs(term).sum() for term in terms)
        assert abs((gradient * direction).sum() - sum(term.sum() for term in terms)) < 2e-6 * scale, (place, note)
    return gradients


@for_each(DIFFERENTIABLE)
def test_gradients(record, rng):
    calls = [call for call in _smooth_calls(record, rng) if call[1] and _at(*call[:2])]
    assert calls, "no sample has a float64 result: give the record `domain=None`"
    checked = [(_check(function, arrays, rng, note), arrays, note) for function, arrays, note in calls]
    gradients, arrays, note = max(checked, key=lambda call: call[1][0].ndim * (call[1][0].size > 0))
    _check(gradients, arrays, rng, f"second order, {note}")
    in_graph = _at(gradients, arrays)
    ms.set_context(mode=ms.PYNATIVE_MODE)
    for eager, expected in zip(_at(gradients, arrays), in_graph, strict=True):
        np.testing.assert_allclose(eager, expected, rtol=1e-9, atol=1e-12)
