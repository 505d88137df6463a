import pytest

from ..processes import run_python

pytestmark = pytest.mark.level1


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("ops.cosh, P.GatherD, nn.Cell; print({'msops.ops.conv_ops', 'msops.nn.layer'} & {*sys.modules})", "set()"),
        ("from msops.ops import *; print(conv2d.__name__, Conv2D.__name__, 'lazy' in dir())", "conv2d Conv2D False"),
        ("from msops.ops.function.nn_func import *; print(conv2d is ops.conv2d)", "True"),
        ("from msops.nn import *; print(Conv2d is nn.layer.conv.Conv2d, Adam is nn.optim.Adam)", "True True"),
        ("print('Adam' in dir(nn), 'Conv2D' in dir(P), 'conv2d' in dir(ops))", "True True True"),
        ("print(pickle.loads(b'cmsops.nn\\nDense\\n.') is nn.Dense, hasattr(P, 'cosh'))", "True False"),
        ("real = lambda: ops.Conv2D; ops.primitives.Conv2D = real; print(real().__name__)", "Conv2D"),
        ("ops.conv2d = 1; from msops.ops.function import *; print(conv2d.__name__, ops.conv2d)", "conv2d 1"),
        ("nn.layer.Dense = 1; print(nn.Dense.__name__, 'Dense' in dir(nn.layer), nn.layer.Dense)", "Dense True 1"),
    ],
)
def test_names_load_on_first_use(program, expected):
    prelude = "import pickle, sys; from msops import nn, ops; from msops.ops import operations as P\n"
    assert run_python("-c", prelude + program) == expected + "\n"
