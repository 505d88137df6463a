"""What the sweep knows of an operator."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from ..inputs import Input

#: The arrays of one case, by the names that the expressions use
Inputs = Mapping[str, Input]


class Entry(NamedTuple):
    """Expressions that compute the same thing in each library.

    Ours may use `ms`, `nn`, `ops` and `P`. They are the function, the method and the Primitive, as far as they exist.
    The peers' may use `torch`, `F` (its `nn.functional`) and `np`, and are empty where the peer has no such operator.
    """

    ours: tuple[str, ...]
    torch: str
    numpy: str
    #: One small case, of under 10,000 elements, and one or more large ones
    cases: tuple[Inputs, ...]
    #: The inputs whose gradients the backward case takes, such as "x y"
    by: str = ""
    #: What is made once from the inputs, by msops and by torch, for the expressions to use as `layer`
    layers: tuple[str, str] | None = None
