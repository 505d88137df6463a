"""Lets a product compute its result in the shape or the layout in which that is used, and a convolution finish its own.

A Map of a view of a product then runs on the product's tiles, and a copy that only reorders it is left out.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from msops.compiler.tasks.products.product import Product
from msops.compiler.tasks.products.rows import RowProduct
from msops.compiler.tasks.sliding.finishing import Finishing
from msops.compiler.terms import Alias, Map, Term, in_order
from msops.graph.types import axis_order, dense_strides, strided_type
from msops.graph.views import carried_over

Users = Mapping[Term, Sequence[Term]]


def absorb_views(terms: Sequence[Term], stored: Collection[Term]) -> Sequence[Term]:
    """`terms` are in order. Returns that list as it is afterwards."""
    products = [term for term in terms if isinstance(term, Product | RowProduct) and term not in stored]
    convolutions = [term for term in terms if isinstance(term, Finishing)]
    if not (products or convolutions):
        return terms
    users: dict[Term, list[Term]] = defaultdict(list)
    for term in terms:
        for x in set(term.operands):
            users[x].append(term)
    kept, changed = set(stored), False
    for convolution in convolutions:
        changed |= convolution not in kept and _finish(convolution, users, kept)
    for product in reversed(products):  # a change gives earlier products more users
        if product.type.size and all([isinstance(user, Alias) and user not in kept for user in users[product]]):
            changed |= _write_through(product, users, kept) or _compute_views(product, users)
    return in_order([*stored]) if changed else terms


def _finish(convolution: Finishing, users: dict[Term, list[Term]], kept: Collection[Term]) -> bool:
    """Put it in the place of the Maps that it can take over."""
    while len(users[convolution]) == 1:
        (term,) = users[convolution]
        if not isinstance(term, Map) or term in kept or term.home or not convolution.absorb(term):
            break
        for x in term.operands[1:]:
            users[x] = [convolution if user is term else user for user in users[x]]
        for user in users[term]:
            user.operands = tuple([convolution if x is term else x for x in user.operands])
        users[convolution] = users[term]
    return bool(convolution.finish)


def _write_through(product: Term, users: Users, kept: Collection[Term]) -> bool:
    """For a transpose and the reshape that copies it: take the layout of the copy, and its place."""
    view, *others = users[product]
    copy, *more = users[view]
    if others or more or not isinstance(copy, Map) or copy.formula != "{0}" or copy in kept or copy.home:
        return False
    if not view.type.size == copy.type.size == product.type.size or view.type.shape != copy.type.shape:
        return False
    if view.type.strides != dense_strides(view.type.shape, axis_order(view.type.strides)):
        return False
    carried = carried_over(product.type, 0, view.type, copy.type.strides)
    if carried is None or not all([isinstance(user, Alias) for user in users[copy]]):
        return False
    product.type = strided_type(product.type.dtype, product.type.shape, carried[0])
    for user in users[copy]:
        user.operands = (product,)
    return True


def _compute_views(product: Term, users: dict[Term, list[Term]]) -> bool:
    """Put a product in the place of each view, if they have no more elements in all, and are read tile by tile."""
    views = [view for view in users[product] if isinstance(view, Alias) and view.type.size]
    if not isinstance(product, Product) or len(views) < len(users[product]):
        return False
    if sum([view.type.size for view in views]) > product.type.size:
        return False
    if not all([any([view in user.operands[: user.tiled] for user in users[view]]) for view in views]):
        return False
    parts = [product.picked(view.type, view.offset) for view in views]
    if None in parts:
        return False
    for view, part in zip(views, filter(None, parts), strict=True):
        for user in users[view]:
            user.operands = tuple([part if x is view else x for x in user.operands])
        for factor in part.operands:
            users[factor.operands[0]].append(factor)
            users[factor].append(part)
    return True
