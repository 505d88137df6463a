import inspect
import threading

import numpy as np
import pytest

from msops import Tensor, nn, ops
from msops.examples import five_operators
from msops.ops import steps

from ..ops.checks import Net

pytestmark = pytest.mark.level0


class Outer(nn.Cell):
    def __init__(self):
        super().__init__()
        self.inner = Net(ops.bitwise_or)

    def construct(self, pair, *, table, bit=4):
        both = self.inner(pair[0], pair[1][0])
        return {"both": both, "more": [(self.inner(both, bit), table["x"])], "bit": bit}


def test_nested_cells_containers_and_keywords(mode):
    x = Tensor([1, 2])
    result = Outer()((x, [Tensor([2, 8])]), table={"x": x}, bit=16)
    assert (result["both"].tolist(), result["more"][0][0].tolist(), result["bit"]) == ([3, 10], [19, 26], 16)
    assert result["more"][0][1] is x


def test_a_cell_needs_construct():
    with pytest.raises(NotImplementedError, match="construct"):
        nn.Cell()()


def test_several_operators_run_as_one_plan(runs):
    x, index = np.arange(8, dtype=np.float32).reshape(2, 4), np.array([[0, 2, 1], [3, 0, 2]])
    result = five_operators.FiveOperators(1)(Tensor(x), Tensor(index))
    assert len(runs) == 1
    np.testing.assert_allclose(result["KthValue"].asnumpy(), np.cosh([1.0, 5.0]), rtol=1e-6)


def test_repeated_work_gives_results_with_memory_of_their_own():
    first, second = Net(lambda x: (x | x, x | x))(Tensor([1]))
    assert first.tolist() == second.tolist() == [1]
    assert not np.shares_memory(first.asnumpy(), second.asnumpy())


def test_writes_take_effect_in_program_order(mode):
    def construct(x):
        before = x | 8
        x.index_fill_(0, [0], 4)
        pending = x | 16
        return before, pending.index_fill_(0, [1], 0), ops.bitwise_or(x, 1, out=x)

    assert [y.tolist() for y in Net(construct)(Tensor([1, 2]))] == [[9, 10], [20, 0], [5, 3]]


def test_a_refused_operator_leaves_the_recording_usable(mode):
    def construct(x, y):
        z = x | 1
        for bad in (1.5, "1", 2**70, Tensor([1, 2, 3])):
            with pytest.raises((TypeError, ValueError, OverflowError)):
                y | bad
        return z | 4 | y

    for _ in range(2):
        assert Net(construct)(Tensor([0, 2]), Tensor([8, 8])).tolist() == [13, 15]


def test_what_escapes_before_an_exception_is_computed(mode):
    kept = []
    with pytest.raises(ZeroDivisionError):
        Net(lambda x: (kept.append(x | 2), 1 / 0))(Tensor([1]))
    assert kept[0].tolist() == [3]


def test_a_deferred_error_names_the_line_and_marks_the_results():
    kept = []

    def construct(x, index):
        kept[:] = [x | 1]
        return ops.gather_d(x, 0, index)

    line = inspect.getsourcelines(construct)[1] + 2
    x, net = Tensor([4, 6]), Net(construct)
    for _ in range(2):
        assert net(x, Tensor([1])).tolist() == [6]
        with pytest.raises(IndexError, match=rf'got 7\. It was called in ".*test_cell.py", line {line}\.'):
            net(x, Tensor([7]))
        for read in (Tensor.asnumpy, ops.cosh, Net(ops.cosh)):
            with pytest.raises(IndexError, match="got 7"):
                read(kept[0])


def test_another_thread_can_read_a_pending_tensor():
    seen = []

    def construct(x):
        y = x | 2
        thread = threading.Thread(target=lambda: seen.append((y | 4).tolist()))
        thread.start()
        thread.join()
        return y | 8

    assert (Net(construct)(Tensor([1])).tolist(), seen) == ([11], [[7]])


def test_the_trie_is_bounded(monkeypatch):
    monkeypatch.setattr(steps, "MAX_PLANS", 10)
    steps.trie.forget()
    for n in range(1, 40):
        assert (Tensor([1] * n) | 2).tolist() == [3] * n
        assert len(steps.trie.root.next) <= 10
