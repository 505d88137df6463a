"""The Maps and reductions of a region, grouped into as few generated kernels as possible."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Hashable, Mapping, Sequence

from msops.compiler.loop import Axes, Loop
from msops.compiler.staging import Plane, flatten, readable, varies_by_tile, writable, write_back
from msops.compiler.terms import Alias, Cut, Input, Map, Producer, Reduce, Task, Term
from msops.compiler.views import View
from msops.dtype import Type
from msops.kernels import source
from msops.kernels.program import MAX_OPERANDS, TABLES
from msops.kernels.target import CACHE_LINE, target
from msops.runtime.device import cache_bytes

# A kernel's time to compile grows with its code, which the cost stands for.
_MAX_TERMS = 64
_MAX_COST = 1.0
_SHORTEST_ROW = 12  # that is not better copied end to end
_MAX_UPCOMING = 4
_FREE_COPY = 1 << 13  # elements
_ONE_STEP = 0.01  # the cost of the cheapest Maps
_BUSY = 0.06  # the cost of a stage that leaves memory idle
_OWN_CACHE_BYTES = 1 << 20  # of a core
_FEW_ROWS = 8  # that are not worth copying end to end


class Generated:
    """One generated kernel."""

    def __init__(
        self,
        terms: Sequence[Map | Reduce],
        needed: Container[Term],
        upcoming: Sequence[tuple[Term, bool]] = (),
        distant: Container[Term] = (),
    ) -> None:
        """`needed` has the Maps that something outside the kernel reads.

        It prefetches the next tile of the `upcoming` terms. A reduction prefetches what it touches of `distant` ones.
        """
        self.upcoming = upcoming
        self.reduced = _shape_class(terms[0])
        self.totals = [term for term in terms if isinstance(term, Reduce)]
        self.outputs = [term for term in terms if term in needed and isinstance(term, Map)]
        self.results: Sequence[Term] = [*self.totals, *self.outputs]
        inside = set(terms)
        self.operands = list({x: None for term in terms for x in term.operands if x not in inside})
        self.cost = sum([term.cost for term in terms])
        inputs = tuple([(x.type.dtype, x.type.scalar_kind != "") for x in self.operands])
        itemsize = max([dtype.itemsize for dtype, scalar in inputs if not scalar] + [t.itemsize for t in terms])
        self.lanes = source.lanes_for(itemsize)
        row = _fixed_row_length(terms, self.operands)
        while _SHORTEST_ROW <= row <= self.lanes // 2 and self.lanes * itemsize > target().register_bytes:
            self.lanes //= 2
        self.edge_lanes = min(self.lanes, 2 * target().register_bytes // itemsize)
        self.across = any([term.reduced.across for term in self.totals])
        number = {term: i for i, term in enumerate([*self.operands, *terms])}
        recipe = source.Recipe(
            inputs,
            tuple([(term.formula, tuple([number[x] for x in term.operands])) for term in terms]),
            tuple([(number[term], term.type.dtype) for term in self.outputs]),
            tuple([(number[term], term.type.dtype, term.reducer, term.working) for term in self.totals]),
            self.across,
            self.lanes,
            self.edge_lanes,
            self.cost > (_BUSY if itemsize < 8 else 3 * _BUSY),  # as costs are for 8 bytes
            tuple([number[x] for x in self.operands + self.outputs if x in distant] if self.totals else ()),
            tuple([term.type.dtype for term, _ in upcoming]),
            tuple([term.function for term in terms if isinstance(term, Map) and term.function]),
        )
        self.kernel = source.generate(recipe)

    def emit(self, loop: Loop, outer: Axes, inner: Axes, tiles: Mapping[Term, View], is_last: bool) -> None:
        """Lanes run along some of the `inner` axes. A reduction is over all of either those or the `outer` ones."""
        inputs, outputs = [tiles[term] for term in self.operands], [tiles[term] for term in self.outputs]
        axes, totals = [*outer, *inner], [tiles[term] for term in self.totals]
        if self.totals and not self.across:
            plane = Plane(axes, inner)
        else:
            views = [view for view in inputs + outputs + totals if any(view.strides)]
            columns = loop.run(views, inner if self.totals else axes)
            plane = Plane(axes, columns, outer if self.totals else ())
            if loop.extent(columns) * _FEW_ROWS < loop.extent(axes):
                flat = plane._replace(columns=flatten(loop, inner))
                partial = any([view.per_tile for view in totals])  # its layout has a gap at the split axis
                if (
                    len(flat.columns) > len(columns) > 0
                    and not partial
                    and self._better_flat(loop, views, columns, flat)
                ):
                    plane = flat
        inputs = [readable(loop, view, plane, True) if any(view.strides) else view for view in inputs]
        plain = [writable(loop, view, plane) for view in outputs]
        stream = is_last and loop.stream and all([loop.streams(view, plane.columns) for view in plain])
        of_totals = Plane(inner, plane.columns if self.across else ())  # two of them may differ in their order of axes
        plain_totals = [writable(loop, view, of_totals) for view in totals]
        views = plain_totals + plain + inputs
        views += [self._next_tile(loop, plane, tiles[term], written) for term, written in self.upcoming]
        early = self._should_prefetch(loop, plane, views, stream)
        constants = [early] if self.totals else [stream, early]
        loop.call(self.kernel, views, axes, plane.columns, outer if self.across else None, constants)
        for view, stand_in in zip(outputs, plain, strict=True):
            write_back(loop, view, stand_in, plane)
        for view, stand_in in zip(totals, plain_totals, strict=True):
            write_back(loop, view, stand_in, of_totals)

    def _should_prefetch(self, loop: Loop, plane: Plane, views: Sequence[View], stream: bool) -> bool:
        """The CPU is late to fetch from main memory for a busy kernel, and for short rows that straddle cache lines.

        For a reduction it is late to fetch from the shared cache, but keeps main memory busier than we would.
        """
        if self.totals:
            return 3 * loop.traffic < 2 * cache_bytes()
        if loop.traffic <= loop.threads * _OWN_CACHE_BYTES or any([view.per_thread for view in views]):
            return False
        length = loop.extent(plane.columns)
        if stream or not 1 < length < self.lanes or length * views[0].dtype.itemsize % CACHE_LINE == 0:
            return stream
        moving = [view for view in views if view.strides[plane.columns[-1]]]
        return all([len(loop.run([view], plane.axes)) > len(plane.columns) for view in moving])  # end to end

    def _next_tile(self, loop: Loop, plane: Plane, view: View, written: bool) -> View:
        """What to prefetch of a term: this thread's next tile of it, or nothing new if that would not help."""
        split = [axis for axis in range(len(view.strides)) if not loop.is_whole(axis)]
        nothing = View(TABLES, 0, view.dtype, (0,) * len(view.strides))  # lines that no thread writes
        if not split or (written and loop.stream):
            return nothing
        offset = view.offset + view.strides[split[-1]] * loop.blocks[split[-1]] * view.dtype.itemsize
        return view._replace(offset=offset) if plane.suits(loop, view) else nothing

    def _better_flat(self, loop: Loop, views: Sequence[View], columns: Axes, flat: Plane) -> bool:
        """Whether short rows waste more in empty lanes than it costs to copy them end to end. In nanoseconds a row."""
        lanes, length = self.edge_lanes, loop.extent(columns)
        masked = all([target().has_masks(view.dtype.itemsize) for view in views if view.strides[columns[-1]]])
        with_masks = 1.2 if target().avx512 else 4
        wasted = -length % lanes * (self.cost + 0.004 * len(views)) + (with_masks if masked else 6 * len(views))
        if loop.stream and not loop.streams(views[-1], columns):
            wasted += 0.02 * length * views[-1].dtype.itemsize  # each line would be read before it is written
        small = loop.extent(flat.columns) <= _FREE_COPY  # then a copy that all tiles share stays in the nearest cache
        copied = [v for v in views if not flat.suits(loop, v, True) and (varies_by_tile(loop, v) or not small)]
        return wasted > sum([_nanoseconds_to_copy(length, view.dtype) for view in copied])


