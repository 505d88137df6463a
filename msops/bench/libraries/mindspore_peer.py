"""MindSpore in graph mode. It parses the source of what a Cell calls, so these functions stay plain."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import mindspore
import numpy as np
from mindspore import Tensor, nn, ops

from ..cases import Case, Function, Operators
from ..inputs import Array
from . import Call, SitsOut, require_quick_top_k

mindspore.set_context(mode=mindspore.GRAPH_MODE)


def _kthvalue(x: Any, k: int, dim: int) -> tuple[Any, Any]:
    values, indices = ops.topk(ops.movedim(x, dim, -1), k, largest=False)
    return values[..., k - 1], indices[..., k - 1]


OPERATORS = Operators(ops.cosh, ops.bitwise_or, ops.index_fill, ops.gather_elements, _kthvalue)


class _Net(nn.Cell):  # type: ignore[misc]
    def __init__(self, function: Function) -> None:
        super().__init__()
        self.function = function

    def construct(self, *args: Any) -> Any:
        return self.function(*args)


def describe() -> str:
    return f"{mindspore.__version__}, graph mode, NumPy {np.__version__}"


def calls(case: Case, bases: Sequence[Array], columns: Sequence[str]) -> list[Call]:
    require_quick_top_k(case)
    if any(recipe.layout != "contiguous" for recipe in case.inputs):
        raise SitsOut("takes no strided input")
    if case.program == "index_fill":  # takes int32 only, so a user would have made the index that way
        bases = [bases[0], bases[1].astype(np.int32)]
    net = _Net(case.bind(OPERATORS))

    def run(*args: Any) -> Any:
        result = net(*args)
        return [part.asnumpy() for part in result] if isinstance(result, tuple) else result.asnumpy()

    return [Call(run, case.arguments(bases, lambda _, base: Tensor(base)), np.asarray)]
