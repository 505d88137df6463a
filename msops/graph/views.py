"""The strides of views."""

from __future__ import annotations

from collections.abc import Sequence

from msops.graph.types import Shape, TensorType, dense_strides


def broadcast_strides(strides: Shape, rank: int) -> Shape:
    """The strides in a space of `rank` axes. An axis of length 1 has no stride, so only the rank matters."""
    return (0,) * (rank - len(strides)) + strides


def merged_axes(shape: Sequence[int], *all_strides: Sequence[int]) -> list[list[int]]:
    """Runs of neighbouring axes that all of the strides walk as one: for each, its size and then its strides."""
    runs: list[list[int]] = []
    for size, *strides in zip(shape, *all_strides, strict=True):
        if size == 1:
            continue
        if runs and runs[-1][1:] == [stride * size for stride in strides]:
            runs[-1] = [runs[-1][0] * size, *strides]
        else:
            runs.append([size, *strides])
    return runs


def reshaped_strides(x: TensorType, shape: Shape) -> Shape | None:
    """The strides that show the elements of `x`, in C order, with another shape; or None if it takes a copy."""
    if x.size <= 1:
        return dense_strides(shape)
    runs, strides, left, stride = merged_axes(x.shape, x.strides), [], 1, 0
    for size in reversed(shape):
        if size > 1 and left == 1:
            left, stride = runs.pop()
        if left % size:
            return None
        strides.append(stride if size > 1 else 0)
        left, stride = left // size, stride * size
    return tuple(reversed(strides))


def carried_over(view: TensorType, offset: int, base: TensorType, strides: Shape) -> tuple[list[int], int] | None:
    """The view of an array with these `strides` that picks the same indices as `view` does of the dense `base`.

    Returns its strides and offset, or None if no such view exists.
    """
    order = sorted(range(len(base.shape)), key=lambda axis: -base.strides[axis])
    runs = merged_axes(*[[numbers[axis] for axis in order] for numbers in (base.shape, base.strides, strides)])
    lowest = [offset // own % size for size, own, _ in runs]  # the indices that the view reaches along each run
    highest, start = lowest.copy(), sum([index * run[2] for index, run in zip(lowest, runs, strict=True)])
    carried = []
    for size, stride in zip(view.shape, view.strides, strict=True):
        if not stride:
            carried.append(0)
            continue
        run = next(number for number, (_, own, _) in enumerate(runs) if own <= abs(stride))
        step, rest = divmod(stride, runs[run][1])
        (lowest if step < 0 else highest)[run] += step * (size - 1)
        if rest or lowest[run] < 0 or highest[run] >= runs[run][0]:
            return None
        carried.append(step * runs[run][2])
    return carried, start
