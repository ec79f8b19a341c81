"""Adds later events to interactions, with the result of merging them all at once."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .events import Events
from .id_map import IdMap
from .interactions import Interactions, Pairs, trained_pairs
from .options import Weighting
from .weighting import merged, summed, training_entries, withholding, without_unused_ids


class Added(NamedTuple):
    whole: Interactions  # the earlier ids keep their rows and columns
    users: NDArray[np.bool_]  # those with a new event
    items: NDArray[np.bool_]


def with_events(before: Interactions, events: Events | Interactions, given: Weighting) -> Added:
    """`given` has the options of this call; the others are as they were."""
    origin = (events.origin or {}) | (before.origin or {})
    rule = origin.get("repeats", "latest" if getattr(events, "are_ratings", False) else "sum")
    rule = rule if given.repeats == "auto" else given.repeats
    min_value = origin.get("min_value") if given.min_value is None else given.min_value
    # The pairs, and whether they may train: a withheld one needs a new event.
    old, new = _parts(before), _new_parts(events, before, rule, given.min_count)
    users, items = IdMap(before.user_ids), IdMap(before.item_ids)
    if isinstance(events, Interactions) or (events.origin or {}).get("numbered"):
        users, items = users.extended(events.user_ids), items.extended(events.item_ids)
    lasting = len(users), len(items)
    for pairs, _ in [*new, *old[1:]]:
        users, items = users.extended(pairs.user_ids), items.extended(pairs.item_ids)

    parts, shape = [*old, *new], (len(users), len(items))
    rows, columns = np.concatenate([pairs.on(users, items) for pairs, _ in parts], axis=1)
    values = np.concatenate([pairs.values for pairs, _ in parts], dtype=np.float64)
    matrix, rated_at = merged(rows, columns, values, _times(old, new), shape, rule == "latest")
    may_train = np.concatenate([np.broadcast_to(may, len(pairs.users)) for pairs, may in parts])
    keep = training_entries(matrix, Weighting(min_value=min_value))[0]
    keep &= summed(rows, columns, may_train, shape).data
    first_new = sum(len(pairs.users) for pairs, _ in old)
    if given.min_value is not None:  # it is for this call's pairs alone
        is_new = summed(rows, columns, np.arange(len(rows)) >= first_new, shape).data
        trained = summed(rows, columns, np.arange(len(rows)) < before.matrix.nnz, shape).data
        keep = np.where(is_new, keep, trained)

    whole = Interactions(matrix, users.ids, items.ids, rated_at=rated_at, origin=before.origin)
    whole = replace(without_unused_ids(withholding(whole, keep), lasting), summary={})
    touched = []
    for ids, named, kept in ((users, rows, whole.user_ids), (items, columns, whole.item_ids)):
        marks = np.bincount(named[first_new:], minlength=len(ids)) > 0
        touched.append(marks if len(kept) == len(ids) else marks[ids.find(kept)])
    return Added(whole, *touched)


Part = tuple[Pairs, bool | NDArray[np.bool_]]


def _parts(found: Interactions) -> list[Part]:
    return [(trained_pairs(found), True), *([(found.withheld, False)] if found.withheld else [])]


def _new_parts(
    events: Events | Interactions, before: Interactions, rule: str, min_count: int
) -> list[Part]:
    if isinstance(events, Interactions):
        return _parts(events)
    if min_count > 1:
        return _parts(events.to_interactions(min_count=min_count, repeats=rule))
    values = events.values
    if values is None:  # among ratings, a 1 would be a dislike
        values = np.full(len(events), typical_value(before) if rule == "latest" else 1.0)
    ids = events.user_ids, events.item_ids
    return [(Pairs(events.users, events.items, *ids, values, events.times), True)]


def _times(old: list[Part], new: list[Part]) -> NDArray | None:
    """A rating with no time counts as before all others if it is old, and else as the newest."""
    known = [pairs.rated_at for pairs, _ in [*old, *new] if pairs.rated_at is not None]
    if not sum(map(len, known)):
        return None
    moments = np.concatenate(known)
    return np.concatenate(
        [
            np.full(len(pairs.users), default) if pairs.rated_at is None else pairs.rated_at
            for parts, default in ((old, min(moments.min(), 0)), (new, moments.max()))
            for pairs, _ in parts
        ]
    )


def typical_value(found: Interactions) -> float:
    return float(np.median(found.matrix.data[:100_000])) if found.matrix.nnz else 1.0
