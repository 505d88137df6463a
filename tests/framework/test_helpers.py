"""The Primitive's own interface, and the helpers of `ops.composite`."""

import numpy as np
import pytest

import msops as ms
from msops import Tensor, ops

pytestmark = pytest.mark.level0


def test_add_prim_attr_changes_only_what_the_operator_reads():
    x = Tensor([[1, 2]])
    concat = ops.Concat(1).add_prim_attr("primitive_target", "CPU").shard(((1, 1),)).recompute()
    assert concat((x, x)).shape == (1, 4)
    assert concat.add_prim_attr("axis", 0)((x, x)).shape == (2, 2)
    assert repr(concat) == "Prim[Concat]<axis=0, primitive_target=CPU>"
    with pytest.raises(TypeError):
        ops.ReduceSum().add_prim_attr("keep_dims", "yes")


def test_users_primitives():
    class Scale(ops.PrimitiveWithInfer):
        @ops.prim_attr_register
        def __init__(self, factor=2):
            self.init_prim_io_names(inputs=["x"], outputs=["y"])

        def infer_value(self, x):
            return x * self.factor if self.factor else None

    assert ms.grad(Scale(3))(Tensor(1.0)).item() == 3
    assert ops.Primitive("Add")(Tensor(1), 2).item() == 3
    for primitive in (Scale(0), ops.Primitive("Unheard")):
        with pytest.raises(NotImplementedError, match=f"For '{primitive.name}'"):
            primitive(Tensor(1.0))


def test_constexpr_is_never_stale(mode):
    sizes = [2]
    size = ops.constexpr(get_instance=False)(lambda: sizes[0])()
    ones = ms.jit(lambda: ops.ones(size()))
    assert ones().shape == (2,)
    sizes[0] = 3
    assert ones().shape == (3,)


def test_multitype_functions_pick_by_type():
    kind = ops.MultitypeFuncGraph("kind")
    for name in ("Number", "Bool", "Tensor", "RowTensor", "None"):
        kind.register(name)(lambda x, name=name: name)
    nest = (1.5, [True, ms.Parameter(Tensor(1))], None)
    assert ops.HyperMap(kind)(nest) == ("Number", ("Bool", "Tensor"), "None")
    with pytest.raises(ValueError, match="list"):
        ops.Map()(kind, nest)
    with pytest.raises(TypeError, match="Tensr"):
        kind.register("Tensr")


def test_map_order_and_lengths():
    seen = []
    assert ops.Map(lambda x: seen.append(x) or -x, reverse=True)([1, 2]) == (-1, -2)
    assert seen == [2, 1]
    with pytest.raises(ValueError, match="lengths"):
        ops.HyperMap()(max, (1, 2), (1,))


def test_clip_by_global_norm():
    large = Tensor([300.0], ms.float16), Tensor([400.0], ms.float16)  # their squares overflow float16
    assert [(x.dtype, x.item()) for x in ops.clip_by_global_norm([*large], 5)] == [(ms.float16, 3), (ms.float16, 4)]
    assert ops.clip_by_global_norm(Tensor([0.0, 0.5])).tolist() == [0, 0.5]
    with pytest.raises(ValueError, match="clip_norm"):
        ops.clip_by_global_norm(large, 0)


def test_custom(mode):
    both = ops.Custom(lambda x, y: (x + y, x.sum()), lambda x, _: (x, [1]), lambda x, _: (x, ms.float64))
    total, whole = ms.jit(lambda x: both(x * 2, x))(Tensor([1, 2]))
    assert (total.tolist(), whole.tolist(), whole.dtype) == ([3, 6], [6], ms.float64)
    with pytest.raises(ValueError, match="shape"):
        ops.Custom(np.negative, (3,), ms.int64)(total)
    with pytest.raises(ValueError, match="read-only"):
        ops.Custom(lambda x: np.negative(x, out=x))(total)
    with pytest.raises(ValueError, match="func_type"):
        ops.Custom("./add.so:Add", func_type="aot")


def test_log(caplog):
    ms.log.warning("%d left", 3)
    assert caplog.messages == ["3 left"]
