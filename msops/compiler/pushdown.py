"""Moves views and gathers from the result of a Map to its operands.

`(x * y)[::2]` becomes `x[::2] * y[::2]`. The Map then computes only what is used, and in the shape of its user, with
which it can fuse.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msops.compiler.tasks.gather import Gather
from msops.compiler.terms import Alias, Map, Term, in_order
from msops.graph.types import TensorType, result_type, strided_type, tensor_type
from msops.graph.views import broadcast_strides, carried_over

_PICKING = Alias, Gather
_MAX_COPIES = 4  # of one Map. Without a bound, a tree of slices would double them at every level.


def push_down(outputs: Sequence[Term], terms: list[Term]) -> list[Term]:
    """`terms` are those of the outputs, in order. Returns that list as it is afterwards."""
    if not any([isinstance(term, _PICKING) and isinstance(term.operands[-1], Map) for term in terms]):
        return terms
    kept = {term.owner for term in outputs}
    users: dict[Term, dict[Term, None]] = defaultdict(dict)
    replaced: dict[Term, Term] = {}

    def register(user: Term) -> None:
        for operand in user.operands:
            users[operand.owner][user] = None

    for term in reversed(terms):
        if term not in kept and term not in users:
            continue
        moved, readers = None, users.get(term, ())
        if (
            isinstance(term, Map)
            and isinstance(next(iter(readers), None), _PICKING)  # which is seldom so, and quick to see
            and kept.isdisjoint([term, *readers])
            and any([_gains(term, user, users.get(user, ())) for user in readers])
        ):
            moved = _moved(term, [*readers])
        if moved is None:
            register(term)
            continue
        replaced.update(moved)
        for new in moved.values():
            register(new)
            for operand in set(new.operands).difference(term.operands):
                register(operand)
                if isinstance(operand, Gather) and isinstance(operand.x, Alias):
                    register(operand.x)
    if not replaced:
        return terms
    for user in {user for old in replaced for user in users.get(old, ())}:
        user.operands = tuple([_final(replaced, operand) for operand in user.operands])
    terms = in_order(outputs)
    for term in terms:
        term.replace_operands(term.operands)  # a Map may now follow a reduction
    return terms


def _gains(term: Map, user: Term, readers: Iterable[Term]) -> bool:
    """A view of all of a Map that is only read from memory, as attention's heads are, may as well stay."""
    if not isinstance(user, Alias) or user.type.size != term.type.size:
        return True
    return any([isinstance(reader, Gather) or user in reader.operands[: reader.tiled] for reader in readers])


def _final(replaced: dict[Term, Term], term: Term) -> Term:
    while term in replaced:
        term = replaced[term]
    return term


def _moved(term: Map, users: list[Term]) -> dict[Term, Map] | None:
    """A Map to stand for each user, if they all only pick elements, and no more in all than the term has."""
    picked = sum([user.type.size * _picks(term, user) for user in users])
    if len(users) > _MAX_COPIES or not 0 < picked <= term.type.size:
        return None
    if term.follows_reduction and not _only_picked_from(term, users):
        return None
    moved: dict[Term, Map] = {}
    for user in users:
        if isinstance(user, Alias) and user.type.size:
            operands = [view_of(operand, user.type, user.offset, term.type) for operand in term.operands]
        elif isinstance(user, Gather) and user.index is not term and _picks(term, user):
            operands = [_gather_of(operand, user, term.type) for operand in term.operands]
        else:
            return None
        if None in operands:
            return None
        moved[user] = term.like(result_type(term.type.dtype, user.type.shape, [user.type]), [*filter(None, operands)])
    return moved


def _picks(term: Map, user: Term) -> int:
    """How many times its own size the user would read. An operand that is constant along a gather needs none."""
    return sum([_varies(x, user) for x in term.operands]) if isinstance(user, Gather) else 1


def _varies(operand: Term, gather: Gather) -> bool:
    axis = gather.axis - len(gather.type.shape)
    return len(operand.type.shape) >= -axis and (operand.type.shape[axis] > 1 or gather.size == 1)


def _only_picked_from(term: Map, users: list[Term]) -> bool:
    """For a Map that could run in a reduction's loop: whether that loop would have no more to store without it."""
    return not term.reduced and all([isinstance(user, Gather) and _picks(term, user) == 1 for user in users])


def lifted(term: Map) -> Term:
    """A Map of totals whose reduced axes were dropped, as a view of a Map that has them and so can share their loop."""
    totals = None
    for x in term.operands:
        if x.type.shape:
            if not (isinstance(x, Alias) and x.type.shape == term.type.shape and x.type.strides == term.type.strides):
                return term
            base = x.operands[0]
            totals = totals or base
            if not base.reduced or base.reduced.block or x.offset or x.type.size != base.type.size:
                return term
            if base.type.shape != totals.type.shape or base.type.strides != totals.type.strides:
                return term
    if totals is None:
        return term
    type = strided_type(term.type.dtype, totals.type.shape, totals.type.strides)
    return Alias(term.type, term.like(type, [x.operands[0] if x.type.shape else x for x in term.operands]))


def view_of(operand: Term, view: TensorType, offset: int, whole: TensorType) -> Term | None:
    """The part of an operand that a view of a Map of the type `whole` depends on, if that is a view too."""
    if not operand.type.shape:
        return operand
    carried = carried_over(view, offset, whole, broadcast_strides(operand.type.strides, len(whole.shape)))
    if carried is None:
        return None
    strides, offset = carried
    shape = [size if stride else 1 for size, stride in zip(view.shape, strides, strict=True)]
    return Alias(strided_type(operand.type.dtype, shape, strides), operand, offset)


def _gather_of(operand: Term, gather: Gather, whole: TensorType) -> Term:
    if not operand.type.shape:
        return operand
    dtype = operand.type.dtype
    strides = broadcast_strides(operand.type.strides, len(whole.shape))
    if not _varies(operand, gather):
        shape = [size if stride else 1 for size, stride in zip(gather.type.shape, strides, strict=True)]
        return Alias(strided_type(dtype, shape, strides), operand)
    if operand.type.shape != whole.shape:
        operand = Alias(tensor_type(dtype, whole.shape, strides), operand)
    new = Gather(result_type(dtype, gather.type.shape, [gather.type]), gather.index, operand, gather.axis, gather.fault)
    new.node = gather.node
    return new
