"""Making a view. Models do that more often than anything else, so a known one is a lookup and a call of NumPy."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from msops.graph.types import Array, TensorType, type_of_array
from msops.ops.applying import apply, apply_view
from msops.ops.primitive import ViewPrimitive
from msops.ops.recording import Operand, this_thread

#: A function of the operand's array and one more argument, which gives the view's array; and that argument
Recipe = tuple[Callable[[Any, Any], Array], Any]

_MAX_KNOWN = 4096
_new = object.__new__
#: By the operator, its attributes and the operand's type: the view's type and its recipe, or () if it takes a copy
_known: dict[tuple[Any, Any, TensorType], tuple[Any, ...]] = {}


class Viewing(ViewPrimitive):
    """A view whose attributes are an int or a tuple of them."""

    @classmethod
    def plain(cls, given: Any, x: Any) -> Any:
        """The attributes for an argument in any other form."""
        raise NotImplementedError

    @staticmethod
    def recipe(attrs: Any, x: TensorType, result: TensorType) -> Recipe:
        return np.ndarray.reshape, result.shape

    @classmethod
    def of(cls, array: Array, attrs: Any, result: TensorType) -> Array:
        make, argument = cls.recipe(attrs, type_of_array(array), result)
        return make(array, argument)


def view(op: type[Viewing], attrs: Any, x: Any) -> Any:
    """`apply_view`, for the argument as the user gave it."""
    if type(attrs) is tuple:
        for number in attrs:
            if type(number) is not int:
                attrs = op.plain(attrs, x)
                break
    elif type(attrs) is not int:
        attrs = op.plain(attrs, x)
    try:
        recording = x._recording
    except AttributeError:  # no Tensor
        return apply_view(op, attrs, x)
    if recording is not None:
        return apply(op, attrs, x) if recording is this_thread.recording else apply_view(op, attrs, x)
    try:
        known = _known[op, attrs, x._source]
    except KeyError:
        known = _learn(op, attrs, x._source)
    if not known:
        return apply(op, attrs, x)
    result = _new(Operand.result_class)
    result._source, make, argument = known
    result._array = make(x._array, argument)
    result._recording = None
    if this_thread.tape is not None:
        this_thread.tape.note(op.backward, attrs, (x,), (result,))
    return result


def _learn(op: Any, attrs: Any, x: TensorType) -> tuple[Any, ...]:
    result = op.infer(attrs, x)
    if len(_known) >= _MAX_KNOWN:
        _known.clear()
    known = _known[op, attrs, x] = () if op.offset(attrs, x) is None else (result, *op.recipe(attrs, x, result))
    return known
