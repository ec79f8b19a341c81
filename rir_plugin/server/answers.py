"""What each route says, as plain values."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .. import limits
from ..data.id_map import IdMap
from ..data.item_table import is_vector
from ..data.spelling import as_ids
from ..hybrid.access import latest_items
from ..hybrid.model import HybridRIR
from ..recommender import lists
from ..recommender.fitted import Fitted
from ..rules.options import BadRule, Rules
from ..rules.selection import Selection
from . import messages

Answer = dict[str, Any]
_NOTHING = as_ids([])


class Unknown(BadRule):
    pass


def recommend(now: Fitted, asked: messages.Recommend) -> Answer:
    if asked.user is None and asked.history is None:
        raise BadRule("user", "give user, history or both")
    history = np.array(asked.history, object) if asked.history else _NOTHING
    if len(history) and not hasattr(now.model, "partial_fit_users"):
        raise BadRule("history", f"{type(now.model).__name__} can't recommend from one")
    if not asked.fallback:
        if asked.user is None and not len(history):
            raise BadRule("history", "it is empty")
        _require_known(now, asked.user, "history", history)
    count, among = min(asked.n, len(now.items)), _selection(now, asked)
    found = lists.for_one(
        now, asked.user, history, count, asked.include_seen, among, asked.fallback
    )
    return _listed(now, found, asked.columns)


def rank(now: Fitted, asked: messages.Rank) -> Answer:
    candidates = as_ids(asked.candidates)
    if not asked.fallback:
        _require_known(now, asked.user, "candidates", candidates)
    found = lists.ranked(now, asked.user, candidates, _selection(now, asked), asked.fallback)
    return _listed(now, found, asked.columns)


def similar(now: Fitted, asked: messages.Similar) -> Answer:
    count, among = min(asked.n, len(now.items)), _selection(now, asked)
    if asked.fallback and now.items.get(asked.item) < 0:
        ranking = lists.in_order(*now.best_sellers, count, among)
        return _listed(now, lists.Listing.of(ranking, lists.BEST_SELLERS, 1), asked.columns)
    item = np.array([_row(now.items, asked.item, "item")])
    return _listed(now, lists.Listing.of(lists.similar(now, item, count, among)), asked.columns)


def explain(now: Fitted, asked: messages.Explain) -> Answer:
    user, item = _row(now.users, asked.user, "user"), _row(now.items, asked.item, "item")
    if not hasattr(now.model, "explain"):
        raise BadRule("model", f"{type(now.model).__name__} can't explain a score")
    shares = lists.shares(now, user, item, asked.include_seen)
    signals: dict[str, float] = {}
    for signal, _, contribution in shares:
        signals[signal] = signals.get(signal, 0.0) + contribution
    shown = shares[: asked.n]
    rows = [
        {
            "signal": signal,
            "item": None if source < 0 else now.items.ids[source],
            "contribution": part,
        }
        for signal, source, part in shown
    ]
    sources = np.array([share.item for share in shown if share.item >= 0], np.int32)
    _describe(now, [row for row in rows if row["item"] is not None], sources, asked.columns)
    return {"score": sum(signals.values()), "signals": signals, "items": rows}


def history(now: Fitted, asked: messages.History) -> Answer:
    user = _row(now.users, asked.user, "user")
    items, values = now.ledger.liked_by(user)
    order = np.argsort(-values, kind="stable")
    if isinstance(now.model, HybridRIR):
        latest = latest_items(now.model, user)
        order = np.searchsorted(items, latest[np.isin(latest, items)])
    order = order[: asked.n]
    pairs = zip(now.items.ids[items[order]], values[order].tolist(), strict=True)
    rows = [{"item": item, "value": value} for item, value in pairs]
    return {"items": _describe(now, rows, items[order], asked.columns), "total": len(items)}


def search(now: Fitted, asked: messages.Search) -> Answer:
    known = now.users if asked.side == "user" else now.items
    found = known.containing(asked.text)
    if asked.side == "item":
        found |= now.catalogue.containing(asked.text)
    exact = known.get(asked.text)
    places = np.flatnonzero(found)[: asked.n]
    places = places if exact < 0 else np.append(exact, places[places != exact])[: asked.n]
    rows = [{"id": name} for name in known.names(places)]
    return {
        "matches": _describe(now, rows, places, asked.columns) if asked.side == "item" else rows
    }


def facts(now: Fitted) -> Answer:
    columns = now.table.columns if now.table else {}
    return {
        "model": type(now.model).__name__,
        "users": len(now.users),
        "items": len(now.items),
        "columns": {
            name: "text" if cells.type == pa.string() else "vector" if is_vector(cells) else "other"
            for name, cells in columns.items()
        },
        "explains": hasattr(now.model, "explain"),
    }


def _selection(now: Fitted, asked: messages.Ruled) -> Selection:
    if asked.allow is None and not (asked.deny or asked.where or asked.cap):
        return now.catalogue.on_offer
    for condition in (asked.where or {}).values():
        if isinstance(condition, list) and len(condition) > limits.REQUEST_IDS:
            raise BadRule("where", f"a list may have at most {limits.REQUEST_IDS:,} values")
    rules = Rules(allow=asked.allow, deny=asked.deny, where=asked.where, cap=asked.cap)
    return now.catalogue.selection(rules)


def _row(known: IdMap, name: str, field: str) -> int:
    if (row := known.get(name)) < 0:
        raise Unknown(field, f"the model does not know {name[:80]!r}")
    return row


def _require_known(now: Fitted, user: str | None, field: str, items: NDArray) -> None:
    if user is not None:
        _row(now.users, user, "user")
    for item in items:
        _row(now.items, item, field)


def _listed(now: Fitted, found: lists.Listing, columns: list[str] | None) -> Answer:
    pairs = zip(now.items.ids.take(found.ids).tolist(), found.scores.tolist(), strict=True)
    rows = [{"item": item, "score": score} for item, score in pairs]
    _describe(now, rows, found.ids, columns)
    return {"items": rows, "source": found.source, "skipped": found.skipped}


def _describe(now: Fitted, rows: list[Any], items: NDArray, names: list[str] | None) -> list[Any]:
    for name, cells in now.catalogue.cells(names, items).items():
        for row, cell in zip(rows, cells.to_pylist(), strict=True):
            row.setdefault("columns", {})[name] = cell
    return rows
