"""The native recorder: built-in functions that apply an operator and run a graph, if the trie has seen them before.

Each does what its namesake in `ops/applying.py` or `ops/recording.py` does, and hands all else to that: a new step or
plan, an unusual operand, a watched recording, a fault.
"""

from __future__ import annotations

from msops.dtype import int32, int64
from msops.kernels.jit.lanes import Lanes, constant
from msops.kernels.jit.memory import on_stack
from msops.kernels.jit.objects import Call, Items, Object, api, either, when
from msops.kernels.jit.staging import staged
from msops.kernels.jit.system import words_on_stack

_FIRST_OPERAND = 2  # of the arguments and of a key, after the operator and its attributes


def _begin(call: Call) -> Object:
    none = call.known("None")
    fresh = {"inputs": call.new("PyList_New", 0), "made": call.new("PyList_New", 0), "seen": call.new("PyDict_New")}
    start = {"last": call.known("root"), "lines": call.known("()")}
    return call.instance("Recording", **fresh, **start, failure=none, stores=none, tape=none)


def _apply(call: Call) -> Object:
    recording = call.new("PyObject_GetAttr", call.known("this_thread"), call.known("'recording'"))
    is_pending = recording.class_().is_("Recording")
    call.give_up_if(~(is_pending | recording.is_("None") | recording.class_().is_("AtOnce")))
    operands, count = Items(call, call.arguments.words + _FIRST_OPERAND), call.count - _FIRST_OPERAND
    last, inputs, answer = call.variable(), call.variable(), call.variable()
    with either(is_pending) as (in_a_graph, at_once):
        with in_a_graph:
            last[0], inputs[0] = recording.last, recording.inputs
            call.give_up_if(inputs[0].length().differs(api("PyLong_AsSsize_t", last[0].input_count)))
        with at_once:
            last[0], inputs[0] = call.known("root"), call.new("PyList_New", 0)
    key = call.new("PyTuple_New", call.count)
    for at in range(_FIRST_OPERAND):
        key.tuple_items().put(at, call.arguments[at])
    for i in call.counting(count):
        key.tuple_items().put(_FIRST_OPERAND + i, _take(call, operands[i], recording, is_pending, inputs[0]))
    step = last[0].next.lookup(key)
    call.give_up_if(step.is_milestone.is_("True"))
    with when(~step.guard.is_("None")):
        step.guard.called_with(operands.words, count)
    arrays = call.variable()
    with either(is_pending) as (in_a_graph, at_once):
        with in_a_graph, when(step.can_fail.is_("True")):
            recording.lines = call.tuple_of(step, call.known("Caller.again")(step.caller), recording.lines)
        with at_once:
            arrays[0] = _run(call, step.plans.lookup(step.results), inputs[0])
    results = call.new("PyTuple_New", step.results.length())
    for i in call.counting(results.length()):
        value, tensor = step.results.tuple_items()[i], call.instance("Tensor")
        results.tuple_items().put(i, tensor)
        with either(is_pending) as (in_a_graph, at_once):
            with in_a_graph:
                tensor.fill(_source=value, _recording=recording)
                recording.made.append(tensor)
                recording.last = step
            with at_once:
                tensor.fill(_source=value.type, _recording=call.known("None"), _array=arrays[0].tuple_items()[i])
    with when(~recording.is_("None")), when(~recording.tape.is_("None") & ~step.rule.is_("None")):
        _note(call, recording.tape, step, operands, count, results)
    answer[0] = results.tuple_items()[0]
    with when(step.only_result.is_("None")):
        answer[0] = call.new("PySequence_List", results)
    return answer[0]


def _take(call: Call, x: Object, recording: Object, is_pending: Lanes, inputs: Object) -> Object:
    """An operand's part of the key, as in `Recording.take`."""
    part = call.variable()
    with either(x.class_().is_("float") | x.class_().is_("int")) as (number, tensor):
        with number:
            part[0] = call.known("FLOAT_SCALAR")
            with when(x.class_().is_("int")):
                api("PyLong_AsLongLongAndOverflow", x, overflow := on_stack(int32, 1))
                call.give_up_if(overflow[0].differs(0))
                part[0] = call.known("INT_SCALAR")
            inputs.append(x)
        with tensor:
            with when(~x.class_().is_("Tensor")):
                call.give_up_if(call.status("PyType_IsSubtype", x.class_(), call.known("Operand")).equals(0))
            part[0] = call.own(x._source.counted())  # a placeholder has none
            with when(~(is_pending & x._recording.is_(recording))):
                call.give_up_if(~x._recording.is_("None"))
                array = call.own(x._array.counted())
                with when(is_pending):
                    _remember(call, array, part, recording)
                with when(~part[0].class_().is_("tuple") & ~part[0].class_().is_("Value")):
                    inputs.append(array)
    return part[0]


