"""Limiting the size of a set of gradients."""

from __future__ import annotations

from collections.abc import Sequence

from msops.dtype import float16, float32
from msops.errors import complaint
from msops.ops import checks
from msops.ops.math_ops import maximum
from msops.ops.nests import map_tensors, tensors_in
from msops.ops.tensor import Tensor


def clip_by_global_norm(
    x: Tensor | Sequence[Tensor], clip_norm: float = 1.0, use_norm: None = None
) -> Tensor | tuple[Tensor, ...]:
    """Scale tensors alike, so that the L2 norm of all their elements is at most `clip_norm`.

    >>> [g.tolist() for g in ops.clip_by_global_norm((Tensor([6.0]), Tensor([8.0])), 5.0)]
    [[3.0], [4.0]]
    """
    if use_norm is not None:
        raise ValueError(complaint("clip_by_global_norm", "use_norm", "None", checks.describe(use_norm)))
    if isinstance(clip_norm, bool) or not isinstance(clip_norm, int | float):
        raise TypeError(complaint("clip_by_global_norm", "clip_norm", "a number", checks.describe(clip_norm)))
    if not clip_norm > 0:
        raise ValueError(complaint("clip_by_global_norm", "clip_norm", "greater than 0", clip_norm))
    if not (tensors := tensors_in(x)):
        raise TypeError(complaint("clip_by_global_norm", "x", "one or more Tensors", checks.describe(x)))
    first, *others = [(each.astype(float32) if each.dtype is float16 else each).square().sum() for each in tensors]
    scale = clip_norm / maximum(sum(others, first).sqrt(), clip_norm)
    scaled = map_tensors(lambda each: (each * scale).astype(each.dtype, copy=False), x)
    return scaled if isinstance(x, Tensor) else tuple(scaled)
