"""The lists for users and items of which the model knows nothing."""

import numpy as np
from numpy.typing import NDArray

from ..rules.selection import Selection
from ..search.index import Filter, Ranking
from ..search.ties import most_popular_first
from .request import Fallback, ItemLists, Request
from .snapshot import Snapshot


def with_fallback(
    snapshot: Snapshot,
    request: Request,
    ranking: Ranking,
    is_unknown: NDArray,
    selection: Selection,
) -> ItemLists:
    """The lists of the known ids, with the fallback's list in the places of the unknown ones."""
    if not is_unknown.any():
        return ItemLists(*ranking)
    count = ranking[0].shape[1]
    ids, scores = (np.empty((len(is_unknown), count), part.dtype) for part in ranking)
    ids[~is_unknown], scores[~is_unknown] = ranking
    ids[is_unknown], scores[is_unknown] = fallback_list(
        snapshot, request.fallback, count, selection
    )
    return ItemLists(ids, scores, is_unknown)


def fallback_list(
    snapshot: Snapshot, fallback: Fallback, count: int, selection: Selection
) -> Ranking:
    if fallback is Fallback.POPULAR:
        scores = snapshot.ledger.buyers.astype(np.float32)
        order = most_popular_first(snapshot.ledger.buyers)
    else:
        order, scores = snapshot.best_sellers

    def search(_: slice, count: int, among: Filter) -> Ranking:
        if among.allowed is not None:
            ids = order[selection.mask_of(among.allowed).take(order)]
        elif among.denied is not None:
            ids = order[: count + len(among.denied)]
            ids = ids[~selection.mask_of(among.denied).take(ids)]
        else:
            ids = order
        return ids[None, :count].copy(), scores[ids[None, :count]]

    ids, listed = selection.best(search, 1, count)
    return ids, np.full_like(listed, np.nan) if fallback is Fallback.POPULAR else listed
