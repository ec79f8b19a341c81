"""From a request's ids and names to the model's rows, and to the view of it that answers."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..data.id_map import IdMap, Ids
from ..history.ledger import Ledger
from ..hybrid.heads import HORIZONS, NEXT
from ..models.ranker import Ranker
from ..settings import one_of
from .request import Fallback, Request, UnknownId
from .sessions import SessionHistory
from .snapshot import Snapshot

NO_ITEMS = np.empty(0, np.int32)
_HORIZON = one_of(*HORIZONS)


class Visit(NamedTuple):
    """The part of a request's history and cart that a model can use."""

    history: SessionHistory | None = None
    items: NDArray[np.int32] = NO_ITEMS  # the rows of the history's items
    refused: NDArray[np.int32] = NO_ITEMS  # the items that it ends by saying no to, which it lacks
    cart: NDArray[np.int32] = NO_ITEMS  # distinct
    unknown: int = 0  # items that were skipped

    @classmethod
    def from_request(cls, ledger: Ledger, request: Request) -> "Visit":
        visit, history = cls(), request.history
        if history is not None and len(history.items):
            rows = item_rows(ledger, history.items, "history", request.fallback)
            is_known, is_interest = rows >= 0, history.are_interests(ledger.target)
            is_used, unknown = is_known & is_interest, len(rows) - int(is_known.sum())
            refused = (
                np.setdiff1d(rows[is_known], rows[is_used]) if history.may_say_no else NO_ITEMS
            )
            visit = cls(history.take(is_used), rows[is_used], refused, NO_ITEMS, unknown)
        if request.cart is None:
            return visit
        rows = item_rows(ledger, request.cart, "cart", request.fallback)
        cart = np.array([*dict.fromkeys(rows[rows >= 0].tolist())], np.int32)
        return visit._replace(cart=cart, unknown=visit.unknown + int((rows < 0).sum()))

    @property
    def is_empty(self) -> bool:
        return not (len(self.items) or len(self.cart))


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


def item_rows(ledger: Ledger, ids: Ids, field: str, fallback: Fallback) -> NDArray[np.int32]:
    """The row of each item, or -1 for one that the fallback lets a request skip."""
    fallback = fallback if fallback is Fallback.BEST_SELLERS else Fallback.NONE
    return rows_of(ledger.items, ids, field, fallback).astype(np.int32) if len(ids) else NO_ITEMS


def seen_by(ledger: Ledger, name: str | None, user: int) -> NDArray:
    """The items that someone has had, who need not be a user of the model."""
    if name is None:
        return NO_ITEMS
    return ledger.seen.row(user)[0] if user >= 0 else ledger.withheld_from(name)
