"""A model with its ids, histories and item table, as one value that is replaced whole."""

import copy
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ..data.best_sellers import best_sellers, with_sales
from ..data.events import Events, events_in
from ..data.id_map import IdMap, Ids
from ..data.interactions import Interactions, with_items
from ..data.item_table import ItemTable
from ..data.ledger import Ledger
from ..data.options import Weighting
from ..data.rows import checked_rows
from ..data.summary import Summary
from ..data.trend import Trend
from ..data.updating import Added, with_events
from ..features.kinds import Columns
from ..io.archive import File
from ..io.files import digest_of
from ..io.item_tables import read_item_table
from ..io.reading import events_to_merge
from ..io.source import NoEvents
from ..kernels.locks import cached_property
from ..models.base import Model
from ..models.hybrid import HybridRIR, uses_events, uses_features
from ..models.hybrid_access import described, taste_of, updated
from ..persistence.forgetting import with_users
from ..persistence.with_ids import WithIds, load_with_ids, save_with_ids
from ..rules.catalogue import Catalogue


@dataclass(frozen=True)
class Fitted:
    model: Any  # one of ours, or implicit's
    ledger: Ledger
    fitted_counts: NDArray[np.int64] | None = None  # each item's users at the fit, after an update
    sales: Trend | None = None  # where the log had times
    table: ItemTable | None = None
    digests: tuple[str, ...] = ()  # of the files whose events it has

    @classmethod
    def of(
        cls,
        model: object,
        found: Interactions,
        events: Events | None = None,
        table: ItemTable | None = None,
        digest: str | None = None,
    ) -> "Fitted":
        """The events are in the rows and columns of `found`. The model may have more items."""
        if table and _learnt(model):
            found = with_items(found, table.after(found.item_ids))
            events = None if events is None else replace(events, item_ids=found.item_ids)
        if events is not None and events.times is not None and found.withheld:
            events = events.take(checked_rows(found.matrix, "").holds(events.users, events.items))
        sales = best_sellers(events)
        return cls(model, Ledger.of(found), None, sales, table, (digest,) if digest else ())

    @classmethod
    def load(cls, file: File) -> "Fitted":
        model, found, *others = load_with_ids(file)
        return cls(model, Ledger.of(found), *others)  # type: ignore[arg-type]

    def save(self, file: File) -> None:
        others = self.fitted_counts, self.sales, self.table, self.digests
        save_with_ids(WithIds(self.model, self.ledger.whole, *others), file)

    @property
    def users(self) -> IdMap:
        return self.ledger.users

    @property
    def items(self) -> IdMap:
        return self.ledger.items

    @property
    def _counts_at_fit(self) -> NDArray[np.int64]:
        return self.ledger.counts if self.fitted_counts is None else self.fitted_counts

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue(self.items, self.table)

    @cached_property
    def best_sellers(self) -> tuple[NDArray[np.int32], NDArray]:
        """All items in order, and each one's score."""
        counts = self.ledger.counts
        scores = counts if self.sales is None else np.minimum(self.sales.totals(), counts)
        return np.lexsort((-counts, -scores)).astype(np.int32), scores.astype(np.float32)

    def with_source(
        self, source: object, options: dict[str, Any], once: bool
    ) -> tuple["Fitted", Summary]:
        """With the events of anything that `update` takes, and the account of their reading."""
        require(self.model, "partial_fit_users", "take new interactions")
        events, weighting, digest = source, options, digest_of(source)
        if once and digest in self.digests:
            warnings.warn(f"{source} is in the model already, and is skipped", stacklevel=3)
            return self, {}
        if not isinstance(events, Events | Interactions):
            try:
                events, weighting = events_to_merge(
                    source, options, False, self.ledger.origin, uses_events(self.model), recent=True
                )
            except NoEvents:
                return self, {}
        added = with_events(self.ledger, events, Weighting(**weighting))
        now = self._updated(added, events if isinstance(events, Events) else None)
        digests = (*self.digests, digest) if digest else self.digests
        return replace(now, digests=digests), events.summary | added.summary

    def _updated(self, added: Added, events: Events | None) -> "Fitted":
        ledger, model = added.ledger, self.model
        if is_hybrid := isinstance(model, HybridRIR):
            model = taste_of(model)
        else:  # ours replace their state whole
            model = copy.copy(model) if isinstance(model, Model) else copy.deepcopy(model)
        histories = ledger.matrix(added.users)
        fitted_counts, fresh = self._fold_in(model, added, histories)
        events = None if events is None else events_in(events, ledger.users, ledger.items)
        if is_hybrid:
            model = updated(self.model, model, added.users, histories, events, fresh)
        if events is not None:
            places = np.searchsorted(added.users, events.users)
            events = events.take(checked_rows(histories, "").holds(places, events.items))
        sales = self.sales and with_sales(self.sales, events, len(ledger.items))
        return replace(self, model=model, ledger=ledger, fitted_counts=fitted_counts, sales=sales)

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
        learnt, now = _learnt(self.model), replace(self, table=whole)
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
            ledger = Ledger.of(with_items(self.ledger.whole, items.ids))
            sales = self.sales and with_sales(self.sales, None, len(items))
            now = replace(now, ledger=ledger, sales=sales, fitted_counts=counts)
        summary = whole.summary | {"added_items": more[1], "unseen_words": unseen}
        return replace(now, model=model, table=replace(whole, summary=summary))

    def without(self, users: Ids) -> "Fitted":
        kept = np.setdiff1d(np.arange(len(self.users)), self.users.find(users))
        if not len(kept):
            raise ValueError("these are all the users, and a model needs one; delete it instead")
        model, ledger = with_users(self.model, kept), Ledger.of(self.ledger.without(users))
        return replace(self, model=model, ledger=ledger, fitted_counts=self._counts_at_fit)

    def _fold_in(
        self, model: Any, added: Added, histories: csr_matrix
    ) -> tuple[NDArray[np.int64], NDArray]:
        """Changes `model`. Returns each item's users at the fit, and the items that it placed."""
        (ledger, users, items, _), known = added, len(self.items)
        fitted_counts = self._counts_at_fit
        if len(ledger.items) > known:
            fitted_counts = np.pad(fitted_counts, (0, len(ledger.items) - known))
        # The fit placed an item well, unless it saw no more than half of its users.
        fresh = items[ledger.counts[items] >= 2 * fitted_counts[items]]
        if len(users):
            # Items are placed by their users, who must first be placed by the items of the fit.
            settled = histories[:, :known]
            settled.data[fitted_counts[settled.indices] == 0] = 0
            settled.eliminate_zeros()
            model.partial_fit_users(users, settled if len(fresh) else histories)
        if len(fresh):
            model.partial_fit_items(fresh, ledger.audience(fresh))
            if len(users):
                model.partial_fit_users(users, histories)
        return fitted_counts, fresh


def require(model: object, method: str, purpose: str) -> None:
    if not hasattr(model, method):
        raise ValueError(f"{type(model).__name__} can't {purpose}; RIR can")


def features_for(model: object, found: Interactions, table: ItemTable | None) -> Columns | None:
    """For the fit that `Fitted.of` will follow."""
    return table.rows_for(table.after(found.item_ids)) if table and uses_features(model) else None


def _learnt(model: object) -> set[str]:
    return set(model.features) if isinstance(model, HybridRIR) else set()
