"""PyTorch: eager, eager through a Module, and compiled."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from ..cases import Case
from ..inputs import Array, Input
from ..operators import Function, Operators
from . import TORCH_MODULE, Call, flipping

OPERATORS = Operators.of(torch, cast=lambda x, dtype: x.to(getattr(torch, dtype)), transpose=torch.permute)


def describe() -> str:
    """Inductor follows the setting that chooses eager mode's instruction set."""
    return f"{torch.__version__}, {torch.get_num_threads()} threads, {torch.backends.cpu.get_cpu_capability()}"


def _tensor(recipe: Input, base: Array) -> Any:
    return torch.from_numpy(base if recipe.layout == "reversed" else recipe.view(base))


def _wrap(function: Function, column: str) -> Function:
    def forward(_module: object, *args: Any) -> Any:
        return function(*args)

    if column == TORCH_MODULE:
        module: Function = type("Net", (torch.nn.Module,), {"forward": forward})()
        return module
    if column == "torch.compile":
        torch.compiler.reset()  # past a few recompilations of one function, Dynamo falls back to eager
        compiled: Function = torch.compile(lambda *args: function(*args), dynamic=False)
        return compiled
    return function


def calls(case: Case, bases: Sequence[Array], columns: Sequence[str]) -> list[Call]:
    args = case.arguments(bases, _tensor)
    if case.program == "index_fill":  # takes int64 only, so a user would have made the index that way
        args = (*args[:2], args[2].long(), args[3])
    flips = {at: x.layout_axis for at, x in enumerate(case.args) if isinstance(x, Input) and x.layout == "reversed"}
    function = flipping(case.bind(OPERATORS), flips)
    return [Call(_wrap(function, column), args, torch.Tensor.numpy) for column in columns]
