"""The ways of moving data that only some sizes and layouts take."""

import numpy as np
import pytest

import msops as ms
from msops import Tensor, context, ops

from .arrays import LAYOUTS, ONE_PER_WIDTH, WRITABLE_LAYOUTS, owner, random_array
from .checks import Net, assert_same, run

pytestmark = pytest.mark.level1

PAD_MODES = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def _in_any_layout(rng, shape, dtype):
    name = rng.choice(
        ["contiguous", "contiguous", "stepped", "sliced", "reversed", "rotated", "mixed", "stride0_first"]
    )
    return LAYOUTS[name](random_array(rng, shape, dtype))


def _many_of(rng, box, dtype):
    """The shape of enough boxes for a table to pay."""
    return (int(rng.integers(1, 4)), 40_000 // np.dtype(dtype).itemsize // int(np.prod(box)) + 1, *box)


@pytest.mark.parametrize("dtype", ONE_PER_WIDTH)
def test_borders_of_many_small_images(dtype, rng):
    for number in range(40):
        context.set_context(runtime_num_threads=number % 3 + 1)
        x = _in_any_layout(rng, _many_of(rng, rng.choice([3, 4, 8, 15, 33, 70], 2), dtype), dtype)
        mode, (left, right, top, bottom) = rng.choice([*PAD_MODES]), rng.integers(0, 3, 4).tolist()
        expected = np.pad(x, [(0, 0), (0, 0), (top, bottom), (left, right)], PAD_MODES[mode])
        note = f"{mode} {x.shape} {x.strides}"
        assert_same(run(ops.pad, x, (left, right, top, bottom), str(mode)), expected, note=note)
        assert_same(run(ops.roll, x, (top, left, -right), (1, 2, 3)), np.roll(x, (top, left, -right), (1, 2, 3)))


@pytest.mark.parametrize("dtype", ONE_PER_WIDTH)
def test_concatenations_of_thin_parts(dtype, rng):
    for _ in range(40):
        shape, axis = [*_many_of(rng, rng.integers(1, 6, 2), dtype)], int(rng.choice([2, 3]))
        sizes = rng.choice([1, 2, 3, 5, 19], rng.choice([2, 3, 7, 18]))
        parts = [_in_any_layout(rng, (*shape[:axis], size, *shape[axis + 1 :]), dtype) for size in sizes]
        note = str([(x.shape, x.strides) for x in parts])
        assert_same(run(lambda *parts, axis=axis: ops.cat(parts, axis), *parts), np.concatenate(parts, axis), note=note)


@pytest.mark.parametrize("dtype", ["int8", "float32", "int64"])
@pytest.mark.parametrize("width", [2, 4, 16, 64, 131])
def test_rows_of_any_step_by_index(width, dtype, rng):
    names, rows = ["contiguous", "stepped", "reversed", "mixed"], 300_000 // width // np.dtype(dtype).itemsize
    context.set_context(runtime_num_threads=2)
    for own, other in zip(names * 2, names + names[::-1], strict=True):
        x = WRITABLE_LAYOUTS[own](rng.integers(0, 9, (rows, width)).astype(dtype))
        index = rng.integers(0, rows, rows // 2)
        assert_same(run(ops.gather, x, index, 0), x[index], note=own)
        updates = LAYOUTS[other](rng.integers(0, 9, (len(index), width)).astype(dtype))
        before, memory, expected = x.copy(), owner(x).copy(), x.copy()
        np.add.at(expected, index, updates)
        run(ops.scatter_add, x, index, updates)
        assert_same(x, expected, note=f"{own} {other}")
        x[...] = before
        assert_same(owner(x), memory)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("layout", ["stepped", "reversed", "transposed", "stride0_last"])
def test_elements_by_an_index_in_another_layout(layout, axis, rng):
    x, updates = rng.integers(0, 9, (2, 150, 67)).astype(np.float32)
    for least in 0, -60:
        index, expected = LAYOUTS[layout](rng.integers(least, 60, x.shape)), x.copy()
        places = [*np.indices(x.shape)]
        places[axis] = index
        np.add.at(expected, tuple(places), updates)
        for new in updates, LAYOUTS["reversed"](updates):
            assert_same(run(ops.tensor_scatter_elements, x, index, new, axis, "add"), expected)


@pytest.mark.parametrize("share", [0, 0.01, 0.6, 1])
def test_masked_scatter_over_many_chunks(share, mode, rng):
    x, mask = LAYOUTS["transposed"](rng.random((301, 170), np.float32)), rng.random((301, 170)) < share
    source, expected = rng.random(mask.sum() + 3).astype(np.float32)[::-1], x.copy()
    expected[mask] = source[:-3]
    assert_same(run(Net(Tensor.masked_scatter), x, mask, source), expected)
    sens = rng.random(x.shape, np.float32)
    gradients = run(ms.grad(Tensor.masked_scatter, (0, 2), sens_param=True), x, mask, source, sens)
    assert_same(gradients, (np.where(mask, np.float32(0), sens), np.pad(sens[mask], (0, 3))))
    if share:
        with pytest.raises(ValueError, match=f"of {mask.sum()} or more elements, but got {mask.sum() // 2}"):
            run(Net(Tensor.masked_scatter), x, mask, source[: mask.sum() // 2])


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64"])
def test_take_brings_an_index_into_range(dtype, mode, rng):
    x, index = rng.random((3, 7), np.float32), rng.integers(-30, 30, (2, 20)).astype(dtype)
    for how, places in ("wrap", index % 7), ("clip", index.clip(-7, 6) % 7):

        def taken(x, index, how=how):
            return x.take(index, 1, how)

        assert_same(run(Net(taken), x, index), x[:, places])
        counts = np.bincount(places.ravel(), minlength=7).astype(np.float32)
        assert_same(run(ms.grad(taken), x, index), np.tile(counts, (3, 1)))


def test_a_known_write_admits_no_other_mask():
    x = Tensor(np.zeros((3, 4), np.float32))
    for _ in range(2):
        x[Tensor([True, False, True])] = 1.0
    with pytest.raises(IndexError):
        x[Tensor([[True], [False], [True]])] = 2.0
    assert x[:, 0].tolist() == [1, 0, 1]


@pytest.mark.parametrize("dtype", ONE_PER_WIDTH)
def test_short_rows_of_every_length(dtype, rng):
    for length in [*range(1, 36), 63, 64, 65, 96, 97, 129, 384, 385]:
        x = random_array(rng, (5, 7, length + 1), dtype)[..., :length].transpose(1, 0, 2)
        assert_same(run(Tensor.contiguous, x), np.ascontiguousarray(x), note=str(length))


@pytest.mark.parametrize("dtype", ["uint8", "int64"])
def test_many_counts_of_repeats(dtype, mode, rng):
    x, counts = (
        rng.random((2, 300), np.float32),
        LAYOUTS["reversed"](rng.choice([0, 0, 1, 8, 9, 20], 300).astype(dtype)),
    )
    assert_same(run(Net(lambda x, n: ops.repeat_interleave(x, n, 1)), x, counts), x.repeat(counts, 1))
    for bad, message in (-3, "but got -3"), (2**62, "larger than any"):
        with pytest.raises(ValueError, match=message):
            run(ops.repeat_interleave, x, np.where(np.arange(300) % 7, 1, bad), 1)


def test_concatenation_with_a_large_transposed_part(rng):
    parts = rng.random((130, 300), np.float32), rng.random((200, 130), np.float32).T
    assert_same(run(lambda *parts: ops.cat(parts, 1), *parts), np.hstack(parts))


@pytest.mark.parametrize("dtype", ONE_PER_WIDTH)
def test_triangles_over_many_tiles(dtype, rng):
    for shape in (3, 40_000), (700, 130), (3, 65, 131), (1, 64), (64, 1):
        for layout in "contiguous", "transposed", "mixed":
            x = LAYOUTS[layout](random_array(rng, shape, dtype))
            for diagonal in 0, -1, 17, -200, 35_000:
                assert_same(run(ops.tril, x, diagonal), np.tril(x, diagonal), note=f"{shape} {layout} {diagonal}")
                assert_same(run(ops.triu, x, diagonal), np.triu(x, diagonal), note=f"{shape} {layout} {diagonal}")


@pytest.mark.parametrize("value", [[1, 2, 3], (1.0, 2.0, 3.0), np.arange(1, 4), [[1, 2, 3]], np.float32(2), True])
def test_a_repeated_write_takes_every_form_of_value(value):
    for index in 0, (slice(1), ...), np.array([1]), np.array([True, False]):
        x, expected = Tensor(np.zeros((2, 3), np.float32)), np.zeros((2, 3), np.float32)
        expected[index] = np.asarray(value)
        for _ in range(3):
            x[Tensor(index) if isinstance(index, np.ndarray) else index] = value
        assert_same(x.asnumpy(), expected)


@pytest.mark.parametrize("shape", [(3, 5, 2), (7, 301, 133)])
@pytest.mark.parametrize("axes", [(2,), (0, 1), (0, 1, 2)])
def test_writes_into_reversed_memory(rng, shape, axes):
    memory, other, row = (rng.standard_normal(size).astype(np.float32) for size in (shape, shape, shape[1:]))
    expected = np.flip(memory, axes).copy()
    target = Tensor.from_numpy(np.flip(memory, axes))
    target.add_(Tensor(other)).mul_(Tensor(row)).sub_(0.5)
    np.testing.assert_array_equal(np.flip(memory, axes), (expected + other) * row - np.float32(0.5))
    target[1:].fill_(2)
    assert (np.flip(memory, axes)[1:] == 2).all()
    assert (np.flip(memory, axes)[0] != 2).all()


@pytest.mark.parametrize("dtype", ["int8", "float32", "float64"])
@pytest.mark.parametrize("step", [-2, -1, 2, 3])
def test_stepped_operands_that_must_be_transposed(rng, dtype, step):
    x = rng.integers(9, size=(4001, 75)).astype(dtype)[:, ::step][:, :25]
    other = np.ascontiguousarray(x.T)
    np.testing.assert_array_equal(Tensor.from_numpy(x).sum(1).asnumpy(), x.sum(1))
    np.testing.assert_array_equal((Tensor(other) + Tensor.from_numpy(x.T)).asnumpy(), 2 * other)


@pytest.mark.usefixtures("mode")
@pytest.mark.parametrize("times", [(1, 1), (2, 3), (3, 1)])
@pytest.mark.parametrize("shape", [(2, 5, 4, 19), (1, 1, 7, 8)])
def test_whole_pixels_repeat_with_the_channels_last(rng, shape, times):
    x = rng.standard_normal(shape).astype(np.float16).transpose(0, 3, 1, 2)[:, :, ::-1]
    expected = x.repeat(times[0], 2).repeat(times[1], 3)

    def enlarged(x):
        return ops.interpolate(x, expected.shape[2:], mode="nearest")

    result, fused = enlarged(Tensor.from_numpy(x)), ms.jit(lambda x: -enlarged(-x))(Tensor.from_numpy(x))
    np.testing.assert_array_equal([result.asnumpy(), fused.asnumpy()], [expected] * 2)
    assert not np.shares_memory(result.asnumpy(), x)
    assert (ms.grad(enlarged)(Tensor.from_numpy(x)).asnumpy() == times[0] * times[1]).all()