def _nanoseconds_to_copy(length: int, dtype: Type) -> float:
    """For a row. It is much quicker if several share a register."""
    return 0.15 * length if 2 * length < target().permute_width(dtype) else 2 + 0.012 * length * dtype.itemsize


def _fixed_row_length(terms: Sequence[Map | Reduce], operands: Sequence[Term]) -> int:
    """The length of the rows that a fused kernel will see whatever the batch size, or 0 if they can be long."""
    last = terms[-1]
    if isinstance(last, Reduce):
        return last.space[-1] if last.reduced.across and last.reduced.axes[-1] == len(last.space) - 2 else 0
    if len(terms) == 1 or last.reduced or len(last.space) < 2:
        return 0
    ends = [x.type.strides[-2:] for x in [*operands, last] if x.type.shape]
    return last.space[-1] if any([len(end) == 2 and end[1] == 1 and end[0] > last.space[-1] for end in ends]) else 0


def _shape_class(term: Term) -> Cut | None:
    """What a kernel for the term loops over: the results of a reduction, or (None) the whole space."""
    return term.reduced if isinstance(term, Map) else None


def stages_of(terms: Sequence[Term], stored: Container[Term]) -> list[Generated | Task]:
    """Terms share a kernel unless a Task, a reduction or a change of shape comes between them, or it is full."""
    earliest: dict[Term, int] = defaultdict(int)  # phases count back from the last stage
    groups: dict[tuple[int, Hashable], _Group] = defaultdict(_Group)
    group_of: dict[Term, _Group] = {}
    repeated: set[Term] = set()
    for term in reversed(terms):
        phase, kind = earliest[term], term if isinstance(term, Task) else _shape_class(term)
        while not groups[phase, kind].take(term):
            phase += 1
        group_of[term] = groups[phase, kind]
        if len(groups) > 1 and _is_free(term, stored):
            readers = [(key[1], x) for key, x in groups.items() if term in x.touched and x is not group_of[term]]
            if all([kind is None and group.take(term) for kind, group in readers]):
                repeated.add(term)
            else:
                for _, group in readers:
                    group.terms = [x for x in group.terms if x is not term]
        for x in term.operands:
            later = phase if isinstance(x, Map) and x.reduced == kind else phase + 1
            if later > earliest[x.owner]:
                earliest[x.owner] = later
    needed = {x for term in terms for x in term.operands if group_of.get(x) is not group_of[term]}
    needed -= repeated
    needed.update([term for term in terms if term in stored])
    in_turn = [groups[key] for key in sorted(groups, key=lambda key: -key[0])]
    fetcher, upcoming = _fetching_ahead(in_turn, terms, stored, group_of)
    distant = _distant(terms, stored, group_of, bool(upcoming))
    return [
        group.terms[0]
        if isinstance(group.terms[0], Task)
        else Generated(group.terms[::-1], needed, upcoming if group is fetcher else (), distant)  # type: ignore[arg-type]
        for group in in_turn
    ]


