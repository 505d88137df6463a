"""Cells that hold other Cells."""

from __future__ import annotations

import operator
from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from typing import Any, Self

from msops.errors import complaint
from msops.nn.cell import Cell
from msops.ops import checks

__all__ = ["CellDict", "CellList", "SequentialCell"]


class _Container(Cell):
    def __len__(self) -> int:
        return len(self._cells)

    def _checked(self, cell: Any) -> Cell:
        if not isinstance(cell, Cell):
            raise TypeError(complaint(self.cls_name, "cell", "a Cell", checks.describe(cell)))
        return cell

    def _own_path(self) -> list[str]:
        """What comes before a child's key in the names of its Parameters.

        A Cell does not know its parent, so as in MindSpore this is read from the names that its children have now.
        """
        named = (
            (key, x.name.split(".")) for key, cell in self._cells.items() if (x := _first_parameter(cell)) is not None
        )
        key, parts = next(named, ("", []))
        other_key, other_parts = next(named, ("", []))
        places = [place for place, part in enumerate(parts) if part == key]
        agreed = [place for place in places if other_parts[place : place + 1] == [other_key]]
        return parts[: agreed[0] if agreed else places[-1] if places else 0]

    def _put(self, key: str, cell: Cell, path: list[str]) -> None:
        if self.auto_prefix:
            cell.update_parameters_name(".".join([*path, key, ""]))
        self.insert_child_to_cell(key, cell)


def _first_parameter(cell: Cell | None) -> Any:
    return None if cell is None else next(cell.get_parameters(), None)


class _Sequence(_Container):
    def __bool__(self) -> bool:
        return bool(self._cells)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._cells.values())

    def _position(self, index: Any, beyond: int = 0) -> int:
        try:
            position = operator.index(index)
        except TypeError:
            raise TypeError(complaint(self.cls_name, "index", "an integer", checks.describe(index))) from None
        if not -len(self) <= position < len(self) + beyond:
            raise IndexError(complaint(self.cls_name, "index", f"in [{-len(self)}, {len(self) + beyond})", position))
        return position + len(self) if position < 0 else position

    def _key(self, index: Any) -> str:
        return [*self._cells][self._position(index)]

    def __setitem__(self, index: int, cell: Cell) -> None:
        self._put(self._key(index), self._checked(cell), self._own_path())

    def __delitem__(self, index: int | slice) -> None:
        for key in [*self._cells][index] if isinstance(index, slice) else [self._key(index)]:
            delattr(self, key)
        self._renumber([*self._cells.items()], self._own_path())

    def _renumber(self, items: list[tuple[str, Any]], path: list[str]) -> None:
        """Make these the children, and give those that go by a number that of their place."""
        for key in [*self._cells]:
            delattr(self, key)
        for place, (key, cell) in enumerate(items):
            if key.isdigit():
                key = str(place)
                for parameter in cell.get_parameters() if self.auto_prefix else ():
                    parameter.name = ".".join([*path, key, *parameter.name.split(".")[len(path) + 1 :]])
            self.insert_child_to_cell(key, cell)

    def append(self, cell: Cell) -> None:
        self._put(str(len(self)), self._checked(cell), self._own_path())

    def set_grad(self, flag: bool = True) -> Self:
        for cell in self:
            cell.set_grad(flag)
        return super().set_grad(flag)


class SequentialCell(_Sequence):
    """Calls Cells one after another. It takes them as arguments, as a list, or as a dict by name.

    >>> class Double(nn.Cell):
    ...     def construct(self, x):
    ...         return x * 2
    >>> nn.SequentialCell(Double(), Double())(Tensor(3)).item()
    12
    """

    def __init__(self, *args: Any) -> None:
        super().__init__()
        cells = args[0] if len(args) == 1 and not isinstance(args[0], Cell) else args
        if not isinstance(cells, list | tuple | dict):
            raise TypeError(
                complaint(self.cls_name, "args", "Cells, or a list or dict of them", checks.describe(cells))
            )
        for key, cell in cells.items() if isinstance(cells, dict) else [(str(i), x) for i, x in enumerate(cells)]:
            super()._put(key, self._checked(cell), [])
        #: What `construct` calls. As in MindSpore, a Cell that is set as an attribute is not among them.
        self.cell_list = [*self]

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return _sharing(SequentialCell(), [*self._cells.items()][index])
        return self._cells[self._key(index)]

    def _put(self, key: str, cell: Cell, path: list[str]) -> None:
        super()._put(key, cell, path)
        self.cell_list = [*self]

    def _renumber(self, items: list[tuple[str, Any]], path: list[str]) -> None:
        super()._renumber(items, path)
        self.cell_list = [*self]

    def construct(self, input_data: Any) -> Any:
        for cell in self.cell_list:
            input_data = cell(input_data)
        return input_data


