"""The base class of networks."""

from __future__ import annotations

import functools
import inspect
from typing import Any, Self

from msops.context import GRAPH_MODE, settings
from msops.dtype import Type, float16, float32
from msops.errors import complaint
from msops.nn.tree import CellTree
from msops.ops.bprop import with_bprop
from msops.ops.gradients import GradOperation
from msops.ops.nests import map_tensors
from msops.ops.recording import record, this_thread
from msops.ops.rehearsal import as_step, at_most_once, before_changing
from msops.ops.tensor import Tensor


class Cell(CellTree):
    """Subclass it and write `construct`; then call the instance.

    `construct` is ordinary Python and runs on every call. In graph mode its operators are recorded, and run together
    when a value is needed or the outermost Cell returns.

    Attributes that are Cells or Parameters are its children. With `auto_prefix`, a child's Parameters are renamed
    after their paths from this Cell. Setting an attribute that holds a Parameter to a plain Tensor, as
    `self.count += 1` does, assigns to the Parameter.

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
    requires_grad = False
    phase = "train"
    param_prefix = ""
    _hinted_inputs: tuple[Any, ...] | None = None
    _cell_flags: dict[str, Any] | None = None
    _float_type: Type | None = None
    _is_step: bool | None = None  # whether it has a GradOperation; None before its first call
    _is_plain = False  # whether a call is nothing but `construct`

    def __init__(self, auto_prefix: bool = True, flags: dict[str, Any] | None = None) -> None:
        self.auto_prefix = auto_prefix
        if flags:
            self.add_flags(**flags)

    def construct(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"For 'Cell', the class '{self.cls_name}' must define 'construct'.")

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        construct = self.construct if self._is_plain else self._construct_in_full
        recording = this_thread.recording
        if recording is not None and recording.tape is not None and hasattr(self, "bprop"):
            return self._with_own_gradient(construct, args, kwargs)
        if (recording is None or recording.runs_at_once) and settings.mode == GRAPH_MODE:
            return record(construct, args, kwargs)
        return construct(*args, **kwargs) if kwargs else construct(*args)

    def _construct_in_full(self, /, *args: Any, **kwargs: Any) -> Any:
        if self._is_step is None:
            self.check_names_and_refresh_name()
            self._is_step = any([isinstance(value, GradOperation) for value in vars(self).values()])
            self._is_plain = not (self._is_step or self.requires_grad or self._float_type)
        construct = self.construct if self._float_type is None else self._construct_in_float_type
        if self._is_step and any([cell is not None and cell.requires_grad for cell in self._cells.values()]):
            return as_step(construct, *args, **kwargs)
        return at_most_once(self, construct, *args, **kwargs) if self.requires_grad else construct(*args, **kwargs)

    def _construct_in_float_type(self, /, *args: Any, **kwargs: Any) -> Any:
        """A layer computes in the dtype of its weights, between inputs and results that are rounded to the type."""
        dtype = self._float_type
        args, kwargs = _floats_as(dtype, (args, kwargs))
        weights = [x.dtype for x in self._params.values() if x is not None and x.dtype.kind == "f"]
        if not weights or weights[0] is dtype or any(cell._params for cell in self._cells.values() if cell):
            return self.construct(*args, **kwargs)
        args, kwargs = _floats_as(weights[0], (args, kwargs))
        return _floats_as(dtype, self.construct(*args, **kwargs))

    def _with_own_gradient(self, construct: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """`bprop(*inputs, out, dout)` stands in for the gradients of the operators in `construct`."""
        bound = inspect.signature(self.construct).bind(*args, **kwargs)
        bound.apply_defaults()
        construct = functools.partial(construct, **bound.kwargs)
        return with_bprop(self.cls_name, construct, self.bprop, bound.args, self.trainable_params())  # type: ignore[attr-defined]

    def __bool__(self) -> bool:
        return True

    def set_train(self, mode: bool = True) -> Self:
        """Set `training` on this Cell and all below it."""
        self.phase = "train" if mode else "predict"
        return self.add_flags_recursive(training=mode)

    def set_grad(self, requires_grad: bool = True) -> Self:
        """Have a Cell that calls this one, and then its `GradOperation` with the same Tensors, run it only once.

        Gradients can be taken without it.
        """
        self.requires_grad, self._is_plain = requires_grad, False
        return self

    def to_float(self, dst_type: Type) -> Self:
        """Have this Cell and all below it take their floating inputs as float16 or float32. Parameters stay."""
        if dst_type is not float16 and dst_type is not float32:
            raise ValueError(complaint("to_float", "dst_type", "float16 or float32", repr(dst_type)))
        return self.add_flags_recursive(fp16=dst_type is float16, fp32=dst_type is float32)

    def add_flags(self, **flags: Any) -> Self:
        """Set attributes, and keep them for `get_flags`. Only `training`, `fp16` and `fp32` change a result."""
        before_changing(self)
        self.get_flags().update(flags)
        for name, value in flags.items():
            object.__setattr__(self, name, value)
        if flags.get("fp16") or flags.get("fp32"):
            self._float_type, self._is_plain = float32 if flags.get("fp32") else float16, False
        return self

    def add_flags_recursive(self, **flags: Any) -> Self:
        """`add_flags` on this Cell and all below it."""
        self.add_flags(**flags)
        for cell in self.cells():
            cell.add_flags_recursive(**flags)
        return self

    def get_flags(self) -> dict[str, Any]:
        if self._cell_flags is None:
            self._cell_flags = {}
        return self._cell_flags

    def update_cell_prefix(self) -> None:
        """Set the `param_prefix` of this Cell and all below it to their paths."""
        for path, cell in self.cells_and_names():
            cell.param_prefix = path

    # Hints for MindSpore's compiler and for several devices. None changes a result.

    def set_inputs(self, *inputs: Any, **kwargs: Any) -> None:
        """A hint: a Cell takes inputs of any shape without it."""
        if inputs and kwargs:
            raise ValueError("For 'set_inputs', the inputs must all be positional or all be keywords, but got both.")
        self._hinted_inputs = inputs or tuple(kwargs.values())

    def get_inputs(self) -> tuple[Any, ...] | None:
        """What `set_inputs` was given."""
        return self._hinted_inputs

    def shard(self, in_strategy: Any = None, out_strategy: Any = None, parameter_plan: Any = None) -> None:
        """A hint: there is one device."""

    def recompute(self, **options: Any) -> None:
        """A hint: the values that gradients need are kept."""

    def set_comm_fusion(self, fusion_type: int, recurse: bool = True) -> Self:
        """A hint: there is one device."""
        return self

    def set_jit_config(self, jit_config: Any) -> None:
        """A hint: all graphs are compiled alike."""

    def set_broadcast_flag(self, mode: bool = True) -> Self:
        """A hint: there is one device."""
        return self

    def compile(self, *args: Any, **kwargs: Any) -> None:
        """A hint: a graph is compiled when it first runs."""

    def compile_and_run(self, *args: Any, **kwargs: Any) -> Any:
        """Call the Cell as a graph, in either mode."""
        return record(self, args, kwargs)


def _floats_as(dtype: Type | None, nest: Any) -> Any:
    def convert(x: Tensor) -> Tensor:
        return x.astype(dtype, copy=False) if x.dtype.kind == "f" else x

    return map_tensors(convert, nest)
