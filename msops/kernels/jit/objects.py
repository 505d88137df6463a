"""Staged code over Python's objects, for built-in functions that do the usual case of a Python function.

Such a function can give up at any point before its effects, and the Python function then gets the same arguments.
Each new reference belongs to the call, which releases it at its own end, or at that of the loop's body that made it.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from msops.dtype import int32, int64
from msops.kernels.jit import emit
from msops.kernels.jit.lanes import Lanes, constant, unify
from msops.kernels.jit.memory import Pointer, on_stack, pointer_at
from msops.kernels.jit.staging import staged
from msops.kernels.native import LIST_ITEMS, PLACES, TUPLE_ITEMS
from msops.kernels.program import OBJECT_TYPE, PAYLOAD

_MOST_OWNED = 64


def api(name: str, *arguments: Object | Pointer | Lanes | int) -> Lanes:
    """Call Python's C API, whose integers and pointers every 64-bit ABI passes alike."""
    words = [x.address if isinstance(x, Object) else x.address() if isinstance(x, Pointer) else x for x in arguments]
    return Lanes(emit.call(name, emit.I64, *[unify(word)[0].value for word in words]), int64)


def when(condition: Lanes) -> contextlib.AbstractContextManager[Any]:
    scope: contextlib.AbstractContextManager[Any] = emit.builder().if_then(condition.value)
    return scope


def either(condition: Lanes) -> contextlib.AbstractContextManager[Any]:
    """Gives two context managers: for the code where the condition holds, and for that where it does not."""
    scopes: contextlib.AbstractContextManager[Any] = emit.builder().if_else(condition.value)
    return scopes


def _counting(start: Lanes | int, stop: Lanes) -> Iterator[Lanes]:
    builder, counter = emit.builder(), on_stack(int64, 1)
    counter[0] = unify(start)[0]
    test, body, after = (builder.append_basic_block(name) for name in ("test", "body", "after"))
    builder.branch(test)
    builder.position_at_end(test)
    builder.cbranch(((i := counter[0]) < stop).value, body, after)
    builder.position_at_end(body)
    yield i
    counter[0] = i + 1
    builder.branch(test)
    builder.position_at_end(after)


class Object:
    """A borrowed reference. Its attributes are the slots that `kernels/native.py` lists."""

    call: Call
    address: Lanes

    def __init__(self, call: Call, address: Lanes) -> None:
        vars(self).update(call=call, address=address)

    def _words(self) -> Pointer:
        return pointer_at(self.address, int64)

    def __getattr__(self, slot: str) -> Object:
        return Object(self.call, self._words()[self.call.table[PLACES[slot]]])

    def __setattr__(self, slot: str, value: Object) -> None:
        old = getattr(self, slot)
        self.fill(**{slot: value})
        api("Py_DecRef", old)

    def fill(self, **values: Object) -> None:
        """Set slots that are empty."""
        for slot, value in values.items():
            self._words()[self.call.table[PLACES[slot]]] = value.counted()

    def counted(self) -> Lanes:
        """A new reference, for something else to own."""
        api("Py_IncRef", self)
        return self.address

    def is_(self, other: Object | str) -> Lanes:
        return self.address.equals((self.call.known(other) if isinstance(other, str) else other).address)

    def class_(self) -> Object:
        return Object(self.call, self._words()[OBJECT_TYPE])

    def references(self) -> Lanes:
        return self._words()[0].to(int32)  # from Python 3.14, the upper half holds flags

    def attribute(self, name: str) -> Object:
        return self.call.new("PyObject_GetAttr", self, self.call.known(repr(name)))

    def identity(self) -> Object:
        return self.call.new("PyLong_FromVoidPtr", self)

    def called_with(self, arguments: Pointer, count: Lanes | int) -> Object:
        return self.call.new("PyObject_Vectorcall", self, arguments, count, 0)

    def __call__(self, *arguments: Object) -> Object:
        words = on_stack(int64, max(len(arguments), 1))
        for i, argument in enumerate(arguments):
            words[i] = argument.address
        return self.called_with(words, len(arguments))

    def lookup(self, key: Object) -> Object:
        """A dict's value. The call gives up if there is none."""
        return self.call.own(Object(self.call, api("PyDict_GetItemWithError", self, key)).counted())

    def length(self) -> Lanes:
        """Of a list or a tuple."""
        return self._words()[PAYLOAD]

    def list_items(self) -> Items:
        return Items(self.call, pointer_at(self._words()[LIST_ITEMS], int64))

    def tuple_items(self) -> Items:
        return Items(self.call, self._words() + TUPLE_ITEMS)

    def append(self, item: Object) -> None:
        self.call.status("PyList_Append", self, item)


