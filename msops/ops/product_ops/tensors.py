"""Sums of products over any axes of tensors."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from msops.compiler.tasks.products.contractions import Pattern
from msops.errors import complaint
from msops.graph.types import Shape, TensorType
from msops.ops import arguments, checks
from msops.ops.applying import apply
from msops.ops.arguments import shape_of
from msops.ops.primitive import Primitive
from msops.ops.product_ops import equations
from msops.ops.product_ops.contraction import Contraction, check_factors
from msops.ops.recording import Operand
from msops.ops.reduce_ops import sum as total
from msops.ops.shape_ops import reshape, transpose
from msops.ops.shape_ops.diagonals import diagonal

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


class _Paired(Contraction):
    """Sums over pairs of axes. The result has the other axes of the first operand, and then those of the second."""

    @classmethod
    def pairs(cls, attrs: Any, a: Shape, b: Shape) -> tuple[Shape, Shape]:
        raise NotImplementedError

    @classmethod
    def pattern(cls, attrs: Any, a: Shape, b: Shape) -> Pattern:
        of_a, of_b = cls.pairs(attrs, a, b)
        left = tuple(range(len(a)))
        right = tuple([of_a[of_b.index(axis)] if axis in of_b else len(a) + axis for axis in range(len(b))])
        return Pattern(left, right, tuple([label for label in left + right if label not in of_a]))


class _Dot(_Paired):
    @classmethod
    def pairs(cls, attrs: None, a: Shape, b: Shape) -> tuple[Shape, Shape]:
        checks.rank(cls.name, "input", a, 1)
        checks.rank(cls.name, "other", b, 1)
        return (len(a) - 1,), (max(len(b) - 2, 0),)


class _Inner(_Paired):
    @classmethod
    def pairs(cls, attrs: None, a: Shape, b: Shape) -> tuple[Shape, Shape]:
        return (len(a) - 1,), (len(b) - 1,)


class _TensorDot(_Paired):
    parameters = "x1", "x2"

    @classmethod
    def pairs(cls, attrs: int | tuple[Shape, Shape], a: Shape, b: Shape) -> tuple[Shape, Shape]:
        if isinstance(attrs, int):
            if not 0 <= attrs <= min(len(a), len(b)):
                raise ValueError(complaint(cls.name, "axes", f"in [0, {min(len(a), len(b))}]", attrs))
            return tuple(range(len(a) - attrs, len(a))), tuple(range(attrs))
        if len(attrs[0]) > min(len(a), len(b)) or len(attrs[0]) != len(attrs[1]):
            raise ValueError(complaint(cls.name, "axes", "equally many axes of each input", attrs))
        return arguments.axes(cls.name, attrs[0], len(a)), arguments.axes(cls.name, attrs[1], len(b))


_Dot.name, _Inner.name, _TensorDot.name = "dot", "inner", "tensor_dot"


def dot(input: Tensor, other: Tensor) -> Tensor:
    """As in NumPy: sums over the last axis of `input` and the last but one, or the only one, of `other`.

    >>> ops.dot(ops.ones((5, 2, 3)), ops.ones((6, 3, 4))).shape
    (5, 2, 6, 4)
    """
    return apply(_Dot, None, input, other)


def inner(input: Tensor, other: Tensor) -> Tensor:
    """Sums over the last axis of both. With a 0-d tensor it is the plain product.

    >>> ops.inner(Tensor([[1, 2], [3, 4]]), Tensor([1, 10])).tolist()
    [21, 43]
    """
    if () in (shape_of("inner", "input", input), shape_of("inner", "other", other)):
        return input * other
    return apply(_Inner, None, input, other)


def tensor_dot(x1: Tensor, x2: Tensor, axes: int | Sequence[int | Sequence[int]]) -> Tensor:
    """Sums over `axes[0]` of `x1` and `axes[1]` of `x2`; or over the last `axes` of `x1` and the first of `x2`.

    >>> ops.tensor_dot(ops.ones((2, 3, 4)), ops.ones((4, 5, 2)), ((0, 2), (2, 0))).shape
    (3, 5)
    """
    if not isinstance(axes, tuple | list):
        return apply(_TensorDot, checks.integer("tensor_dot", "axes", axes), x1, x2)
    if len(axes) != 2:
        raise ValueError(complaint("tensor_dot", "axes", "an integer or a pair", axes))
    return apply(_TensorDot, tuple([arguments.integers("tensor_dot", "axes", own) for own in axes]), x1, x2)


class _VecDot(Contraction):
    parameters = "x", "y"

    @classmethod
    def pattern(cls, attrs: int, a: Shape, b: Shape) -> Pattern:
        labels = tuple(range(max(len(a), len(b))))
        (summed,) = arguments.axes(cls.name, [attrs], len(labels))
        return Pattern(
            labels[len(labels) - len(a) :], labels[len(labels) - len(b) :], labels[:summed] + labels[summed + 1 :]
        )


_VecDot.name = "vecdot"


def vecdot(x: Tensor, y: Tensor, *, axis: int = -1) -> Tensor:
    """`(x * y).sum(axis)`.

    >>> ops.vecdot(Tensor([[1.0, 2.0], [3.0, 4.0]]), Tensor([1.0, 10.0])).tolist()
    [21.0, 43.0]
    """
    a, b, axis = shape_of("vecdot", "x", x), shape_of("vecdot", "y", y), checks.integer("vecdot", "axis", axis)
    if a and a == b and x.dtype is y.dtype and x.dtype.kind == "f":  # in one pass, also outside a graph
        return apply(_VecDot, axis, x, y)
    return total(x * y, axis)


#: A function, the numbers of its operands in a list of tensors, and their constant argument. Its result joins the list.
_Step = tuple[Callable[..., Any], Shape, Any]


def _diagonal(x: Tensor, axes: Shape) -> Tensor:
    return diagonal(x, 0, *axes)


def _sum(x: Tensor, axes: Shape) -> Tensor:
    return total(x, axes, dtype=x.dtype)


def _product(a: Tensor, b: Tensor, pattern: Pattern) -> Tensor:
    return apply(Contraction, pattern, a, b)


@functools.lru_cache(maxsize=1024)
def _steps(op: str, equation: str, *types: TensorType) -> list[_Step]:
    check_factors(op, ("operands",) * len(types), *types)
    inputs, output, sizes = equations.parse(op, equation, [x.shape for x in types])
    steps: list[_Step] = []

    def add(function: Callable[..., Any], argument: Any, *operands: int) -> int:
        steps.append((function, operands, argument))
        return len(types) + len(steps) - 1

    # An axis that is broadcast counts as missing.
    spans = [
        {label for label, n in zip(own, x.shape, strict=True) if n == sizes[label]}
        for own, x in zip(inputs, types, strict=True)
    ]
    terms: list[tuple[int, Shape]] = []
    for own, labels in enumerate(inputs):
        number = own
        if len(set(labels)) > len(spans[own]):
            labels = tuple([label for label in labels if label in spans[own]])
            number = add(reshape, tuple([sizes[label] for label in labels]), number)
        while len(set(labels)) < len(labels):
            pair = next((i, j) for i, j in itertools.combinations(range(len(labels)), 2) if labels[i] == labels[j])
            labels = (*[label for axis, label in enumerate(labels) if axis not in pair], labels[pair[0]])
            number = add(_diagonal, pair, number)
        needed = set(output).union(*spans[:own], *spans[own + 1 :])
        if alone := tuple([axis for axis, label in enumerate(labels) if label not in needed]):
            number, labels = add(_sum, alone, number), tuple([label for label in labels if label in needed])
        terms.append((number, labels))
    for i, j in equations.best_order([frozenset(labels) for _, labels in terms], frozenset(output), sizes)[1]:
        (second, b), (first, a) = terms.pop(j), terms.pop(i)
        needed = set(output).union(*[labels for _, labels in terms])
        out = tuple([label for label in dict.fromkeys(a + b) if label in needed]) if terms else output
        terms.append((add(_product, Pattern(a, b, out, _quick_order(a, b, out)), first, second), out))
    if len(types) == 1:
        add(transpose, tuple(map(terms[0][1].index, output)), terms[0][0])
    return steps


def _quick_order(a: Shape, b: Shape, out: Shape) -> Shape | None:
    """C's order, unless it would scatter the matrices. Then the batch comes first, then the rows, then the columns."""
    kinds = [0 if label in a and label in b else 1 if label in a else 2 for label in out]
    runs = [kind for kind, _ in itertools.groupby(kinds)]
    if runs.count(1) <= 1 and runs.count(2) <= 1 and runs[-1:] != [0]:
        return None
    return tuple(sorted(range(len(out)), key=kinds.__getitem__))


