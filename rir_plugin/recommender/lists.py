"""A fitted model's lists under rules, as arrays of its own numbers."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ..data.id_map import Ids
from ..hybrid.access import explained
from ..hybrid.explain import Share
from ..hybrid.model import HybridRIR
from ..models.base import Model
from ..rules.selection import Selection
from ..search.index import Ranking
from .fitted import Fitted, require

MODEL, BEST_SELLERS = "model", "best-sellers"


class Listing(NamedTuple):
    """One list, and where it comes from."""

    ids: NDArray[np.int32]
    scores: NDArray
    source: str = MODEL
    skipped: int = 0  # unknown items in the request

    @classmethod
    def of(cls, ranking: Ranking, source: str = MODEL, skipped: int = 0) -> "Listing":
        ids, scores = ranking[0][0], ranking[1][0]
        return cls(ids[ids >= 0], scores[ids >= 0], source, skipped)


def for_users(now: Fitted, users: NDArray, count: int, repeats: bool, among: Selection) -> Ranking:
    def search(part: slice, count: int, only: NDArray | None, without: NDArray | None) -> Ranking:
        seen = _own(now.model, now.ledger.seen_by(users[part]))
        return now.model.recommend(users[part], seen, count, not repeats, without, items=only)

    ids, scores = among.best(search, len(users), count)
    for place in without_taste(now, users):
        unseen = among if repeats else among.without(now.ledger.seen.row(users[place])[0])
        ids[place], scores[place] = in_order(*now.best_sellers, count, unseen)
    return ids, scores


def without_taste(now: Fitted, users: NDArray) -> list[int]:
    """The places of those who have only said no. Their factors rank nothing, but a hybrid can."""
    if isinstance(now.model, HybridRIR) or not now.ledger.has_refusals:
        return []
    empty = np.flatnonzero(now.ledger.matrix(users).getnnz(axis=1) == 0) if len(users) > 1 else None
    places = range(len(users)) if empty is None else empty.tolist()
    return [place for place in places if now.ledger.has_only_said_no(int(users[place]))]


def for_one(
    now: Fitted,
    user: str | None,
    history: Ids,
    count: int,
    repeats: bool,
    among: Selection,
    fallback: bool,
) -> Listing:
    """For a user, a visitor's history, or a user with the history of this visit."""
    row = -1
    if user is not None:
        row = now.users.get(user) if fallback else now.users.row_of(user, "user")
    items, skipped = known_items(now, history, fallback)
    if row >= 0 and not len(items):
        return Listing.of(for_users(now, np.array([row]), count, repeats, among), MODEL, skipped)
    if not (fallback or len(items)):
        raise ValueError("the history is empty")
    if user is not None and not repeats:
        seen = now.ledger.seen.row(row)[0] if row >= 0 else now.ledger.withheld_from(user)
        among = among.without(seen)
    if not len(items):
        return Listing.of(in_order(*now.best_sellers, count, among), BEST_SELLERS, skipped)
    require(now.model, "partial_fit_users", "recommend from a history")
    model, had = now.model, _row_after(now, row, items)
    # The row also has what the user has only looked at, which a list may hold.
    filters_by_row = not repeats and now.ledger.target is None
    if not (repeats or filters_by_row):
        among = among.without(np.unique(items))

    def search(_: slice, count: int, only: NDArray | None, without: NDArray | None) -> Ranking:
        if not isinstance(model, HybridRIR):
            return model.recommend(
                [0], _own(model, had), count, filters_by_row, without, True, only
            )
        ids, scores = model.recommend_after(
            items,
            count,
            repeats,
            userid=row if row >= 0 else None,
            user_items=had,
            filter_items=without,
            items=only,
            seen=None if filters_by_row else items,
        )
        return ids[None], scores[None]

    return Listing.of(among.best(search, 1, count), MODEL, skipped)


def ranked(now: Fitted, user: str, candidates: Ids, among: Selection, fallback: bool) -> Listing:
    items, skipped = known_items(now, candidates, fallback)
    among, count = among.within(np.unique(items)), max(len(items), 1)
    found = for_one(now, user, candidates[:0], count, True, among, fallback)
    return found._replace(skipped=skipped)


def known_items(now: Fitted, ids: Ids, lenient: bool) -> tuple[NDArray, int]:
    """And how many others were skipped."""
    if not len(ids):
        return np.empty(0, np.int32), 0
    rows = now.items.find(ids) if lenient else now.items.rows_of(ids, "item")
    return rows[rows >= 0].astype(np.int32), int((rows < 0).sum())


def _row_after(now: Fitted, user: int, items: NDArray) -> csr_matrix:
    """Each event has a typical value."""
    ledger = now.ledger
    earlier, values = ledger.liked_by(user) if user >= 0 else (items[:0], items[:0])
    every, places = np.unique(np.concatenate([earlier, items]), return_inverse=True)
    totals = np.zeros(len(every))
    totals[places[: len(earlier)]] = values
    if (ledger.origin or {}).get("repeats") == "latest":
        totals[places[len(earlier) :]] = ledger.typical
    else:
        np.add.at(totals, places[len(earlier) :], ledger.typical)
    return ledger.row_of(every.astype(np.int32), totals)


def in_order(order: NDArray[np.int32], scores: NDArray, count: int, among: Selection) -> Ranking:
    """One list, from all items in order and each one's score."""

    def search(_: slice, count: int, only: NDArray | None, without: NDArray | None) -> Ranking:
        if only is not None:
            ids = order[among.holding(only).take(order)]
        else:
            ids = order[: count + (0 if without is None else len(without))]
            ids = ids if without is None else ids[~among.holding(without).take(ids)]
        return ids[None, :count].copy(), scores[ids[None, :count]]

    return among.best(search, 1, count)


def similar(now: Fitted, items: NDArray, count: int, among: Selection) -> Ranking:
    def search(part: slice, count: int, only: NDArray | None, without: NDArray | None) -> Ranking:
        own, most = items[part], len(now.items) if only is None else len(only)
        ids, scores = now.model.similar_items(
            own, min(count + 1, most), filter_items=without, items=only
        )
        is_own = ids == own[:, None]
        ids[is_own] = -1
        rows, order = np.arange(len(own))[:, None], is_own.argsort(kind="stable")[:, :count]
        return ids[rows, order], scores[rows, order]

    if not isinstance(now.model, Model) and (among.caps or among.denied is not None):
        among = among.within(np.arange(len(now.items), dtype=np.int32))  # implicit lists the rest
    return among.best(search, len(items), count)


def shares(now: Fitted, user: int, item: int, repeats: bool) -> list[Share]:
    """They add up to the score, and the largest is first."""
    row = now.ledger.matrix(np.array([user]))
    if isinstance(now.model, HybridRIR):
        return explained(now.model, user, row, item, repeats)
    best = now.model.explain(0, row, item, N=max(row.nnz, 1))[1]
    return [Share("taste", int(source), float(share)) for source, share in best]


def _own(model: object, rows: csr_matrix) -> csr_matrix:
    """With `items`, implicit changes the rows that it is given."""
    return rows if isinstance(model, Model) else rows.copy()
