"""A model with its history and item table, as one value that is replaced whole."""

import copy
import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ..data.events import Events, events_on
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
from ..hybrid.access import described, taste_of, updated, with_neighbours_of
from ..hybrid.model import HybridRIR
from ..io.archive import File
from ..io.files import digest_of
from ..io.item_tables import read_item_table
from ..io.permissions import PRIVATE, Access, access_of
from ..io.reading import events_to_merge
from ..io.source import NoEvents
from ..models.base import Model
from ..models.space import Cache
from ..persistence.forgetting import with_users
from ..persistence.with_ids import WithIds, history_without_events, load_with_ids, save_with_ids
from ..rules.catalogue import Catalogue
from ..runtime.locks import cached_property
from .sources import require_times, with_values_like


@dataclass(frozen=True)
class Fitted:
    model: Any  # one of ours, or implicit's
    history: History
    fitted_counts: NDArray[np.int64] | None = None  # each item's users at the fit, after an update
    table: ItemTable | None = None
    retired: Ids = field(default_factory=lambda: np.empty(0, object))  # which have left the table
    access: Access = PRIVATE  # that of all its sources, for a new file
    summary: Summary = field(default_factory=dict)  # of the last fit or update

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        if "history" not in attributes:  # a pickle with no events
            model, counts, table = (attributes[n] for n in ("model", "fitted_counts", "table"))
            history = history_without_events(
                model, attributes["ledger"], attributes["sales"], counts
            )
            history = replace(history, digests=attributes["digests"])
            attributes = vars(Fitted(model, history, counts, table))
        vars(self).update(attributes)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @classmethod
    def load(cls, file: File) -> "Fitted":
        return cls(*load_with_ids(file), access_of(file))

    def save(self, file: File) -> None:
        parts = self.model, self.history, self.fitted_counts, self.table, self.retired
        save_with_ids(WithIds(*parts), file, self.access)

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
        return Catalogue(self.items, self.table, self.retired)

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

    def with_source(self, source: object, options: dict[str, Any], once: bool) -> "Fitted":
        """With the events of anything that `update` takes."""
        require(self.model, "partial_fit_users", "take new interactions")
        earlier_options = (self.ledger.origin or {}).get("options", {})
        history, digest = self.history, digest_of(source, (earlier_options | options).get("sheet"))
        if once and digest in history.digests:
            warnings.warn(f"{source} is in the model already, and is skipped", stacklevel=3)
            return replace(self, summary={"skipped_known_files": 1, "new_events": 0})
        try:
            events, weighting = self._events_in(source, options)
        except NoEvents:
            return replace(self, summary={"new_events": 0})
        fitted = self.following(history.with_events(events, weighting, once))
        if fitted.history is history:
            return fitted
        digests = (*history.digests, digest) if digest else history.digests
        access = self.access.shared_with(access_of(source))
        return replace(fitted, history=replace(fitted.history, digests=digests), access=access)

    def _events_in(self, source: object, options: dict[str, Any]) -> tuple[Events, Weighting]:
        if isinstance(source, Interactions):
            require_times(source, self.model)
            origin = source.origin or {}
            bounds = {name: origin[name] for name in ("min_value", "min_count") if name in origin}
            source, options = events_of(source), bounds | options
        if not isinstance(source, Events):
            source, options = events_to_merge(source, options, "if there", self.ledger.origin)
        weighting, target = Weighting(**options), self.ledger.target
        if weighting.target and folded(weighting.target) != folded(target or "none"):
            raise ValueError(f"the model's target is {target!r}, which only a fit can change")
        return with_values_like(source, self.ledger), weighting

    def following(self, change: Change) -> "Fitted":
        """With the changed history, whose users and young items the model folds in."""
        if change.history is self.history:
            return replace(self, summary=change.summary)
        ledger, model = change.history.ledger, self.model
        if is_hybrid := isinstance(model, HybridRIR):
            model = taste_of(model)
        else:  # ours replace their state whole
            model = copy.copy(model) if isinstance(model, Model) else copy.deepcopy(model)
        rows = ledger.matrix(change.users)
        fitted_counts, fresh = self._fold_in(model, change, rows)
        if is_hybrid:
            later = change.users, rows, change.events, fresh
            model = updated(self.model, model, *later, ledger.target)
        fitted = replace(self, model=model, history=change.history, summary=change.summary)
        return replace(fitted, fitted_counts=fitted_counts)

    def read_table(self, given: object, merging: bool) -> ItemTable | None:
        """To be merged, it may be empty, and must match the present one."""
        try:
            return read_item_table(given, self.ledger.origin, self.table, merging)
        except NoEvents:
            if merging:
                return None
            raise

    def with_table(self, table: ItemTable | None, merging: bool) -> "Fitted":
        """A model that has learnt from descriptions takes in these, new items too."""
        if merging and table is None:
            return self
        whole = self.table.with_rows_of(table) if table and self.table and merging else table
        learnt, now = learnt_columns(self.model), replace(self, table=whole)
        if not (table and whole and learnt & whole.columns.keys()):
            return now
        items = self.items.extended(table.items.ids)
        rows, first = np.unique(items.find(table.items.ids), return_index=True)
        if not learnt <= whole.columns.keys():  # a part must not replace a whole description
            rows, first = rows[rows >= len(self.items)], first[rows >= len(self.items)]
        more = (0, len(items) - len(self.items))
        counts = np.pad(self._counts_at_fit, more)
        cells = whole.rows_for(table.items.ids[first])
        model, unseen = described(self.model, rows, cells, counts[rows] == 0)
        if len(items) > len(self.items):
            now = replace(now, history=self.history.with_item_ids(items.ids), fitted_counts=counts)
        summary = whole.summary | {"added_items": more[1], "unseen_words": unseen}
        return replace(now, model=model, table=replace(whole, summary=summary))

    def without(self, requests: Forgotten) -> "Fitted":
        """With no row and no count of those people."""
        history = self.history.without(requests)
        if history.ledger is self.ledger:
            return replace(self, history=history)
        ledger = history.ledger
        model = with_users(self.model, self.users.find(ledger.users.ids), ledger.counts)
        if isinstance(model, HybridRIR):
            events = events_on(history.events(), ledger.users.ids, ledger.items.ids)
            model = with_neighbours_of(model, ledger.whole.liked, events)
        fitted_counts = np.where(self._counts_at_fit > 0, ledger.counts, 0)
        return replace(self, model=model, history=history, fitted_counts=fitted_counts)

    def _fold_in(
        self, model: Any, change: Change, rows: csr_matrix
    ) -> tuple[NDArray[np.int64], NDArray]:
        """Changes `model`. Returns each item's users at the fit, and the items that it placed."""
        ledger, users, items = change.history.ledger, change.users, change.items
        known, fitted_counts = len(self.items), self._counts_at_fit
        if len(ledger.items) > known:
            fitted_counts = np.pad(fitted_counts, (0, len(ledger.items) - known))
        # The fit placed an item well, unless it saw no more than half of its users.
        fresh = items[ledger.counts[items] >= 2 * fitted_counts[items]]
        if len(users):
            # Items are placed by their users, who must first be placed by the items of the fit.
            settled = rows[:, :known]
            settled.data[fitted_counts[settled.indices] == 0] = 0
            settled.eliminate_zeros()
            model.partial_fit_users(users, settled if len(fresh) else rows)
        if len(fresh):
            model.partial_fit_items(fresh, ledger.audience(fresh))
            if len(users):
                model.partial_fit_users(users, rows)
        return fitted_counts, fresh


def require(model: object, method: str, purpose: str) -> None:
    if not hasattr(model, method):
        raise ValueError(f"{type(model).__name__} can't {purpose}; RIR can")


def learnt_columns(model: object) -> set[str]:
    return set(model.features) if isinstance(model, HybridRIR) else set()
