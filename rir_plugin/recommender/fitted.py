"""A model with its ids and histories, as one value that is replaced whole."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.id_map import IdMap
from ..data.interactions import Interactions
from ..data.updating import Added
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

    def updated(self, added: Added) -> "Fitted":
        matrix, known, model = added.whole.matrix, len(self.items), copy.deepcopy(self.model)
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
        return Fitted.of(model, added.whole, fitted_counts)
