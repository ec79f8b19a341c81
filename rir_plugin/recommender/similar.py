"""The lists of a product page: an item's alternatives, and what is bought with it."""

import functools

import numpy as np
from numpy.typing import NDArray

from ..data.id_map import Ids
from ..models.ranker import Ranker, without_themselves
from ..rules.rule import BadField
from ..rules.searching import stacked
from ..rules.selection import Selection
from ..search.index import Filter, Ranking
from .fallbacks import fallback_list, with_fallback
from .lookup import rows_of
from .request import ItemLists, Request
from .snapshot import Snapshot


def similar_lists(
    snapshot: Snapshot, request: Request, ids: Ids, count: int, selection: Selection
) -> ItemLists:
    """A list for each of these items."""
    rows = rows_of(snapshot.items, ids, "item", request.fallback)
    known = rows[rows >= 0]

    def best(items: NDArray, among: Selection) -> Ranking:
        if request.is_control:
            others = (among.without(item) for item in items[:, None])
            lists = [fallback_list(snapshot, request.fallback, count, rest) for rest in others]
            return stacked(lists, count)
        search = functools.partial(_search, snapshot.ranker, request.together, items)
        return among.best(search, len(items), count)

    def alike(item: int) -> Selection:
        is_alike = np.logical_and.reduce([column.sharing(item) for column in columns])
        return selection.within(np.flatnonzero(is_alike))

    try:
        columns = [snapshot.catalogue.column(name) for name in request.same or ()]
        _ = [column.values for column in columns]  # which a column of vectors lacks
    except ValueError as error:
        raise BadField("same", str(error)) from None
    if columns:
        ranking = stacked([best(item, alike(item[0])) for item in known[:, None]], count)
    else:
        ranking = best(known, selection)
    lists = with_fallback(snapshot, request, ranking, rows < 0, selection)
    if request.is_control:
        lists = lists._replace(is_fallback=np.ones(len(rows), bool))
    return lists._replace(skipped=len(rows) - len(known))


def _search(
    ranker: Ranker, together: bool, items: NDArray, part: slice, count: int, among: Filter
) -> Ranking:
    most = ranker.count("item") if among.allowed is None else len(among.allowed)
    nearest = ranker.bought_with if together else ranker.nearest_items
    return without_themselves(nearest(items[part], min(count + 1, most), among), items[part], count)
