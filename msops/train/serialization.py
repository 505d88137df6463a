"""Saving and loading checkpoints, under MindSpore's path. See docs/training.md."""

from msops.train.loading import load_checkpoint, load_param_into_net
from msops.train.saving import save_checkpoint

__all__ = ["load_checkpoint", "load_param_into_net", "save_checkpoint"]
