"""A model with its history and item table, as one value that is replaced whole."""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays.state import State
from ..data.events import Events
from ..data.id_map import IdMap, Ids
from ..data.interactions import Interactions
from ..data.item_table import ItemTable
from ..data.kinds import folded
from ..data.options import Weighting
from ..data.summary import Summary
from ..history.forgotten import Forgotten
from ..history.history import Change, History
from ..history.ledger import Ledger
from ..history.merged import events_of
from ..io.archive import File
from ..io.files import digest_of
from ..io.item_tables import read_item_table
from ..io.permissions import PRIVATE, Access, access_of
from ..io.reading import events_to_merge
from ..io.source import NoEvents
from ..models.ranker import Ranker
from ..models.space import Cache
from ..persistence.registry import ranker_for
from ..persistence.with_ids import (
    WithIds,
    history_without_events,
    load_with_ids,
    save_with_ids,
    state_beside_model,
    with_ids_in,
)
from ..rules.catalogue import Catalogue
from ..rules.stored import StoredRules
from ..runtime.locks import cached_property
from .sources import require_times, with_values_like


@dataclass(frozen=True)
class Snapshot:
    """All that a Recommender knows at one moment. A change makes a new one."""

    model: Any  # one of ours, or implicit's
    history: History
    fitted_counts: NDArray[np.int64] | None = None  # each item's users at the fit, after an update
    table: ItemTable | None = None
    retired: Ids = field(default_factory=lambda: np.empty(0, object))  # which have left the table
    rules: StoredRules = field(default_factory=dict)
    access: Access = PRIVATE  # that of all its sources, for a new file
    summary: Summary = field(default_factory=dict)  # of the last fit or update

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        if "history" not in attributes:  # a pickle with no events
            model, counts, table = (attributes[n] for n in ("model", "fitted_counts", "table"))
            history = history_without_events(
                model, attributes["ledger"], attributes["sales"], counts
            )
            history = replace(history, digests=attributes["digests"])
            attributes = vars(Snapshot(model, history, counts, table))
        vars(self).update({"rules": {}} | attributes)

    def __reduce__(self) -> tuple[Any, ...]:
        """All but the model goes as a file holds it, so that a pickle names no private class."""
        return unpickled, (
            self.model,
            state_beside_model(self._saved),
            (*self.access,),
            self.summary,
        )

    @classmethod
    def load(cls, file: File) -> "Snapshot":
        return cls(*load_with_ids(file), access_of(file))

    def save(self, file: File) -> None:
        save_with_ids(self._saved, file, self.access)

    @property
    def _saved(self) -> WithIds:
        return WithIds._make(getattr(self, name) for name in WithIds._fields)

    @cached_property
    def ranker(self) -> Ranker:
        return ranker_for(self.model)

    @property
    def model_name(self) -> str:
        return type(self.model).__name__

    @property
    def ledger(self) -> Ledger:
        return self.history.ledger

    @property
    def users(self) -> IdMap:
        return self.history.ledger.users

    @property
    def items(self) -> IdMap:
        return self.history.ledger.items

    @property
    def _counts_at_fit(self) -> NDArray[np.int64]:
        return self.ledger.counts if self.fitted_counts is None else self.fitted_counts

    @cached_property
    def catalogue(self) -> Catalogue:
        kinds = {name: kind for name, (kind, _) in self.ranker.features.items()}
        return Catalogue(self.items, self.table, self.retired, kinds, self.rules)

    @cached_property
    def cache(self) -> Cache:
        return Cache()

    @cached_property
    def interactions(self) -> Interactions:
        events = self.history.events() if self.history.holds_all_events else None
        return replace(self.ledger.whole, events=events)

    @cached_property
    def best_sellers(self) -> tuple[NDArray[np.int32], NDArray]:
        """All items in order, and each one's score."""
        ledger, sales = self.ledger, self.history.sales
        scores = ledger.buyers if sales is None else sales.totals().clip(0, ledger.buyers)
        order = np.lexsort((-ledger.counts, -ledger.buyers, -scores))
        return order.astype(np.int32), scores.astype(np.float32)

    def with_source(self, source: object, options: dict[str, Any], once: bool) -> "Snapshot":
        """A snapshot with the events of anything that `update` takes."""
        if not self.ranker.capabilities.folds_in:
            raise ValueError(f"{self.model_name} can't take new interactions; RIR can")
        earlier_options = (self.ledger.origin or {}).get("options", {})
        history, digest = self.history, digest_of(source, (earlier_options | options).get("sheet"))
        if once and digest in history.digests:
            warnings.warn(f"{source} is in the model already, and is skipped", stacklevel=3)
            return replace(self, summary={"skipped_known_files": 1, "new_events": 0})
        try:
            events, weighting = self._events_in(source, options)
        except NoEvents as error:
            summary: Summary = {"new_events": 0, **error.skipped}
            if error.guests is None:
                return replace(self, summary=summary)
            summary["rows_of_guests_orders"] = len(error.guests)
            return replace(self, history=history.with_guests(error.guests, once), summary=summary)
        change = history.with_guests(events.guests, once).with_events(events, weighting, once)
        # With no new events there may still be guests' orders, which wait for a refit.
        if not change.summary["new_events"]:
            snapshot = replace(self, history=change.history, summary=change.summary)
        else:
            snapshot = self.following(change)
        if snapshot.history is history:
            return snapshot
        digests = (*history.digests, digest) if digest else history.digests
        access = self.access.shared_with(access_of(source))
        return replace(snapshot, history=replace(snapshot.history, digests=digests), access=access)

    def _events_in(self, source: object, options: dict[str, Any]) -> tuple[Events, Weighting]:
        if isinstance(source, Interactions):
            require_times(source, self.ranker.capabilities)
            origin = source.origin or {}
            bounds = {name: origin[name] for name in ("min_value", "min_count") if name in origin}
            source, options = events_of(source), bounds | options
        if not isinstance(source, Events):
            source, options = events_to_merge(source, options, "if there", self.ledger.origin)
        weighting, target = Weighting(**options), self.ledger.target
        if weighting.target and folded(weighting.target) != folded(target or "none"):
            raise ValueError(f"the model's target is {target!r}, which only a fit can change")
        return with_values_like(source, self.ledger), weighting

    def following(self, change: Change) -> "Snapshot":
        """A snapshot with the changed history, whose users and newer items are folded in."""
        if change.history is self.history:
            return replace(self, summary=change.summary)
        counts, fitted_counts = change.history.ledger.counts, self._counts_at_fit
        if len(counts) > len(fitted_counts):
            fitted_counts = np.pad(fitted_counts, (0, len(counts) - len(fitted_counts)))
        # The fit placed an item well, unless it saw no more than half of its users.
        items = change.items[counts[change.items] >= 2 * fitted_counts[change.items]]
        model = self.ranker.updated(change, items, fitted_counts)
        snapshot = replace(self, model=model, history=change.history, summary=change.summary)
        snapshot = replace(snapshot, fitted_counts=fitted_counts)
        if "catalogue" in vars(self) and snapshot.items is self.items:  # with all that it has kept
            vars(snapshot)["catalogue"] = self.catalogue
        return snapshot

    def read_table(
        self, given: object, merging: bool, skip_bad_rows: bool = False
    ) -> ItemTable | None:
        """Reads an item table. One to merge may be empty, and must match the present one."""
        try:
            like = self.table or ItemTable(IdMap(self.items.ids[:0]), {})
            with_events = self.items.ids[self.ledger.counts > 0]
            origin = self.ledger.origin
            return read_item_table(given, origin, like, merging, with_events, skip_bad_rows)
        except NoEvents:
            if merging:
                return None
            raise

    def with_table(self, table: ItemTable | None, merging: bool) -> "Snapshot":
        """A snapshot with this table. A model that learns from descriptions takes them in."""
        if merging and table is None:
            return self
        whole = self.table.with_rows_of(table) if table and self.table and merging else table
        learnt, snapshot = self.ranker.features.keys(), replace(self, table=whole)
        snapshot.catalogue.require_stored_rules()
        if not (table and whole and learnt & whole.columns.keys()):
            return snapshot
        items = self.items.extended(table.items.ids)
        rows, first = np.unique(items.find(table.items.ids), return_index=True)
        if not learnt <= whole.columns.keys():  # a part must not replace a whole description
            rows, first = rows[rows >= len(self.items)], first[rows >= len(self.items)]
        more = (0, len(items) - len(self.items))
        counts = np.pad(self._counts_at_fit, more)
        cells = whole.rows_for(table.items.ids[first])
        model, unseen = self.ranker.described(rows, cells, counts[rows] == 0)
        if len(items) > len(self.items):
            snapshot = replace(
                snapshot, history=self.history.with_item_ids(items.ids), fitted_counts=counts
            )
        summary = whole.summary | {"added_items": more[1], "unseen_words": unseen}
        return replace(snapshot, model=model, table=replace(whole, summary=summary))

    def with_rules(self, rules: StoredRules) -> "Snapshot":
        """A snapshot with these stored rules in place of its own."""
        snapshot = replace(self, rules=rules)
        snapshot.catalogue.require_stored_rules()
        return snapshot

    def without(self, requests: Forgotten) -> "Snapshot":
        """A snapshot with no row and no count of those people."""
        history = self.history.without(requests)
        if history.ledger is self.ledger:
            return replace(self, history=history)
        ledger = history.ledger
        model = self.ranker.with_users(self.users.find(ledger.users.ids), history)
        fitted_counts = np.where(self._counts_at_fit > 0, ledger.counts, 0)
        return replace(self, model=model, history=history, fitted_counts=fitted_counts)


def unpickled(model: Any, state: State, access: tuple[Any, ...], summary: Summary) -> Snapshot:
    """Rebuilds a pickled snapshot. Pickles name it, so its name, module and arguments stay."""
    return Snapshot(*with_ids_in(model, state), Access(*access), summary)
