"""Losses, in the module that MindSpore keeps them in."""

from msops.nn.loss.loss import *  # noqa: F403
from msops.nn.loss.loss import __all__ as __all__
