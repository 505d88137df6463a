"""What the two formats of checkpoint share."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from msops import log
from msops.graph.types import Array

#: What a checkpoint holds under a name
Entry: TypeAlias = "Array | str"


class UnreadableError(ValueError):
    """Says what is wrong with a file. `load_checkpoint` adds which file it is."""


def from_bfloat16(data: Any) -> Array:
    """Each is the upper half of a float32, so nothing is lost."""
    widened: Array = np.frombuffer(data, "<u2").astype(np.uint32) << 16
    return widened.view(np.float32)


def check_crc(stored: int | None, computed: int) -> None:
    if stored is None:
        log.warning("For 'load_checkpoint', the file has no CRC to check.")
    elif stored != computed:
        raise UnreadableError(f"it is damaged: its CRC is {computed}, but was {stored} when it was saved")
