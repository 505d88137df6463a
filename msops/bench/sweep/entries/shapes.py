"""Operators that move elements or make tensors. The peers copy wherever our result has memory of its own."""

from ...inputs import Input
from ..entry import Entry

_MATRICES = ({"x": Input((12, 20))}, {"x": Input((1500, 1100))})
_PAIRS = tuple({"x": case["x"], "y": case["x"]} for case in (*_MATRICES, {"x": Input((300_000, 3))}))
_IMAGES = ({"x": Input((2, 4, 6, 6))}, {"x": Input((16, 64, 56, 56))}, {"x": Input((32, 256, 8, 8))})
_HEADS = ({"x": Input((2, 6, 4, 8))}, {"x": Input((16, 200, 12, 64))})
_VECTORS = ({"x": Input((20,))}, {"x": Input((1300,))})
_LABELS = ({"i": Input((12,), "int64", below=20)}, {"i": Input((80_000,), "int64", below=20)})
_COUNTED = tuple({**case, "i": Input(case["x"].shape[:1], "int64", below=4)} for case in _MATRICES)


def _view(ours: tuple[str, ...], torch: str) -> Entry:
    """A view takes the same time at any size. NumPy's is the array that ours wraps, so it is no peer."""
    return Entry(ours, torch, "", _MATRICES[:1])


def _permuted(order: str, cases: tuple[dict[str, Input], ...]) -> Entry:
    ours = f"x.permute({order}).contiguous()"
    return Entry((ours,), ours, f"np.ascontiguousarray(x.transpose({order}))", cases, "x")


def _padded(mode: str, numpy_mode: str) -> Entry:
    numpy = f"np.pad(x, ((0, 0), (0, 0), (1, 1), (1, 1)), {numpy_mode!r})"
    return Entry((f"ops.pad(x, (1, 1, 1, 1), {mode!r})",), f"F.pad(x, (1, 1, 1, 1), {mode!r})", numpy, _IMAGES, "x")


ENTRIES = (
    _view(("ops.reshape(x, (4, -1))", "x.reshape(4, -1)", "P.Reshape()(x, (4, -1))"), "x.reshape(4, -1)"),
    _view(("ops.transpose(x, (1, 0))", "x.permute(1, 0)", "P.Transpose()(x, (1, 0))"), "x.permute(1, 0)"),
    _view(("ops.swapaxes(x, 0, 1)", "x.transpose(0, 1)"), "x.transpose(0, 1)"),
    _view(("ops.expand_dims(x, 1)", "x.unsqueeze(1)", "P.ExpandDims()(x, 1)"), "x.unsqueeze(1)"),
    _view(("ops.squeeze(x)", "x.squeeze()", "P.Squeeze()(x)"), "x.squeeze()"),
    _view(("ops.flatten(x, start_dim=0)", "x.flatten()"), "x.view(-1)"),
    _view(("ops.broadcast_to(x, (3, 12, 20))", "x.expand(3, 12, 20)"), "x.expand(3, 12, 20)"),
    _view(("ops.narrow(x, 1, 2, 9)", "x.narrow(1, 2, 9)"), "x.narrow(1, 2, 9)"),
    _view(("ops.split(x, 5, 1)[1]", "x.split(5, 1)[1]"), "x.split(5, 1)[1]"),
    _view(("ops.chunk(x, 4, 1)[1]", "x.chunk(4, 1)[1]", "P.Split(1, 4)(x)[1]"), "x.chunk(4, 1)[1]"),
    _view(("ops.unbind(x)[1]", "x.unbind()[1]", "P.Unstack()(x)[1]"), "x.unbind()[1]"),
    _permuted("1, 0", _MATRICES),
    _permuted("0, 2, 1, 3", _HEADS),
    _permuted("0, 2, 3, 1", _IMAGES),
    Entry(("ops.cat((x, y), 1)", "P.Concat(1)((x, y))"), "torch.cat((x, y), 1)", "np.hstack((x, y))", _PAIRS),
    Entry(("ops.stack((x, y))", "P.Stack()((x, y))"), "torch.stack((x, y))", "np.stack((x, y))", _PAIRS[:2]),
    Entry(
        ("ops.cat(x.chunk(4, 1)[::-1], 0)",),
        "torch.cat(x.chunk(4, 1)[::-1], 0)",
        "np.vstack(np.split(x, 4, 1)[::-1])",
        _MATRICES,
        "x",
    ),
    Entry(("ops.tile(x, (2, 2))", "P.Tile()(x, (2, 2))"), "x.tile(2, 2)", "np.tile(x, (2, 2))", _MATRICES, "x"),
    Entry(("ops.repeat_interleave(x, 2, 1)",), "x.repeat_interleave(2, 1)", "x.repeat(2, 1)", _MATRICES, "x"),
    Entry(("ops.repeat_interleave(x, i, 0)",), "x.repeat_interleave(i, 0)", "x.repeat(i, 0)", _COUNTED, "x"),
    _padded("constant", "constant"),
    _padded("reflect", "reflect"),
    _padded("replicate", "edge"),
    Entry(("ops.flip(x, (1,))", "P.ReverseV2((1,))(x)"), "x.flip(1)", "x[:, ::-1].copy()", _MATRICES, "x"),
    Entry(("ops.roll(x, (3, 3), (2, 3))",), "x.roll((3, 3), (2, 3))", "np.roll(x, (3, 3), (2, 3))", _IMAGES, "x"),
    Entry(("ops.tril(x)", "x.tril()", "P.Tril()(x)"), "x.tril()", "np.tril(x)", _MATRICES, "x"),
    Entry(("ops.diag(x)",), "torch.diag(x)", "np.diag(x)", _VECTORS, "x"),
    Entry(("ops.meshgrid(x, x)[0]",), "", "np.meshgrid(x, x)[0]", _VECTORS),
    Entry(("ops.ones(x.shape)",), "torch.ones(x.shape)", "np.ones(x.shape, 'f4')", _MATRICES),
    Entry(("ops.zeros_like(x)", "P.ZerosLike()(x)"), "torch.zeros_like(x)", "np.zeros_like(x)", _MATRICES),
    Entry(("ops.full_like(x, 0.5)",), "torch.full_like(x, 0.5)", "np.full_like(x, 0.5)", _MATRICES),
    Entry(("ops.eye(len(x))",), "torch.eye(len(x))", "np.eye(len(x), dtype='f4')", _VECTORS),
    Entry(("ops.arange(x.size)",), "torch.arange(x.numel())", "np.arange(x.size)", _MATRICES),
    Entry(
        ("ops.linspace(0, 1, x.size)",),
        "torch.linspace(0, 1, x.numel())",
        "np.linspace(0, 1, x.size, dtype='f4')",
        _MATRICES,
    ),
    Entry(("ops.one_hot(i, 20)",), "F.one_hot(i, 20)", "np.eye(20, dtype='i8')[i]", _LABELS),
)
