"""Users' own gradient rules, for Cells and for custom operators."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from msops.errors import complaint
from msops.ops import checks
from msops.ops.backward import with_rule
from msops.ops.nests import refilled, tensors_in
from msops.ops.recording import this_thread
from msops.ops.tape import Call
from msops.ops.tensor import Tensor


def with_bprop(
    name: str,
    function: Callable[..., Any],
    bprop: Callable[..., Any] | None,
    args: Sequence[Any],
    weights: Sequence[Tensor] = (),
) -> Any:
    """`function(*args)`, whose gradients are `bprop(*args, outputs, their gradient)`.

    That gives one for each argument; or with `weights`, a pair of those and a dict by Parameter.
    """
    if this_thread.tape is None:
        return function(*args)
    inputs, shape = tensors_in(args), []

    def forward(*_: Any) -> tuple[Tensor, ...]:
        shape.append(function(*args))
        return tuple(tensors_in(shape[0]))

    def rule(call: Call, *grads: Tensor) -> list[Tensor | None]:
        if bprop is None:
            raise NotImplementedError(f"For '{name}', there is no gradient: give the operator a 'bprop'.")
        dout = refilled(outputs, map(Tensor.copy, grads))  # which it may write to
        given = bprop(*refilled(args, call.operands), refilled(outputs, call.results), dout)
        by_weight: dict[Tensor, Tensor] = {}
        if isinstance(given, tuple) and len(given) == 2 and isinstance(given[1], dict) and weights:
            given, by_weight = given
        given = given if isinstance(given, tuple | list) else (given,)
        owners = args if len(given) == len(args) else [x for x in args if tensors_in(x)]
        if len(given) != len(owners):
            raise ValueError(complaint(name, "bprop", f"one that gives {len(args)} gradients", len(given)))
        found = [_checked(name, x, g) for both in zip(owners, given, strict=True) for x, g in _matched(name, *both)]
        return [*found, *[_checked(name, weight, by_weight.get(weight)) for weight in weights]]

    results = with_rule(rule, None, forward, *inputs, *weights)
    outputs = shape.pop()
    return refilled(outputs, results)


def _matched(name: str, argument: Any, gradient: Any) -> list[tuple[Tensor, Any]]:
    inputs = tensors_in(argument)
    if isinstance(argument, Tensor) or gradient is None or not inputs:
        return [(x, gradient) for x in inputs]
    if len(grads := tensors_in(gradient)) != len(inputs):
        raise ValueError(complaint(name, "bprop", f"one that gives {len(inputs)} gradients for a nest", len(grads)))
    return [*zip(inputs, grads, strict=True)]


def _checked(name: str, x: Tensor, gradient: Any) -> Tensor | None:
    if gradient is not None:
        gradient = Tensor(gradient, x.dtype)
        checks.broadcast_shape(f"{name}.bprop", x._type, gradient._type)
    return gradient
