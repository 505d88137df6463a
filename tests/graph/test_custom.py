import math
import pickle
import types

import numba
import numpy as np
import pytest

import msops as ms
from msops import Tensor, ops

from ..processes import run_python

pytestmark = pytest.mark.level1


def elu_of(x, alpha):
    return x if x > 0 else alpha * math.expm1(x)


elu = ops.scalar_op(elu_of)


@ops.kernel_op(lambda x, scale: [(x.shape, x.dtype), ((), ms.int64)])
def running_total(x, scale, out, count):
    if scale < 0:
        raise ValueError("negative scale")
    for row in range(len(x)):
        out[row] = np.cumsum(x[row]) * scale
    count[()] += x.size


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int16"])
def test_a_scalar_op_broadcasts_and_promotes(dtype, rng):
    x, alpha = rng.uniform(-5, 5, (70, 130)).astype(dtype).T, rng.uniform(1, 3, 70).astype(dtype)
    result = elu(Tensor.from_numpy(x), Tensor(alpha)).asnumpy()
    assert result.dtype == dtype.replace("int16", "float32")
    expected = np.where(x > 0, x, alpha * np.expm1(x.astype(np.float64)))
    np.testing.assert_allclose(result, expected, rtol=4 * np.finfo(result.dtype).eps)


def test_a_scalar_op_fuses():
    explanation = ms.explain(lambda x: elu(x - 1.0, 2.0).sum(), Tensor([1.0, 4.0]))
    assert explanation.result == 3
    assert [node.op.name for node in explanation.runs[0].parts[0].nodes] == ["Sub", "ScalarOp", "ReduceSum"]


def test_a_scalar_op_sees_only_real_elements_and_may_return_bool():
    @ops.scalar_op
    def ends_quickly(n):  # which would never end for the zeros in empty lanes
        steps = 0
        while n != 1:
            n, steps = n // 2 if n % 2 == 0 else 3 * n + 1, steps + 1
        return steps < 10

    assert ends_quickly(Tensor([6, 27, 1])).tolist() == [True, False, True]


def test_every_change_to_what_a_function_reads_is_seen():
    config, scope = types.ModuleType("config"), {"scale": 2.0, "table": np.array([1.0]), "offset": 0.0}
    config.shift, scope["config"], closed = 0.0, config, 0.0
    exec("def helper(x):\n return x * scale + table[0] + config.shift", scope)
    helper = numba.njit(scope["helper"])
    op, x = ops.scalar_op(lambda x: helper(x) + closed), Tensor([1.0])
    net = ms.jit(op)
    assert net(x) == 3
    scope["scale"] = 3.0
    assert net(x) == 4
    scope["table"][0] = 2
    assert net(x) == 5
    config.shift = 1.0
    assert net(x) == 6
    closed = 1.0
    assert net(x) == 7


@pytest.mark.parametrize(
    "definition",
    [
        "@ops.scalar_op\ndef op(x):\n return helper(x)",
        "@ops.kernel_op(lambda x: ((), x.dtype))\ndef op(x, y):\n y[()] = helper(x[()])",
    ],
    ids=["scalar", "kernel"],
)
def test_an_edit_never_loads_old_code(definition, tmp_path):
    for factor in (2, 3):
        lines = [
            "from msops import Tensor, ops",
            f"def helper(x):\n return x * {factor}",
            definition,
            "print(op(Tensor(5)))",
        ]
        (tmp_path / "program.py").write_text("\n".join(lines))
        assert run_python("-c", f"import runpy; runpy.run_path({str(tmp_path / 'program.py')!r})") == f"{5 * factor}\n"


def test_a_name_never_becomes_code():
    def function(x):
        return x + 1

    function.__name__ = function.__qualname__ = '"); raise SystemExit #\n{0}'
    explanation = ms.explain(ops.scalar_op(function), Tensor([1]))
    assert explanation.result == 2
    assert "SystemExit" not in explanation.runs[0].parts[0].loops[0].kernels[0].source


