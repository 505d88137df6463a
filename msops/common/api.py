"""MindSpore's import path for `jit`."""

from types import SimpleNamespace

from msops.ops.jit import JitConfig, jit, jit_class, lazy_inline
from msops.ops.recording import flush

__all__ = ["JitConfig", "jit", "jit_class", "lazy_inline"]

#: MindSpore's programs call this to bring out the errors of operators that were called before
_pynative_executor = SimpleNamespace(sync=lambda: flush("Python waited for the operators"))
