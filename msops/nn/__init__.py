"""Networks: `Cell`, layers, losses and optimizers."""

from msops.nn.cell import Cell as Cell
from msops.nn.layer import *  # noqa: F403
