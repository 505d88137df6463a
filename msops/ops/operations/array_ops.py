"""One of MindSpore's import paths for Primitives. Each path has them all."""

from typing import TYPE_CHECKING

from msops import lazy

if TYPE_CHECKING:
    from msops.ops.primitives import *  # noqa: F403
else:
    lazy.defer(__name__)
