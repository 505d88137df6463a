"""Memory for results. Large buffers are recycled, because the page faults of a new one cost more than most kernels."""

from __future__ import annotations

import contextlib
import functools
import itertools
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from msops.graph.types import Array, Shape, TensorType, dense_strides

POOLED_FROM = 256 << 10  # bytes; malloc recycles smaller buffers well enough
MAX_POOL_BYTES = 1 << 30
_PAGE = 4096
# A CPU holds back a load whose address matches a recent store's within a page. So blocks start at different places in
# theirs, or the end of each row of a result would delay the next row of its operand.
_STARTS = itertools.cycle(range(0, _PAGE - 64, 21 * 64))


class _Block(np.ndarray[Any, Any]):
    """A buffer of the pool.

    NumPy makes a view refer straight to the array that owns the memory, but not past an array of another class. So
    every view of a result keeps that result alive, and the block is free exactly when the result has gone.
    """

    __slots__ = ("home", "start")
    home: list[_Block]  # where it waits while it is free
    start: int  # where results begin, at a cache line


class _Lease(weakref.ref[Array]):
    __slots__ = ("block",)
    block: _Block


class Pool:
    """Owns blocks of at most `max_bytes` in all, free or lent. To make room it forgets some, which frees no lent one.

    Leases end in any thread and inside the collector, so there is no lock: each step is one atomic operation. No Python
    code runs when one ends, since an interrupt that arrived there would be lost.
    """

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self._free: dict[int, list[_Block]] = {}  # by capacity; the block that was used last is used next
        self._leases: dict[int, _Lease] = {}  # by the id of their block
        self._owned_bytes = 0  # an estimate, which `_make_room` corrects
        self._ended: list[_Lease] = []
        self._on_return: Callable[[Any], None] = self._ended.append

    def take(self, capacity: int, shape: Shape, dtype: np.dtype[Any], strides: Shape | None) -> Array:
        self._take_back()
        try:
            block = self._free[capacity].pop()
        except LookupError:
            block = self._new_block(capacity)
            if capacity > self.max_bytes:
                return np.ndarray(shape, dtype, block, block.start, strides)
        array: Array = np.ndarray(shape, dtype, block, block.start, strides)
        self._leases[id(block)] = lease = _Lease(array, self._on_return)
        lease.block = block
        return array

    def _take_back(self) -> None:
        while self._ended:
            try:
                block = self._ended.pop(0).block
            except IndexError:  # another thread took the last
                return
            if self._leases.pop(id(block), None) is not None:
                block.home.append(block)

    def _new_block(self, capacity: int) -> _Block:
        if capacity <= self.max_bytes:
            self._owned_bytes += capacity
            if self._owned_bytes > self.max_bytes:
                self._make_room(capacity)
        try:
            block = _Block(capacity + _PAGE, np.uint8)
        except MemoryError:
            self.release()
            block = _Block(capacity + _PAGE, np.uint8)
        block.start = (next(_STARTS) - block.ctypes.data) % _PAGE
        block.home = self._free[capacity] = self._free.pop(capacity, [])  # last in line to be forgotten
        return block

    def _make_room(self, capacity: int) -> None:
        """Forget free blocks, those of the oldest sizes first, and if that is not enough, the oldest loans."""
        owned, leases = capacity + self.free_bytes(), list(self._leases.items())
        owned += sum([lease.block.size for _, lease in leases])
        for blocks in list(self._free.values()):
            with contextlib.suppress(IndexError):
                while owned > self.max_bytes:
                    owned -= blocks.pop(0).size
        for key, lease in leases:
            if owned > self.max_bytes and self._leases.pop(key, None) is not None:
                owned -= lease.block.size
        self._owned_bytes = owned

    def free_bytes(self) -> int:
        self._take_back()
        return sum([capacity * len(blocks) for capacity, blocks in list(self._free.items())])

    def release(self) -> None:
        """Give all free blocks back to the system."""
        self._take_back()
        for blocks in list(self._free.values()):
            blocks.clear()


pool = Pool(MAX_POOL_BYTES)


def empty_cache() -> None:
    """Give the memory that is kept for later results back to the system."""
    pool.release()


def owner_of(array: Array) -> Array | None:
    """The array whose memory this one shows, which may be itself; or None if that memory is not NumPy's own."""
    if array.flags.owndata or type(base := array.base) is _Block:
        return array
    return base if isinstance(base, np.ndarray) and (base.flags.owndata or type(base.base) is _Block) else None


def _capacity(size: int) -> int:
    """One of eight sizes between powers of two, so that nearby shapes share blocks."""
    step = 1 << (size.bit_length() - 4)
    return -(-size // step) * step


def allocator(type: TensorType, aligned: bool = False) -> Callable[[], Array]:
    """A quick way to make uninitialised arrays of a dense type. Large ones always start at a cache line."""
    shape, dtype, size = type.shape, type.dtype.numpy, type.size * type.dtype.itemsize
    is_c_order = type.strides == dense_strides(shape)
    strides = None if is_c_order else tuple([stride * dtype.itemsize for stride in type.strides])
    if aligned or size >= POOLED_FROM:
        return functools.partial(pool.take, _capacity(size), shape, dtype, strides)
    if is_c_order:
        return functools.partial(np.empty, shape, dtype)
    return functools.partial(np.ndarray, shape, dtype, None, 0, strides)  # type: ignore[arg-type]
