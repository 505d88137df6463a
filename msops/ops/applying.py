"""Applying an operator: at once, or by adding it to this thread's recording."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

from msops.graph.types import FLOAT_SCALAR, Array, TensorType
from msops.ops.primitive import Primitive, ViewPrimitive
from msops.ops.recording import AtOnce, Operand, Recording, StaleInputError, array_of, flush, this_thread, wrap
from msops.ops.scalars import scalar_operand
from msops.ops.steps import Key, Step, trie
from msops.runtime.plan import RefusedError

_new = object.__new__
_first_steps = trie.root.next

#: Stands for the second operand of an operator that has one
NOTHING: Any = _new(Operand)
NOTHING._source, NOTHING._array = None, 0.0


def eager_step(op: type[Primitive], attrs: Hashable, operands: Sequence[Any]) -> tuple[Step, list[Any]]:
    """The checked step for one operator alone, and its inputs."""
    key = [op, attrs]
    inputs: list[Any] = []
    for x in operands:
        if isinstance(x, Operand):
            inputs.append(x._array if x._recording is None else array_of(x))
            key.append(x._source.type)
        elif type(x) is float:
            inputs.append(x)
            key.append(FLOAT_SCALAR)
        else:
            source, value = scalar_operand(op.name, x)
            inputs.append(value)
            key.append(source)
    whole_key = (*key, None) if len(inputs) == 1 else tuple(key)
    step = _first_steps.get(whole_key) or trie.add(trie.root, whole_key)
    if step.guard is not None:
        step.guard(*operands)
    return step, inputs


def _recover(recording: Recording, error: BaseException) -> None:
    """After an operator could not be recorded: raise the error, or else make ready for another try."""
    recording.drop_new_inputs()
    if not isinstance(error, StaleInputError):
        raise error
    flush("an operator read memory that an Assign may change")


def apply_many(op: type[Primitive], attrs: Hashable, *operands: Any) -> Any:
    """Apply an operator. Returns a Tensor, or a list of them if it has several results."""
    recording = this_thread.recording
    if recording is not None and type(recording) is not AtOnce:
        try:
            key = [op, attrs]
            for x in operands:
                key.append(recording.take(op, x))
            return recording.advance((*key, None) if len(operands) == 1 else tuple(key), operands)
        except BaseException as error:
            _recover(recording, error)
        return apply_many(op, attrs, *operands)
    step, inputs = eager_step(op, attrs, operands)
    if step.shortcut is not None:
        result = _new(Operand.result_class)
        result._source, allocate, launch, program = step.shortcut
        result._array = array = allocate()
        result._recording = None
        if not launch(program, array, *inputs):
            if recording is not None and recording.tape is not None:
                recording.tape.note(step.rule, step.attrs, operands, (result,))
            return result
    try:
        results: list[Any] = (step.plans.get(step.results) or trie.plan(step, step.results)).run(inputs)
    except RefusedError as refusal:
        raise refusal.error from None
    for value in step.results:
        results[value.index] = wrap(value.type, results[value.index])
    if recording is not None and recording.tape is not None:
        recording.tape.note(step.rule, step.attrs, operands, tuple(results))
    return results if step.only_result is None else results[0]


def apply(op: type[Primitive], attrs: Hashable, x: Any, y: Any = NOTHING) -> Any:
    """`apply_many` for one or two operands. Without its loops, the usual cases cost half as much."""
    recording = this_thread.recording
    if recording is None or type(recording) is AtOnce:
        other: Any
        value: Any
        try:
            if not isinstance(y, Operand):
                source, value = (FLOAT_SCALAR, y) if type(y) is float else scalar_operand(op.name, y)
                step, other = _first_steps[op, attrs, x._source, source], x._array
            elif isinstance(x, Operand):
                step, other, value = _first_steps[op, attrs, x._source, y._source], x._array, y._array
            else:
                source, other = (FLOAT_SCALAR, x) if type(x) is float else scalar_operand(op.name, x)
                step, value = _first_steps[op, attrs, source, y._source], y._array
            if step.guard is not None:
                step.guard(*(x,) if y is NOTHING else (x, y))
        except (KeyError, AttributeError):  # new types, or no computed tensor
            pass
        else:
            if step.shortcut is not None:
                result = _new(Operand.result_class)
                result._source, allocate, launch, program = step.shortcut
                result._array = array = allocate()
                result._recording = None
                if not launch(program, array, other, value):
                    if recording is not None and recording.tape is not None:
                        recording.tape.note_step(step, (x,) if y is NOTHING else (x, y), result)
                    return result
        return apply_many(op, attrs, x) if y is NOTHING else apply_many(op, attrs, x, y)
    try:
        first = x._source if isinstance(x, Operand) and x._recording is recording else recording.take(op, x)
        if y is NOTHING:
            key: Key = op, attrs, first, None
        elif type(y) is float:
            key = op, attrs, first, FLOAT_SCALAR
            recording.inputs.append(y)
        else:
            second = y._source if isinstance(y, Operand) and y._recording is recording else recording.take(op, y)
            key = op, attrs, first, second
        known = recording.last.next.get(key)
        if known is None or not known.is_plain or recording.is_watched:
            return recording.advance(key, (x,) if y is NOTHING else (x, y))
    except BaseException as error:
        _recover(recording, error)
        return apply(op, attrs, x, y)
    result = _new(Operand.result_class)
    result._source, result._recording, recording.last = known.only_result, recording, known
    recording.results.append(result)
    if recording.tape is not None:
        recording.tape.note_step(known, (x,) if y is NOTHING else (x, y), result)
    return result


def apply_view(op: type[ViewPrimitive], attrs: Hashable, x: Any) -> Any:
    """A view of a pending tensor is recorded. That of a computed one is made at once, and runs no kernel."""
    if isinstance(x, Operand) and x._recording is None:
        key = op, attrs, x._source, None
        step = _first_steps.get(key) or trie.add(trie.root, key)
        if step.results[0].base is not None:
            view = wrap(step.result_types[0], op.of(x._array, attrs, step.result_types[0]))
            if this_thread.tape is not None:
                this_thread.tape.note(op.backward, attrs, (x,), (view,))
            return view
    elif not isinstance(x, Operand) or x._recording is not this_thread.recording:
        return apply_view(op, attrs, wrap(*_as_array(op, x)))
    return apply(op, attrs, x)


def _as_array(op: type[Primitive], x: Any) -> tuple[TensorType, Array]:
    if isinstance(x, Operand):
        return x._source.type, array_of(x)
    source, value = scalar_operand(op.name, x)
    if source.scalar_kind:
        raise TypeError(f"For '{op.name}', the input must be a Tensor, but got a scalar {source}.")
    return source, value