class CellList(_Sequence):
    """A list of Cells, whose Parameters belong to the Cell that holds it. It has no `construct`.

    >>> blocks = nn.CellList([nn.Cell(), nn.Cell()])
    >>> blocks.append(nn.Cell())
    >>> len(blocks), list(blocks.name_cells())
    (3, ['0', '1', '2'])
    """

    def __init__(self, *args: Any, auto_prefix: bool = True) -> None:
        super().__init__(auto_prefix)
        if len(args) > 1:
            raise TypeError(complaint(self.cls_name, "args", "one list of Cells", f"{len(args)} arguments"))
        self.extend(args[0] if args else [])

    def __getitem__(self, index: int | slice) -> Any:
        if type(index) is int and (cell := self._cells.get(str(index))) is not None:
            return cell
        if isinstance(index, slice):
            return _sharing(CellList(), [(str(place), cell) for place, cell in enumerate([*self][index])])
        return self._cells[self._key(index)]

    def __iadd__(self, cells: Iterable[Cell]) -> Self:
        return self.extend(cells)

    def extend(self, cells: Iterable[Cell]) -> Self:
        if not isinstance(cells, list | tuple | _Sequence):
            raise TypeError(complaint(self.cls_name, "cells", "a list of Cells", checks.describe(cells)))
        path = self._own_path()
        for cell in [*map(self._checked, cells)]:
            self._put(str(len(self)), cell, path)
        return self

    def insert(self, index: int, cell: Cell) -> None:
        position, items, path = self._position(index, beyond=1), [*self._cells.items()], self._own_path()
        self._put(str(position), self._checked(cell), path)
        items.insert(position, (str(position), cell))
        self._renumber(items, path)


def _sharing(container: _Sequence, items: Iterable[tuple[str, Cell]]) -> _Sequence:
    """A slice. Its Parameters keep their names, or else reading a slice would change a network's checkpoints."""
    for key, cell in items:
        container.insert_child_to_cell(key, cell)
    if isinstance(container, SequentialCell):
        container.cell_list = [*container]
    return container


class CellDict(_Container):
    """A dict of Cells by name, whose Parameters belong to the Cell that holds it. It has no `construct`.

    >>> heads = nn.CellDict({"first": nn.Cell()})
    >>> heads["second"] = nn.Cell()
    >>> list(heads)
    ['first', 'second']
    """

    def __init__(self, *args: Any, auto_prefix: bool = True) -> None:
        super().__init__(auto_prefix)
        if len(args) > 1:
            raise TypeError(complaint(self.cls_name, "args", "one dict of Cells", f"{len(args)} arguments"))
        self.update(args[0] if args else {})

    def __getitem__(self, key: str) -> Any:
        return self._cells[key]

    def __setitem__(self, key: str, cell: Cell) -> None:
        self._check_new_name("key", key, self._cells)
        self._put(key, self._checked(cell), self._own_path())

    def __delitem__(self, key: str) -> None:
        self.pop(key)

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    def __contains__(self, key: object) -> bool:
        return key in self._cells

    def pop(self, key: str) -> Any:
        cell = self._cells[key]
        delattr(self, key)
        return cell

    def clear(self) -> None:
        for key in [*self]:
            self.pop(key)

    def keys(self) -> KeysView[str]:
        return self._cells.keys()

    def values(self) -> ValuesView[Any]:
        return self._cells.values()

    def items(self) -> ItemsView[str, Any]:
        return self._cells.items()

    def update(self, cells: Mapping[str, Cell] | CellDict | Iterable[tuple[str, Cell]]) -> None:
        """Add or replace Cells, from a dict or from pairs."""
        pairs = cells.items() if isinstance(cells, Mapping | CellDict) else cells
        for key, cell in dict(pairs).items():
            self[key] = cell
