"""MindSpore's import path for `Momentum`."""

from msops.nn.optim.sgd import Momentum

__all__ = ["Momentum"]
