"""Normalisation layers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, ClassVar

from msops import ops
from msops.dtype import float32
from msops.errors import complaint
from msops.nn.cell import Cell
from msops.nn.initializers import Init, initializer
from msops.nn.layer import settings
from msops.ops import checks
from msops.ops.arguments import probability, shape_of
from msops.ops.norm_ops.channels import by_instance
from msops.ops.parameter import Parameter
from msops.ops.tensor import Tensor

__all__ = [
    "BatchNorm1d", "BatchNorm2d", "BatchNorm3d", "GroupNorm", "InstanceNorm1d", "InstanceNorm2d", "LayerNorm",
    "SyncBatchNorm",
]  # fmt: skip


class _WithAverages(Cell):
    """A scale, a shift and two moving averages for each channel. `momentum` is the share of a new batch in those."""

    #: The least and the greatest rank of an input
    _ranks: ClassVar[tuple[int, int]]

    def __init__(
        self, num_features: int, eps: float, momentum: float, affine: bool, inits: Sequence[Init], dtype: Any
    ) -> None:
        super().__init__()
        self.num_features = settings.positive(self, "num_features", num_features)
        self.eps, self.momentum = eps, momentum
        self.gamma_init, self.beta_init, self.moving_mean_init, self.moving_var_init = inits
        self.moving_mean = Parameter(initializer(self.moving_mean_init, num_features, dtype), "mean", False)
        self.moving_variance = Parameter(initializer(self.moving_var_init, num_features, dtype), "variance", False)
        self.gamma = Parameter(initializer(self.gamma_init, num_features, dtype), "gamma", affine)
        self.beta = Parameter(initializer(self.beta_init, num_features, dtype), "beta", affine)

    def _described(self, momentum: float) -> str:
        return (
            f"num_features={self.num_features}, eps={self.eps}, momentum={momentum}, gamma={self.gamma}, "
            f"beta={self.beta}, moving_mean={self.moving_mean}, moving_variance={self.moving_variance}"
        )


class _BatchNorm(_WithAverages):
    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float = 0.9,
        affine: bool = True,
        gamma_init: Init = "ones",
        beta_init: Init = "zeros",
        moving_mean_init: Init = "zeros",
        moving_var_init: Init = "ones",
        use_batch_statistics: bool | None = None,
        data_format: str = "NCHW",
        dtype: Any = float32,
    ) -> None:
        name, inits = type(self).__name__, (gamma_init, beta_init, moving_mean_init, moving_var_init)
        super().__init__(num_features, eps, 1 - probability(name, "momentum", momentum), affine, inits, dtype)
        if not isinstance(use_batch_statistics, bool | None):
            raise ValueError(complaint(name, "use_batch_statistics", "a bool or None", repr(use_batch_statistics)))
        self.use_batch_statistics, self.format = use_batch_statistics, data_format
        self.bn_train = ops.BatchNorm(True, eps, self.momentum, data_format)
        self.bn_infer = ops.BatchNorm(False, eps, data_format=data_format)
        self.shape, self.reshape, self.cast = ops.Shape(), ops.Reshape(), ops.Cast()  # for subclasses in public models

    def construct(self, x: Tensor) -> Tensor:
        shape_of(type(self).__name__, "x", x, *self._ranks)
        by_batch = self.training if self.use_batch_statistics is None else self.use_batch_statistics
        op = self.bn_train if by_batch else self.bn_infer
        return op.results(x, self.gamma, self.beta, self.moving_mean, self.moving_variance)[0]

    def extend_repr(self) -> str:
        return self._described(1 - self.momentum)


class BatchNorm1d(_BatchNorm):
    """`BatchNorm2d` for an input of the shape (N, C) or (N, C, L)."""

    _ranks = (2, 3)


class BatchNorm2d(_BatchNorm):
    """`ops.batch_norm` of an (N, C, H, W) input: by the batch's statistics in training, and else by their averages.

    The argument `momentum` is the share of the old averages that a step keeps. `use_batch_statistics` overrides
    `training`. Without `affine`, `gamma` and `beta` still apply, but do not learn.

    >>> layer = nn.BatchNorm2d(1, momentum=0.5).set_train()
    >>> _ = layer(Tensor([[[[1.0, 3.0]]]]))
    >>> layer.moving_mean.tolist(), layer.moving_variance.tolist()
    ([1.0], [1.5])
    """

    _ranks = (4, 4)


class SyncBatchNorm(_BatchNorm):
    """Batch norm over all devices. There is one, so it is `BatchNorm1d` or `BatchNorm2d`, whichever fits the input."""

    _ranks = (2, 4)

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float = 0.9,
        affine: bool = True,
        gamma_init: Init = "ones",
        beta_init: Init = "zeros",
        moving_mean_init: Init = "zeros",
        moving_var_init: Init = "ones",
        use_batch_statistics: bool | None = None,
        process_groups: list[list[int]] | None = None,
        dtype: Any = float32,
    ) -> None:
        if process_groups not in (None, [[0]]):
            raise ValueError(complaint("SyncBatchNorm", "process_groups", "None, for one device", process_groups))
        inits = gamma_init, beta_init, moving_mean_init, moving_var_init
        super().__init__(num_features, eps, momentum, affine, *inits, use_batch_statistics, dtype=dtype)


class BatchNorm3d(Cell):
    """`BatchNorm2d` for an input of the shape (N, C, D, H, W). As in MindSpore, its Parameters belong to `bn2d`."""

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float = 0.9,
        affine: bool = True,
        gamma_init: Init = "ones",
        beta_init: Init = "zeros",
        moving_mean_init: Init = "zeros",
        moving_var_init: Init = "ones",
        use_batch_statistics: bool | None = None,
        dtype: Any = float32,
    ) -> None:
        super().__init__()
        inits = gamma_init, beta_init, moving_mean_init, moving_var_init
        self.bn2d = BatchNorm2d(num_features, eps, momentum, affine, *inits, use_batch_statistics, dtype=dtype)

    def construct(self, x: Tensor) -> Tensor:
        batch, channels, depth, height, width = shape_of("BatchNorm3d", "x", x, 5, 5)
        flat: Tensor = self.bn2d(x.reshape(batch, channels, depth * height, width))
        return flat.reshape(x.shape)


class _InstanceNorm(_WithAverages):
    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float = 0.1,
        affine: bool = True,
        gamma_init: Init = "ones",
        beta_init: Init = "zeros",
        dtype: Any = float32,
    ) -> None:
        momentum = probability(type(self).__name__, "momentum", momentum)
        super().__init__(num_features, eps, momentum, affine, (gamma_init, beta_init, "zeros", "ones"), dtype)

    def construct(self, x: Tensor) -> Tensor:
        shape_of(type(self).__name__, "x", x, *self._ranks)
        y, mean, variance = by_instance(type(self).__name__, x, self.gamma, self.beta, self.eps)
        if self.training and x.size:
            count = math.prod(x.shape[2:])
            unbiased = variance.mean(0) * (count / max(count - 1, 1))
            for average, new in (self.moving_mean, mean.mean(0)), (self.moving_variance, unbiased):
                ops.assign(average, average + (new - average) * self.momentum)
        return y

    def extend_repr(self) -> str:
        return self._described(self.momentum)


class InstanceNorm1d(_InstanceNorm):
    """`InstanceNorm2d` for an input of the shape (N, C, L)."""

    _ranks = (3, 3)


class InstanceNorm2d(_InstanceNorm):
    """Normalises each channel of each sample of an (N, C, H, W) input by its own statistics.

    Training also updates the moving averages, in which `momentum` is the share of the batch. No result uses them.
    """

    _ranks = (4, 4)


class GroupNorm(Cell):
    """See `ops.group_norm`."""

    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        affine: bool = True,
        gamma_init: Init = "ones",
        beta_init: Init = "zeros",
        dtype: Any = float32,
    ) -> None:
        super().__init__()
        self.num_groups = settings.positive(self, "num_groups", num_groups)
        self.num_channels = settings.positive(self, "num_channels", num_channels)
        if num_channels % num_groups:
            raise ValueError(complaint("GroupNorm", "num_channels", f"a multiple of {num_groups}", num_channels))
        self.eps, self.affine = eps, settings.flag(self, "affine", affine)
        self.gamma = Parameter(initializer(gamma_init, num_channels, dtype), "gamma", affine)
        self.beta = Parameter(initializer(beta_init, num_channels, dtype), "beta", affine)

    def construct(self, x: Tensor) -> Tensor:
        return ops.group_norm(x, self.num_groups, self.gamma, self.beta, self.eps)

    def extend_repr(self) -> str:
        return f"num_groups={self.num_groups}, num_channels={self.num_channels}"


class LayerNorm(Cell):
    """Normalises over the axes from `begin_norm_axis` on. `gamma` and `beta` span those from `begin_params_axis` on.

    >>> nn.LayerNorm([2])(Tensor([[10.0, 30.0]])).round().tolist()
    [[-1.0, 1.0]]
    """

    def __init__(
        self,
        normalized_shape: Sequence[int],
        begin_norm_axis: int = -1,
        begin_params_axis: int = -1,
        gamma_init: Init = "ones",
        beta_init: Init = "zeros",
        epsilon: float = 1e-7,
        dtype: Any = float32,
    ) -> None:
        super().__init__()
        if not isinstance(normalized_shape, tuple | list):
            given = checks.describe(normalized_shape)
            raise TypeError(complaint("LayerNorm", "normalized_shape", "a tuple or a list", given))
        if not normalized_shape:
            raise ValueError(complaint("LayerNorm", "normalized_shape", "one or more sizes", normalized_shape))
        self.normalized_shape, self.epsilon = normalized_shape, epsilon
        self.begin_norm_axis, self.begin_params_axis = begin_norm_axis, begin_params_axis
        self.gamma = Parameter(initializer(gamma_init, normalized_shape, dtype), "gamma")
        self.beta = Parameter(initializer(beta_init, normalized_shape, dtype), "beta")
        self.layer_norm = ops.LayerNorm(begin_norm_axis, begin_params_axis, epsilon)

    def construct(self, input_x: Tensor) -> Tensor:
        gamma: Tensor = self.gamma
        beta: Tensor = self.beta
        if gamma.dtype is not getattr(input_x, "dtype", gamma.dtype):  # the operator refuses what is no Tensor
            gamma, beta = gamma.astype(input_x.dtype), beta.astype(input_x.dtype)
        return self.layer_norm(input_x, gamma, beta)[0]

    def extend_repr(self) -> str:
        return (
            f"normalized_shape={self.normalized_shape}, begin_norm_axis={self.begin_norm_axis}, "
            f"begin_params_axis={self.begin_params_axis}, gamma={self.gamma}, beta={self.beta}"
        )
