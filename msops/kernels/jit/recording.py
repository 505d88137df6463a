"""The native recorder: built-in functions that apply an operator and run a graph, if the trie has seen them before.

Each does what its namesake in `ops/` does, and hands all else to that: a new step or plan, an unusual operand, a
watched recording, a fault.
"""

from __future__ import annotations

from collections.abc import Callable

from msops.dtype import bool_, int32, int64
from msops.kernels.jit.lanes import Lanes, choose, constant
from msops.kernels.jit.memory import on_stack
from msops.kernels.jit.objects import Call, Items, Object, api, built_in, either, when
from msops.kernels.jit.system import words_on_stack

_FIRST_OPERAND = 2  # of the arguments and of a key, after the operator and its attributes


@built_in
def begin(call: Call) -> Object:
    none = call.known("None")
    fresh = {"inputs": call.new("PyList_New", 0), "made": call.new("PyList_New", 0), "seen": call.new("PyDict_New")}
    start = {"last": call.known("root"), "lines": call.known("()")}
    return call.instance("Recording", **fresh, **start, failure=none, stores=none, tape=none)


@built_in
def apply(call: Call) -> Object:
    recording = call.known("this_thread").attribute("recording")
    is_pending = recording.class_().is_("Recording")
    call.give_up_if(~(is_pending | recording.is_("None") | recording.class_().is_("AtOnce")))
    count, last, inputs, answer = call.count - _FIRST_OPERAND, call.variable(), call.variable(), call.variable()
    with either(is_pending) as (in_a_graph, at_once):
        with in_a_graph:
            last[0], inputs[0] = recording.last, recording.inputs
            call.give_up_if(inputs[0].length().differs(api("PyLong_AsSsize_t", last[0].input_count)))
        with at_once:
            last[0], inputs[0] = call.known("root"), call.new("PyList_New", 0)
    step = _step_after(call, last[0], count, lambda x: _take(call, x, inputs[0], recording, is_pending))
    call.give_up_if(step.is_milestone.is_("True"))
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
        _note(call, recording.tape, step, _operands(call), count, results)
    answer[0] = results.tuple_items()[0]
    with when(step.only_result.is_("None")):
        answer[0] = call.new("PySequence_List", results)
    return answer[0]


def _operands(call: Call) -> Items:
    return Items(call, call.arguments.words + _FIRST_OPERAND)


def _step_after(call: Call, last: Object, count: Lanes, take: Callable[[Object], Object]) -> Object:
    """The step for the first `count` operands, once they have passed its guard."""
    key, operands = call.new("PyTuple_New", _FIRST_OPERAND + count), _operands(call)
    for at in range(_FIRST_OPERAND):
        key.tuple_items().put(at, call.arguments[at])
    for i in call.counting(count):
        key.tuple_items().put(_FIRST_OPERAND + i, take(operands[i]))
    step = last.next.lookup(key)
    with when(~step.guard.is_("None")):
        step.guard.called_with(operands.words, count)
    return step


def _is_tensor(call: Call, x: Object) -> Lanes:
    def inherits() -> Lanes:
        return api("PyType_IsSubtype", x.class_(), call.known("Operand")).to(int32).differs(0)

    return choose(x.class_().is_("Tensor"), lambda: constant(1, bool_), inherits)


def _take(call: Call, x: Object, inputs: Object, recording: Object, is_pending: Lanes) -> Object:
    """An operand's part of the key, as in `Recording.take`."""
    part = call.variable()
    with either(_is_tensor(call, x)) as (tensor, other):
        with tensor:
            part[0] = call.own(x._source.counted())  # a placeholder has none
            with when(~(is_pending & x._recording.is_(recording))):
                call.give_up_if(~x._recording.is_("None"))
                array = call.own(x._array.counted())
                with when(is_pending):
                    _remember(call, array, part, recording)
                with when(~part[0].class_().is_("tuple") & ~part[0].class_().is_("Value")):
                    inputs.append(array)
        with other:
            part[0], value = _scalar_operand(call, x)
            call.give_up_if(value.class_().is_("ndarray") & ~recording.is_("None"))  # stores and the tape must see it
            inputs.append(value)
    return part[0]


