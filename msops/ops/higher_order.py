"""Helpers that take functions. `construct` is plain Python here, so each of them is too."""

from __future__ import annotations

import functools
import numbers
from collections.abc import Callable
from typing import Any, TypeVar

from msops.dtype import Type
from msops.errors import complaint
from msops.ops.primitive import Primitive
from msops.ops.tensor import Tensor

Function = TypeVar("Function", bound=Callable[..., Any])


def partial(func: Callable[..., Any], *args: Any) -> Callable[..., Any]:
    """The function with its first arguments fixed.

    >>> ops.partial(ops.add, 1)(Tensor([2])).tolist()
    [3]
    """
    return functools.partial(func, *args)


class Partial(Primitive):
    """See `partial`."""

    def __call__(self, func: Callable[..., Any], *args: Any) -> Callable[..., Any]:
        return partial(func, *args)


class Map:
    """`Map(function)(*sequences)` or `Map()(function, *sequences)`: a tuple of the function's results for each item.

    With `reverse`, the last items go first.

    >>> ops.Map()(lambda a, b: a + b, (1, 2), (10, 20))
    (11, 22)
    """

    def __init__(self, ops: Callable[..., Any] | None = None, reverse: bool = False) -> None:
        self.ops, self.reverse = ops, reverse

    def __call__(self, *args: Any) -> Any:
        return self._apply(args[0], args[1:]) if self.ops is None else self._apply(self.ops, args)

    def _apply(self, function: Callable[..., Any], sequences: tuple[Any, ...]) -> Any:
        if len(set(map(len, sequences))) != 1:
            lengths = [*map(len, sequences)]
            raise ValueError(complaint(type(self).__name__, "args", "sequences of one length", f"lengths {lengths}"))
        order = -1 if self.reverse else 1
        return tuple([self._item(function, items) for items in [*zip(*sequences, strict=True)][::order]][::order])

    def _item(self, function: Callable[..., Any], items: tuple[Any, ...]) -> Any:
        return function(*items)


class HyperMap(Map):
    """Like `Map`, but it also goes into nested tuples and lists.

    >>> ops.HyperMap(abs)((-1, (-2, 3)))
    (1, (2, 3))
    """

    def _apply(self, function: Callable[..., Any], sequences: tuple[Any, ...]) -> Any:
        if sequences and isinstance(sequences[0], (tuple, list)):
            return super()._apply(function, sequences)
        return function(*sequences)

    def _item(self, function: Callable[..., Any], items: tuple[Any, ...]) -> Any:
        return self._apply(function, items)


_CLASSES: dict[str, Any] = {
    "Tensor": Tensor, "Number": numbers.Number, "Bool": bool, "Int": int, "Float": float, "String": str,
    "Tuple": tuple, "List": list, "Dictionary": dict, "Slice": slice, "None": type(None), "Ellipsis": type(...),
    "Function": Callable, "TypeType": Type,
    "RowTensor": (), "COOTensor": (), "CSRTensor": (), "MapTensor": (),  # code registers these, and never meets one
}  # fmt: skip


class MultitypeFuncGraph:
    """A function with a body for each combination of its arguments' types.

    >>> scale = ops.MultitypeFuncGraph("scale")
    >>> @scale.register("Number", "Tensor")
    ... def _(factor, x):
    ...     return x * factor
    >>> [x.tolist() for x in ops.HyperMap()(ops.partial(scale, 2), (Tensor([1]), Tensor([2])))]
    [[2], [4]]
    """

    def __init__(self, name: str, read_value: bool = False) -> None:
        self.name = name
        self.entries: list[tuple[tuple[Any, ...], Callable[..., Any]]] = []

    def register(self, *type_names: str | Type) -> Callable[[Function], Function]:
        """A decorator. A name is "Tensor", "Number", "Bool", "Tuple", "Function" or the like; or a scalar's dtype."""
        classes = tuple([self._class(name) for name in type_names])

        def add(function: Function) -> Function:
            self.entries.append((classes, function))
            return function

        return add

    def _class(self, name: str | Type) -> Any:
        general = str(name).removeprefix("U").rstrip("0123456789").partition("[")[0]
        if general not in _CLASSES:
            raise TypeError(complaint(self.name, "type_names", f"among {', '.join(_CLASSES)}", repr(name)))
        return _CLASSES[general]

    def __call__(self, *args: Any) -> Any:
        if len(self.entries) == 1:  # as in MindSpore, whose programs count on it
            return self.entries[0][1](*args)
        fitting = [
            entry for entry in self.entries if len(entry[0]) == len(args) and all(map(isinstance, args, entry[0]))
        ]
        if not fitting:
            given = ", ".join([type(x).__name__ for x in args])
            raise ValueError(complaint(self.name, "args", "of types that were registered", f"({given})"))
        return max(fitting, key=lambda entry: sum([type(x) is cls for x, cls in zip(args, entry[0], strict=True)]))[1](
            *args
        )
