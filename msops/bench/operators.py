"""The namespace that cases are written against. Each library's adapter fills it in."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

Function = Callable[..., Any]


class Operators(NamedTuple):
    """One library's operators, under common names and argument orders. Arguments are passed by position."""

    cosh: Function  # (x)
    bitwise_or: Function  # (x, y)
    index_fill: Function  # (x, dim, index, value)
    gather: Function  # (x, dim, index)
    kthvalue: Function  # (x, k, dim) -> (values, indices)

    abs: Function  # (x)
    erf: Function
    exp: Function
    log: Function
    relu: Function
    rsqrt: Function
    sigmoid: Function
    sqrt: Function
    tanh: Function
    maximum: Function  # (x, y), both tensors
    minimum: Function
    where: Function  # (condition, x, y)
    cast: Function  # (x, the dtype's name)

    sum: Function  # (x, axis or axes, keepdims)
    mean: Function
    amax: Function
    amin: Function
    argmax: Function  # (x, axis, keepdims)
    softmax: Function  # (x, axis)
    log_softmax: Function

    concat: Function  # (tensors, axis)
    transpose: Function  # (x, permutation)

    @classmethod
    def of(cls, module: ModuleType, **others: Function) -> Operators:
        """`others`, and for the rest `module`'s functions of the same names. One that it lacks costs only its cases."""
        return cls(**{name: getattr(module, name, partial(_missing, module, name)) for name in cls._fields} | others)


def _missing(module: ModuleType, name: str, *_: object) -> None:
    raise AttributeError(f"{module.__name__} has no {name}")