def _is_free(term: Term, stored: Container[Term]) -> bool:
    """Whether it takes less to compute it again in each kernel than to hand it on: one step from what is in memory."""
    if not isinstance(term, Map) or term.reduced or term.cost > _ONE_STEP or term in stored or term.function:
        return False
    whole = [x for x in term.operands if x.type.shape == term.type.shape]
    return len(whole) == 1 and isinstance(whole[0], Input | Alias)


def _fetching_ahead(
    groups: Sequence[_Group], terms: Sequence[Term], stored: Container[Term], inside: Container[Term]
) -> tuple[_Group | None, list[tuple[Term, bool]]]:
    """Stages take turns, so memory would idle while one computes, or only writes. That one prefetches the next tile.

    Returns it with the terms in memory that have an element for each of the region's, and whether they are written.
    """
    whole = [group for group in groups if not _shape_class(group.terms[0])]
    if len(whole) < 2 or any([isinstance(term, Producer) for term in terms]):  # its tiles are too large to prefetch
        return None, []
    fetcher = max(whole, key=lambda group: group.cost)
    streams = {x: False for term in terms for x in term.operands[: term.tiled] if x.owner not in inside}
    if fetcher.cost > _BUSY:
        streams.update({term: True for term in terms if term in stored})
    elif all([isinstance(term, Map) for term in whole[-1].terms]):
        fetcher = whole[-1]
    else:
        return None, []
    return fetcher, [item for item in streams.items() if item[0].type.shape == terms[0].space != ()][:_MAX_UPCOMING]


def _distant(terms: Sequence[Term], stored: Container[Term], inside: Container[Term], fetched: bool) -> set[Term]:
    """What reductions find in memory, if they walk down its rows or it was not `fetched` with the last tile."""
    last = next((term for term in terms if isinstance(term, Reduce)), None)
    if last is None or (last.reduced.transposes if last.reduced.across else fetched):
        return set()
    return {x for term in terms for x in (*term.operands, term) if x in stored or x.owner not in inside}


class _Group:
    __slots__ = ("cost", "terms", "touched")

    def __init__(self) -> None:
        self.terms: list[Term] = []
        self.cost = 0.0
        self.touched: set[Term] = set()  # a bound on the kernel's tiles

    def take(self, term: Term) -> bool:
        full = len(self.terms) == _MAX_TERMS or len(self.touched) + len(term.operands) >= MAX_OPERANDS - _MAX_UPCOMING
        if self.terms and (full or self.cost + term.cost > _MAX_COST):
            return False
        self.terms.append(term)
        self.cost += term.cost
        self.touched.update(term.operands)
        self.touched.add(term)
        return True
