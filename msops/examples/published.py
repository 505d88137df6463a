"""Published weights, from the Hugging Face hub or from a folder."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from huggingface_hub import hf_hub_download

import msops
from msops import nn
from msops.examples.networks import renamed


def file_of(model: str, name: str) -> str:
    """A download shows a progress bar, and is kept in the hub's cache."""
    return str(Path(model, name) if Path(model).is_dir() else hf_hub_download(model, name))


def load_into(net: nn.Cell, path: str, names: Mapping[str, str]) -> nn.Cell:
    missing, _ = msops.load_param_into_net(net, renamed(msops.load_checkpoint(path, format="safetensors"), names))
    if missing:
        raise ValueError(f"{path} has no values for {missing}.")
    return net.set_train(False)
