"""Cells that wrap a network for training."""

from msops.nn.wrap.cell_wrapper import TrainOneStepCell, WithEvalCell, WithLossCell

__all__ = ["TrainOneStepCell", "WithEvalCell", "WithLossCell"]