def _remember(call: Call, array: Object, part: Items, recording: Object) -> None:
    """Enter an array as the next input; or if it was seen before, change `part` to what stands for it."""
    with when(~recording.stores.is_("None")):
        base = call.new("PyObject_GetAttr", array, call.known("'base'"))
        with when(~base.is_("None")):
            call.give_up_if(call.known("Recording.will_change")(recording, array).is_("True"))
    identity = array.identity()
    before = Object(call, api("PyDict_GetItemWithError", recording.seen, identity))
    with either(before.address.equals(0)) as (new, known):
        with new:
            entry = call.tuple_of(call.new("PyLong_FromSsize_t", recording.inputs.length()), part[0])
            call.status("PyDict_SetItem", recording.seen, identity, entry)
        with known:
            part[0] = before


def _note(call: Call, tape: Object, step: Object, operands: Items, count: Lanes, results: Object) -> None:
    """`Tape.note`, for one result while nothing has been written."""
    copied, tracked = call.new("PyTuple_New", count), on_stack(int32, 1)
    tracked[0] = constant(0, int32)
    for i in call.counting(count):
        copied.tuple_items().put(i, operands[i])
        with when(tracked[0].equals(0)):
            tracked[0] = call.status("PySet_Contains", tape.tracked, operands[i].identity())
    with either(step.only_result.is_("None") | ~tape._written.is_("()")) as (unusual, usual):
        with unusual:
            call.known("Tape.note")(tape, step.rule, step.attrs, copied, results)
        with usual, when(tracked[0].differs(0)):
            tape.entries.append(call.tuple_of(step.rule, step.attrs, copied, results))
            call.status("PySet_Add", tape.tracked, results.tuple_items()[0].identity())


def _run(call: Call, plan: Object, inputs: Object) -> Object:
    """`Plan.run`, giving a tuple. After a fault nothing has changed, so Python can run it again to report it."""
    arrays, has_workspace = call.variable(), ~plan.workspace.is_("None")
    arrays[0] = call.new("PyTuple_New", results := plan.allocators.length())
    count = 1 + results + inputs.length() + has_workspace.to(int64)
    arguments = Items(call, words_on_stack(count))
    arguments[0] = plan.program
    for i in call.counting(results):
        arguments[1 + i] = array = plan.allocators.list_items()[i]()
        arrays[0].tuple_items().put(i, array)
    for i in call.counting(count - 1 - results - has_workspace.to(int64)):
        arguments[1 + results + i] = inputs.list_items()[i]
    with when(has_workspace):
        arguments[count - 1] = plan.workspace()
    call.give_up_if(plan.launch.called_with(arguments.words, count).length().differs(0))
    with when(~plan.outputs.is_("None")):
        arrays[0] = call.new("PyList_AsTuple", call.known("Plan.outputs_from")(plan, arrays[0]))
    return arrays[0]


def _compute(call: Call) -> Object:
    recording = call.arguments[0]
    call.give_up_if(~recording.class_().is_("Recording"))
    reached, wanted = call.new("PyList_New", 0), call.new("PyList_New", 0)
    for i in call.counting(recording.made.length()):
        tensor = recording.made.list_items()[i]
        with when(tensor.references() > 1):
            reached.append(tensor)
            wanted.append(tensor._source)
    with when(~recording.stores.is_("None")):
        call.new("PySequence_InPlaceConcat", wanted, call.new("PyDict_Values", recording.stores))
    arrays = _run(call, recording.last.plans.lookup(call.new("PyList_AsTuple", wanted)), recording.inputs)
    for i in call.counting(reached.length()):
        tensor = reached.list_items()[i]
        tensor._array = arrays.tuple_items()[i]
        tensor._source = wanted.list_items()[i].type
        tensor._recording = call.known("None")
    return call.known("None")


@staged
def _as_begin(table: Lanes, arguments: Lanes, count: Lanes) -> Lanes:
    return Call(table, arguments, count).returning(_begin, "begin")


@staged
def _as_apply(table: Lanes, arguments: Lanes, count: Lanes) -> Lanes:
    return Call(table, arguments, count).returning(_apply, "apply")


@staged
def _as_compute(table: Lanes, arguments: Lanes, count: Lanes) -> Lanes:
    return Call(table, arguments, count).returning(_compute, "compute")


def begin(table: int, arguments: int, count: int) -> int:
    return _as_begin(table, arguments, count)


def apply(table: int, arguments: int, count: int) -> int:
    return _as_apply(table, arguments, count)


def compute(table: int, arguments: int, count: int) -> int:
    return _as_compute(table, arguments, count)
