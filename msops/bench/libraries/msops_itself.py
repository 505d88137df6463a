"""msops, through each of its public interfaces."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import msops
from msops import Tensor, context, nn, ops
from msops.kernels.target import target
from msops.ops import operations as P

from ..cases import Case
from ..inputs import Array, Input
from ..operators import Function, Operators
from . import GRAPH_CELL, PYNATIVE_CELL, Call

_FUNCTIONS = Operators.of(ops, gather=ops.gather_elements, cast=lambda x, dtype: ops.cast(x, getattr(msops, dtype)))
_PRIMITIVES = _FUNCTIONS._replace(
    cosh=P.Cosh(), bitwise_or=P.BitwiseOr(), index_fill=P.IndexFill(), gather=P.GatherD(), kthvalue=P.KthValue()
)
_METHODS = _FUNCTIONS._replace(
    cosh=Tensor.cosh,
    bitwise_or=Tensor.bitwise_or,
    index_fill=Tensor.index_fill,
    gather=Tensor.gather_elements,
    kthvalue=Tensor.kthvalue,
)
_SPELLINGS = {"function": _FUNCTIONS, "method": _METHODS, "Primitive": _PRIMITIVES}


class _Net(nn.Cell):
    def __init__(self, function: Function) -> None:
        super().__init__()
        self.function = function

    def construct(self, *args: Any) -> Any:
        return self.function(*args)


def describe() -> str:
    threads, vectors = context.get_context("runtime_num_threads") or "all", 8 * target().register_bytes
    return f"{msops.__version__}, {threads} threads, {target().cpu} with {vectors}-bit vectors"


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
