"""MindSpore's import path for the containers."""

from msops.nn.containers import CellDict, CellList, SequentialCell

__all__ = ["CellDict", "CellList", "SequentialCell"]
