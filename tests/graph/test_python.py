"""`construct` is ordinary Python, in both modes."""

import collections
import contextlib
import math
import subprocess
import sys

import numpy as np
import pytest

import msops as ms
from msops import Tensor, nn, ops

from ..ops.checks import Net, assert_same
from ..processes import PRELUDE, ROOT

pytestmark = pytest.mark.level1

Pair = collections.namedtuple("Pair", "low high")

# These functions run on Tensors and on NumPy arrays alike.


def branches(x):
    if x.sum() > 20:
        return x - 1
    if (x < 0).any() and not x[0] > 0:
        return -x
    return x * 2 if x[0] == 1 or x[-1] == 1 else x + 3


def collatz(x):
    n, steps = abs(x[0]) + 1, x * 0
    while n != 1:
        n = n * 3 + 1 if n & 1 else n // 2
        steps += 1
    return steps


def break_continue_else(x):
    total = x * 0
    for element in x:
        if element < 0:
            continue
        if element > 5:
            break
        total = total + x * element
    else:
        total = -total
    return total


def tensor_as_a_python_integer(x):
    for _ in range(x.max() & 3):
        x = x + [1, 10, 100][x.argmax()]
    return x[: int(abs(x[0])) % 3 + 1]


def recursion(x):
    return x if x.max() < 2 else recursion(x - 1) + recursion(x - 3)


def closures(x):
    total = x

    def adder(amount):
        def add():
            nonlocal total
            total = total * 2 + amount

        return add

    for add in [adder(element) for element in x]:
        add()
    return total


def containers(x):
    first, *rest = x
    table = {n: x * n for n in range(3)}
    table["pair"] = Pair(min(first, *rest), max(first, *rest))
    queue = collections.deque(sorted(x), maxlen=2)
    match table.pop("pair"):
        case Pair(low, high) if low < 0:
            return sum(table.values()) * high
        case Pair(low, _):
            return sum(table.values()) + low * queue[0]


def generators(x):
    def powers(y):
        while True:
            y = y * (yield y)

    source = powers(x)
    next(source)
    return sum(source.send(x + n) for n in range(3) if x[n] > 0) + x


def exceptions(x):
    try:
        y = x + 1
        if y.min() < 0:
            raise KeyError(y * 2)
    except KeyError as error:
        y = error.args[0]
    else:
        y = y * 3
    finally:
        x = x - 1
    with contextlib.suppress(ValueError):
        y = y.reshape(2)
    return x + y


def numpy_on_constants(x):
    weights = np.cumsum(np.arange(math.prod(x.shape), dtype=np.int64))
    return weights * x + np.flip(weights) - int(np.sqrt(16))


def numpy_on_results(x):
    return x + np.sort(np.asarray(x * x))


def writes(x):
    y = x * 1
    for n in range(1, len(y)):
        if y[n] < y[n - 1]:
            y[n] = y[n - 1] + 1
    return y


PROGRAMS = [branches, collatz, break_continue_else, tensor_as_a_python_integer, recursion, closures, containers,
            generators, exceptions, numpy_on_constants, numpy_on_results, writes]  # fmt: skip


@pytest.mark.parametrize("wrap", [Net, ms.jit], ids=["cell", "jit"])
@pytest.mark.parametrize("program", PROGRAMS)
def test_agrees_with_numpy(program, wrap, mode):
    net = wrap(program)
    for values in [[1, 2, 3], [6, 7, 8], [-4, 2, 0], [3, -2, 6], [0, 0, 0]] * 2:
        x = np.array(values, np.int64)
        assert_same(net(Tensor(x)).asnumpy(), program(x))


@pytest.mark.level0
def test_print_shows_values_on_each_call(mode, capsys):
    def construct(x):
        y = x + 1
        print("y is", y, f"with the sum {float(y.sum()):.1f}")
        return y * 2

    for n in range(3):
        assert Net(construct)(Tensor([n, 5])).tolist() == [2 * n + 2, 12]
        assert capsys.readouterr().out == f"y is [{n + 1} 6] with the sum {n + 7}.0\n"


