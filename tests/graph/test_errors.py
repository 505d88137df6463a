"""What is left after an exception in `construct`, or an error that surfaces when the graph runs."""

import inspect
import itertools

import pytest

from msops import Tensor, ops

from ..ops.checks import Net
from .test_parameters import Model, lists

pytestmark = pytest.mark.level1


def bad_gather(x):
    return ops.gather_d(x, 0, Tensor([0, 7]))


def test_writes_and_assigns_before_an_exception_stand(mode):
    def construct(self, x):
        x[0] = 7
        self.w += x
        raise KeyError

    net, x = Model(construct), Tensor([1, 1])
    with pytest.raises(KeyError):
        net(x)
    assert lists(x, net.w) == [[7, 1], [8, 3]]


@pytest.mark.parametrize("position", ["before", "after", "from_the_result"])
def test_a_deferred_error_drops_the_assigns_and_marks_the_results(position):
    kept = []

    def construct(self, index):
        self.frozen += 1
        if position == "before":
            self.w += 1
        picked = ops.gather_d(self.frozen, 0, index)
        if position != "before":
            self.w += picked * 0 + 1 if position == "from_the_result" else 1
        kept[:] = [self.w * 2, picked[:1]]
        return picked

    net, line = Model(construct), inspect.getsourcelines(construct)[1] + 4
    for done in range(3):
        with pytest.raises(IndexError, match=rf"(?s)GatherD.*7.*test_errors.py.*{line}"):
            net(Tensor([0, 7]))
        assert lists(net.w, net.frozen) == [[1 + done, 2 + done], [10 + done, 20 + done]]
        for result, read in itertools.product(kept, (Tensor.asnumpy, Tensor.sum, str, Net(lambda x: x + 1))):
            with pytest.raises(IndexError, match="7"):
                read(result)
        assert net(Tensor([1, 0])).tolist() == [21 + done, 11 + done]


def test_a_deferred_error_spares_what_an_earlier_flush_did():
    kept = []

    def construct(self):
        self.w += 1
        kept.append(self.w * 2)
        assert kept[0].sum() > 0
        self.w += 1
        return bad_gather(self.w)

    net = Model(construct)
    with pytest.raises(IndexError):
        net()
    assert lists(net.w, *kept) == [[2, 3], [4, 6]]


def test_a_deferred_error_can_be_caught_where_the_value_is_read(mode):
    def construct(self, x):
        with pytest.raises(IndexError, match="7"):
            bad_gather(x + 1).sum().item()
        self.w += x
        return x * 2

    net = Model(construct)
    assert lists(net(Tensor([3, 4])), net.w) == [[6, 8], [4, 6]]


@pytest.mark.parametrize(
    "use",
    [Tensor.sum, Tensor.argmax, lambda y: y * 2, lambda y: ops.kthvalue(y, 1), lambda y: ops.softmax(y.float()),
     lambda y: ops.concat([y, y]), lambda y: y[::-1]],
)  # fmt: skip
def test_a_bad_index_is_found_whatever_it_fuses_into(use, mode):
    with pytest.raises(IndexError, match=r"For 'GatherD'.*7"):
        Net(lambda x: use(bad_gather(x + 1)))(Tensor([3, 4]))


def test_a_write_of_a_failed_result_changes_nothing(mode):
    x = Tensor([3, 4])
    with pytest.raises(IndexError, match="7"):
        Net(lambda x: x.__setitem__(..., bad_gather(x + 1)))(x)
    assert x.tolist() == [3, 4]
