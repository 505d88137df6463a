"""msops, through each of its public interfaces."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import msops
from msops import Tensor, context, nn, ops
from msops.ops import operations as P

from ..cases import Case, Function, Operators
from ..inputs import Array, Input
from . import GRAPH_CELL, PYNATIVE_CELL, Call

_PRIMITIVES = Operators(P.Cosh(), P.BitwiseOr(), P.IndexFill(), P.GatherD(), P.KthValue())
_SPELLINGS = {
    "function": Operators(ops.cosh, ops.bitwise_or, ops.index_fill, ops.gather_elements, ops.kthvalue),
    "method": Operators(Tensor.cosh, Tensor.bitwise_or, Tensor.index_fill, Tensor.gather_elements, Tensor.kthvalue),
    "Primitive": _PRIMITIVES,
}


class _Net(nn.Cell):
    def __init__(self, function: Function) -> None:
        super().__init__()
        self.function = function

    def construct(self, *args: Any) -> Any:
        return self.function(*args)


def describe() -> str:
    return f"{msops.__version__}, {context.get_context('runtime_num_threads') or 'all'} threads"


def _tensor(recipe: Input, base: Array) -> Tensor:
    return Tensor(base) if recipe.layout == "contiguous" else Tensor.from_numpy(recipe.view(base))


def _call(case: Case, args: tuple[Any, ...], column: str) -> Call:
    in_cell = column in (GRAPH_CELL, PYNATIVE_CELL)
    function = _Net(case.bind(_PRIMITIVES)) if in_cell else case.bind(_SPELLINGS[column])
    mode = context.PYNATIVE_MODE if column == PYNATIVE_CELL else context.GRAPH_MODE
    return Call(function, args, Tensor.asnumpy, enter=partial(context.set_context, mode=mode))


def calls(case: Case, bases: Sequence[Array], columns: Sequence[str]) -> list[Call]:
    args = case.arguments(bases, _tensor)
    return [_call(case, args, column) for column in columns]
