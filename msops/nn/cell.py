"""The base class of networks."""

from __future__ import annotations

from typing import Any

from msops.context import GRAPH_MODE, settings
from msops.ops.recording import record


class Cell:
    """Subclass it and write `construct`; then call the instance.

    `construct` is ordinary Python and runs on every call. In graph mode its operators are recorded, and run together
    when a value is needed or the outermost Cell returns.

    >>> class Twice(nn.Cell):
    ...     def construct(self, x):
    ...         return ops.cosh(ops.cosh(x))
    >>> round(Twice()(Tensor(0.0)).item(), 4)
    1.5431
    """

    def __init__(self, auto_prefix: bool = True, flags: dict[str, Any] | None = None) -> None:
        self.auto_prefix = auto_prefix

    def construct(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"For 'Cell', the class '{type(self).__name__}' must define 'construct'.")

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if settings.mode == GRAPH_MODE:
            return record(self.construct, args, kwargs)
        return self.construct(*args, **kwargs)
