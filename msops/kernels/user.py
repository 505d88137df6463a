"""Functions that users have written. Kernels that contain one never go into the disk cache, so they cannot be old."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

_numbers = itertools.count()


class UserFunction:
    """A function as it is at one moment. Generated source calls it by a name of ours."""

    def __init__(self, function: Callable[..., Any], title: str) -> None:
        self.function = function
        self.title = title  # for messages
        self.name = f"user_function_{next(_numbers)}"

    def __repr__(self) -> str:
        return self.name
