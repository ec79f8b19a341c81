"""What a model can tell besides its lists: a score's parts, a user's items, and matching ids."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.spelling import as_ids
from ..models.ranker import Contribution
from ..models.space import Side
from ..rules.rule import BadField
from .answering import known_history, ranker_for, rows_of
from .request import Request
from .sessions import session_of
from .snapshot import Snapshot


def contributions(snapshot: Snapshot, request: Request, item: object) -> list[Contribution]:
    """The parts of an item's score in the request's one list, the largest first."""
    if not snapshot.ranker.capabilities.explains:
        raise BadField("model", f"{snapshot.model_name} can't explain a score; RIR can")
    user = -1
    if request.users is not None:
        user = rows_of(snapshot.users, as_ids(request.users), "user").item()
    column = rows_of(snapshot.items, as_ids(item), "item").item()
    history, items, *_ = known_history(snapshot.ledger, request.history, request.fallback)
    if user < 0 and not len(items):
        raise BadField("user", "give a user, a history with an item of interest, or both")
    ranker = ranker_for(snapshot, request.horizon, len(items) > 0)
    session = session_of(snapshot.ledger, user, history, items)
    return ranker.contributions(session, column, request.include_seen)


def items_of(snapshot: Snapshot, user: str) -> tuple[NDArray, NDArray]:
    """A user's items and values: the latest first if the model has an order, else the largest."""
    row = rows_of(snapshot.users, as_ids(user), "user").item()
    items, values = snapshot.ledger.liked_by(row)
    order = np.argsort(-values, kind="stable")
    if (latest := snapshot.ranker.latest_items(row)) is not None:
        order = np.searchsorted(items, latest[np.isin(latest, items)])
    return items[order], values[order]


def rows_with_text(snapshot: Snapshot, side: Side, text: str, count: int) -> NDArray:
    """The users or items that hold a text in their id or an item's cells, an exact id first."""
    ids = snapshot.users if side == "user" else snapshot.items
    has_text = ids.containing(text)
    if side == "item":
        has_text |= snapshot.catalogue.containing(text)
    rows, exact = np.flatnonzero(has_text)[:count], ids.get(text)
    return rows if exact < 0 else np.append(exact, rows[rows != exact])[:count]


def cells_of(snapshot: Snapshot, names: list[str] | None, items: NDArray) -> dict[str, list[Any]]:
    """The cells of these items in each of the named columns, as plain values."""
    return {
        name: cells.to_pylist() for name, cells in snapshot.catalogue.cells(names, items).items()
    }
