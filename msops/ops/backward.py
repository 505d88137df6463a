"""Walking the tape backward. Rules call ordinary operators, so a backward graph fuses like any other."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from msops.graph.types import Shape
from msops.ops.applying import apply
from msops.ops.math_ops import Add, Cast
from msops.ops.recording import Operand, this_thread
from msops.ops.reduce_ops import ReduceSum
from msops.ops.shape_ops import broadcast_to, reshape
from msops.ops.tape import Call, Parts, Rule, Tape, everywhere, passed_on, untaped

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor

_new_tuple = tuple.__new__


@functools.lru_cache(maxsize=1024)
def _fitting(given: Shape, wanted: Shape) -> tuple[tuple[Any, ...] | None, Shape | None, bool]:
    """From one shape to another: the attributes of a sum, the shape without leading ones, and whether to repeat it."""
    extra = len(given) - len(wanted)
    padded = (1,) * extra + wanted[max(-extra, 0) :]
    axes = tuple([axis for axis, size in enumerate(given) if size != 1 and padded[axis] == 1])
    shape = tuple([1 if axis in axes else size for axis, size in enumerate(given)])[max(extra, 0) :]
    keep = extra <= 0 or axes != tuple(range(extra))
    return (axes, keep, None) if axes else None, shape if keep and extra > 0 else None, shape != wanted


def fitted(grad: Tensor, operand: Tensor, casts: bool = True) -> Tensor:
    """A gradient in the shape and dtype of its operand: summed where that was broadcast, and repeated where it was."""
    given, wanted = grad._source.type, operand._source.type
    if given.shape != wanted.shape:
        summing, shape, repeats = _fitting(given.shape, wanted.shape)
        if summing is not None:
            grad = apply(ReduceSum, summing, grad)
        if shape is not None:
            grad = reshape(grad, shape)
        if repeats:
            grad = broadcast_to(grad, wanted.shape)
    return apply(Cast, wanted.dtype, grad) if casts and given.dtype is not wanted.dtype else grad


def _fractions(rule: Rule) -> str:
    return getattr(getattr(rule, "__self__", None), "fractions", "")


def _stays_a_fraction(rule: Rule, operands: Sequence[Any], result: Tensor) -> bool:
    if _fractions(rule) == "made":
        return not all([isinstance(x, Operand) for x in operands])
    return _fractions(rule) == "kept" and result.dtype.kind != "f"


def _sum(earlier: Tensor | Parts, grad: Tensor | Parts) -> Tensor | Parts:
    if not isinstance(earlier, Parts):
        return _sum(grad, earlier) if isinstance(grad, Parts) else apply(Add, None, earlier, grad)
    if isinstance(grad, Parts):
        earlier.places += grad.places
        earlier.values += grad.values
    else:
        earlier.rest = grad if earlier.rest is None else apply(Add, None, earlier.rest, grad)
    return earlier


def _whole(grad: Tensor | Parts) -> Tensor:
    if not isinstance(grad, Parts):
        return grad
    joined = grad.join(grad.shape, grad.places, grad.values)
    return joined if grad.rest is None else apply(Add, None, grad.rest, joined)


def _taken(grads: dict[int, Any], results: Sequence[Tensor]) -> list[Tensor]:
    taken = []
    for x in results:
        grad = grads.pop(id(x), None)
        taken.append(everywhere(0, x) if grad is None else fitted(_whole(grad), x))
    return taken


def _depending_on(tape: Tape, start: int) -> set[int]:
    """For an inner `grad`, to which what only the outer ones track is a constant."""
    found = tape.tracked.intersection(map(id, tape.entries[start][3]))
    for _, _, operands, results in tape.entries[start + 1 :]:
        if not found.isdisjoint(map(id, operands)):
            found |= tape.tracked.intersection(map(id, results))
    return found


def pull_back(tape: Tape, start: int, seeds: Sequence[tuple[Tensor, Tensor]], is_last: bool) -> list[Tensor]:
    """The gradients of the results of entry number `start`, given those of some later values.

    It `is_last` unless the tape notes its operators for an outer `grad`. Before Python 3.12 a comprehension is a call,
    so these are plain loops.
    """
    entries, has_fractions = tape.entries, False
    needed = _depending_on(tape, start) if start else tape.tracked
    grads: dict[int, Any] = {}
    taken = set()
    for x, seed in seeds:
        taken.add(id(seed))
        if (key := id(x)) in needed:
            grads[key] = apply(Add, None, grads[key], seed) if key in grads else seed
    tape.walks.append((needed, grads))
    try:
        for place in range(len(entries) - 1, start, -1):
            rule, attrs, operands, results = entries[place]
            if rule is None:
                continue
            if len(results) == 1:
                if (grad := grads.pop(id(results[0]), None)) is None:
                    continue
            elif grads.keys().isdisjoint(map(id, results)):
                continue
            needs = []
            for x in operands:
                needs.append(id(x) in needed)
            call = _new_tuple(Call, (attrs, operands, results, needs))
            if len(results) == 1:
                grad = _whole(grad) if type(grad) is Parts else grad
                if has_fractions and _fractions(rule) not in ("kept", "taken"):
                    grad = fitted(grad, results[0])
                found = rule(call, grad)
            else:
                found = rule(call, *_taken(grads, results))
            number = -1
            for x in entries[place][2]:  # a rule that writes may change the entry
                grad = found[number := number + 1]
                if grad is not None and (key := id(x)) in needed:
                    if type(grad) is not Parts and grad._source.type is not (own := x._source.type):
                        is_fraction = own.dtype.kind != "f" and _stays_a_fraction(rule, operands, results[0])
                        grad, has_fractions = fitted(grad, x, not is_fraction), has_fractions or is_fraction
                    grads[key] = _sum(grads[key], grad) if key in grads else grad
    finally:
        tape.walks.pop()
    gradients = []
    for x in entries[start][3]:
        grad = grads.get(id(x))
        grad = everywhere(0, x) if grad is None else _whole(grad) if type(grad) is Parts else grad
        key = id(grad)
        is_new = is_last and grad._recording is not None and grad._source.base is None and key not in taken
        gradients.append(grad if is_new and key not in tape.tracked else apply(Cast, grad._source.type.dtype, grad))
        taken.add(key)
    return gradients


def twin(x: Tensor) -> Tensor:
    """Another Tensor in the same memory, so that the tape can tell two uses of one apart."""
    if x._recording is not None:
        return reshape(x, x.shape)
    other = object.__new__(type(x))
    other._source, other._array, other._recording = x._source, x._array, None
    if type(x) is not Operand.result_class:
        other.__dict__ = x.__dict__
    if hasattr(x, "_names"):
        other._names = x._names
    if (tape := this_thread.tape) is not None and tape.entries:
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
