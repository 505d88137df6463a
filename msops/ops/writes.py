"""Applying an operator into the user's own tensors: `out=`, and in-place methods."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from msops.compiler import terms
from msops.errors import complaint
from msops.graph.types import Array, TensorType, result_type
from msops.ops import checks
from msops.ops.applying import apply, eager_step
from msops.ops.primitive import Guard, Primitive
from msops.ops.recording import Operand, array_of, current, flush, this_thread, wrap
from msops.ops.steps import Step, trie
from msops.ops.tape import Tape, passed_on
from msops.runtime.plan import RefusedError


class Copy(Primitive):
    """A value in the shape and dtype of a type. The attributes are the caller's name and that type."""

    overwritable = 1
    backward = staticmethod(passed_on)

    @staticmethod
    def infer(attrs: tuple[str, TensorType], x: TensorType) -> TensorType:
        name, like = attrs
        if len(x.shape) > len(like.shape) or checks.broadcast_shape(name, like, x) != like.shape:
            raise ValueError(complaint(name, "value", f"of a shape that broadcasts to {like.shape}", x.shape))
        return result_type(like.dtype, like.shape, [like])

    @classmethod
    def guard(cls, attrs: tuple[str, TensorType], result: TensorType, *types: TensorType) -> Guard | None:
        return checks.scalar_fits(attrs[0], result.dtype, *types)

    @staticmethod
    def lower(at: terms.Lowering, x: terms.Term) -> terms.Term:
        return terms.copy(at.type, x)


#: `wrote_known(op, attrs, *operands, target)` is a short way into one tensor, which minds no tape. It is taken if
#: nothing is pending, a plan shows that such a target has passed the checks, and no other operand overlaps it. Only
#: native code has it: see `native.py`.
wrote_known: Callable[..., bool] = functools.partial(lambda *_: False)


def write(name: str, target: Operand, value: Any) -> None:
    """Replace the contents of a tensor, now."""
    attrs = name, target._source.type
    if this_thread.tape is not None or not wrote_known(Copy, attrs, value, target):
        apply_into([target], "self", Copy, attrs, value, name=name)


def apply_into(
    targets: Sequence[Any], role: str, op: type[Primitive], attrs: Hashable, *operands: Any, name: str = ""
) -> None:
    """Write the results into `targets`, now. `role` is their name in messages. If it fails, they stay as they were.

    A target of another shape than its result is pointed at new memory instead.
    """
    if this_thread.tape is None:
        _apply_into(targets, role, op, attrs, operands, name or op.name)
    else:
        _apply_on_tape(this_thread.tape, targets, role, op, attrs, operands, name or op.name)


def _apply_on_tape(
    tape: Tape, targets: Sequence[Any], role: str, op: type[Primitive], attrs: Hashable, operands: Any, name: str
) -> None:
    """The tape gets the operator out of place, and copies of the values that are about to be lost."""
    results: Any = apply(op, attrs, *operands) if tape.tracks(*operands) else [None] * len(targets)
    flush("a tensor was written in place")
    changed = _protecting(tape, targets, targets, role, op, attrs, operands, name)
    for target, moved, result in zip(targets, changed, results if type(results) is list else [results], strict=True):
        if tape.is_paused:
            tape.restore(moved)
        elif moved or result is not None:
            tape.after_write(target, result)


def apply_into_part(
    tape: Tape, whole: Operand, history: Operand, part: Operand, name: str, op: type[Primitive], attrs: Hashable,
    *operands: Any,
) -> None:  # fmt: skip
    """`apply_into` a view of a tensor, which then has the place of `history` on the tape."""
    _protecting(tape, [whole], [part], "self", op, attrs, operands, name)
    tape.after_write(whole, history)


def _protecting(tape: Tape, wholes: Sequence[Any], *call: Any) -> list[list[tuple[Operand, Operand]]]:
    """`_apply_into(*call)`, which writes into `wholes`. Returns what the tape has moved out of each."""
    changed = [tape.protect(array_of(whole)) if isinstance(whole, Operand) else [] for whole in wholes]
    try:
        _apply_into(*call)
    except Exception:
        for moved in changed:
            tape.restore(moved)
        raise
    return changed


def _apply_into(
    targets: Sequence[Any], role: str, op: type[Primitive], attrs: Hashable, operands: Sequence[Any], name: str
) -> None:
    if this_thread.recording is not None:
        flush("a tensor was written in place")  # pending operators must read the old contents
    if len(targets) != 1 or not wrote_known(op, attrs, *operands, targets[0]):
        _check_and_run(*eager_step(op, attrs, operands), targets, role, name)


def _check_and_run(step: Step, inputs: list[Any], targets: Sequence[Any], role: str, name: str) -> None:
    results = step.result_types
    arrays = [_checked_array(name, role, target, result) for target, result in zip(targets, results, strict=True)]
    fits = [array.shape == result.shape for array, result in zip(arrays, results, strict=True)]
    if len(targets) > 1 and (targets[0] is targets[1] or (all(fits) and np.shares_memory(arrays[0], arrays[1]))):
        raise ValueError(complaint(name, role, "tensors with separate memory", "two that overlap"))
    overlaps = [
        (array, number)
        for array in arrays
        for number, x in enumerate(inputs)
        if isinstance(x, ndarray) and np.may_share_memory(array, x)
    ]
    try:
        if all(fits) and all(
            [number < step.op.overwritable and _coincide(array, inputs[number]) for array, number in overlaps]
        ):
            _run_into(step, inputs, targets, in_place=any([number == 0 for _, number in overlaps]))
            return
        fresh = trie.plan(step, step.results).run(inputs)
    except RefusedError as refusal:
        raise refusal.error from None
    for target, fitting, result, array in zip(targets, fits, results, fresh, strict=True):
        if fitting:
            _run_into(*eager_step(Copy, (name, result), [wrap(result, array)]), [target])
        else:
            target._source, target._array, target._names = result, array, None


def _run_into(step: Step, inputs: list[Any], targets: Sequence[Operand], in_place: bool = False) -> None:
    layouts, recording = [target._source for target in targets], current()
    plan = (recording.plan if recording else trie.plan)(step, step.results, layouts, in_place)
    plan.run_into([target._array for target in targets], inputs)


def _coincide(a: Array, b: Array) -> bool:
    """Whether each element of one is the element of the other at the same index."""
    return a is b or (
        (a.shape, a.strides, a.itemsize) == (b.shape, b.strides, b.itemsize) and a.ctypes.data == b.ctypes.data
    )


def _checked_array(name: str, role: str, target: Any, result: TensorType) -> Array:
    if not isinstance(target, Operand):
        raise TypeError(complaint(name, role, "a Tensor", type(target).__name__))
    array, layout = array_of(target), target._source
    if not isinstance(layout, TensorType):
        raise RuntimeError(complaint(name, role, "a Tensor of this thread", "one that another is still computing"))
    if layout.dtype is not result.dtype:
        raise TypeError(complaint(name, role, f"of the result's dtype, {result.dtype}", layout.dtype))
    if not array.flags.writeable:
        raise ValueError(complaint(name, role, "writable", "a read-only Tensor"))
    if layout.size and layout.strides.count(0) > layout.shape.count(1):
        raise ValueError(complaint(name, role, "a Tensor whose elements do not overlap", f"strides {layout.strides}"))
    return array
