"""The tree of Cells and their Parameters. The names and the order are MindSpore's, since checkpoints depend on them."""

from __future__ import annotations

import inspect
import traceback
from collections import OrderedDict
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Self

from msops.errors import complaint
from msops.ops import checks
from msops.ops.parameter import Parameter, ParameterTuple, require_different_names
from msops.ops.rehearsal import before_changing
from msops.ops.tensor import Tensor

if TYPE_CHECKING:
    from msops.nn.cell import Cell


class CellTree:
    """The part of a Cell that keeps track of its children and its Parameters.

    Each of them is in `_cells` or `_params`, for the order, and is a plain attribute too: `construct` reads them on
    every call, and a `__getattr__` would slow down all attributes.
    """

    _cells: dict[str, Any]
    _params: dict[str, Parameter | None]
    auto_prefix = True
    _unnamed = 0  # how many Parameters in ParameterTuples it has had to name

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        cell = super().__new__(cls)
        object.__setattr__(cell, "_cells", OrderedDict())
        object.__setattr__(cell, "_params", OrderedDict())
        return cell

    @property
    def cls_name(self) -> str:
        return type(self).__name__

    # Attributes

    def __setattr__(self, name: str, value: Any) -> None:
        before_changing(self)
        held = self._params.get(name)
        if isinstance(value, Parameter) and not (held is not None and value.is_named and _is_in_construct(self)):
            self._cells.pop(name, None)
            self._add_parameter(name, value)
        elif isinstance(value, CellTree):
            self._params.pop(name, None)
            if self.auto_prefix:
                value.update_parameters_name(f"{name}.")
            self._cells[name] = value
        elif held is not None and isinstance(value, Tensor | int | float):
            is_one = isinstance(value, Tensor) and value.size == held.size == 1 and value.shape != held.shape
            held.set_data(value.reshape(held.shape) if is_one else value)  # type: ignore[union-attr]
            return
        elif name in self._params or name in self._cells:
            self._vacate(name, value)
        if isinstance(value, ParameterTuple):
            self._add_parameters(value)
        elif isinstance(value, list | tuple) and all(isinstance(item, Parameter) for item in value):
            require_different_names(self.cls_name, value)
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        super().__delattr__(name)
        self._cells.pop(name, None)
        self._params.pop(name, None)

    def _vacate(self, name: str, value: Any) -> None:
        """None keeps the place of a child or a Parameter in the order."""
        members, expected = (self._params, "a Tensor") if name in self._params else (self._cells, "a Cell")
        if value is None:
            members[name] = None
        elif members[name] is None:
            del members[name]
        else:
            raise TypeError(complaint(self.cls_name, name, f"{expected} or None", checks.describe(value)))

    def _add_parameter(self, name: str, parameter: Parameter | None) -> None:
        if parameter is not None and not parameter.is_named:
            parameter.name = name
        self._params[name] = parameter

    def _add_parameters(self, parameters: ParameterTuple) -> None:
        """They go by their own names."""
        for parameter in parameters:
            if not parameter.is_named:
                self._unnamed += 1
                parameter.name = f"Parameter${self._unnamed}"
        require_different_names(self.cls_name, parameters)
        for parameter in parameters:
            if parameter.name in self._params or not hasattr(self, parameter.name):
                object.__setattr__(self, parameter.name, parameter)
            self._params[parameter.name] = parameter

    def _check_new_name(self, role: str, name: Any, members: dict[str, Any], may_have_dots: bool = False) -> None:
        if not isinstance(name, str):
            raise TypeError(complaint(self.cls_name, role, "a string", checks.describe(name)))
        if not name or ("." in name and not may_have_dots):
            raise KeyError(complaint(self.cls_name, role, "a name without '.'", repr(name)))
        if hasattr(self, name) and name not in members:
            raise KeyError(complaint(self.cls_name, role, "different from the other attributes", repr(name)))

    def insert_child_to_cell(self, child_name: str, child_cell: Cell | None) -> None:
        """Add or replace a child. Its Parameters keep their names."""
        self._check_new_name("child_name", child_name, self._cells)
        if not isinstance(child_cell, CellTree | None):
            raise TypeError(complaint(self.cls_name, "child_cell", "a Cell or None", checks.describe(child_cell)))
        self._cells[child_name] = child_cell
        object.__setattr__(self, child_name, child_cell)

    def insert_param_to_cell(
        self, param_name: str, param: Parameter | None, check_name_contain_dot: bool = True
    ) -> None:
        """Add or replace a Parameter."""
        self._check_new_name("param_name", param_name or "", self._params, not check_name_contain_dot)
        if not isinstance(param, Parameter | None):
            raise TypeError(complaint(self.cls_name, "param", "a Parameter or None", checks.describe(param)))
        self._add_parameter(param_name, param)
        object.__setattr__(self, param_name, param)

    # Cells

    def name_cells(self) -> OrderedDict[str, Cell]:
        """Its children by name, each once."""
        names: dict[int, str] = {}
        for name, cell in self._cells.items():
            if cell is not None:
                names.setdefault(id(cell), name)
        return OrderedDict([(name, self._cells[name]) for name in names.values()])

    def cells(self) -> list[Cell]:
        """Its children, each once."""
        return [*self.name_cells().values()]

    def cells_and_names(self, cells: set[Any] | None = None, name_prefix: str = "") -> Iterator[tuple[str, Any]]:
        """This Cell and all below it, each once, with their dotted paths. It leaves out `cells` and empty lists."""
        seen = cells or set()
        if self not in seen:
            seen.add(self)
            yield name_prefix, self
            for name in [*self._cells]:  # callers replace children as they go
                if cell := self._cells.get(name):
                    yield from cell.cells_and_names(seen, _joined(name_prefix, name))

    def get_sub_cell(self, target: str) -> Any:
        """The Cell at a dotted path."""
        cell = self
        for name in target.split(".") if target else ():
            if not isinstance(cell := getattr(cell, name), CellTree):
                raise AttributeError(complaint("get_sub_cell", "target", "the path of a Cell", repr(target)))
        return cell

    def apply(self, fn: Callable[[Any], object]) -> Self:
        """Call a function on every Cell below this one, children first, and then on this one."""
        for cell in self.cells():
            cell.apply(fn)
        fn(self)
        return self

    # Parameters

    def parameters_and_names(self, name_prefix: str = "", expand: bool = True) -> Iterator[tuple[str, Parameter]]:
        """The Parameters of this Cell and, with `expand`, of all below it, each once, with their dotted paths."""
        seen = set()
        for path, cell in self.cells_and_names(name_prefix=name_prefix) if expand else [(name_prefix, self)]:
            for name, parameter in cell._params.items():
                if parameter is not None and id(parameter) not in seen:
                    seen.add(id(parameter))
                    yield _joined(path, name), parameter

    def get_parameters(self, expand: bool = True) -> Iterator[Parameter]:
        return (parameter for _, parameter in self.parameters_and_names(expand=expand))

    def trainable_params(self, recurse: bool = True) -> list[Parameter]:
        return [parameter for parameter in self.get_parameters(recurse) if parameter.requires_grad]

    def untrainable_params(self, recurse: bool = True) -> list[Parameter]:
        return [parameter for parameter in self.get_parameters(recurse) if not parameter.requires_grad]

    def parameters_dict(self, recurse: bool = True) -> OrderedDict[str, Parameter]:
        """The Parameters by their own names."""
        return OrderedDict([(parameter.name, parameter) for parameter in self.get_parameters(recurse)])

    def init_parameters_data(self, auto_parallel_mode: bool = False) -> dict[Parameter, Parameter]:
        """Each Parameter with its initialised form, which is itself: Parameters have their values from the start."""
        return {parameter: parameter for parameter in self.get_parameters()}

    def update_parameters_name(self, prefix: str = "", recurse: bool = True) -> None:
        """Name each Parameter after its path from this Cell, behind the prefix."""
        if not isinstance(prefix, str):
            raise TypeError(complaint("update_parameters_name", "prefix", "a string", checks.describe(prefix)))
        for path, parameter in self.parameters_and_names(expand=recurse):
            parameter.name = prefix + path

    def check_names(self) -> None:
        """Raise a ValueError if two Parameters have one name."""
        require_different_names(self.cls_name, self.get_parameters())

    def check_names_and_refresh_name(self) -> None:
        """If two Parameters have one name, name them all after their paths. A Cell does this on its first call."""
        names = [parameter.name for parameter in self.get_parameters()]
        if len(set(names)) < len(names):
            self.update_parameters_name()

    # Text

    def extend_repr(self) -> str:
        """Override it to show a Cell's settings in its `repr`."""
        return ""

    def __repr__(self) -> str:
        settings = self.extend_repr().splitlines()
        if len(settings) < 2 and not self._cells:
            return f"{self.cls_name}({''.join(settings)})"
        children = [line for name, cell in self._cells.items() for line in f"({name}): {cell!r}".splitlines()]
        return "\n  ".join([f"{self.cls_name}(", *settings, *children]) + "\n)"


def _is_in_construct(cell: CellTree) -> bool:
    """There `self.a = self.b` assigns to the Parameter, as in MindSpore's graphs. Elsewhere it ties the two."""
    frames = [frame for frame, _ in traceback.walk_stack(inspect.currentframe())]
    return any([frame.f_code.co_name == "construct" and frame.f_locals.get("self") is cell for frame in frames])


def _joined(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name
