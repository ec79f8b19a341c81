"""What each route says, as plain values."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .. import limits
from ..data.item_table import is_vector
from ..data.spelling import as_ids
from ..recommender.answering import answer, rows_of
from ..recommender.queries import contributions
from ..recommender.request import BEST_SELLERS, MODEL, Fallback, Request
from ..recommender.snapshot import Snapshot
from ..rules.options import BadRule, Rules
from . import messages

Answer = dict[str, Any]


def recommend(snapshot: Snapshot, asked: messages.Recommend) -> Answer:
    if asked.user is None and asked.history is None:
        raise BadRule("user", "give user, history or both")
    history = np.array(asked.history, object) if asked.history else None
    request = Request(asked.user, asked.n, asked.include_seen, *_options(asked), history)
    return _listed(snapshot, request, asked.columns)


def rank(snapshot: Snapshot, asked: messages.Rank) -> Answer:
    request = Request(asked.user, None, True, *_options(asked), candidates=as_ids(asked.candidates))
    return _listed(snapshot, request, asked.columns)


def similar(snapshot: Snapshot, asked: messages.Similar) -> Answer:
    request = Request(None, asked.n, False, *_options(asked), similar_to=as_ids(asked.item))
    return _listed(snapshot, request, asked.columns)


def explain(snapshot: Snapshot, asked: messages.Explain) -> Answer:
    shares = contributions(snapshot, asked.user, asked.item, asked.include_seen)
    signals: dict[str, float] = {}
    for signal, _, contribution in shares:
        signals[signal] = signals.get(signal, 0.0) + contribution
    shown = shares[: asked.n]
    rows = [
        {
            "signal": signal,
            "item": None if source < 0 else snapshot.items.ids[source],
            "contribution": part,
        }
        for signal, source, part in shown
    ]
    sources = np.array([share.item for share in shown if share.item >= 0], np.int32)
    _describe(snapshot, [row for row in rows if row["item"] is not None], sources, asked.columns)
    return {"score": sum(signals.values()), "signals": signals, "items": rows}


def history(snapshot: Snapshot, asked: messages.History) -> Answer:
    user = rows_of(snapshot.users, as_ids(asked.user), "user").item()
    items, values = snapshot.ledger.liked_by(user)
    order = np.argsort(-values, kind="stable")
    if (latest := snapshot.ranker.latest_items(user)) is not None:
        order = np.searchsorted(items, latest[np.isin(latest, items)])
    order = order[: asked.n]
    pairs = zip(snapshot.items.ids[items[order]], values[order].tolist(), strict=True)
    rows = [{"item": item, "value": value} for item, value in pairs]
    return {"items": _describe(snapshot, rows, items[order], asked.columns), "total": len(items)}


def search(snapshot: Snapshot, asked: messages.Search) -> Answer:
    known = snapshot.users if asked.side == "user" else snapshot.items
    found = known.containing(asked.text)
    if asked.side == "item":
        found |= snapshot.catalogue.containing(asked.text)
    exact = known.get(asked.text)
    places = np.flatnonzero(found)[: asked.n]
    places = places if exact < 0 else np.append(exact, places[places != exact])[: asked.n]
    rows = [{"id": name} for name in known.names(places)]
    return {
        "matches": _describe(snapshot, rows, places, asked.columns)
        if asked.side == "item"
        else rows
    }


def facts(snapshot: Snapshot) -> Answer:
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


def _options(asked: messages.Ruled) -> tuple[Fallback, Rules | None]:
    """The fallback and the rules of a request for a list."""
    fallback = Fallback.BEST_SELLERS if asked.fallback else Fallback.NONE
    if asked.allow is None and not (asked.deny or asked.where or asked.cap):
        return fallback, None
    for condition in (asked.where or {}).values():
        if isinstance(condition, list) and len(condition) > limits.REQUEST_IDS:
            raise BadRule("where", f"a list may have at most {limits.REQUEST_IDS:,} values")
    return fallback, Rules(allow=asked.allow, deny=asked.deny, where=asked.where, cap=asked.cap)


def _listed(snapshot: Snapshot, request: Request, columns: list[str] | None) -> Answer:
    lists = answer(snapshot, request)
    items, scores = lists.first()
    pairs = zip(snapshot.items.ids.take(items).tolist(), scores.tolist(), strict=True)
    rows = _describe(
        snapshot, [{"item": item, "score": score} for item, score in pairs], items, columns
    )
    source = MODEL if lists.is_fallback is None else BEST_SELLERS
    return {"items": rows, "source": source, "skipped": lists.skipped}


def _describe(
    snapshot: Snapshot, rows: list[Any], items: NDArray, names: list[str] | None
) -> list[Any]:
    for name, cells in snapshot.catalogue.cells(names, items).items():
        for row, cell in zip(rows, cells.to_pylist(), strict=True):
            row.setdefault("columns", {})[name] = cell
    return rows
