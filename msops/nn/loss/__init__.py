"""Losses, in the module that MindSpore keeps them in."""

from msops.nn.loss.loss import *  # noqa: F403
