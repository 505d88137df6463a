"""Walking the tape backward. Rules call ordinary operators, so a backward graph fuses like any other."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from msops.dtype import Type
from msops.graph.types import Shape, type_of_array
from msops.ops.applying import apply
from msops.ops.math_ops import Add, Cast
from msops.ops.recording import Operand, this_thread, wrap
from msops.ops.reduce_ops import sum as total
from msops.ops.shape_ops import broadcast_to, reshape
from msops.ops.tape import Call, Entry, Rule, Saved, passed_on, untaped

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


@functools.lru_cache(maxsize=1024)
def _repeated(number: int, dtype: Type, shape: Shape) -> tuple[Any, Any]:
    array = np.broadcast_to(np.array(number, dtype.numpy), shape)
    return type_of_array(array), array


def everywhere(number: int, like: Tensor) -> Tensor:
    """A read-only tensor of one number, which takes no memory."""
    type = like._source.type
    return wrap(*_repeated(number, type.dtype, type.shape))


def fitted(grad: Tensor, operand: Tensor) -> Tensor:
    """A gradient in the shape and dtype of its operand: summed where that was broadcast, and repeated where it was."""
    given, wanted = grad._source.type, operand._source.type
    if given.shape != wanted.shape:
        extra = len(given.shape) - len(wanted.shape)
        padded = (1,) * extra + wanted.shape[max(-extra, 0) :]
        axes = tuple([axis for axis, size in enumerate(given.shape) if size != 1 and padded[axis] == 1])
        if axes:
            grad = total(grad, axes, extra <= 0 or axes != tuple(range(extra)), dtype=given.dtype)
        if grad.ndim > len(wanted.shape):
            grad = reshape(grad, grad.shape[extra:])
        if grad.shape != wanted.shape:
            grad = broadcast_to(grad, wanted.shape)
    return grad if given.dtype is wanted.dtype else apply(Cast, wanted.dtype, grad)


def pull_back(entries: list[Entry], sources: Sequence[Saved], seeds: Sequence[tuple[Saved, Tensor]]) -> list[Tensor]:
    """The gradients of the sources, each in memory of its own. It empties `entries`, to free values as it goes."""
    needed = {saved for saved in sources if saved.is_tracked}
    for _, _, operands, results in entries:
        if not needed.isdisjoint(operands):
            needed.update([saved for saved in results if saved.is_tracked])
    grads: dict[Saved, Tensor] = {}
    for saved, seed in seeds:
        grads[saved] = apply(Add, None, grads[saved], seed) if saved in grads else seed
    while entries:
        rule, attrs, operands, results = entries.pop()
        if grads.keys().isdisjoint(results) or needed.isdisjoint(operands):
            continue
        call = Call(attrs, [x.value for x in operands], [x.value for x in results], [x in needed for x in operands])
        found = rule(call, *[grads.pop(x) if x in grads else everywhere(0, x.value) for x in results])
        for saved, grad in zip(operands, found, strict=True):
            if grad is not None and saved in needed:
                grad = fitted(grad, saved.value)
                grads[saved] = apply(Add, None, grads[saved], grad) if saved in grads else grad
    return [(grads[x] if x in grads else everywhere(0, x.value)).copy() for x in sources]


def twin(x: Tensor) -> Tensor:
    """Another Tensor in the same memory, so that the tape can tell two uses of one apart."""
    if x._recording is not None:
        return reshape(x, x.shape)
    other = object.__new__(type(x))
    other._source, other._array, other._recording = x._source, x._array, None
    if type(x) is not Operand.result_class or hasattr(x, "_names"):
        other.__dict__, other.names = x.__dict__, x.names
    if (tape := this_thread.tape) is not None:
        tape.note(passed_on, None, (x,), (other,))
    return other


def with_rule(rule: Rule, attrs: Any, function: Callable[..., Any], *operands: Any) -> Any:
    """`function(*operands)`, with `rule` for a gradient in place of those of the operators that it applies.

    The function gives a Tensor or a tuple of them. It must get all tensors that need a gradient as operands.
    """
    tape = this_thread.tape
    if tape is None or not tape.tracks(*operands):
        return function(*operands)
    given = untaped(function, *operands)
    results = [untaped(twin, x) for x in (given if isinstance(given, tuple) else (given,))]
    tape.note(rule, attrs, operands, results)
    return tuple(results) if isinstance(given, tuple) else results[0]
