"""Changing a Parameter."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from msops import dtype as dtypes
from msops.compiler.terms import Alias, Lowering, Term, copy
from msops.errors import complaint
from msops.graph.types import TensorType, result_type, tensor_type
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.primitive import Guard, Primitive
from msops.ops.recording import current, this_thread
from msops.ops.tape import untaped
from msops.ops.writes import write

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


class Assign(Primitive):
    """See `assign`. In a graph it is only the new value; `assign` adds the store."""

    backward = None

    def __call__(self, variable: Tensor, value: Tensor | float) -> Tensor:
        return assign(variable, value)

    @classmethod
    def infer(cls, attrs: None, variable: TensorType, value: TensorType) -> TensorType:
        checks.tensor(cls.name, "variable", variable)
        if value.shape != variable.shape and (value.size, variable.size) != (1, 1):
            raise ValueError(complaint(cls.name, "value", f"of the variable's shape, {variable.shape}", value.shape))
        if dtypes.promote_with_scalar(variable.dtype, value.scalar_kind or value.dtype.kind) is not variable.dtype:
            raise TypeError(complaint(cls.name, "value", f"of no higher kind than {variable.dtype}", value))
        return result_type(variable.dtype, variable.shape, [variable])

    @classmethod
    def guard(cls, attrs: None, result: TensorType, *types: TensorType) -> Guard | None:
        return checks.scalar_fits(cls.name, result.dtype, *types)

    @staticmethod
    def lower(at: Lowering, variable: Term, value: Term) -> Term:
        return copy(
            at.type,
            value
            if value.type.shape == at.type.shape or not value.type.shape
            else Alias(tensor_type(value.type.dtype, ()), value),
        )


def assign(variable: Tensor, value: Any) -> Tensor:
    """Replace the contents of a Parameter, and return a new Tensor with the same.

    In a graph, later operators read the new value, and the Parameter's memory changes when the graph has run. So an
    Assign does not split a graph. Any other Tensor is written at once.

    >>> weight = msops.Parameter(Tensor([1.0, 2.0]))
    >>> _ = ops.assign(weight, weight * 2)
    >>> weight.tolist()
    [2.0, 4.0]
    """
    if not hasattr(variable, "_source"):
        raise TypeError(complaint("Assign", "variable", "a Parameter or a Tensor", checks.describe(variable)))
    if variable.is_parameter and (tape := this_thread.tape) is not None:
        tape.restore(tape.protect(variable._array))  # as in MindSpore, no gradient goes to the value
    result = apply(Assign, None, variable, value)
    recording = current()
    if variable.is_parameter and recording is not None and result._recording is recording:
        recording.store(variable._array, result._source)
    elif variable.is_parameter:
        untaped(write, "Assign", variable, result)
    else:
        write("Assign", variable, result)
    return result