def test_an_uncaught_exception_comes_from_the_users_line_and_the_next_call_works(mode):
    def construct(x, y):
        return (x + 1) * y

    net = Net(construct)
    for _ in range(3):
        with pytest.raises(ValueError, match="For 'Mul'") as caught:
            net(Tensor([1, 2]), Tensor([1, 2, 3]))
        assert "(x + 1) * y" in str([entry for entry in caught.traceback if entry.name == "construct"][-1].statement)
        assert net(Tensor([1, 2]), Tensor([3, 4])).tolist() == [6, 12]


@pytest.mark.parametrize("error", [KeyError, KeyboardInterrupt])
def test_an_inner_cell_raises_and_the_outer_one_goes_on(error, mode):
    def inner(x):
        raise error(x * 10)

    def outer(x):
        y = x + 1
        with pytest.raises(error) as caught:
            Net(inner)(y)
        return y + caught.value.args[0]

    assert Net(outer)(Tensor([1, 2])).tolist() == [22, 33]


def test_the_truth_of_several_elements_is_an_error(mode):
    with pytest.raises(ValueError, match=r"\(2,\)"):
        Net(lambda x: x if x > 0 else -x)(Tensor([1, 2]))


def test_a_generator_that_outlives_the_call(mode):
    def construct(x):
        y = x + 1
        return (y * n for n in range(3))

    assert [y.tolist() for y in Net(construct)(Tensor([1]))] == [[0], [2], [4]]


def test_a_cell_that_calls_itself(mode):
    class Factorial(nn.Cell):
        def construct(self, n):
            return n * self(n - 1) if n > 1 else n

    assert Factorial()(Tensor(20)).item() == math.factorial(20)


def test_a_chain_far_longer_than_pythons_stack():
    def construct(x):
        for _ in range(10_000):
            x = x * 3 + 1
        return x

    x = np.arange(5, dtype=np.int64)
    assert_same(Net(construct)(Tensor(x)).asnumpy(), construct(x))


def test_hundreds_of_inputs_and_outputs():
    xs = [Tensor([n]) for n in range(300)]
    total, ys = Net(lambda xs: (sum(xs), [x + 1 for x in xs]))(xs)
    assert (total.item(), [y.item() for y in ys]) == (sum(range(300)), list(range(1, 301)))


@pytest.mark.level0
@pytest.mark.parametrize("decorator", [ms.jit, ms.jit(), ms.jit(jit_level="O1", fullgraph=True)])
def test_jit_on_functions_and_methods(decorator, mode):
    @decorator
    def scale(x, *shifts, by=2):
        """Scales."""
        return x * by + sum(shifts)

    class Decorated(nn.Cell):
        @decorator
        def construct(self, x):
            return scale(x, 1, x, by=3)

    assert (scale.__name__, scale.__doc__) == ("scale", "Scales.")
    assert (scale(Tensor([1])).tolist(), Decorated()(x=Tensor([1])).tolist()) == ([2], [5])


def test_jit_records_even_in_pynative_mode():
    ms.set_context(mode=ms.PYNATIVE_MODE)

    def unused_bad_index(x):
        ops.gather_d(x, 0, Tensor([7]))
        return x + 1

    with pytest.raises(IndexError):
        unused_bad_index(Tensor([1]))
    assert ms.jit(unused_bad_index)(Tensor([1])).tolist() == [2]


NO_SOURCE = """
class Halving(nn.Cell):
    def construct(self, x, index):
        while x.sum() > 4:
            x = x / 2
        return ops.gather_d(x, 0, index)

"""


def test_a_cell_without_source(mode):
    namespace = {"nn": nn, "ops": ops}
    exec(NO_SOURCE, namespace)
    net, x = namespace["Halving"](), Tensor([4.0, 8.0])
    with pytest.raises(IndexError, match=r'"<string>", line 6' if mode == ms.GRAPH_MODE else "7"):
        net(x, Tensor([7]))
    assert net(x, Tensor([1])).tolist() == [2.0]


def test_a_cell_typed_at_the_prompt():
    call = "print(Halving()(Tensor([4.0, 8.0]), Tensor([1])))\n"
    typed = PRELUDE + NO_SOURCE + call + NO_SOURCE.replace("/ 2", "/ 8") + call
    done = subprocess.run([sys.executable, "-i"], input=typed, cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert done.stdout.split() == ["[2.]", "[1.]"], done.stderr
