"""The members of Cell, Parameter and the containers. tests/models checks their names against MindSpore's."""

import copy
import pickle

import numpy as np
import pytest

import msops as ms
from msops import Parameter, ParameterTuple, Tensor, nn, ops

pytestmark = pytest.mark.level0


class Scale(nn.Cell):
    def __init__(self, factor=2.0):
        super().__init__()
        self.factor = Parameter(Tensor([factor]))

    def construct(self, x):
        return x * self.factor


def names(cell):
    return [parameter.name for parameter in cell.get_parameters()]


def test_set_data_keeps_the_dtype_and_assign_value_does_not(mode):
    w = Parameter(Tensor([1, 2], ms.int32), "w")
    assert (w.set_data(Tensor([1.5, 2.5, 3.5])).tolist(), w.dtype) == ([1, 2, 3], ms.int32)
    assert (w.assign_value(Tensor(0.5)).tolist(), w.dtype, w.name) == (0.5, ms.float32, "w")
    with pytest.raises(TypeError, match="set_data"):
        Parameter(1).set_data(0.5)


def test_a_new_shape_takes_effect_in_program_order(mode):
    def grow(w):
        before = w * 2
        ops.assign_add(w, w)
        w.set_data(ops.concat([w, w]))
        return before, w + 1

    assert [x.tolist() for x in ms.jit(grow)(Parameter([1.0]))] == [[2], [3, 3]]


def test_a_number_or_one_element_keeps_an_attribute_its_shape():
    net = Scale()
    for value in (3, Tensor(4.0), Tensor([[5]])):
        net.factor = value
        assert (net.factor.tolist(), net.factor.dtype) == ([float(value)], ms.float32)
    assert net.init_parameters_data()[net.factor] is net.parameters_dict()["factor"]


def test_clones():
    w = Parameter([1.0, 2.0], "w", requires_grad=False)
    same, ones = w.clone(), ParameterTuple([w]).clone("m", "ones")[0]
    w[0] = 7
    assert [(x.name, x.tolist(), x.requires_grad) for x in (same, ones)] == [
        ("w", [1, 2], False),
        ("m.w", [1, 1], False),
    ]


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (lambda: Parameter(True), ValueError),
        (lambda: Parameter(1.0, name=3), ValueError),
        (lambda: Parameter(1.0, requires_grad=1), TypeError),
        (lambda: ParameterTuple([Tensor(1.0)]), TypeError),
        (lambda: ParameterTuple([Parameter(1.0, "w"), Parameter(2.0, "w")]), ValueError),
        (lambda: setattr(Scale(), "factor", "3"), TypeError),
        (lambda: setattr(nn.SequentialCell(Scale()), "0", 3.0), TypeError),
        (lambda: Scale().insert_child_to_cell("a.b", Scale()), KeyError),
        (lambda: Scale().insert_child_to_cell("factor", Scale()), KeyError),
        (lambda: Scale().insert_param_to_cell("other", Tensor(1.0)), TypeError),
        (lambda: Scale().to_float(ms.int32), ValueError),
        (lambda: nn.SequentialCell([Scale(), ops.relu]), TypeError),
        (lambda: nn.SequentialCell(Scale())[1], IndexError),
        (lambda: nn.CellList([Scale()])["0"], TypeError),
        (lambda: nn.CellDict({"keys": Scale()}), KeyError),
    ],
)
def test_bad_arguments(make, error):
    with pytest.raises(error, match="For '"):
        make()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))])
def test_a_copy_shares_nothing_and_keeps_ties(duplicate):
    net = nn.SequentialCell(Scale(), Scale())
    net[1].factor = net[0].factor
    net.weights = ParameterTuple(net.trainable_params())
    twin = duplicate(net.set_train())
    twin.weights[0].set_data(3.0)
    assert (net(Tensor(1.0)).item(), twin(Tensor(1.0)).item(), twin[1].training, names(twin)) == (
        4,
        9,
        True,
        names(net),
    )


def test_a_changed_sequence_is_seen(mode):
    net, x = nn.SequentialCell(Scale(2.0), Scale(3.0)), Tensor(1.0)
    net.append(Scale(5.0))
    assert (net(x).item(), net[1:](x).item(), names(net)) == (30, 15, ["0.factor", "1.factor", "2.factor"])
    net[0] = Scale(7.0)
    del net[1]
    assert (net(x).item(), len(net), names(net), hasattr(net, "2")) == (35, 2, ["0.factor", "1.factor"], False)


def test_lists_and_dicts_of_cells():
    a, b, c = Scale(), Scale(), Scale()
    cells = nn.CellList([a])
    cells += [c]
    cells.insert(-1, b)
    assert ([*cells], cells[-1], [*cells[::2]], bool(nn.CellList())) == ([a, b, c], c, [a, c], False)
    named = nn.CellDict([("a", a), ("b", b)])
    assert (named.pop("a"), [*named.items()], "a" in named, names(named)) == (a, [("b", b)], False, ["b.factor"])


def test_apply_visits_children_first():
    net, visited = nn.SequentialCell(nn.SequentialCell(Scale()), Scale()), []
    assert net.apply(visited.append) is net
    assert visited == [net[0][0], net[0], net[1], net]


def test_to_float(mode):
    net, x = nn.SequentialCell(Scale(3.0), Scale(0.5)), Tensor([1 + 2**-12])
    assert net(x).dtype is ms.float32
    y = net.to_float(ms.float16)(x)
    assert (y.dtype, y.item(), net[0].factor.dtype) == (ms.float16, 1.5, ms.float32)
    (gradient,) = ms.grad(net, None, [net[0].factor])(x)
    assert (gradient.dtype, gradient.item()) == (ms.float32, 0.5)
    assert net.to_float(ms.float32)(x.astype(np.float64)).dtype is ms.float32


def test_hints_change_nothing(mode):
    net = nn.SequentialCell(Scale()).add_flags_recursive(defer_inline=True).set_grad()
    net.set_inputs(Tensor(shape=[None], dtype=ms.float32))
    net.shard(((1,),))
    net.recompute()
    assert (net(Tensor([1.0, 2.0])).tolist(), net[0].get_flags()) == ([2, 4], {"defer_inline": True})


def test_print_keeps_program_order(mode, capsys):
    def noisy(w):
        ops.Print()("before", w)
        ops.assign_add(w, 1)
        ops.print_(w, w * 2)

    ms.jit(noisy)(Parameter(1))
    assert capsys.readouterr().out.split("\n") == ["before", *[repr(Tensor(x, ms.int32)) for x in (1, 2, 4)], ""]
