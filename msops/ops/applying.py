"""Applying an operator: at once, or by adding it to this thread's recording."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from msops.graph.types import Array, TensorType
from msops.ops.primitive import Primitive, ViewPrimitive
from msops.ops.recording import AtOnce, Operand, StaleInputError, array_of, flush, this_thread, wrap
from msops.ops.scalars import scalar_operand
from msops.ops.steps import Key, Step, trie
from msops.runtime.plan import RefusedError

_first_steps = trie.root.next


def eager_step(op: type[Primitive], attrs: Hashable, operands: Sequence[Any]) -> tuple[Step, list[Any]]:
    """The checked step for one operator alone, and its inputs."""
    parts = [op, attrs]
    inputs: list[Any] = []
    for x in operands:
        if isinstance(x, Operand):
            inputs.append(x._array if x._recording is None else array_of(x))
            parts.append(x._source.type)
        else:
            source, value = scalar_operand(op.name, x)
            inputs.append(value)
            parts.append(source)
    step = _first_steps.get(key := tuple(parts)) or trie.add(trie.root, key)
    if step.guard is not None:
        step.guard(*operands)
    return step, inputs


def _apply(op: type[Primitive], attrs: Hashable, *operands: Any) -> Any:
    recording = this_thread.recording
    if recording is not None and type(recording) is not AtOnce:
        recording.drop_spare_inputs()
        try:
            key: Key = op, attrs, *[recording.take(op, x) for x in operands]
        except StaleInputError:
            pass
        else:
            return recording.advance(key, operands)
        flush("an operator read memory that an Assign may change")
        return _apply(op, attrs, *operands)
    step, inputs = eager_step(op, attrs, operands)
    try:
        arrays = trie.plan(step, step.results).run(inputs)
    except RefusedError as refusal:
        raise refusal.error from None
    results = [*map(wrap, step.result_types, arrays)]
    if recording is not None and recording.tape is not None:
        recording.tape.note(step.rule, step.attrs, operands, tuple(results))
    return results if step.only_result is None else results[0]


#: `apply(op, attrs, *operands)` returns a Tensor, or a list of them if the operator has several results.
#: `native.py` makes it native code.
apply: Callable[..., Any] = functools.partial(_apply)


def apply_view(op: type[ViewPrimitive], attrs: Hashable, x: Any) -> Any:
    """A view of a pending tensor is recorded. That of a computed one is made at once, and runs no kernel."""
    if isinstance(x, Operand) and x._recording is None:
        key: Key = op, attrs, x._source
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
