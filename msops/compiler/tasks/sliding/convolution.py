"""Convolution and its transpose. A tile copies inputs, packs weights and multiplies, some channels at a time."""

from __future__ import annotations

from collections.abc import Hashable

from msops.compiler.loop import Loop, threads_for
from msops.compiler.tasks.sliding import costs, direct, winograd
from msops.compiler.tasks.sliding.bands import in_runs
from msops.compiler.tasks.sliding.base import Block, channels_last, image_type
from msops.compiler.tasks.sliding.finishing import Finishing
from msops.compiler.tasks.sliding.geometry import Slides, reach
from msops.compiler.tasks.sliding.stages import Stages
from msops.compiler.terms import Term, copy
from msops.compiler.views import View
from msops.dtype import Type
from msops.graph.types import Shape, tensor_type


class Convolution(Finishing):
    def __init__(
        self, dtype: Type, shape: Shape, x: Term, weight: Term, slides: Slides, groups: int, transposed: bool
    ) -> None:
        down, across = (reach(slide, transposed) for slide in slides)
        inputs, dense = x.type.shape[1] // groups, tensor_type(dtype, weight.type.shape)
        self.problem = costs.Problem(dtype, Block.of(shape), groups, inputs, down, across, transposed)
        self.method, cycles = costs.choose_method(self.problem)
        x = channels_last(x, dtype) if self.method.is_winograd else in_runs(x, dtype)
        super().__init__(image_type(dtype, shape), x, weight if weight.type is dense else copy(dense, weight))
        self.cost = cycles * costs.NANOSECONDS_PER_CYCLE / self.type.size

    def structure(self) -> Hashable:
        return self.problem, self.finish

    def choose(self) -> Block:
        return costs.choose_block(self.problem, self.method, threads_for(self.cost * self.type.size))[1]

    def suits(self, block: Block) -> bool:
        rows, columns = self.method.units(self.problem)
        return (
            self.problem.groups == 1
            and not self.method.is_winograd  # which needs much room for each pixel
            and (block.rows == self.whole.rows or (block.images == 1 and block.rows % rows == 0))
            and (block.columns == self.whole.columns or block.columns % columns == 0)
        )

    def add_stages(self, loop: Loop, axes: Block, results: list[View], final: View, operands: list[View]) -> None:
        stages = Stages(self.problem, self.method, loop, axes, results[0], final, operands[0], operands[1])
        vectors = self.scale_and_shift(operands, {axes.channels: 1, stages.group: self.problem.outputs})
        if self.method.is_winograd:
            winograd.add_stages(stages, vectors, self.finish)
        else:
            direct.add_stages(stages, self.operands[0].type, vectors, self.finish)
