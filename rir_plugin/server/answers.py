"""Turns each route's message into a call of the model, and its result into plain values."""

from typing import Any

import numpy as np
import pyarrow as pa

from .. import limits
from ..data.id_map import Ids
from ..data.item_table import is_vector
from ..data.spelling import as_ids
from ..recommender import inspecting
from ..recommender.explaining import explanation
from ..recommender.request import Fallback, ItemList, Request
from ..recommender.sessions import SessionHistory
from ..rules.arguments import RULES, Rules, checked_rules
from ..rules.rule import BadField
from ..rules.stored import ALWAYS
from . import messages
from .served import Served

Answer = dict[str, Any]
_FEW_ITEMS = 10_000  # for which even the first request that reads a column takes milliseconds


def is_quick(served: Served, message: Any) -> bool:
    """Whether the answer surely takes no more than a few milliseconds."""
    if not isinstance(message, messages.ForList) or getattr(message, "only_seen", False):
        return False
    # A time in text may need pandas, which takes milliseconds for each spelling.
    if _has_written_times(message):
        return False
    snapshot = served.snapshot
    has_rules = snapshot.rules or not RULES.keys().isdisjoint(message.model_fields_set)
    if type(message) is messages.Recommend and not has_rules:
        return message.n <= 100
    return len(snapshot.items) <= _FEW_ITEMS


def is_private(message: Any) -> bool:
    """Whether the answer is a customer's purchases, though its route is open."""
    return getattr(message, "only_seen", False)


def _has_written_times(message: Any) -> bool:
    events = getattr(message, "history", None) or ()
    return any(type(event) is dict and type(event["time"]) is str for event in events)


def recommend(served: Served, message: messages.Recommend) -> Answer:
    served = served.settled(message.user) if message.only_seen else served
    return _listed(*served.listed(_of_person(message, _fallback(message)), message.user))


def rank(served: Served, message: messages.Rank) -> Answer:
    asked = message.user, None, True, _fallback(message), _rules(message), _history(message)
    request = Request(*asked, as_ids(message.candidates), None, message.horizon, _cart(message))
    return _listed(*served.listed(request, message.user))


def similar(served: Served, message: messages.Similar) -> Answer:
    asked = None, message.n, False, _fallback(message), _rules(message)
    request = Request(*asked, together=message.together, same=message.same)
    return _listed(*served.listed(request._replace(similar_to=as_ids(message.item)), message.user))


def explain(served: Served, message: messages.Explain) -> Answer:
    served = served.settled(message.user)
    snapshot = served.snapshot
    # The unknown items of a history or a cart are skipped, as they are for a list.
    request = served.in_session(_of_person(message, Fallback.BEST_SELLERS))
    parts, effects = explanation(snapshot, request, message.item)
    signals: dict[str, float] = {}
    for signal, _, contribution in parts:
        signals[signal] = signals.get(signal, 0.0) + contribution
    shown, ids = parts[: message.n], snapshot.items.ids
    rows = [part._asdict() | {"item": None if part.item < 0 else ids[part.item]} for part in shown]
    sources = np.array([part.item for part in shown if part.item >= 0], np.int32)
    cells = inspecting.cells_of(snapshot, snapshot.catalogue.column_names(request.rules), sources)
    _with_cells([row for row in rows if row["item"] is not None], cells)
    return {"score": sum(signals.values()), "signals": signals, "items": rows, "rules": effects}


def history(served: Served, message: messages.History) -> Answer:
    snapshot = served.settled(message.user).snapshot
    items, values = inspecting.items_of(snapshot, message.user)
    shown = items[: message.n]
    pairs = zip(snapshot.items.ids[shown], values[: message.n].tolist(), strict=True)
    rows = [{"item": item, "value": value} for item, value in pairs]
    cells = inspecting.cells_of(snapshot, message.columns, shown)
    return {"items": _with_cells(rows, cells), "total": len(items)}


def search(served: Served, message: messages.Search) -> Answer:
    snapshot = served.settled(None).snapshot
    rows = inspecting.rows_with_text(snapshot, message.side, message.text, message.n)
    if message.side == "user":
        return {"matches": [{"id": name} for name in snapshot.users.names(rows)]}
    matches = [{"id": name} for name in snapshot.items.names(rows)]
    return {"matches": _with_cells(matches, inspecting.cells_of(snapshot, message.columns, rows))}


def facts(served: Served) -> Answer:
    snapshot = served.snapshot
    columns = snapshot.table.columns if snapshot.table else {}
    return {
        "model": snapshot.model_name,
        "users": len(snapshot.users),
        "items": len(snapshot.items),
        "columns": {
            name: "text" if cells.type == pa.string() else "vector" if is_vector(cells) else "other"
            for name, cells in columns.items()
        },
        "explains": snapshot.ranker.capabilities.explains,
        "scenarios": [name for name in snapshot.rules if name != ALWAYS],
    }


def _of_person(message: messages.Recommend | messages.Explain, fallback: Fallback) -> Request:
    asked = message.user, message.n, message.include_seen, fallback, _rules(message)
    return Request(
        *asked, _history(message), None, None, message.horizon, _cart(message), message.only_seen
    )


def _cart(message: Any) -> Ids | None:
    return None if message.cart is None else as_ids(message.cart)


def _history(message: Any) -> SessionHistory | None:
    if message.user is None and message.history is None and message.cart is None:
        raise BadField("user", "give user, history or cart")
    return SessionHistory.from_argument(message.history) if message.history else None


def _fallback(message: messages.ForList) -> Fallback:
    return Fallback.BEST_SELLERS if message.fallback else Fallback.NONE


def _rules(message: Any) -> Rules | None:
    """The checked rules of a request."""
    if not (names := RULES.keys() & message.model_fields_set):
        return None
    rules: Rules = {}
    for name in filter(names.__contains__, RULES):
        value = getattr(message, name)
        for part in value.values() if isinstance(value, dict) else ():
            if isinstance(part, list) and len(part) > limits.REQUEST_IDS:
                raise BadField(name, f"a list may have at most {limits.REQUEST_IDS:,} values")
        try:
            rules |= checked_rules({name: value})
        except ValueError:
            raise BadField(name, f"it must be {RULES[name].check.expected}") from None
    return rules


def _listed(listed: ItemList, more: Answer) -> Answer:
    pairs = zip(listed.items, listed.scores, strict=True)
    rows = _with_cells([{"item": item, "score": score} for item, score in pairs], listed.columns)
    return {"items": rows, "source": listed.source, "skipped": listed.skipped, **more}


def _with_cells(rows: list[Any], columns: dict[str, list[Any]]) -> list[Any]:
    """Adds each row's cells to it, in place."""
    for name, cells in columns.items():
        for row, cell in zip(rows, cells, strict=True):
            row.setdefault("columns", {})[name] = cell
    return rows
