"""The one function that answers a request for lists of items."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..data.id_map import IdMap, Ids
from ..history.ledger import Ledger
from ..hybrid.heads import HORIZONS, NEXT
from ..models.ranker import Ranker
from ..rules.rule import BadField
from ..rules.selection import Selection
from ..search.index import Filter, Ranking
from ..search.ties import most_popular_first
from ..settings import one_of, whole
from .request import Fallback, ItemLists, Request, UnknownId
from .sessions import SessionHistory, session_of
from .snapshot import Snapshot

COUNT, _HORIZON = whole(1), one_of(*HORIZONS)
_NO_ITEMS = np.empty(0, np.int32)


def answer(snapshot: Snapshot, request: Request) -> ItemLists:
    """Looks up the request's ids, and ranks the items that its rules leave."""
    ledger, catalogue, count = snapshot.ledger, snapshot.catalogue, request.n
    if not (type(count) is int and count > 0):
        count = len(ledger.counts) if count is None else COUNT.validate("n", count)
    count, skipped = min(count, len(ledger.counts)), 0
    selection = catalogue.selection(request.rules)
    if lists := _for_one_user(snapshot, request, count, selection):
        return lists
    if request.candidates is not None:
        rows = _item_rows(ledger, request.candidates, "candidates", request.fallback)
        candidates, skipped = rows[rows >= 0], int((rows < 0).sum())
        selection, count = selection.within(np.unique(candidates)), min(count, len(candidates) or 1)
    if request.similar_to is not None:
        return _similar(snapshot, request, request.similar_to, count, selection)

    names = (
        request.users if not isinstance(request.users, str) else np.array([request.users], object)
    )
    users = (
        np.array([-1]) if names is None else rows_of(ledger.users, names, "user", request.fallback)
    )
    history, items, refused, unknown = known_history(ledger, request.history, request.fallback)
    selection = selection if request.include_seen else selection.without(refused)
    if len(items):
        ranking = _after_session(
            snapshot, request._replace(history=history), names, users, items, count, selection
        )
        lists = ItemLists(*ranking)
    elif names is None and request.fallback is Fallback.NONE and not len(refused):
        raise BadField("history", "the history is empty, and there is no user")
    else:
        lists = _for_users(snapshot, request, names, users, count, selection)
    return lists._replace(skipped=skipped + unknown)


class KnownHistory(NamedTuple):
    """The part of a request's history that a model can use."""

    history: SessionHistory | None
    items: NDArray[np.int32]  # the rows of its items
    refused: NDArray[np.int32]  # the items that it ends by saying no to, which it lacks
    unknown: int  # events that were skipped


def known_history(
    ledger: Ledger, history: SessionHistory | None, fallback: Fallback
) -> KnownHistory:
    if history is None or not len(history.items):
        return KnownHistory(None, _NO_ITEMS, _NO_ITEMS, 0)
    rows = _item_rows(ledger, history.items, "history", fallback)
    is_known, is_interest = rows >= 0, history.are_interests(ledger.target)
    is_used, unknown = is_known & is_interest, len(rows) - int(is_known.sum())
    refused = np.unique(rows[is_known & ~is_interest]) if history.kinds else _NO_ITEMS
    return KnownHistory(history.take(is_used), rows[is_used], refused, unknown)


def ranker_for(snapshot: Snapshot, horizon: str | None, has_session: bool) -> Ranker:
    """The model for a horizon. A session's is the next event, unless the request names another."""
    if horizon is None and not has_session:
        return snapshot.ranker
    return snapshot.ranker.for_horizon(
        NEXT if horizon is None else _HORIZON.validate("horizon", horizon)
    )


def rows_of(known: IdMap, ids: Ids, field: str, fallback: Fallback = Fallback.NONE) -> NDArray:
    """The row of each id. With a fallback, an unknown one has -1."""
    rows = known.find(ids)
    if fallback is Fallback.NONE and len(rows) and rows.min() < 0:
        name, side = ids[np.argmin(rows)], "user" if field == "user" else "item"
        raise UnknownId(f"the model does not know the {side} {name!r}", field, name)
    return rows


def _for_one_user(
    snapshot: Snapshot, request: Request, count: int, selection: Selection
) -> ItemLists | None:
    """A short way for the commonest request: one known user, with no session. Else None."""
    name, _, include_seen, _, _, history, candidates, _, horizon = request
    if type(name) is not str or history is not None or candidates is not None:
        return None
    ledger, ranker = snapshot.history.ledger, ranker_for(snapshot, horizon, False)
    if (user := ledger.users.get(name)) < 0 or ledger.has_only_said_no(user):
        return None
    seen = ledger.seen.row(user)[0]
    if selection.is_everything:
        ranking = ranker.quick_top_items(user, None if include_seen else seen, count)
        if ranking:
            return ItemLists(*ranking)
    row = ledger.row_of(seen)

    def search(_: slice, count: int, among: Filter) -> Ranking:
        return ranker.top_items([user], row, count, include_seen, among)

    return ItemLists(*selection.best(search, 1, count))


