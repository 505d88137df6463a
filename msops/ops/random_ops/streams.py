"""The generator. Element i of a draw is output `key + i` of SplitMix64, so it depends on no thread, tile or layout.

The key is an operand, which Python takes from a stream on each call.
"""

from __future__ import annotations

import hashlib
import itertools
import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from msops.compiler.tasks.reductions import Positions
from msops.compiler.terms import Map, Term
from msops.dtype import Type, float32, float64, int32, int64, uint64
from msops.errors import complaint
from msops.graph.types import TensorType, dense_strides, result_type
from msops.ops import checks
from msops.ops.arguments import at_least

_GOLDEN = 0x9E3779B97F4A7C15  # 2^64 over the golden ratio
_KEY_MASK = (1 << 63) - 1  # so that every key is an int64, and finds the same plan
_KEY_STEP = _GOLDEN >> 1 | 1


class Stream:
    """A sequence of keys that follows from some seeds. Threads may share it, and a copy goes on from the same place."""

    def __init__(self, *seeds: object) -> None:
        start = int.from_bytes(hashlib.sha256(repr(seeds).encode()).digest()[:7])
        self._calls: Iterator[int] = iter(range(start, _KEY_MASK))

    def key(self) -> int:
        """Multiples of the golden ratio stay far apart, so draws do not overlap until about 2^61 numbers are used."""
        return next(self._calls) * _KEY_STEP & _KEY_MASK


class _State:
    def __init__(self, seed: int | None, forks: tuple[int, ...] = ()) -> None:
        self.seed, self.forks = seed, forks  # for each ancestor since `set_seed`, which of its children led here
        self.children = itertools.count()
        self.child = 0
        self.stream = Stream(os.urandom(16)) if seed is None else Stream(seed, forks)
        self.of_functions: dict[tuple[str, int], Stream] = {}


_state = _State(None)


def _before_fork() -> None:
    _state.child = next(_state.children)


def _in_child() -> None:
    global _state
    _state = _State(_state.seed, (*_state.forks, _state.child))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)


def set_seed(seed: int) -> None:
    """Make random operators and initializers repeatable, in both modes and for any number of threads.

    As in MindSpore, it also seeds `numpy.random`. A forked child gets a repeatable stream of its own.

    >>> msops.set_seed(7)
    >>> first = ops.rand(3).tolist()
    >>> msops.set_seed(7)
    >>> ops.rand(3).tolist() == first
    True
    """
    global _state
    if not 0 <= (seed := checks.integer("set_seed", "seed", seed)) < 2**32:
        raise ValueError(complaint("set_seed", "seed", "in [0, 2**32)", seed))
    np.random.seed(seed)
    _state = _State(seed)


def get_seed() -> int | None:
    """The last argument of `set_seed`, or None.

    >>> msops.set_seed(7)
    >>> msops.get_seed()
    7
    """
    return _state.seed


def next_key(op: str = "", seed: int | None = None) -> int:
    """The key for a function. With a `seed` it has a stream of its own, which `set_seed` changes and starts again."""
    state = _state
    if seed is None or not (seed := at_least(op, "seed", seed, 0)):
        return state.stream.key()
    known = state.of_functions
    return (known.get((op, seed)) or known.setdefault((op, seed), Stream(state.seed, state.forks, op, seed))).key()


def own_stream(op: str, **seeds: Any) -> Stream | None:
    """A Primitive with seeds has a stream that depends on nothing else. If all are 0 it uses the global one."""
    numbers = [at_least(op, name, seed, 0) for name, seed in seeds.items()]
    return Stream(*numbers) if any(numbers) else None


def random_bits(like: TensorType, key: Term) -> Term:
    """A uint64 for each element of a type."""
    shape = like.shape
    places = Positions(result_type(int32 if like.size < 2**31 else int64, shape, [like]), dense_strides(shape))
    type = result_type(uint64, shape, [like])
    bits = Map(type, f"({{0}}.to(dtype.uint64) + {{1}}.to(dtype.uint64)) * {_GOLDEN:#x}", places, key, cost=0.04)
    for step in ("({0} ^ {0} >> 30) * 0xBF58476D1CE4E5B9", "({0} ^ {0} >> 27) * 0x94D049BB133111EB", "{0} ^ {0} >> 31"):
        bits = Map(type, step, bits, cost=0.04)
    return bits


def fractions(bits: Term, dtype: Type) -> Term:
    """Numbers in [0, 1) that a floating dtype holds exactly. Those for float16 come as float32."""
    digits = np.finfo(dtype.numpy).nmant + 1
    whole, working = (int64, float64) if dtype is float64 else (int32, float32)
    formula = f"({{0}} >> {64 - digits}).to(dtype.{whole.name}).to(dtype.{working.name}) * 2.0**-{digits}"
    return Map(result_type(working, bits.type.shape, [bits.type]), formula, bits, cost=0.03)
