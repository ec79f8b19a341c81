"""Turns each route's message into a call of the Recommender, and its result into plain values."""

from typing import Any

import numpy as np
import pyarrow as pa

from .. import limits
from ..data.item_table import is_vector
from ..data.spelling import as_ids
from ..recommender import Recommender, inspecting
from ..recommender.recommender import snapshot_of
from ..recommender.request import Fallback, ItemList, Request
from ..recommender.sessions import SessionHistory
from ..rules.arguments import RULES, Rules, checked_rules
from ..rules.rule import BadField
from . import messages

Answer = dict[str, Any]
_FEW_ITEMS = 10_000  # for which even the first request that reads a column takes milliseconds


def is_quick(recommender: Recommender, message: Any) -> bool:
    """Whether the answer surely takes no more than a few milliseconds."""
    if type(message) is messages.Recommend and RULES.keys().isdisjoint(message.model_fields_set):
        # A time in text may need pandas, which takes milliseconds for each spelling.
        return message.n <= 100 and not _has_written_times(message)
    is_list = isinstance(message, messages.ForList)
    is_small = len(snapshot_of(recommender).items) <= _FEW_ITEMS
    return is_list and is_small and not _has_written_times(message)


def _has_written_times(message: Any) -> bool:
    events = getattr(message, "history", None) or ()
    return any(type(event) is dict and type(event["time"]) is str for event in events)


def recommend(recommender: Recommender, message: messages.Recommend) -> Answer:
    asked = message.user, message.n, message.include_seen, *_options(message), _history(message)
    return _listed(recommender.answer(Request(*asked, horizon=message.horizon)))


def rank(recommender: Recommender, message: messages.Rank) -> Answer:
    asked = message.user, None, True, *_options(message), _history(message)
    request = Request(*asked, candidates=as_ids(message.candidates), horizon=message.horizon)
    return _listed(recommender.answer(request))


def similar(recommender: Recommender, message: messages.Similar) -> Answer:
    request = Request(None, message.n, False, *_options(message), similar_to=as_ids(message.item))
    return _listed(recommender.answer(request))


def explain(recommender: Recommender, message: messages.Explain) -> Answer:
    snapshot = snapshot_of(recommender)
    asked = message.user, message.n, message.include_seen, Fallback.NONE, None, _history(message)
    request = Request(*asked, horizon=message.horizon)
    if request.history:  # its unknown items are skipped, as they are for a list
        request = request._replace(fallback=Fallback.BEST_SELLERS)
    parts = inspecting.contributions(snapshot, request, message.item)
    signals: dict[str, float] = {}
    for signal, _, contribution in parts:
        signals[signal] = signals.get(signal, 0.0) + contribution
    shown, ids = parts[: message.n], snapshot.items.ids
    rows = [part._asdict() | {"item": None if part.item < 0 else ids[part.item]} for part in shown]
    sources = np.array([part.item for part in shown if part.item >= 0], np.int32)
    cells = inspecting.cells_of(snapshot, message.columns, sources)
    _with_cells([row for row in rows if row["item"] is not None], cells)
    return {"score": sum(signals.values()), "signals": signals, "items": rows}


def history(recommender: Recommender, message: messages.History) -> Answer:
    snapshot = snapshot_of(recommender)
    items, values = inspecting.items_of(snapshot, message.user)
    shown = items[: message.n]
    pairs = zip(snapshot.items.ids[shown], values[: message.n].tolist(), strict=True)
    rows = [{"item": item, "value": value} for item, value in pairs]
    cells = inspecting.cells_of(snapshot, message.columns, shown)
    return {"items": _with_cells(rows, cells), "total": len(items)}


def search(recommender: Recommender, message: messages.Search) -> Answer:
    snapshot = snapshot_of(recommender)
    rows = inspecting.rows_with_text(snapshot, message.side, message.text, message.n)
    if message.side == "user":
        return {"matches": [{"id": name} for name in snapshot.users.names(rows)]}
    matches = [{"id": name} for name in snapshot.items.names(rows)]
    return {"matches": _with_cells(matches, inspecting.cells_of(snapshot, message.columns, rows))}


def facts(recommender: Recommender) -> Answer:
    snapshot = snapshot_of(recommender)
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
    }


def _history(message: Any) -> SessionHistory | None:
    if message.user is None and message.history is None:
        raise BadField("user", "give user, history or both")
    return SessionHistory.from_argument(message.history) if message.history else None


def _options(message: messages.ForList) -> tuple[Fallback, Rules | None]:
    """The fallback and the checked rules of a request for a list."""
    fallback = Fallback.BEST_SELLERS if message.fallback else Fallback.NONE
    if not (names := RULES.keys() & message.model_fields_set):
        return fallback, None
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
    return fallback, rules


def _listed(listed: ItemList) -> Answer:
    pairs = zip(listed.items, listed.scores, strict=True)
    rows = _with_cells([{"item": item, "score": score} for item, score in pairs], listed.columns)
    return {"items": rows, "source": listed.source, "skipped": listed.skipped}


def _with_cells(rows: list[Any], columns: dict[str, list[Any]]) -> list[Any]:
    """Adds each row's cells to it, in place."""
    for name, cells in columns.items():
        for row, cell in zip(rows, cells, strict=True):
            row.setdefault("columns", {})[name] = cell
    return rows
