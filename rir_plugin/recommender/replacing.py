"""What a fit takes over from the model file that it replaces, and when it must leave that alone."""

import os
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..data.events import Events
from ..data.id_map import IdMap, Ids
from ..data.interactions import Interactions
from ..data.item_table import ItemTable, cells_at
from ..data.options import Weighting
from ..data.summary import Summary
from ..history.forgotten import Forgotten
from ..history.history import History
from ..history.side_stores import unheld
from ..history.store import events_of_store
from ..io.archive import is_archive
from ..io.atomic import is_stream, signature_of
from ..io.reading import merged_events
from ..rules.stored import StoredRules
from .refitting import refitted
from .retiring import retired_by, unlisted
from .snapshot import Snapshot

_LEAST_SHARE = 0.2  # of the events, that may replace a model; and of the ids, that make it the same


@dataclass(frozen=True)
class Predecessor:
    """The model in a file at some moment, if it held one."""

    path: str | None
    signature: tuple[int, ...] | None
    snapshot: Snapshot | None

    @classmethod
    def at(cls, path: str | None) -> "Predecessor":
        signature, snapshot = _signature(path), None
        if path and signature and is_archive(path, "user_ids"):
            try:
                snapshot = Snapshot.load(path)
            except ValueError as error:  # a fit is how a damaged model is mended
                message = (
                    f"{error}; its forgotten people, retired items and rules are not taken over"
                )
                warnings.warn(message, stacklevel=2)
        return cls(path, signature, snapshot)

    @property
    def forgotten(self) -> Forgotten:
        return self.snapshot.history.forgotten if self.snapshot else Forgotten()

    @property
    def rules(self) -> StoredRules:
        return self.snapshot.rules if self.snapshot else {}

    def check_size(self, interactions: Interactions, events: Events) -> None:
        """Refuses a day's export in place of a year's."""
        if (earlier := self._of_same_shop(interactions)) is None:
            return
        count, what = len(events), "events"
        if not earlier.history.holds_all_events:
            count, what = interactions.matrix.nnz, "interactions"
        held, live = earlier.history.stored.count, earlier.history.journalled
        if count + (live.count if live else 0) < _LEAST_SHARE * held:  # which the fit takes over
            raise ValueError(
                f"{self.path} holds {held:,} {what}, and this fit only {count:,}. To add them, run "
                f"rir update {self.path} FILE; to replace the model all the same, give --force, "
                "or force=True in Python"
            )

    def with_live_events(
        self, dataset: Dataset, forgotten: Forgotten
    ) -> tuple[Dataset, dict[str, Any], int]:
        """Adds the events that journals have brought, which may be nowhere else by now.

        Also returns the fields that the new history takes over, and the number of events added.
        """
        earlier = self._of_same_shop(dataset.interactions)
        if earlier is None or not earlier.history.journalled:
            return dataset, {}, 0
        history, events = earlier.history, dataset.events
        assert history.journalled
        fresh = History.from_fit(dataset.interactions, events)
        store = fresh.store_with_unheld(history.journalled, forgotten)
        fields = {"journals": history.journals, "journalled": history.journalled}
        if not (count := store.count - len(events)):
            return dataset, fields, 0
        origin, usual = events.origin or {}, fresh.usual_value
        events = replace(
            store.events(usual, keep_ids="numbered" in origin),
            summary=events.summary,
            are_ratings=events.are_ratings,
            origin=events.origin,
            guests=events.guests,
        )
        interactions = merged_events(events, dataset.weighting, False, "the log")
        return Dataset(interactions, events, dataset.weighting), fields | {"stored": store}, count

    def retired(self, interactions: Interactions, table: ItemTable | None, force: bool) -> Ids:
        """The items that stay retired, or become so, in a fit with that table."""
        earlier = self._of_same_shop(interactions)
        return np.empty(0, object) if earlier is None else retired_by(earlier, table, force)

    def carried_into(self, snapshot: Snapshot) -> tuple[Snapshot, Summary]:
        """Adds what has been done to the file since, and counts it. Hold its lock."""
        if _signature(self.path) == self.signature:
            return snapshot, {}
        latest = Predecessor.at(self.path)
        rules = latest.rules if latest.snapshot and latest.rules != self.rules else snapshot.rules
        # The rules and the table may have changed together.
        carried, counts = self._carried(latest, snapshot.with_rules({}))
        return carried.with_rules(rules), counts | {
            "scenarios": len(rules) * (rules != snapshot.rules)
        }

    def _carried(self, latest: "Predecessor", snapshot: Snapshot) -> tuple[Snapshot, Summary]:
        requests = latest.forgotten.since(self.forgotten)
        counts = {"forgotten_users": len(requests.until)}
        snapshot = snapshot.without(requests)
        before, after = self.snapshot, latest._of_same_shop(snapshot.ledger.whole)
        if before is None or after is None:
            return snapshot, counts
        snapshot, counts["item_rows"], counts["retired_items"] = _with_items(
            snapshot, before, after
        )
        count = snapshot.history.stored.count
        if (guests := events_of_store(after.history.guests)) is not None:
            guests = unheld(guests, before.history.guests, after.ledger.target)
            snapshot = replace(snapshot, history=snapshot.history.with_guests(guests, once=True))
        for events in after.history.events_beyond(before.history):
            change = snapshot.history.with_events(events, Weighting(), once=True)
            if snapshot.ranker.capabilities.folds_in:
                snapshot = snapshot.following(change)
            elif change.history is not snapshot.history:
                snapshot = refitted(replace(snapshot, history=change.history))
        counts["events"] = snapshot.history.stored.count - count
        later = [digest for digest in after.history.digests if digest not in before.history.digests]
        history = replace(
            snapshot.history,
            digests=(*snapshot.history.digests, *later),
            journals=after.history.journals,
            journalled=after.history.journalled,
        )
        return replace(snapshot, history=history), counts

    def _of_same_shop(self, interactions: Interactions) -> Snapshot | None:
        """The model, if it knows a fair share of those users or of those items."""
        if (snapshot := self.snapshot) is None:
            return None
        sides = (snapshot.users, interactions.user_ids), (snapshot.items, interactions.item_ids)
        shares = (np.mean(known.find(ids) >= 0) for known, ids in sides)
        return snapshot if any(share >= _LEAST_SHARE for share in shares) else None


