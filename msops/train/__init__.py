"""Checkpoints."""

from msops import missing
from msops.train import serialization
from msops.train.serialization import load_checkpoint, load_param_into_net, save_checkpoint

__all__ = ["load_checkpoint", "load_param_into_net", "save_checkpoint"]

missing.watch(__name__, serialization.__name__)
