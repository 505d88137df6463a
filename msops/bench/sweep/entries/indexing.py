"""Gathers, scatters and indexing. Those that work in place are timed on their first input, as the peers' are."""

from ...inputs import Input
from ..entry import Entry, Inputs


def _index(shape: tuple[int, ...], below: int) -> Input:
    return Input(shape, "int64", below=below)


def _rows(rows: int, width: int, count: int) -> Inputs:
    return {"x": Input((rows, width)), "i": _index((count,), rows), "u": Input((count, width), span=(0.99, 1.01))}


def _columns(rows: int, width: int, count: int) -> Inputs:
    return {"x": Input((rows, width)), "i": _index((count,), width), "u": Input((rows, count))}


def _points(side: int, count: int) -> Inputs:
    return {"x": Input((side, side)), "i": _index((count, 2), side), "u": Input((count,))}


_ROWS = _rows(50, 20, 12), _rows(30_000, 384, 4096), _rows(100_000, 4, 300_000)
_COLUMNS = _columns(12, 20, 7), _columns(1500, 1100, 500)
_POINTS = _points(20, 50), _points(700, 400_000)
_SHAPES = (12, 20), (1500, 1100)
_ELEMENTS = tuple({"x": Input(shape), "i": _index(shape, min(shape)), "u": Input(shape)} for shape in _SHAPES)
_MASKED = tuple({"x": Input(shape), "m": Input(shape, "bool")} for shape in _SHAPES)
_PLAIN = tuple({"x": Input(shape)} for shape in _SHAPES)
_PAIR = "(i[:, 0], i[:, 1])"

ENTRIES = (
    Entry(
        ("ops.gather(x, i, 0)", "x.gather(i, 0)", "P.Gather()(x, i, 0)"),
        "torch.index_select(x, 0, i)",
        "np.take(x, i, 0)",
        _ROWS,
        "x",
    ),
    Entry(
        ("ops.index_select(x, 1, i)", "x.index_select(1, i)"),
        "torch.index_select(x, 1, i)",
        "np.take(x, i, 1)",
        _COLUMNS,
        "x",
    ),
    Entry(("ops.gather_nd(x, i)", "x.gather_nd(i)", "P.GatherNd()(x, i)"), f"x[{_PAIR}]", f"x[{_PAIR}]", _POINTS, "x"),
    Entry((f"x[{_PAIR}]",), f"x[{_PAIR}]", f"x[{_PAIR}]", _POINTS, "x"),
    Entry(("x[i]",), "x[i]", "x[i]", _ROWS[:2], "x"),
    Entry(("x[1:, ::2] * 2",), "x[1:, ::2] * 2", "x[1:, ::2] * 2", _PLAIN, "x"),
    Entry(
        ("ops.strided_slice(x, (1, 2), (11, 2000), (1, 1)) * 2",), "x[1:11, 2:] * 2", "x[1:11, 2:] * 2", _PLAIN[:1], "x"
    ),
    Entry(("ops.masked_select(x, m)", "x[m]", "P.MaskedSelect()(x, m)"), "x[m]", "x[m]", _MASKED, "x"),
    Entry(("ops.nonzero(m)", "m.nonzero()", "P.NonZero()(m)"), "torch.nonzero(m)", "np.argwhere(m)", _MASKED),
    *[
        Entry(
            (f"ops.tensor_scatter_elements(x, i, u, {axis}, 'add')", f"x.scatter_add({axis}, i, u)"),
            f"torch.scatter_add(x, {axis}, i, u)",
            "",
            _ELEMENTS,
            "x u",
        )
        for axis in (0, 1)
    ],
    Entry(("ops.scatter(x, 1, i, u)", "x.scatter(1, i, u)"), "torch.scatter(x, 1, i, u)", "", _ELEMENTS, "x u"),
    Entry(
        ("ops.tensor_scatter_add(x, i, u)", "x.scatter_add(i, u)", "P.TensorScatterAdd()(x, i, u)"),
        f"x.index_put({_PAIR}, u, accumulate=True)",
        "",
        _POINTS,
        "x u",
    ),
    Entry(
        ("ops.scatter_nd(i, u, x.shape)", "P.ScatterNd()(i, u, x.shape)"),
        f"torch.zeros_like(x).index_put_({_PAIR}, u, accumulate=True)",
        "",
        _POINTS,
        "u",
    ),
    Entry(
        ("ops.unsorted_segment_sum(u, i, len(x))", "P.UnsortedSegmentSum()(u, i, len(x))"),
        "torch.zeros_like(x).index_add_(0, i, u)",
        "",
        _ROWS,
        "u",
    ),
    Entry(("ops.scatter_add(x, i, u)", "P.ScatterAdd()(x, i, u)"), "x.index_add_(0, i, u)", "", _ROWS),
    Entry(("ops.scatter_update(x, i, u)", "P.ScatterUpdate()(x, i, u)"), "x.index_copy_(0, i, u)", "", _ROWS[:2]),
    Entry(("ops.scatter_max(x, i, u)",), "x.index_reduce_(0, i, u, 'amax')", "", _ROWS[:2]),
    Entry(("ops.scatter_nd_add(x, i, u)",), f"x.index_put_({_PAIR}, u, accumulate=True)", "", _POINTS),
    Entry(("ops.index_add(x, i, u, 1)", "x.index_add(1, i, u)"), "x.index_add_(1, i, u)", "", _COLUMNS),
    *[
        Entry((expression,), expression, expression, cases)
        for index, cases in [("(slice(1, None), 3), 0.5", _PLAIN), ("m, 0.5", _MASKED), ("i, u", _ROWS[:2])]
        for expression in [f"x.__setitem__({index}) or x"]
    ],
)
