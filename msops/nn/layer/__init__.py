"""Layers, in the modules that MindSpore keeps them in."""

from typing import TYPE_CHECKING

from msops import lazy

if TYPE_CHECKING:
    from msops.nn.layer.activation import *  # noqa: F403
    from msops.nn.layer.basic import *  # noqa: F403
    from msops.nn.layer.container import *  # noqa: F403
    from msops.nn.layer.conv import *  # noqa: F403
    from msops.nn.layer.embedding import *  # noqa: F403
    from msops.nn.layer.normalization import *  # noqa: F403
    from msops.nn.layer.padding import *  # noqa: F403
    from msops.nn.layer.pooling import *  # noqa: F403
else:
    lazy.defer(__name__)
