"""The one function that answers a request for lists of items."""

import numpy as np
from numpy.typing import NDArray

from ..data.id_map import Ids
from ..hybrid.heads import HORIZONS, NEXT
from ..rules.rule import BadField
from ..rules.searching import stacked
from ..rules.selection import Selection
from ..search.index import Filter, Ranking
from ..settings import whole
from .fallbacks import fallback_list, with_fallback
from .lookup import NO_ITEMS, Visit, item_rows, ranker_for, rows_of, seen_by
from .personal import PersonalList
from .request import Fallback, ItemLists, Request
from .sessions import session_of
from .similar import similar_lists
from .snapshot import Snapshot

COUNT = whole(1)


def answer(snapshot: Snapshot, request: Request) -> ItemLists:
    """Looks up the request's ids, and ranks the items that its rules leave."""
    ledger, catalogue, count = snapshot.ledger, snapshot.catalogue, request.n
    if not (type(count) is int and count > 0):
        count = len(ledger.counts) if count is None else COUNT.validate("n", count)
    count, skipped = min(count, len(ledger.counts)), 0
    selection = catalogue.selection(request.rules)
    if selection.is_everything and (lists := _for_one_session(snapshot, request, count)):
        return lists
    if request.just_had is not None:
        selection = selection.without(request.just_had)
    if lists := _for_one_user(snapshot, request, count, selection):
        return lists
    if request.candidates is not None:
        rows = item_rows(ledger, request.candidates, "candidates", request.fallback)
        candidates, skipped = rows[rows >= 0], int((rows < 0).sum())
        selection, count = selection.within(np.unique(candidates)), min(count, len(candidates) or 1)
    if request.similar_to is not None:
        return similar_lists(snapshot, request, request.similar_to, count, selection)

    names = (
        request.users if not isinstance(request.users, str) else np.array([request.users], object)
    )
    users = (
        np.array([-1]) if names is None else rows_of(ledger.users, names, "user", request.fallback)
    )
    visit = Visit.from_request(ledger, request)
    check_person(request, visit)
    if visit.is_empty and request.cart is None and not (request.only_seen or request.is_control):
        selection = selection if request.include_seen else selection.without(visit.refused)
        lists = _for_users(snapshot, request, names, users, count, selection)
    else:
        lists = _one_by_one(snapshot, request, visit, names, users, count, selection)
    return lists._replace(skipped=skipped + visit.unknown)


def check_person(request: Request, visit: Visit) -> None:
    """Refuses a request that says too little of whose list it is, or two things at once."""
    if request.cart is not None and request.horizon is not None:
        raise BadField("horizon", "a cart's list predicts the rest of its order; give no horizon")
    if request.users is not None:
        return
    if request.only_seen:
        raise BadField("only_seen", "it lists what a user has had, and there is no user")
    if visit.is_empty and request.fallback is Fallback.NONE and not len(visit.refused):
        field = "history" if request.cart is None else "cart"
        raise BadField(field, f"the {field} is empty, and there is no user")


def _for_one_user(
    snapshot: Snapshot, request: Request, count: int, selection: Selection
) -> ItemLists | None:
    """A short way for the commonest request: one known user, with no session. Else None."""
    name, _, include_seen, _, _, history, candidates, _, horizon, cart, only_seen, *_ = request
    if type(name) is not str or history is not None or candidates is not None:
        return None
    if cart is not None or only_seen or request.is_control:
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


def _for_one_session(snapshot: Snapshot, request: Request, count: int) -> ItemLists | None:
    """A short way for a session with no rules, whose ids are all known. Else None."""
    name, history, horizon = request.users, request.history, request.horizon
    if (history is None and horizon is None) or not (horizon is None or horizon in HORIZONS):
        return None
    if not (request.candidates is request.cart is request.similar_to is None):
        return None
    ledger, user, barred = snapshot.ledger, -1, [NO_ITEMS]
    if request.only_seen or request.is_control or not isinstance(name, str | None):
        return None
    if name is not None:
        if (user := ledger.users.get(name)) < 0:
            return None
        barred = [ledger.seen.row(user)[0]]
    rows = [*map(ledger.items.get, history.items.tolist())] if history else []
    if min(rows, default=0) < 0 or (history and history.may_say_no):
        return None
    if not rows and (user < 0 or horizon is None or ledger.has_only_said_no(user)):
        return None
    session = session_of(ledger, user, history, np.array(rows, np.int32))
    barred += [session.items, NO_ITEMS if request.just_had is None else request.just_had]
    every = None if request.include_seen else np.concatenate(barred, dtype=np.int32)
    ranking = snapshot.ranker.quick_top_items_after(session, every, count, horizon or NEXT)
    return ranking and ItemLists(*ranking)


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
    lists = with_fallback(snapshot, request, ranking, is_unknown, selection)
    if not ledger.has_refusals:
        return lists
    # Those who have only said no get best-sellers too, but not what they have had.
    has_said_no = np.zeros(len(users), bool)
    if not snapshot.ranker.capabilities.uses_events:  # such a model has trends of its own
        has_said_no[~is_unknown] = ledger.have_only_said_no(known)
    if names is not None and is_unknown.any():
        has_said_no[is_unknown] = ledger.withheld.users.find(names[is_unknown]) >= 0
    for place in np.flatnonzero(has_said_no).tolist():
        seen = seen_by(ledger, None if names is None else names[place], users[place])
        unseen = selection if request.include_seen else selection.without(seen)
        fallback = request.fallback if is_unknown[place] else Fallback.BEST_SELLERS
        lists.ids[place], lists.scores[place] = fallback_list(snapshot, fallback, count, unseen)
    return lists


def _one_by_one(
    snapshot: Snapshot,
    request: Request,
    visit: Visit,
    names: Ids | None,
    users: NDArray,
    count: int,
    selection: Selection,
) -> ItemLists:
    """The lists that each need a search of their own."""
    is_fallback = (users < 0) & (visit.is_empty and not request.only_seen) | request.is_control

    def one_list(place: int, user: int) -> Ranking:
        personal = PersonalList(
            snapshot, request, visit, None if names is None else names[place], user
        )
        if is_fallback[place]:
            return fallback_list(snapshot, request.fallback, count, personal.narrowed(selection))
        return personal.narrowed(selection).best(personal.search, 1, count)

    ranking = stacked([one_list(place, user) for place, user in enumerate(users.tolist())], count)
    return ItemLists(*ranking, is_fallback if is_fallback.any() else None)