def _item_rows(ledger: Ledger, ids: Ids, field: str, fallback: Fallback) -> NDArray[np.int32]:
    """The row of each item, or -1 for one that the fallback lets a request skip."""
    fallback = fallback if fallback is Fallback.BEST_SELLERS else Fallback.NONE
    return rows_of(ledger.items, ids, field, fallback).astype(np.int32) if len(ids) else _NO_ITEMS


def _for_users(
    snapshot: Snapshot,
    request: Request,
    names: Ids | None,
    users: NDArray,
    count: int,
    selection: Selection,
) -> ItemLists:
    ledger, is_unknown = snapshot.ledger, users < 0
    known, ranker = users[~is_unknown], ranker_for(snapshot, request.horizon, False)

    def search(part: slice, count: int, among: Filter) -> Ranking:
        seen = ledger.seen_by(known[part])
        return ranker.top_items(known[part], seen, count, request.include_seen, among)

    ranking = selection.best(search, len(known), count)
    lists = _with_fallback(snapshot, request, ranking, is_unknown, selection)
    if not ledger.has_refusals:
        return lists
    # Those who have only said no get best-sellers too, but not what they have had.
    has_said_no = np.zeros(len(users), bool)
    if not snapshot.ranker.capabilities.uses_events:  # such a model has trends of its own
        has_said_no[~is_unknown] = ledger.have_only_said_no(known)
    if names is not None and is_unknown.any():
        has_said_no[is_unknown] = ledger.withheld.users.find(names[is_unknown]) >= 0
    for place in np.flatnonzero(has_said_no).tolist():
        seen = _seen_by(ledger, names, users, place)
        unseen = selection if request.include_seen else selection.without(seen)
        fallback = request.fallback if is_unknown[place] else Fallback.BEST_SELLERS
        lists.ids[place], lists.scores[place] = _fallback_list(snapshot, fallback, count, unseen)
    return lists


def _after_session(
    snapshot: Snapshot,
    request: Request,
    names: Ids | None,
    users: NDArray,
    items: NDArray[np.int32],
    count: int,
    selection: Selection,
) -> Ranking:
    ledger, include_seen = snapshot.ledger, request.include_seen
    ranker = ranker_for(snapshot, request.horizon, True)
    if not ranker.capabilities.folds_in:
        raise BadField("history", f"{snapshot.model_name} can't recommend from a history; RIR can")

    def one_list(place: int, user: int) -> Ranking:
        session, unseen = session_of(ledger, user, request.history, items), selection
        if not include_seen:
            unseen = unseen.without(np.union1d(_seen_by(ledger, names, users, place), items))
        return unseen.best(
            lambda _, count, among: ranker.top_items_after(session, count, include_seen, among),
            1,
            count,
        )

    rankings = [one_list(place, user) for place, user in enumerate(users.tolist())]
    if len(rankings) == 1:
        return rankings[0]
    nothing = np.empty((0, count), np.int32), np.empty((0, count), np.float32)
    ids, scores = map(np.concatenate, zip(nothing, *rankings, strict=True))
    return ids, scores


def _seen_by(ledger: Ledger, names: Ids | None, users: NDArray, place: int) -> NDArray:
    """The items that one of the request's users has had, who need not be a user of the model."""
    if names is None:
        return _NO_ITEMS
    user = int(users[place])
    return ledger.seen.row(user)[0] if user >= 0 else ledger.withheld_from(names[place])


def _similar(
    snapshot: Snapshot, request: Request, ids: Ids, count: int, selection: Selection
) -> ItemLists:
    rows = rows_of(snapshot.items, ids, "item", request.fallback)
    known = rows[rows >= 0]

    def search(part: slice, count: int, among: Filter) -> Ranking:
        items, most = known[part], len(snapshot.items if among.allowed is None else among.allowed)
        ids, scores = snapshot.ranker.nearest_items(items, min(count + 1, most), among)
        is_itself = ids == items[:, None]
        ids[is_itself] = -1
        order = is_itself.argsort(kind="stable")[:, :count]
        return np.take_along_axis(ids, order, 1), np.take_along_axis(scores, order, 1)

    ranking = selection.best(search, len(known), count)
    lists = _with_fallback(snapshot, request, ranking, rows < 0, selection)
    return lists._replace(skipped=len(rows) - len(known))


def _with_fallback(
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
    ids[is_unknown], scores[is_unknown] = _fallback_list(
        snapshot, request.fallback, count, selection
    )
    return ItemLists(ids, scores, is_unknown)


def _fallback_list(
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
