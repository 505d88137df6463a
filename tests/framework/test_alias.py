"""Running MindSpore programs unedited."""

import subprocess
import sys

import pytest

from ..processes import ROOT, run_python

pytestmark = pytest.mark.level1

PROGRAM = """
import sys
import mindspore as ms
import mindspore.common.dtype as mstype
import mindspore.context as context
import mindspore.nn as nn
import mindspore.numpy as mnp
from mindspore import Tensor, log as logger
from mindspore.common.api import jit
from mindspore.common.initializer import initializer
from mindspore.common.parameter import Parameter, ParameterTuple
from mindspore.common.tensor import Tensor as Again
from mindspore.nn.cell import Cell
from mindspore.ops import composite as C, functional as F, operations as P
from mindspore.ops.auto_generate import Sinh
from mindspore.ops.composite.base import GradOperation
from mindspore.ops.function.math_func import cosh
from mindspore.ops.operations.array_ops import Tril
from mindspore.ops.operations.math_ops import Cosh
from mindspore.ops.operations.nn_ops import ReLU
from mindspore.ops.primitive import Primitive, constexpr
from mindspore.train.serialization import load_checkpoint
import beside, msops
assert ms is msops and Again is Tensor and Cell is nn.Cell and ms.ops.__name__ == "msops.ops"
print(__name__, sys.argv[1:], C.GradOperation()(Cosh())(Tensor(0, mstype.float32)).item())
"""


def run(*args, cwd=ROOT):
    return subprocess.run([sys.executable, *map(str, args)], capture_output=True, text=True, cwd=cwd, timeout=300)


def test_a_script_with_its_arguments_and_neighbours(tmp_path):
    (tmp_path / "main.py").write_text(PROGRAM)
    (tmp_path / "beside.py").write_text("import mindspore")
    assert run_python("-m", "msops", tmp_path / "main.py", "-m", "--version") == "__main__ ['-m', '--version'] 0.0\n"


def test_modules_text_and_exit_statuses(tmp_path):
    (tmp_path / "tool.py").write_text("import mindspore, sys; sys.exit(int(sys.argv[1]))")
    assert run("-m", "msops", "-m", "tool", 7, cwd=tmp_path).returncode == 7
    assert run("-m", "msops", "-c", "import mindspore; print(mindspore.__name__)").stdout == "msops\n"
    assert "no such file" in run("-m", "msops", tmp_path / "nothing.py").stderr


def test_a_real_mindspore_is_left_alone(tmp_path):
    (tmp_path / "mindspore.py").write_text("real = True")
    assert run("-c", "import msops, mindspore; print(mindspore.real)", cwd=tmp_path).stdout == "True\n"
    late = run("-c", "import mindspore, msops.alias; msops.alias.install()", cwd=tmp_path)
    assert "already imported" in late.stderr


def test_a_missing_name_says_so(tmp_path):
    lines = {
        "import mindspore.dataset as ds": "ModuleNotFoundError mindspore.dataset",
        "from mindspore.train.callback import Callback": "ModuleNotFoundError mindspore.train.callback",
        "from mindspore import Model": "ImportError Model",
        "from mindspore.ops.functional import vmap": "ImportError ops.functional.vmap",
        "import mindspore; mindspore.ops.Conv3D": "AttributeError ops.Conv3D",
        "import mindspore; mindspore.nn.LSTM": "AttributeError nn.LSTM",
        "import mindspore.numpy; mindspore.numpy.cov": "AttributeError numpy.cov",
        "import mindspore; mindspore.qint4x2": "AttributeError qint4x2",
        "from mindspore.ops.function.math_func import svd": "ImportError ops.function.math_func.svd",
    }
    (tmp_path / "main.py").write_text(
        f"for line in {[*lines]}:\n"
        " try: exec(line)\n"
        " except Exception as e: print(type(e).__name__, str(e).removeprefix('msops does not have ').split(chr(39))[1])"
    )
    assert run_python("-m", "msops", tmp_path / "main.py").splitlines() == [*lines.values()]


def test_pytest_fails_only_the_tests_that_use_a_missing_name(tmp_path):
    (tmp_path / "conftest.py").write_text("import mindspore")
    (tmp_path / "test_it.py").write_text("""
import mindspore as ms, pytest
import mindspore.dataset.vision as vision
from mindspore.ops.functional import vmap
from mindspore.ops.operations import _grad_ops as G

@pytest.mark.parametrize("dtype", [ms.float32, ms.bfloat16])
def test_dtype(dtype):
    assert ms.Tensor([1], dtype).item() == 1

def test_vmap():
    vmap(abs)

def test_later_lookups_are_strict():
    assert not hasattr(ms, "Model")
    with pytest.raises(ImportError):
        from mindspore import Model
""")
    plugin = ["-p", "no:msops", "-p", "msops.pytest_plugin"]  # whether or not the entry point is installed
    output = run("-m", "pytest", "-q", "--msops", *plugin, cwd=tmp_path).stdout
    assert "2 failed, 2 passed" in output
    assert "msops does not have 'ops.functional.vmap'" in output
    assert "'bfloat16', which msops does not support yet" in output
    assert "No module named 'mindspore'" in run("-m", "pytest", "-q", *plugin, cwd=tmp_path).stderr
