"""A model with its ids and histories, as one value that is replaced whole."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.events import Events, events_on
from ..data.id_map import IdMap
from ..data.interactions import Interactions
from ..data.updating import Added
from ..models.hybrid import HybridRIR, taste_of, updated
from .history import History


@dataclass(frozen=True)
class Fitted:
    model: Any  # one of ours, or implicit's
    users: IdMap
    items: IdMap
    history: History
    fitted_counts: NDArray[np.int64] | None  # each item's users at the fit; None until an update

    @classmethod
    def of(
        cls, model: object, found: Interactions, fitted_counts: NDArray | None = None
    ) -> "Fitted":
        users, items = IdMap(found.user_ids), IdMap(found.item_ids)
        return cls(model, users, items, History(found, users, items), fitted_counts)

    @property
    def interactions(self) -> Interactions:
        return self.history.found

    def updated(self, added: Added, events: Events | None) -> "Fitted":
        whole, is_hybrid = added.whole, isinstance(self.model, HybridRIR)
        model = taste_of(self.model) if is_hybrid else copy.deepcopy(self.model)
        fitted_counts = self._fold_in(model, added)
        if is_hybrid:
            events = None if events is None else events_on(events, whole.user_ids, whole.item_ids)
            model = updated(self.model, model, whole.matrix, events)
        return Fitted.of(model, whole, fitted_counts)

    def _fold_in(self, model: Any, added: Added) -> NDArray[np.int64]:
        """Changes `model`, and returns each item's users at the fit."""
        matrix, known = added.whole.matrix, len(self.items)
        fitted_counts = np.zeros(matrix.shape[1], np.int64)
        before = self.fitted_counts
        fitted_counts[:known] = (
            self.interactions.matrix.getnnz(axis=0) if before is None else before
        )
        # The fit placed an item well, unless it saw no more than half of its users.
        fresh = added.items & (matrix.getnnz(axis=0) >= 2 * fitted_counts)
        fresh[known:] = True
        users = np.flatnonzero(added.users | (np.arange(len(added.users)) >= len(self.users)))
        if len(users):
            # Items are placed by their users, who must first be placed by the items of the fit.
            settled = matrix[users][:, :known]
            settled.data[fitted_counts[settled.indices] == 0] = 0
            settled.eliminate_zeros()
            model.partial_fit_users(users, settled if fresh.any() else matrix[users])
        if fresh.any():
            model.partial_fit_items(np.flatnonzero(fresh), matrix[:, fresh].T.tocsr())
            if len(users):
                model.partial_fit_users(users, matrix[users])
        return fitted_counts