def _scalar_operand(call: Call, x: Object) -> tuple[Object, Object]:
    """The Python function of this name, which a float or an int64 needs no call of."""
    type, value, is_unusual = call.variable(), call.variable(), on_stack(int32, 1)
    type[0], value[0], is_unusual[0] = call.known("FLOAT_SCALAR"), x, ~x.class_().is_("float")
    with when(x.class_().is_("int")):
        type[0] = call.known("INT_SCALAR")
        api("PyLong_AsLongLongAndOverflow", x, is_unusual)
    with when(is_unusual[0].differs(0)):
        both = call.known("scalar_operand")(call.arguments[0].attribute("name"), x).tuple_items()
        type[0], value[0] = both[0], both[1]
    return type[0], value[0]


def _remember(call: Call, array: Object, part: Items, recording: Object) -> None:
    """Enter an array as the next input; or if it was seen before, change `part` to what stands for it."""
    with when(~recording.stores.is_("None")), when(~array.attribute("base").is_("None")):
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
    """`Plan.run`, giving a tuple."""
    arrays = call.variable()
    arrays[0] = call.new("PyTuple_New", plan.allocators.length())
    for i in call.counting(arrays[0].length()):
        arrays[0].tuple_items().put(i, plan.allocators.list_items()[i]())
    _run_into(call, plan, arrays[0], inputs)
    with when(~plan.outputs.is_("None")):
        arrays[0] = call.new("PyList_AsTuple", call.known("Plan.outputs_from")(plan, arrays[0]))
    return arrays[0]


def _run_into(call: Call, plan: Object, results: Object, inputs: Object) -> None:
    """After a fault nothing has changed, so Python can run the plan again to report it."""
    first, has_workspace = 1 + results.length(), ~plan.workspace.is_("None")
    end = first + inputs.length()
    arguments = Items(call, words_on_stack(end + 1))
    arguments[0] = plan.program
    for i in call.counting(first - 1):
        arguments[1 + i] = results.tuple_items()[i]
    for i in call.counting(end - first):
        arguments[first + i] = inputs.list_items()[i]
    with when(has_workspace):
        arguments[end] = plan.workspace()
    call.give_up_if(plan.launch.called_with(arguments.words, end + has_workspace.to(int64)).length().differs(0))


@built_in
def wrote_known(call: Call) -> Object:
    recording = call.known("this_thread").attribute("recording")
    with when(~recording.is_("None")):
        call.give_up_if(~(recording.class_().is_("Recording") | recording.class_().is_("AtOnce")))
        call.give_up_if(recording.made.length().differs(0))
    target, inputs = call.arguments[call.count - 1], call.new("PyList_New", 0)
    call.give_up_if(~_is_tensor(call, target))
    call.give_up_if(~target._recording.is_("None"))
    array, layout = call.own(target._array.counted()), call.own(target._source.counted())
    count, never = call.count - _FIRST_OPERAND - 1, constant(0, bool_)
    step = _step_after(call, call.known("root"), count, lambda x: _take(call, x, inputs, call.known("None"), never))
    call.give_up_if(count.equals(0))
    in_place = inputs.list_items()[0].is_(array)
    plan = step.plans.lookup(call.tuple_of(layout, call.new("PyBool_FromLong", in_place.to(int64))))
    call.give_up_if(~array.attribute("flags").attribute("writeable").is_("True"))
    owns_memory = array.attribute("base").is_("None")
    for i in call.counting(count):
        x = inputs.list_items()[i]
        # An array without a base owns its memory, and shares it only with its own views.
        with (
            when(x.class_().is_("ndarray") & ~(in_place & i.equals(0))),
            when(x.is_(array) | ~(owns_memory & x.attribute("base").is_("None"))),
        ):
            call.give_up_if(call.known("may_share_memory")(array, x).is_("True"))
    _run_into(call, plan, call.tuple_of(array), inputs)
    return call.known("True")


@built_in
def compute(call: Call) -> Object:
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
