"""Seeded random cases, to find the sizes, dtypes, axes and layouts that the fixed cases miss."""

from __future__ import annotations

import math
from dataclasses import replace
from random import Random
from typing import get_args

from . import cases
from .cases import Case
from .inputs import Data, Input, Layout

FLOATS = ("float16", "float32", "float64")
SIGNED = ("int8", "int16", "int32", "int64")
INTEGERS = (*SIGNED, "uint8", "uint16", "uint32", "uint64")
NUMBERS = FLOATS * 3 + INTEGERS  # floats about half of the time
ANY_DTYPE = (*NUMBERS, "bool")
INDEX_DTYPES = ("int32", "int64")

# Every library's process holds a case at the same time, so this much has to fit in memory several times over.
MAX_BYTES = 3 * 2**29


def random_cases(seed: int, count: int, max_size: int, min_size: int = 1) -> list[Case]:
    """The operators in turn. A case depends on its number and not on `count`, so it can be run again alone."""
    draws = (_cosh, _bitwise_or, _index_fill, _gather, _kthvalue)
    found = []
    for number in range(count):
        rng = Random(f"{seed}/{number}")
        size = _log_uniform(rng, max_size, min(min_size, max_size))
        while not _fits(case := draws[number % len(draws)](rng, _shape(rng, size))):
            size = size * 19 // 20
        found.append(replace(case, name=f"#{number} {case.name}"))
    return found


def _fits(case: Case) -> bool:
    written = case.traffic.written if case.traffic else 0
    return written + sum(math.prod(x.base_shape) * x.itemsize for x in case.inputs) <= MAX_BYTES


def _log_uniform(rng: Random, high: int, low: int = 1) -> int:
    return min(high, int(low * ((high + 1) / low) ** rng.random()))


def _shape(rng: Random, size: int) -> tuple[int, ...]:
    """A shape of rank 1 to 5 with at most `size` elements and more than half as many."""
    rank = rng.randint(1, 5)
    inner = [min(size, rng.randint(2, 9))] if rank > 1 and rng.random() < 0.3 else []
    size //= math.prod(inner)
    outer = []
    for axes_left in range(rank - len(inner), 1, -1):
        outer.append(_log_uniform(rng, int(size ** (2 / axes_left))))
        size //= outer[-1]
    outer.append(size)
    rng.shuffle(outer)
    return (*outer, *inner)


def _input(rng: Random, shape: tuple[int, ...], dtype: str, below: int | None = None, strided: float = 0.35) -> Input:
    if rng.random() >= strided:
        return Input(shape, dtype, below=below)
    layouts: list[Layout] = ["stepped", "reversed", "sliced"]
    if len(shape) > 1:
        layouts.insert(0, "transposed")
    return Input(shape, dtype, rng.choice(layouts), rng.randrange(len(shape)), below=below)


def _dim(rng: Random, shape: tuple[int, ...]) -> int:
    return rng.randrange(-len(shape), len(shape))


def _cosh(rng: Random, shape: tuple[int, ...]) -> Case:
    dtype = rng.choice(FLOATS * 6 + ANY_DTYPE)
    return cases.cosh(_input(rng, shape, dtype, below=10 if dtype in INTEGERS else None))


def _bitwise_or(rng: Random, shape: tuple[int, ...]) -> Case:
    dtypes = (*INTEGERS, "bool")
    dtype = rng.choice(dtypes)
    if rng.random() < 0.15:
        return cases.bitwise_or(_input(rng, shape, dtype), True if dtype == "bool" else rng.randint(1, 127))
    # No integer type holds both uint64 and a signed type.
    partners = [other for other in dtypes if not ("uint64" in (dtype, other) and {dtype, other} & set(SIGNED))]
    other_dtype = rng.choice(partners) if rng.random() < 0.3 else dtype
    other_shape = shape
    if rng.random() < 0.45:
        other_shape = tuple(rng.choice((1, n)) for n in shape)
        if rng.random() < 0.3:  # both sides stretch, as in an outer product
            shape = tuple(n if other == 1 else 1 for n, other in zip(shape, other_shape, strict=True))
        else:
            other_shape = other_shape[rng.randrange(len(shape)) :]
    operands = [_input(rng, shape, dtype), _input(rng, other_shape, other_dtype, strided=0.15)]
    rng.shuffle(operands)
    return cases.bitwise_or(*operands)


def _index_fill(rng: Random, shape: tuple[int, ...]) -> Case:
    dim = _dim(rng, shape)
    index = Input((_log_uniform(rng, shape[dim]),), rng.choice(INDEX_DTYPES), below=shape[dim])
    return cases.index_fill(_input(rng, shape, rng.choice(ANY_DTYPE)), dim, index)


def _gather(rng: Random, shape: tuple[int, ...]) -> Case:
    dim = _dim(rng, shape)
    x_shape, index_shape = list(shape), list(shape)
    if rng.random() < 0.5:  # a few picks from a long axis, or many from a short one
        rng.choice((x_shape, index_shape))[dim] = _log_uniform(rng, shape[dim])
    if rng.random() < 0.2:
        axis = rng.randrange(len(shape))
        index_shape[axis] = rng.randint(1, index_shape[axis])
    index = _input(rng, tuple(index_shape), rng.choice(INDEX_DTYPES), below=x_shape[dim], strided=0.15)
    return cases.gather(_input(rng, tuple(x_shape), rng.choice(ANY_DTYPE)), dim, index)


def _kthvalue(rng: Random, shape: tuple[int, ...]) -> Case:
    dim = _dim(rng, shape)
    n = shape[dim]
    data: Data = rng.choice(get_args(Data)) if rng.random() < 0.65 else "random"
    x = replace(_input(rng, shape, rng.choice(NUMBERS)), data=data, sorted_axis=dim)
    return cases.kthvalue(x, rng.choice((1, n, (n + 1) // 2, rng.randint(1, n), _log_uniform(rng, n))), dim)
