"""MindSpore-style operators and graphs, compiled to Numba kernels for the CPU."""

import importlib
from typing import TYPE_CHECKING, Any

from msops import collector

with collector.importing():
    from msops import context, dtype, missing, ops
    from msops.context import *  # noqa: F403
    from msops.dtype import *  # noqa: F403
    from msops.dtype import bool as bool
    from msops.dtype import float as float
    from msops.dtype import int as int
    from msops.ops.gradients import grad, value_and_grad
    from msops.ops.jit import JitConfig, jit, jit_class, lazy_inline
    from msops.ops.nests import mutable
    from msops.ops.parameter import Parameter, ParameterTuple
    from msops.ops.primitive import constexpr
    from msops.ops.random_ops.streams import get_seed, set_seed
    from msops.ops.tensor import Symbol, Tensor, is_tensor, tensor
    from msops.runtime.buffers import empty_cache

__version__ = "0.1.0"

from_dlpack, from_numpy = Tensor.from_dlpack, Tensor.from_numpy

__all__ = [
    "JitConfig", "Parameter", "ParameterTuple", "Symbol", "Tensor", "common", "constexpr", "context", "dtype",
    "empty_cache", "explain", "from_dlpack", "from_numpy", "get_seed", "grad", "is_tensor", "jit", "jit_class",
    "lazy_inline", "mutable", "nn", "ops", "profile", "set_seed", "tensor", "value_and_grad",
]  # fmt: skip
__all__ += context.__all__
__all__ += dtype.__all__

if TYPE_CHECKING:
    from msops import common as common
    from msops import log as log
    from msops import nn as nn
    from msops import train as train
    from msops.diagnostics.explaining import explain
    from msops.diagnostics.profiling import profile
    from msops.train import load_checkpoint as load_checkpoint
    from msops.train import load_param_into_net as load_param_into_net
    from msops.train import save_checkpoint as save_checkpoint
else:
    # What not every program needs loads on first use.
    _LATE_MODULES = ("common", "log", "nn", "numpy", "train")
    _LATE_NAMES = {
        "explain": "diagnostics.explaining", "profile": "diagnostics.profiling",
        "load_checkpoint": "train", "load_param_into_net": "train", "save_checkpoint": "train",
    }  # fmt: skip

    def __getattr__(name: str) -> Any:
        if name in _LATE_MODULES:
            return importlib.import_module(f"msops.{name}")
        if name in _LATE_NAMES:
            return getattr(importlib.import_module(f"msops.{_LATE_NAMES[name]}"), name)
        return missing.explain(__name__, name, depth=2)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_LATE_MODULES, *_LATE_NAMES})

    Parameter.initializer = staticmethod(lambda *args: __getattr__("common").initializer.initializer(*args))
    missing.watch(context.__name__, dtype.__name__, f"{ops.__name__}.primitive")