class Items:
    """References that lie side by side."""

    def __init__(self, call: Call, words: Pointer) -> None:
        self.call, self.words = call, words

    def __getitem__(self, i: Lanes | int) -> Object:
        return Object(self.call, self.words[i])

    def __setitem__(self, i: Lanes | int, item: Object) -> None:
        """Borrows the item."""
        self.words[i] = item.address

    def put(self, i: Lanes | int, item: Object) -> None:
        """Fill a place in a new tuple."""
        self.words[i] = item.counted()


class Call:
    """One call of a built-in function, whose `self` is the table."""

    def __init__(self, table: Lanes, arguments: Lanes, count: Lanes) -> None:
        self.table = pointer_at(pointer_at(table, int64)[PAYLOAD], int64)
        self.arguments, self.count = Items(self, pointer_at(arguments, int64)), count
        self._owned, self._top, self._sites = on_stack(int64, _MOST_OWNED), on_stack(int64, 1), 0
        self._top[0] = constant(0, int64)
        self._leaving = emit.builder().append_basic_block("leaving")

    def known(self, name: str) -> Object:
        return Object(self, self.table[PLACES[name]])

    def variable(self) -> Items:
        """A place, `[0]`, for what several branches borrow."""
        return Items(self, on_stack(int64, 1))

    def give_up_if(self, condition: Lanes) -> None:
        builder = emit.builder()
        going_on = builder.append_basic_block()
        builder.cbranch(condition.value, self._leaving, going_on)
        builder.position_at_end(going_on)

    def own(self, reference: Lanes) -> Object:
        """Take a new reference. Without one the call gives up, and raises the error if there is any."""
        self._sites += 1
        assert self._sites <= _MOST_OWNED
        self.give_up_if(reference.equals(0))
        self._owned[top := self._top[0]] = reference
        self._top[0] = top + 1
        return Object(self, reference)

    def _release_from(self, mark: Lanes | int) -> None:
        for i in _counting(mark, self._top[0]):
            api("Py_DecRef", self._owned[i])
        self._top[0] = unify(mark)[0]

    def counting(self, count: Lanes) -> Iterator[Lanes]:
        """A loop at run time, over `range(count)`: the body of the `for` is emitted once."""
        mark, sites = self._top[0], self._sites
        for i in _counting(0, count):
            yield i
            if self._sites > sites:
                self._release_from(mark)

    def new(self, function: str, *arguments: Object | Pointer | Lanes | int) -> Object:
        return self.own(api(function, *arguments))

    def status(self, function: str, *arguments: Object | Lanes | int) -> Lanes:
        """For a function that returns an int, which is negative for an error."""
        status = api(function, *arguments).to(int32)
        self.give_up_if(status < 0)
        return status

    def tuple_of(self, *items: Object) -> Object:
        made = self.new("PyTuple_New", len(items))
        for i, item in enumerate(items):
            made.tuple_items().put(i, item)
        return made

    def instance(self, name: str, **slots: Object) -> Object:
        made = self.new("PyType_GenericAlloc", self.known(name), 0)
        made.fill(**slots)
        return made

    def returning(self, body: Callable[[Call], Object], otherwise: str) -> Lanes:
        """Emit the function: the body; and if that gives up, the known Python function `otherwise`."""
        builder, result = emit.builder(), on_stack(int64, 1)
        result[0] = constant(0, int64)
        result[0] = body(self).counted()
        builder.branch(self._leaving)
        builder.position_at_end(self._leaving)
        self._release_from(0)
        with when(result[0].equals(0)), when(api("PyErr_Occurred").equals(0)):
            result[0] = api("PyObject_Vectorcall", self.known(otherwise), self.arguments.words, self.count, 0)
        return result[0]


def built_in(body: Callable[[Call], Object]) -> Callable[[int, int, int], int]:
    """The kernel of a built-in function, which gives up to the Python function of the same name."""

    @staged
    def emitted(table: Lanes, arguments: Lanes, count: Lanes) -> Lanes:
        return Call(table, arguments, count).returning(body, body.__name__)

    def kernel(table: int, arguments: int, count: int) -> int:
        return emitted(table, arguments, count)

    return kernel
