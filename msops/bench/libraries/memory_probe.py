"""The limit: moving a case's bytes on all threads and computing nothing. It shares no code with msops's kernels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils

from ..cases import Case
from ..inputs import CACHE_LINE, Array, aligned_zeros
from ..operators import Function
from ..reference import Reference
from . import Call

# Numba's decorators and prange are untyped.
_numba: Any = numba
_for_range: Function = cgutils.for_range
_stack_slot: Function = cgutils.alloca_once_value

_BLOCK_BYTES = 4 * CACHE_LINE  # a line at a time, the loop is slower than the cache
_BLOCK = ir.VectorType(ir.IntType(64), _BLOCK_BYTES // 8)
_MIN_BLOCKS_WRITTEN = 256  # threads divide the blocks written, so even a reduction to one number needs some
_MAX_READ_STREAMS = 4  # hardware prefetchers follow only a few
_BYTES_PER_CALL = 2**27  # smaller work is repeated inside one launch, which can cost Numba tens of microseconds


def _type_merge(_: Any, source: Any, first: Any, step: Any, count: Any, target: Any, block: Any, streaming: Any) -> Any:
    """Write the OR of `count` blocks of `source` to one of `target`. Numba has no non-temporal store."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def address(position: int, number: Any) -> Any:
            data = context.make_array(signature.args[position])(context, builder, args[position]).data
            return builder.gep(builder.bitcast(data, _BLOCK.as_pointer()), [number])

        _, first, step, count, _, block, streaming = args
        # Not zeros, which LLVM would turn into memset and some processors write specially.
        merged = _stack_slot(builder, _BLOCK(list(range(8)) * (_BLOCK.count // 8)))
        with _for_range(builder, count) as loop:
            loaded = builder.load(address(0, builder.add(first, builder.mul(loop.index, step))), align=CACHE_LINE)
            builder.store(builder.or_(builder.load(merged), loaded), merged)
        with builder.if_else(streaming) as (non_temporal, plain):
            with non_temporal:
                store = builder.store(builder.load(merged), address(4, block), align=CACHE_LINE)
                store.set_metadata("nontemporal", builder.module.add_metadata([ir.IntType(32)(1)]))
            with plain:
                # Two equal stores would be merged into one, without the hint.
                builder.store(builder.not_(builder.load(merged)), address(4, block), align=CACHE_LINE)

    return _numba.types.none(source, first, step, count, target, block, streaming), generate


_merge = _numba.extending.intrinsic(_type_merge)


def _move(source: Array, target: Array, streaming: bool, split: bool, repeats: int, threads: int) -> None:
    """Read every block of `source` and write every block of `target` once per repeat, evenly interleaved."""
    blocks = len(target)
    each, extra = divmod(len(source), blocks)
    for thread in _numba.prange(threads):
        start, stop = _numba.int64(thread) * blocks // threads, (_numba.int64(thread) + 1) * blocks // threads
        first_extra, last_extra = start * extra // blocks, stop * extra // blocks
        for _ in range(repeats):
            position = start * each + first_extra
            for block in range(start, stop):
                count = each + (block - start < last_extra - first_extra)
                first, step = (block, blocks) if split else (position, 1)
                if streaming:
                    _merge(source, first, step, count, target, block, True)
                else:
                    _merge(source, first, step, count, target, block, False)
                position += count


_move_on_all_threads = _numba.njit(parallel=True, cache=True)(_move)


def describe() -> str:
    cpu = _numba.config.CPU_NAME or "this CPU"
    return f"Numba {_numba.__version__} probe, {_numba.get_num_threads()} threads, compiled for {cpu}"


def _blocks(count: int) -> Array:
    blocks = aligned_zeros((count, _BLOCK_BYTES), "uint8")
    blocks.fill(1)  # untouched pages all map to one page of zeros, which is always in cache
    return blocks


def calls(case: Case, bases: Sequence[Array], columns: Sequence[str]) -> list[Call]:
    traffic = case.traffic or Reference(case, bases).traffic
    source = _blocks(traffic.read // _BLOCK_BYTES)
    target = _blocks(max(traffic.written // _BLOCK_BYTES, _MIN_BLOCKS_WRITTEN))
    repeats = max(1, _BYTES_PER_CALL // (source.nbytes + target.nbytes))
    each, extra = divmod(len(source), len(target))
    can_split = each <= _MAX_READ_STREAMS and not extra

    def call(column: str) -> Call:
        args = source, target, "streaming" in column, can_split and "split" in column, repeats, _numba.get_num_threads()
        return Call(_move_on_all_threads, args, None, repeats=repeats)

    return [call(column) for column in columns]
