"""Einstein's notation, against NumPy's reading of it."""

import numpy as np
import pytest

import msops as ms
from msops import Tensor, ops
from msops.ops.product_ops.equations import best_order

from .checks import Net

pytestmark = pytest.mark.level0

EQUATIONS = {
    "ij->": [(3, 4)],
    "ji": [(3, 4)],
    "ii": [(3, 3)],
    "iiji->ji": [(3, 3, 2, 3)],
    "...ii->...i": [(2, 3, 3)],
    "i,i": [(5,), (5,)],
    "i,j": [(5,), (2,)],
    ",ij": [(), (2, 3)],
    "Ba,aA": [(2, 3), (3, 4)],
    " i j ,\tj k -> k i\r\n": [(2, 3), (3, 4)],
    "ij,jk->ik": [(2, 1), (3, 4)],
    "ij,ij->ij": [(2, 1), (1, 4)],
    "ij,ji->j": [(2, 70), (70, 2)],
    "a...b,b...->a...": [(2, 5, 1, 3), (3, 4)],
    "bqhd,bkhd->bhqk": [(2, 5, 3, 4), (2, 6, 3, 4)],
    "bhqk,bkhd->bqhd": [(2, 3, 5, 6), (2, 6, 3, 4)],
    "ijb,jkb->ikb": [(2, 3, 5), (3, 4, 5)],
    "abcd,dbef->aecf": [(2, 3, 4, 5), (5, 3, 2, 3)],
    "bi,oij,bj->bo": [(2, 3), (4, 3, 5), (2, 5)],
    "ab,bc,cd,de,ef,fa->": [(2, 3), (3, 4), (4, 2), (2, 5), (5, 3), (3, 2)],
    "asbd,csed->acbe": [(6, 7, 5, 4), (9, 7, 3, 4)],
    "aeb,bcd->cade": [(6, 5, 30), (30, 9, 4)],
    "ij,bjk->bik": [(25, 30), (9, 30, 4)],
    "ij,jk": [(2, 0), (0, 3)],
}


def _whole(rng, shape):
    return np.asarray(rng.integers(-3, 4, shape), np.float32)


def _check(equation, arrays):
    expected = np.einsum("".join(equation.split()), *arrays)
    for function in (lambda *xs: ops.einsum(equation, *xs), Net(lambda *xs: ops.einsum(equation, *xs))):
        np.testing.assert_array_equal(function(*map(Tensor, arrays)).asnumpy(), expected, equation, strict=True)


@pytest.mark.parametrize("equation", EQUATIONS)
def test_equation_and_its_gradients(equation, rng):
    arrays = [_whole(rng, shape) for shape in EQUATIONS[equation]]
    _check(equation, arrays)
    gradients = ms.grad(lambda *xs: ops.einsum(equation, *xs), tuple(range(len(arrays))))(*map(Tensor, arrays))
    for place, gradient in enumerate(gradients if isinstance(gradients, tuple) else [gradients]):
        direction = _whole(rng, arrays[place].shape)  # the result is linear in each operand
        moved = np.einsum("".join(equation.split()), *arrays[:place], direction, *arrays[place + 1 :])
        assert (gradient.asnumpy() * direction).sum() == moved.sum()


def test_random_equations(rng):
    for _ in range(150):
        sizes = dict(zip("abcde", rng.integers(1, 5, 5), strict=True))
        terms = ["".join(rng.choice([*sizes], rng.integers(4))) for _ in range(rng.integers(1, 4))]
        output = "".join(rng.permutation([c for c in sorted(set("".join(terms))) if rng.integers(2)]))
        _check(",".join(terms) + "->" + output, [_whole(rng, [sizes[c] for c in term]) for term in terms])


def test_an_ellipsis_that_the_output_lacks_is_summed():
    assert ops.einsum("...i->i", ops.ones((2, 3, 2))).tolist() == [6, 6]


def test_sublists(rng):
    a, b = _whole(rng, (2, 3, 4)), _whole(rng, (4, 5))
    for lists in ([[..., 27, 1], [1, 0]], [[..., 0, 1], [1, 2], [2, ...]]):
        expected = np.einsum(a, lists[0], b, *lists[1:])
        np.testing.assert_array_equal(ops.einsum(Tensor(a), lists[0], Tensor(b), *lists[1:]).asnumpy(), expected)
    with pytest.raises(ValueError, match="52"):
        ops.einsum(Tensor(b), [0, 52])


@pytest.mark.parametrize(
    ("equation", "fragment"),
    [
        ("ij,jk,kl", "3 terms"),
        ("i,jk", "a letter for each axis"),
        ("ijk...,jk", "a letter for each axis"),
        ("i1,jk", "'i1'"),
        ("..i,jk", "'..i'"),
        ("...i...,jk", "at most one"),
        ("ij;jk", "'ij;jk'"),
        ("ij,jk\u2192ik", "letters"),
        ("ij,jk->i->k", "'i->k'"),
        ("ij,jk->ii", "different letters"),
        ("ij,jk->z", "in an input"),
        ("ii,jk", "'i' must have one length"),
        ("ij,kj", "'j' must have one length"),
        ("...,...", "'...' must have one length"),
    ],
)
def test_bad_equation(equation, fragment):
    with pytest.raises(ValueError, match="For 'einsum'") as caught:
        ops.einsum(equation, ops.ones((2, 3)), ops.ones((3, 4)))
    assert fragment in str(caught.value)


@pytest.mark.parametrize("count", [3, 7])
def test_a_chain_of_matrices_starts_at_its_vector(count):
    terms = [*[frozenset({i, i + 1}) for i in range(count - 1)], frozenset({count - 1})]
    assert best_order(terms, frozenset({0}), dict.fromkeys(range(count), 100))[0] == (count - 1) * 100 * 100
