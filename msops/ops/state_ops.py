"""Operators with effects: changing a Parameter, and printing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from msops import dtype as dtypes
from msops.compiler.terms import Alias, Lowering, Term, copy
from msops.errors import complaint
from msops.graph.types import TensorType, result_type, tensor_type
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.math_ops import Add, Sub
from msops.ops.primitive import Guard, Primitive
from msops.ops.recording import Operand, array_of, this_thread, wrap
from msops.ops.tape import Call, blind, passed_on, untaped
from msops.ops.writes import write

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor

Value = TypeVar("Value")


class Assign(Primitive):
    """See `assign`. In a graph it is only the new value; `assign` adds the store."""

    backward = staticmethod(passed_on)  # as in MindSpore, to the variable and not to the value
    #: What combines the variable with the value, if the value does not simply replace it
    operator: ClassVar[type[Primitive] | None] = None

    def __call__(self, variable: Tensor, value: Tensor | float) -> Tensor:
        return _change(self.__class__, variable, value)

    @classmethod
    def infer(cls, attrs: None, variable: TensorType, value: TensorType) -> TensorType:
        checks.tensor(cls.name, "variable", variable)
        checks.kind(cls.name, "variable", variable, "iuf" if cls.operator else "biuf")
        if value.shape != variable.shape and (value.size, variable.size) != (1, 1):
            raise ValueError(complaint(cls.name, "value", f"of the variable's shape, {variable.shape}", value.shape))
        if dtypes.promote_with_scalar(variable.dtype, value.scalar_kind or value.dtype.kind) is not variable.dtype:
            raise TypeError(complaint(cls.name, "value", f"of no higher kind than {variable.dtype}", value))
        return result_type(variable.dtype, variable.shape, [variable])

    @classmethod
    def guard(cls, attrs: None, result: TensorType, *types: TensorType) -> Guard | None:
        return checks.scalar_fits(cls.name, result.dtype, *types)

    @classmethod
    def lower(cls, at: Lowering, variable: Term, value: Term) -> Term | tuple[Term, ...]:
        if value.type.shape not in (at.type.shape, ()):
            value = Alias(tensor_type(value.type.dtype, ()), value)
        return cls.operator.lower(at, variable, value) if cls.operator else copy(at.type, value)


class AssignAdd(Assign):
    """See `assign_add`."""

    operator = Add

    @staticmethod
    @blind
    def backward(call: Call, grad: Tensor) -> Sequence[Tensor | None]:
        return grad, grad


class AssignSub(Assign):
    """See `assign_sub`."""

    operator = Sub

    @staticmethod
    @blind
    def backward(call: Call, grad: Tensor) -> Sequence[Tensor | None]:
        return grad, -grad if call.needs[1] else None


def protect(*variables: Tensor) -> None:
    """Let the tape keep a Parameter's value before it changes. As in MindSpore, no gradient goes to the new one."""
    if (tape := this_thread.tape) is not None and (tape.entries or tape.outer):
        for variable in variables:
            tape.restore(tape.protect(variable._array))


def store(name: str, variables: Sequence[Tensor], results: Sequence[Tensor]) -> None:
    """Give Parameters the results of an operator that had them as operands: when the graph has run, or else now."""
    recording = this_thread.recording
    if recording is not None and results[0]._recording is recording:
        return recording.store(variables, results)
    for variable, result in zip(variables, results, strict=True):
        untaped(write, name, variable, result)


def _change(op: type[Assign], variable: Tensor, value: Any) -> Tensor:
    if not isinstance(variable, Operand):
        raise TypeError(complaint(op.name, "variable", "a Parameter or a Tensor", checks.describe(variable)))
    if variable.is_parameter:
        protect(variable)
    result = apply(op, None, variable, value)
    if variable.is_parameter:
        store(op.name, (variable,), (result,))
    else:
        write(op.name, variable, result)
    return result


def assign(variable: Tensor, value: Any) -> Tensor:
    """Replace the contents of a Parameter, and return a new Tensor with the same.

    In a graph, later operators read the new value, and the Parameter's memory changes when the graph has run. So an
    Assign does not split a graph. Any other Tensor is written at once.

    >>> weight = msops.Parameter(Tensor([1.0, 2.0]))
    >>> _ = ops.assign(weight, weight * 2)
    >>> weight.tolist()
    [2.0, 4.0]
    """
    return _change(Assign, variable, value)


def assign_add(variable: Tensor, value: Any) -> Tensor:
    """Add to the contents of a Parameter, in its own dtype. See `assign`.

    >>> step = msops.Parameter(Tensor([0]))
    >>> ops.assign_add(step, 1).tolist(), step.tolist()
    ([1], [1])
    """
    return _change(AssignAdd, variable, value)


def assign_sub(variable: Tensor, value: Any) -> Tensor:
    """Subtract from the contents of a Parameter, in its own dtype. See `assign`.

    >>> weight = msops.Parameter(Tensor([1.0, 2.0]))
    >>> _ = ops.assign_sub(weight, Tensor([0.5, 0.5]))
    >>> weight.tolist()
    [0.5, 1.5]
    """
    return _change(AssignSub, variable, value)


class Depend(Primitive):
    """See `depend`."""

    def __call__(self, value: Value, expr: Any) -> Value:
        return value


def depend(value: Value, expr: Any) -> Value:
    """`value` itself. MindSpore needs this to have `expr` run first; here effects always happen in program order.

    >>> step = msops.Parameter(Tensor(0))
    >>> ops.depend(step, ops.assign_add(step, 1)).item()
    1
    """
    return value


class Print(Primitive):
    """See `print_`."""

    def __call__(self, *input_x: Any) -> None:
        print_(*input_x)


def print_(*input_x: Any) -> None:
    """Print each argument on a line of its own, now. So a graph runs up to here if it prints a Tensor.

    >>> ops.print_("loss:", Tensor(2))
    loss:
    Tensor(shape=[], dtype=Int64, value= 2)
    """
    for x in input_x:
        print(repr(wrap(x._source.type, array_of(x))) if isinstance(x, Operand) else x)
