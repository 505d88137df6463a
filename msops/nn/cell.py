"""The base class of networks."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Iterator
from typing import Any, Self

from msops.context import GRAPH_MODE, settings
from msops.errors import complaint
from msops.ops.gradients import with_bprop
from msops.ops.parameter import Parameter
from msops.ops.recording import record, this_thread
from msops.ops.state_ops import assign
from msops.ops.tensor import Tensor


class Cell:
    """Subclass it and write `construct`; then call the instance.

    `construct` is ordinary Python and runs on every call. In graph mode its operators are recorded, and run together
    when a value is needed or the outermost Cell returns.

    Attributes that are Cells or Parameters are its children. Setting an attribute that holds a Parameter to a plain
    Tensor, as `self.count += 1` does, assigns to the Parameter.

    >>> class Counter(nn.Cell):
    ...     def __init__(self):
    ...         super().__init__()
    ...         self.count = msops.Parameter(Tensor(0))
    ...     def construct(self, step):
    ...         self.count += step
    ...         return self.count * 10
    >>> counter = Counter()
    >>> counter(1).item(), counter(2).item()
    (10, 30)
    """

    training = False
    auto_prefix = True

    def __init__(self, auto_prefix: bool = True, flags: dict[str, Any] | None = None) -> None:
        self.auto_prefix = auto_prefix

    def construct(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"For 'Cell', the class '{type(self).__name__}' must define 'construct'.")

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if this_thread.tape is not None and hasattr(self, "bprop"):
            return self._with_own_gradient(args, kwargs)
        if settings.mode == GRAPH_MODE:
            return record(self.construct, args, kwargs)
        return self.construct(*args, **kwargs)

    def _with_own_gradient(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """`bprop(*inputs, out, dout)` stands in for the gradients of the operators in `construct`."""
        bound = inspect.signature(self.construct).bind(*args, **kwargs)
        bound.apply_defaults()
        construct = functools.partial(self.construct, **bound.kwargs)
        return with_bprop(type(self).__name__, construct, self.bprop, bound.args, self.trainable_params())  # type: ignore[attr-defined]

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(value, Parameter):
            if value.name == Parameter.UNNAMED:
                value.name = name
        elif isinstance(value, Tensor) and isinstance(held := getattr(self, name, None), Parameter):
            assign(held, value)
            return
        elif isinstance(value, Cell) and self.auto_prefix:
            for path, parameter in value.parameters_and_names(name):
                parameter.name = path
        super().__setattr__(name, value)

    def name_cells(self) -> dict[str, Cell]:
        """The Cells that are its attributes."""
        return {name: value for name, value in vars(self).items() if isinstance(value, Cell)}

    def cells(self) -> list[Cell]:
        return list({id(cell): cell for cell in self.name_cells().values()}.values())

    def cells_and_names(self, cells: set[int] | None = None, name_prefix: str = "") -> Iterator[tuple[str, Cell]]:
        """This Cell and all below it, each once, with their dotted paths."""
        seen = set() if cells is None else cells
        if id(self) not in seen:
            seen.add(id(self))
            yield name_prefix, self
            for name, cell in self.name_cells().items():
                yield from cell.cells_and_names(seen, _joined(name_prefix, name))

    def parameters_and_names(self, name_prefix: str = "", expand: bool = True) -> Iterator[tuple[str, Parameter]]:
        """The Parameters of this Cell and, with `expand`, of all below it, each once, with their dotted paths."""
        seen = set()
        for path, cell in self.cells_and_names(name_prefix=name_prefix) if expand else [(name_prefix, self)]:
            for name, value in vars(cell).items():
                if isinstance(value, Parameter) and id(value) not in seen:
                    seen.add(id(value))
                    yield _joined(path, name), value

    def get_parameters(self, expand: bool = True) -> Iterator[Parameter]:
        return (parameter for _, parameter in self.parameters_and_names(expand=expand))

    def trainable_params(self, recurse: bool = True) -> list[Parameter]:
        return [parameter for parameter in self.get_parameters(recurse) if parameter.requires_grad]

    def set_train(self, mode: bool = True) -> Self:
        """Set `training` on this Cell and all below it."""
        if not isinstance(mode, bool):
            raise TypeError(complaint("set_train", "mode", "a bool", repr(mode)))
        for _, cell in self.cells_and_names():
            cell.training = mode
        return self


def _joined(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name
