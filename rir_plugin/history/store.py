"""Every event of a model, grouped by user, in a form that an update changes quickly."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ..arrays.patched import Entries, Ragged
from ..arrays.rows import gathered, grouped
from ..data.events import Events
from ..data.id_map import IdMap, Ids
from ..runtime.threads import thread_count
from .records import Records


class Stored(Protocol):
    """A store, or a form of one that is opened only when it is needed. Lists never need it."""

    @property
    def count(self) -> int: ...

    def opened(self) -> "EventStore": ...


@dataclass(frozen=True, eq=False)
class EventStore:
    """All of a model's events, by user. An update makes a new store.

    It has ids of its own, since it also keeps the events that don't train.
    """

    users: IdMap
    items: IdMap
    kind_names: tuple[str, ...]
    fields: tuple[str, ...]  # those of Records that some event has, but for the users
    rows: Ragged  # for each user: a column for each field, in the order of arrival
    count: int

    @classmethod
    def from_records(
        cls, records: Records, user_ids: Ids, item_ids: Ids, kind_names: tuple[str, ...]
    ) -> "EventStore":
        indptr, order = grouped(records.users, len(user_ids))
        columns = {"items": records.items} | records.known_columns()
        by_user = [gathered(column, order, thread_count()) for column in columns.values()]
        rows = Ragged(Entries(indptr, by_user))
        return cls(IdMap(user_ids), IdMap(item_ids), kind_names, (*columns,), rows, len(order))

    @classmethod
    def of_events(cls, events: Events) -> "EventStore":
        records, kind_names = Records.from_events(events, ())
        return cls.from_records(records, events.user_ids, events.item_ids, kind_names)

    def opened(self) -> "EventStore":
        return self

    def records(self, users: NDArray | None = None) -> Records:
        """The records of all users or of these rows, numbered by their place among them."""
        entries = self.rows.whole() if users is None else self.rows.take(users)
        return Records.filled(
            entries.owners(), dict(zip(self.fields, entries.columns, strict=True))
        )

    def of_same_pairs(self, events: Events) -> Records:
        """All stored records of the pairs that those events have, on the events' ids."""
        users = np.unique(events.users)
        items, places = np.unique(events.items, return_inverse=True)
        records = self.records(self.users.find(events.user_ids[users]))
        columns = self.items.find(events.item_ids[items])[places]
        keys = np.searchsorted(users, events.users).astype(np.int64) << 32 | columns
        keys, firsts = np.unique(keys, return_index=True)
        held = records.users.astype(np.int64) << 32 | records.items
        matches = keys.searchsorted(held).clip(max=len(keys) - 1)
        rows = np.flatnonzero(keys[matches] == held)
        same = firsts[matches[rows]]
        return records.take(rows)._replace(users=events.users[same], items=events.items[same])

    def adding(
        self, records: Records, user_ids: Ids, item_ids: Ids, kind_names: tuple[str, ...]
    ) -> "EventStore":
        """A store with these records too, which are on those ids."""
        users, rows = self.users.numbering(user_ids, records.users)
        items, columns = self.items.numbering(item_ids, records.items)
        records = records._replace(items=columns.astype(np.int32))
        fields, stored = (*dict.fromkeys([*self.fields, *records.known_columns()]),), self.rows
        if fields != self.fields:
            whole = self.records()
            stored = Ragged(Entries(stored.whole().indptr, [getattr(whole, n) for n in fields]))
        changed, owners = np.unique(rows, return_inverse=True)
        earlier = stored.take(changed)
        indptr, order = grouped(np.append(earlier.owners(), owners), len(changed))
        both = zip(earlier.columns, fields, strict=True)
        entries = Entries(indptr, [np.append(old, getattr(records, n))[order] for old, n in both])
        stored = stored.replacing(changed, entries)
        return EventStore(users, items, kind_names, fields, stored, self.count + len(rows))

    def without(self, users: NDArray) -> "EventStore":
        """A store with no trace of the users in these rows."""
        kept = np.setdiff1d(np.arange(len(self.users)), users)
        records = self.records(kept)
        return EventStore.from_records(
            records, self.users.ids[kept], self.items.ids, self.kind_names
        )

    def events(self, usual_value: float, keep_ids: bool) -> Events:
        """All events as reading them would give them: on sorted ids, unless `keep_ids`."""
        ids = self.users.ids, self.items.ids
        events = self.records().events(*ids, self.kind_names, usual_value)
        if keep_ids:
            return events
        (users, user_ids), (items, item_ids) = map(_sorted, (events.users, events.items), ids)
        return replace(events, users=users, items=items, user_ids=user_ids, item_ids=item_ids)


def events_of_store(stored: Stored | None) -> Events | None:
    return None if stored is None else stored.opened().events(1.0, keep_ids=False)


def store_with(stored: Stored | None, events: Events | None) -> Stored | None:
    """The stored events, and these too."""
    if events is None or not len(events):
        return stored
    if stored is None:
        return EventStore.of_events(events)
    store = stored.opened()
    new, kind_names = Records.from_events(events, store.kind_names)
    return store.adding(new, events.user_ids, events.item_ids, kind_names)


def _sorted(places: NDArray, ids: Ids) -> tuple[NDArray[np.int32], Ids]:
    """Renumbers places onto sorted ids, without the ids that are not used."""
    used = np.flatnonzero(np.bincount(places, minlength=len(ids)))
    used = used[np.argsort(ids[used], kind="stable")]
    ranks = np.empty(len(ids), np.int32)
    ranks[used] = np.arange(len(used))
    return ranks[places], ids[used]
