"""What a model can tell besides its lists: a user's items, matching ids, and cells."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.spelling import as_ids
from ..models.space import Side
from .lookup import rows_of
from .snapshot import Snapshot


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
