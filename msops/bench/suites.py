"""The fixed cases, the targets, and whom each suite compares with whom."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from .cases import Case, bitwise_or, cosh, gather, index_fill, kthvalue
from .inputs import Input
from .libraries import EMPTY_CACHE, GRAPH_CELL, INTERFACES, ON_DISK, PEERS, PYNATIVE_CELL, TORCH_MODULE
from .random_cases import random_cases

SMALL = 10_000  # below this many elements a call is mostly overhead
NEAR_LIMIT = 1.15  # a case this close to its limit has met its target whatever the ratio


@dataclass(frozen=True)
class Suite:
    """Cases, the msops `columns` to time on them, and for each case and column the `rivals` whose fastest counts."""

    name: str
    cases: Sequence[Case]
    columns: tuple[str, ...]
    rivals: Callable[[Case, str], Sequence[str]] = lambda case, column: ()
    targets: Mapping[str, float] = field(default_factory=dict)  # by group, or else by column
    floor: float = 1  # the ratio that no case of a group may be under
    own_rivals: Mapping[str, float] = field(default_factory=dict)  # the first column's targets against our others
    ceilings: Mapping[str, float] = field(default_factory=dict)  # seconds per operator, by column
    peers: tuple[str, ...] = PEERS
    rounds: int = 5
    with_limit: bool = False
    with_memory: bool = False
    method: Literal["calls", "startup", "first call", "new shapes", "chains"] = "calls"  # all but "calls" start afresh


def _listed(values: Iterable[int]) -> Input:
    values = tuple(values)
    return Input((len(values),), "int64", values=values)


def _random_gather(shape: tuple[int, ...], dim: int, index_shape: tuple[int, ...] | None = None) -> Case:
    return gather(Input(shape), dim, Input(index_shape or shape, "int64", below=shape[dim]))


def _or_alike(shape: tuple[int, ...], dtype: str) -> Case:
    return bitwise_or(Input(shape, dtype), Input(shape, dtype))


def large_cases(times: int = 1) -> list[Case]:
    """`times` multiplies the elements, mostly along the axis that the operator works on, where growth is hardest."""
    return [
        cosh(Input((786_432 * times,))),
        cosh(Input((786_432 * times,), "float16")),
        cosh(Input((2 * times, 32, 149, 31), "float64")),
        cosh(Input((4096 * times, 4096))),
        _or_alike((128 * times, 3, 224, 224), "int16"),
        _or_alike((256 * times, 128, 7, 7), "int32"),
        bitwise_or(Input((128 * times, 232, 7, 7), "int32"), Input((232, 1, 1), "int16")),
        index_fill(Input((65535 * times, 2, 2, 2, 2, 2)), 0, _listed([0, 1, 10, 20])),
        index_fill(Input((2, 2, 2, 2, 2, 65535 * times)), 0, _listed([0, 1])),
        index_fill(Input((4096, 4096 * times)), 1, _listed(range(0, 4096 * times, 7)), "every 7th"),
        _random_gather((2048, 2048 * times), 1),
        _random_gather((2048 * times, 2048), 0),
        _random_gather((64 * times, 128, 256), 1, (64 * times, 96, 256)),
        kthvalue(Input((4096, 1024 * times)), 512 * times, 1),
        kthvalue(Input((1024 * times, 4096)), 100 * times, 0),
        kthvalue(Input((2**23 * times,)), 2**22 * times, 0),
        kthvalue(Input((262_144 * times, 9)), 5, 1),
    ]


LARGE = Suite(
    "large",
    large_cases(),
    columns=("function",),
    rivals=lambda case, column: PEERS,
    targets={"Cosh": 3, "BitwiseOr": 1.5, "IndexFill": 2.5, "GatherD": 2, "KthValue": 15},
    with_limit=True,
)

TINY = Suite(
    "tiny",
    [
        _random_gather((5, 5, 5), 1, (5, 3, 5)),
        kthvalue(Input((3, 4, 5, 6)), 2, 2),
        index_fill(Input((2, 2, 3, 3)), 1, _listed([0, 1])),
        _or_alike((2, 3), "int32"),
        cosh(Input((8, 5, 132))),
    ],
    columns=("function", GRAPH_CELL),
    rivals=lambda case, column: ["mindspore" if column == GRAPH_CELL else "torch"],
    targets={"function": 1.5, GRAPH_CELL: 25},
)

# Listed values, because importing numpy.random would be a visible part of a quick start.
_FLOATS = Input((2, 3), values=(3, 1, 2, 0, 5, 4))
_INTEGERS = Input((2, 3), "int32", values=(2, 0, 1, 1, 2, 0))

STARTUP = Suite(
    "startup",
    [
        cosh(_FLOATS),
        bitwise_or(_INTEGERS, _INTEGERS),
        index_fill(_FLOATS, 1, _listed([0, 1])),
        gather(_FLOATS, 1, Input((2, 3), "int64", values=_INTEGERS.values)),
        kthvalue(_FLOATS, 2, 1),
    ],
    columns=(ON_DISK, EMPTY_CACHE),
    rivals=lambda case, column: [TORCH_MODULE if column == ON_DISK else "mindspore"],
    targets={ON_DISK: 5, EMPTY_CACHE: 1},
    peers=("torch", "mindspore"),
    rounds=3,
    method="startup",
)


def _random_rivals(case: Case, column: str) -> Sequence[str]:
    if case.size >= SMALL:
        return PEERS
    return [TORCH_MODULE if column in (GRAPH_CELL, PYNATIVE_CELL) else "torch"]


def random_suite(seed: int, count: int, max_size: int, min_size: int) -> Suite:
    cases = random_cases(seed, count, max_size, min_size)
    return Suite("random", cases, INTERFACES, _random_rivals, peers=("numpy", "torch", "jax"), rounds=3)
