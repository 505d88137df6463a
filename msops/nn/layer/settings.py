"""Checks on the arguments that make a layer."""

from __future__ import annotations

from typing import Any

from msops.errors import complaint
from msops.ops import checks


def positive(layer: object, name: str, value: Any) -> int:
    if (number := checks.integer(type(layer).__name__, name, value)) < 1:
        raise ValueError(complaint(type(layer).__name__, name, "positive", value))
    return number


def flag(layer: object, name: str, value: Any) -> bool:
    return checks.flag(type(layer).__name__, name, value)
