"""A plan: a program, and the memory that it needs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from msops.dtype import Type, uint8
from msops.graph.nodes import Node
from msops.graph.types import Array, TensorType, tensor_type
from msops.kernels.loader import CHECKS_BOUNDS
from msops.kernels.program import LARGE_WORKSPACE, SMALL_WORKSPACE_BYTES
from msops.runtime import bounds
from msops.runtime.buffers import allocator
from msops.runtime.launcher import launcher


class Fault(NamedTuple):
    """A way in which `node` can fail on its data. `error` describes the element, of `dtype`, that a kernel refused."""

    node: Node
    dtype: Type
    error: Callable[[Any], Exception]


class Output(NamedTuple):
    """One of a plan's results, by number; or with a `view`, a part of it that starts `offset` elements in."""

    result: int
    view: TensorType | None = None
    offset: int = 0
    writable: bool = True

    def viewer(self, result: TensorType) -> Callable[[Array], Array] | None:
        """What makes the output from its result, which has this type; or None if it is that result."""
        view, dtype, writable = self.view, result.dtype.numpy, self.writable
        if view is None or (view is result and writable):
            return None
        shape, start = view.shape, self.offset * dtype.itemsize
        strides = tuple([stride * dtype.itemsize for stride in view.strides])

        def view_of(whole: Array) -> Array:
            array: Array = np.ndarray(shape, dtype, whole.ravel("K"), start, strides)
            if not writable:
                array.flags.writeable = False
            return array

        return view_of


class RefusedError(Exception):
    """Carries the error for the user to the caller, who knows the user's line."""

    def __init__(self, node: Node, error: Exception) -> None:
        self.node, self.error = node, error


class Plan:
    """The launch's arguments are the program, the results, the inputs, and the workspace if it is large."""

    __slots__ = ("allocators", "faults", "launch", "outputs", "program", "workspace")

    def __init__(
        self,
        words: list[int],
        results: Sequence[TensorType],
        outputs: list[Output] | None,
        workspace_bytes: int,
        threads: int,
        faults: list[Fault],
    ) -> None:
        large = words[LARGE_WORKSPACE] = workspace_bytes > SMALL_WORKSPACE_BYTES
        self.program = np.array(words, np.int64)
        self.allocators = [allocator(result) for result in results]
        self.workspace = allocator(tensor_type(uint8, (workspace_bytes,)), aligned=True) if large else None
        #: None if they are just the results
        self.outputs = None if outputs is None else [(x.result, x.viewer(results[x.result])) for x in outputs]
        self.faults = faults
        self.launch = launcher().launch
        if CHECKS_BOUNDS:
            self.launch = bounds.checking(self.launch, workspace_bytes)
            self.allocators = [*map(bounds.poisoned, self.allocators)]
            self.workspace = self.workspace and bounds.poisoned(self.workspace)
        if threads > 1:
            launcher().ensure_threads(threads)

    def run(self, inputs: Sequence[Any]) -> list[Array]:
        results = [allocate() for allocate in self.allocators]
        self.run_into(results, inputs)
        return self.outputs_from(results)

    def outputs_from(self, results: Sequence[Array]) -> list[Array]:
        if self.outputs is None:
            return [*results]
        return [results[number] if view_of is None else view_of(results[number]) for number, view_of in self.outputs]

    def run_into(self, results: Sequence[Array], inputs: Sequence[Any]) -> None:
        if self.workspace is None:
            report = self.launch(self.program, *results, *inputs)
        else:
            report = self.launch(self.program, *results, *inputs, self.workspace())
        if report:
            raise self.refusal(report)

    def refusal(self, report: bytes) -> RefusedError:
        fault = self.faults[int(np.frombuffer(report, np.int64)[0]) - 1]
        return RefusedError(fault.node, fault.error(np.frombuffer(report, fault.dtype.numpy, 1, 8).item()))