def raising(x):
    if x < 0:
        raise ValueError
    return x


@pytest.mark.parametrize(
    ("function", "message"),
    [(raising, "raise an exception"), (lambda x: (x, x), "one real number"), (lambda x: open(x), "cannot compile"),  # noqa: SIM115
     (lambda x, y: x, "takes 2 arguments"), (lambda *x: 1, "fixed number"), (3, "a function")],
)  # fmt: skip
def test_a_bad_scalar_function(function, message):
    with pytest.raises(TypeError, match=message):
        ops.scalar_op(function)(Tensor([1.0]))


def test_a_kernel_op_runs_inside_a_plan(rng):
    x = rng.integers(0, 9, (4, 5))
    explanation = ms.explain(lambda x: [y + 1 for y in running_total((x * 2).T, 3)], Tensor(x))
    assert len(explanation.runs) == 1
    assert [y.tolist() for y in explanation.result] == [(np.cumsum(2 * x.T, 1) * 3 + 1).tolist(), 21]


def test_a_kernel_op_reports_exceptions_and_checks_bounds(mode):
    past_the_end = ops.kernel_op(lambda x: (x.shape, x.dtype))(lambda x, out: out.fill(x[len(x)]))
    x = Tensor([[1, 2]])
    with pytest.raises(ValueError, match=r"negative scale.*test_custom\.py"):
        ms.jit(running_total)(x, -1)
    with pytest.raises(IndexError, match="out of bounds"):
        past_the_end(x[0])
    assert running_total(x, 1)[0].tolist() == [[1, 3]]


def test_a_kernel_op_cannot_write_to_its_input():
    def overwriting(x, out):
        x[0] = 1

    with pytest.raises(TypeError, match="cannot compile"):
        ops.kernel_op(lambda x: (x.shape, x.dtype))(overwriting)(Tensor([0]))


@pytest.mark.parametrize(
    ("rule", "error"),
    [((2,), TypeError), (((-1,), ms.int8), ValueError), (((2,), ms.float16), TypeError), ([], TypeError)],
)
def test_a_bad_shape_rule(rule, error):
    with pytest.raises(error):
        ops.kernel_op(lambda x: rule)(lambda x, out: None)(Tensor([0]))


def test_a_used_operator_pickles():
    assert elu(Tensor(1.0), 1.0) == pickle.loads(pickle.dumps(elu))(Tensor(1.0), 1.0) == 1


@ops.scalar_op
def doubled(x):
    return 2 * x


def test_a_decorated_function_pickles_by_name():
    assert pickle.loads(pickle.dumps(doubled)) is doubled


def test_numba_signatures_still_convert():
    bin_of = numba.njit("int64(float64)")(lambda x: x * 10)
    assert ops.scalar_op(lambda x: bin_of(x) + 0.0)(Tensor([0.25])) == ops.scalar_op(bin_of)(Tensor([0.25])) == 2


def test_repeated_calls_of_a_kernel_all_run():
    noise = ops.kernel_op(lambda x: ((1,), ms.float64))(lambda x, out: out.fill(np.random.random()))
    assert ms.jit(lambda x: noise(x) - noise(x))(Tensor(0)) != 0


def test_an_operator_made_on_each_call_compiles_once_for_each_closure_value():
    def scaled(x, factor):
        return ops.scalar_op(lambda element: element * factor)(x)

    runs = [ms.explain(scaled, Tensor([1.0]), float(factor)) for factor in (2, 2, 3)]
    assert [(each.result.item(), each.runs[0].new_kernels > 0) for each in runs] == [(2, True), (2, False), (3, True)]


class BadRowError(ValueError):
    pass


def test_a_kernels_own_exception_keeps_its_built_in_class():
    @ops.kernel_op(lambda x: ((), x.dtype))
    def refusing(x, out):
        raise BadRowError("row 3")

    with pytest.raises(ValueError, match=r"BadRowError.*row 3"):
        refusing(Tensor(0))
