"""MindSpore in graph mode. It parses the source of what a Cell calls, so these functions stay plain."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import mindspore
import numpy as np
from mindspore import Tensor, nn, ops

from ..cases import Case
from ..inputs import Array
from ..operators import Function, Operators
from . import Call, SitsOut, require_quick_top_k

mindspore.set_context(mode=mindspore.GRAPH_MODE)


def _kthvalue(x: Any, k: int, dim: int) -> tuple[Any, Any]:
    values, indices = ops.topk(ops.movedim(x, dim, -1), k, largest=False)
    return values[..., k - 1], indices[..., k - 1]


def _cast(x: Any, dtype: str) -> Any:
    return x.astype(dtype)


def _index_fill(x: Any, dim: int, index: Any, value: float) -> Any:
    return ops.index_fill(x, dim, index.astype("int32"), value)


OPERATORS = Operators.of(ops, gather=ops.gather_elements, kthvalue=_kthvalue, cast=_cast)

# Its parser takes a named tuple for a tuple of data, but reads the attributes of a jit_class.
_IN_GRAPHS = mindspore.jit_class(type("Namespace", (), {}))()
vars(_IN_GRAPHS).update(OPERATORS._replace(index_fill=_index_fill)._asdict())


class _Graph(nn.Cell):  # type: ignore[misc]
    def __init__(self, program: Any) -> None:
        super().__init__()
        self.program = program

    def construct(self, *args: Any) -> Any:
        return self.program(_IN_GRAPHS, *args)


class _Net(nn.Cell):  # type: ignore[misc]
    def __init__(self, function: Function) -> None:
        super().__init__()
        self.function = function

    def construct(self, *args: Any) -> Any:
        return self.function(*args)


def describe() -> str:
    return f"{mindspore.__version__}, graph mode, NumPy {np.__version__}, instruction set unknown"


def calls(case: Case, bases: Sequence[Array], columns: Sequence[str]) -> list[Call]:
    require_quick_top_k(case)
    if any(recipe.layout != "contiguous" for recipe in case.inputs):
        raise SitsOut("takes no strided input")
    if case.program == "index_fill":  # takes int32 only, so a user would have made the index that way
        bases = [bases[0], bases[1].astype(np.int32)]
    net = _Graph(case.program) if case.is_graph else _Net(case.bind(OPERATORS))

    def run(*args: Any) -> Any:
        result = net(*args)
        return [part.asnumpy() for part in result] if isinstance(result, tuple) else result.asnumpy()

    # Its tanh and sigmoid are off by 1e-4, and it narrows scalars to 32 bits. It should still count as a rival.
    tolerance = 5e-4 if case.is_graph else 0
    return [Call(run, case.arguments(bases, lambda _, base: Tensor(base)), np.asarray, tolerance=tolerance)]