def _evaluate(op: str, equation: str, operands: Sequence[Any]) -> Tensor:
    try:
        types = [x._source.type for x in operands]
    except AttributeError:
        wrong = next(x for x in operands if not isinstance(x, Operand))
        raise TypeError(complaint(op, "operands", "Tensors", checks.describe(wrong))) from None
    values = [*operands]
    for function, numbers, argument in _steps(op, equation, *types):
        values.append(function(*[values[number] for number in numbers], argument))
        for number in numbers:
            values[number] = None
    result: Tensor = values[-1]
    return result


class Einsum(Primitive):
    """See `einsum`. It takes the operands as one tuple."""

    def __init__(self, equation: str) -> None:
        if not isinstance(equation, str):
            raise TypeError(complaint(self.name, "equation", "a str", checks.describe(equation)))
        self.equation = equation

    def __call__(self, operands: Sequence[Tensor]) -> Tensor:
        if not isinstance(operands, tuple | list):
            raise TypeError(complaint(self.name, "operands", "a tuple of Tensors", checks.describe(operands)))
        return _evaluate(self.name, self.equation, operands)


def einsum(equation: str | Tensor, *operands: Any) -> Tensor:
    """Sums of products in Einstein's notation, with a letter for each axis and `...` for any others.

    Letters that the output lacks are summed over, and one that is repeated in a term takes a diagonal. Without `->`
    the output has the letters that occur once, in alphabetical order. Axes of length 1 broadcast. The other form,
    `einsum(x, [0, 1], y, [1, 2], [0, 2])`, has numbers for letters. Several operands are multiplied in pairs, in an
    order that keeps the work small. An equation that only reorders axes gives a view.

    >>> ops.einsum("ij,j->i", Tensor([[1, 2], [3, 4]]), Tensor([1, 10])).tolist()
    [21, 43]
    """
    if isinstance(equation, str):
        return _evaluate("einsum", equation, operands)
    if not isinstance(equation, Operand) or not operands:
        raise TypeError(
            complaint("einsum", "equation", "a str, or a Tensor and its sublist", checks.describe(equation))
        )
    has_output = len(operands) % 2 == 0
    sublists = [*operands[::2], *operands[-1:] * has_output]
    return _evaluate("einsum", equations.from_sublists(sublists, has_output), [equation, *operands[1:-1:2]])
