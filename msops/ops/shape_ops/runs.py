"""An axis of a padded or rolled tensor, described as runs of the operand's positions."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from msops.compiler.tasks.pieces import Piece
from msops.compiler.terms import Term
from msops.graph.types import TensorType
from msops.ops.shape_ops.base import restrided


class Run(NamedTuple):
    at: int  # where it starts in the result
    length: int
    first: int  # where it starts in the operand
    step: int | None  # 1, -1 or 0; or None for the constant


def of_axis(mode: str, size: int, before: int, after: int) -> list[Run]:
    """The positions from `-before` to `size + after` of an axis that `mode` continues for ever on both sides."""
    runs, position, stop = [], -before, size + after
    while position < stop:
        length, first, step = _run_from(mode, size, position)
        runs.append(Run(position + before, min(length or stop - position, stop - position), first, step))
        position += runs[-1].length
    return runs


def _run_from(mode: str, size: int, position: int) -> tuple[int, int, int | None]:
    """The length, which is 0 if it has no end, the first position and the step."""
    if 0 <= position < size:
        return size - position, position, 1
    if mode in ("constant", "edge") or size == 1:
        step = None if mode == "constant" else 0
        return (-position, 0, step) if position < 0 else (0, size - 1, step)
    if mode == "circular":
        return size - position % size, position % size, 1
    twice = mode == "symmetric"  # whether the ends come twice
    period = 2 * (size - 1 + twice)
    phase = position % period
    return (size - phase, phase, 1) if phase < size else (period - phase, period - phase - twice, -1)


def pieces(type: TensorType, x: Term, axes: Sequence[Sequence[Run]], value: Term | None = None) -> list[Piece]:
    """One for each choice of a run of `x` along every axis, and slabs of the 0-d `value` around them."""
    found, inner = [], [[run for run in runs if run.step is not None] for runs in axes]
    for box in itertools.product(*inner):
        strides = [stride * (run.step or 0) for run, stride in zip(box, x.type.strides, strict=True)]
        offset = sum([stride * run.first for run, stride in zip(box, x.type.strides, strict=True)])
        found.append(Piece(restrided(x, [run.length for run in box], strides, offset), tuple([run.at for run in box])))
    if value is not None:
        shape, corner = [*type.shape], [0] * len(axes)
        for axis in sorted(range(len(axes)), key=lambda axis: -type.strides[axis]):
            for run in axes[axis]:
                if run.step is None:
                    shape[axis], corner[axis] = run.length, run.at
                    found.append(Piece(restrided(value, shape, [0] * len(axes)), tuple(corner)))
            corner[axis], shape[axis] = inner[axis][0][:2] if inner[axis] else (0, 0)
    return found


def added_back(padded: Term, box: Sequence[Run]) -> Piece:
    """A box of a padded tensor, to be added where its elements came from."""
    offset = sum([stride * run.at for run, stride in zip(box, padded.type.strides, strict=True)])
    part = restrided(padded, [run.length for run in box], padded.type.strides, offset)
    return Piece(part, tuple([run.first for run in box]), tuple([run.step or 0 for run in box]))