def _signature(path: str | None) -> tuple[int, ...] | None:
    if path is None or is_stream(path) or not os.path.isfile(path):
        return None
    return signature_of(path)


def _with_items(snapshot: Snapshot, before: Snapshot, after: Snapshot) -> tuple[Snapshot, int, int]:
    """Adds the rows that changed and the items that were retired, and counts both."""
    changed = after.table and _changed_rows(before.table, after.table)
    if changed:
        # Two tables that were read apart may differ in a column's type, and then can't merge.
        is_merged = snapshot.table is not None and _are_alike(snapshot.table, changed)
        snapshot = snapshot.with_table(changed if is_merged else after.table, is_merged)
    leaving = after.retired[IdMap(before.retired).find(after.retired) < 0]
    retired = np.union1d(unlisted(snapshot.retired, changed), leaving)
    return replace(snapshot, retired=retired), len(changed.items) if changed else 0, len(leaving)


def _changed_rows(before: ItemTable | None, after: ItemTable) -> ItemTable | None:
    if before is None or before.columns.keys() != after.columns.keys():
        return after
    ids = after.items.ids
    differs = before.items.find(ids) < 0
    for name, cells in before.rows_for(ids).items():
        pairs = zip(cells.to_pylist(), after.columns[name].to_pylist(), strict=True)
        differs |= [old != new for old, new in pairs]
    rows = np.flatnonzero(differs)
    columns = {name: cells_at(cells, rows) for name, cells in after.columns.items()}
    return ItemTable(IdMap(ids[rows]), columns) if len(rows) else None


def _are_alike(first: ItemTable, second: ItemTable) -> bool:
    shared = first.columns.keys() & second.columns.keys()
    return all(first.columns[name].type == second.columns[name].type for name in shared)
