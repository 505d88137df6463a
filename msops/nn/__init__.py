"""Networks."""

from msops.nn.cell import Cell

__all__ = ["Cell"]
