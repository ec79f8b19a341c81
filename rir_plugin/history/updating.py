"""Adds later events to a ledger, with the result of merging them all at once.

Only the histories of their users are read.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays.patched import Entries, Ragged
from ..data.events import Events, meanings_of, signed_values
from ..data.id_map import IdMap
from ..data.options import Weighting
from ..data.standing import Standing, Standings
from ..data.summary import Summary
from ..data.weighting import merged, pair_numbers, summed, training_entries
from .ledger import Audiences, Ledger, Withheld


class Added(NamedTuple):
    """A ledger after an update, with the users and items that it has touched."""

    ledger: Ledger  # the earlier ids keep their rows and columns
    users: NDArray  # those with a new event or id, increasing
    items: NDArray
    summary: Summary


class _Part(NamedTuple):
    """Some pairs or events. Those that are withheld may not train without a new event."""

    users: NDArray
    items: NDArray
    values: NDArray
    rated_at: NDArray  # or NaN
    standings: Standings
    may_train: NDArray[np.bool_]

    def take(self, rows: NDArray) -> "_Part":
        return _Part._make(column[rows] for column in self)

    def entries(self, users: NDArray) -> Entries:
        """The rows of these increasing users, who include all."""
        part = self.take(np.argsort(self.users.astype(np.int64) << 32 | self.items, kind="stable"))
        columns = part.items.astype(np.int32), part.values, part.rated_at, part.standings
        return Entries.from_owners(np.searchsorted(users, part.users), len(users), *columns)


def with_events(before: Ledger, events: Events, standings: Standings, given: Weighting) -> Added:
    """Merges events into a ledger. Each comes with the standing that its pair has after it.

    `given` has the options of this call; the others are as they were.
    """
    origin = (events.origin or {}) | (before.origin or {})
    merging = origin.get("repeats", "latest" if events.are_ratings else "sum")
    merging = merging if given.repeats == "auto" else given.repeats
    users, items = before.users, before.items
    if (events.origin or {}).get("numbered"):
        users, items = users.extended(events.user_ids), items.extended(events.item_ids)
    lasting, newest = (users, items), before.newest
    users, rows = users.numbering(events.user_ids, events.users)
    items, columns = items.numbering(events.item_ids, events.items)
    usual = before.typical if merging == "latest" else 1.0  # among ratings, a 1 would be a dislike
    values = signed_values(events, meanings_of(events, before.target), usual)
    times = np.full(len(rows), np.nan) if events.times is None else events.times
    new = _Part(rows, columns, values, times, standings, _in_core(events, values, given.min_count))
    if merging == "latest" and np.isfinite(new.rated_at).any():
        newest = max(float(np.nanmax(new.rated_at)), -np.inf if newest is None else newest)
    if newest is not None:
        new = new._replace(rated_at=np.nan_to_num(new.rated_at, nan=newest))

    users, touched = _with_those_who_withheld(users, np.unique(new.users), before, items)
    withheld = before.withheld
    trained = _stored(before.trained, touched, touched, True)
    others = _stored(withheld.rows, withheld.users.find(users.names(touched)), touched, False)
    items, columns = items.numbering(withheld.items, others.items)
    min_value = origin.get("min_value") if given.min_value is None else given.min_value
    old = _joined([trained, others._replace(items=columns)])
    whole = _merged(old, new, touched, len(items), merging, min_value, given.min_value is not None)
    if (highest_low := (before.origin or {}).get("highest_low_rating")) is not None:
        whole.standings[whole.values <= highest_low] = Standing.NEGATIVE

    # A new id joins the model only with a pair that trains.
    kept = whole.take(whole.may_train)
    known_users, known_items = (
        first.extended(every.names(np.unique(used[used >= len(first)])))
        for first, every, used in zip(lasting, (users, items), kept[:2], strict=True)
    )

    def in_model(part: _Part) -> _Part:
        rows = _moved(part.users, users, lasting[0], known_users)
        return part._replace(users=rows, items=_moved(part.items, items, lasting[1], known_items))

    seen, kept, new = in_model(whole), in_model(kept), in_model(new)
    rows = np.unique(seen.users[seen.users >= 0])
    is_barred = (seen.users >= 0) & (seen.items >= 0) & (seen.standings != Standing.LOOKED)
    seen_rows = seen.take(is_barred).entries(rows)
    counts, buyers = np.zeros((2, len(known_items)), np.int64)
    counts[: len(before.items)], buyers[: len(before.items)] = before.counts, before.buyers
    for part, sign in ((kept, 1), (trained, -1)):
        np.add.at(counts, part.items[part.standings != Standing.NEGATIVE], sign)
        np.add.at(buyers, part.items[part.standings == Standing.HAD], sign)
    negative = [int((part.standings == Standing.NEGATIVE).sum()) for part in (kept, trained)]
    ledger = replace(
        before,
        users=known_users,
        items=known_items,
        trained=before.trained.replacing(rows, kept.entries(rows)),
        seen=before.seen.replacing(rows, Entries(seen_rows.indptr, seen_rows.columns[:1])),
        withheld=_withholding(withheld, whole.take(~whole.may_train), others.users, users, items),
        counts=counts,
        buyers=buyers,
        newest=newest,
        audiences=Audiences(),
        has_refusals=before.has_refusals or negative[0] > 0 or not whole.may_train.all(),
    )
    by_item, *later = vars(before).get("indexed", before.audiences)
    if by_item is not None and ledger.trained.later:
        later = [np.append(earlier, more) for earlier, more in zip(later, new, strict=False)]
        ledger = replace(ledger, audiences=Audiences(by_item, *later))
    return Added(
        ledger,
        np.union1d(new.users[new.users >= 0], np.arange(len(before.users), len(known_users))),
        np.union1d(new.items[new.items >= 0], np.arange(len(before.items), len(known_items))),
        {"repeats": merging, "merged_repeats": len(old.users) + len(new.users) - len(whole.users)}
        | {
            "dropped_pairs_that_do_not_train": max(
                len(whole.users) - len(kept.users) - len(others.users), 0
            ),
            "negative_interactions": max(negative[0] - negative[1], 0),
        },
    )


def _in_core(events: Events, values: NDArray, min_count: int) -> NDArray[np.bool_]:
    """The events whose users and items have that many pairs among these."""
    if min_count == 1:
        return np.ones(len(events), bool)
    shape = len(events.user_ids), len(events.item_ids)
    matrix = summed(events.users, events.items, values, shape)
    keep = training_entries(matrix, Weighting(min_count=min_count))[0]
    return keep[pair_numbers(events.users, events.items)]


def _moved(rows: NDArray, source: IdMap, shared: IdMap, target: IdMap) -> NDArray:
    """The rows in `target`, or -1. Both maps start as `shared`."""
    after = target.find(source.names(np.arange(len(shared), len(source))))
    moved, is_later = rows.copy(), rows >= len(shared)
    moved[is_later] = after[rows[is_later] - len(shared)]
    return moved


def _with_those_who_withheld(
    users: IdMap, touched: NDArray, before: Ledger, items: IdMap
) -> tuple[IdMap, NDArray]:
    """Adds the users who had withheld an item that enters the model: they have seen it."""
    withheld = before.withheld
    entering = withheld.items.find(items.names(np.arange(len(before.items), len(items))))
    if (entering < 0).all():
        return users, touched
    entries = withheld.rows.take(np.arange(len(withheld.users)))
    owners = entries.owners()[np.isin(entries.columns[0], entering)]
    users, rows = users.numbering(withheld.users, owners)
    return users, np.union1d(touched, rows)


def _stored(rows: Ragged, numbers: NDArray, users: NDArray, may_train: bool) -> _Part:
    entries = rows.take(numbers)
    items, values, rated_at, standings = entries.columns
    may = np.full(len(items), may_train)
    return _Part(users[entries.owners()], items, values, rated_at, standings, may)


def _joined(parts: list[_Part]) -> _Part:
    return _Part._make(map(np.concatenate, zip(*parts, strict=True)))


def _merged(
    old: _Part,
    new: _Part,
    users: NDArray,
    items: int,
    merging: str,
    min_value: float | None,
    only_for_new: bool,
) -> _Part:
    """Merges old and new into one row a pair, where `may_train` says whether it trains."""
    both, shape = _joined([old, new]), (len(users), items)
    pairs = np.searchsorted(users, both.users), both.items
    times = None if np.isnan(new.rated_at).all() else np.nan_to_num(both.rated_at, nan=-np.inf)
    matrix, rated_at = merged(*pairs, both.values.astype(float), times, shape, merging == "latest")
    keep = training_entries(matrix, Weighting(min_value=min_value))[0]
    may_train = summed(*pairs, both.may_train, shape).data
    if only_for_new:
        keep |= ~summed(*pairs, np.arange(len(both.users)) >= len(old.users), shape).data
    if rated_at is None:
        rated_at = np.full(matrix.nnz, np.nan)
    rated_at[np.isinf(rated_at)] = np.nan
    standings = np.zeros(matrix.nnz, np.int8)
    if both.standings.any():  # a pair's last row, which is new if any is, has its standing
        standings = merged(*pairs, both.standings, None, shape, latest=True)[0].data
    owners = users[matrix.tocoo().row]
    return _Part(owners, matrix.indices, matrix.data, rated_at, standings, keep & may_train)


def _withholding(
    before: Withheld, pairs: _Part, earlier: NDArray, users: IdMap, items: IdMap
) -> Withheld:
    """Replaces by `pairs` all that their users, and the `earlier` ones, had withheld."""
    own_users, rows = before.users.numbering(users, np.concatenate([pairs.users, earlier]))
    own_items, columns = before.items.numbering(items, pairs.items)
    changed, pairs = np.unique(rows), pairs._replace(users=rows[: len(columns)], items=columns)
    return Withheld(own_users, own_items, before.rows.replacing(changed, pairs.entries(changed)))
