"""A model with its ids and histories, as one value that is replaced whole."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.id_map import IdMap
from ..data.interactions import Interactions, on_ids
from .history import History


@dataclass(frozen=True)
class Fitted:
    model: Any  # one of ours, or implicit's
    users: IdMap
    items: IdMap
    history: History

    @classmethod
    def of(cls, model: object, found: Interactions) -> "Fitted":
        return cls(model, IdMap(found.user_ids), IdMap(found.item_ids), History(found.matrix))

    @property
    def interactions(self) -> Interactions:
        return Interactions(self.history.matrix, self.users.ids, self.items.ids)

    def updated(self, found: Interactions) -> "Fitted":
        users, items = self.users.extended(found.user_ids), self.items.extended(found.item_ids)
        added, known = on_ids(found, users.ids, items.ids), len(self.items)
        history, model = self.history.plus(added), copy.deepcopy(self.model)
        seen = history.matrix
        moved = np.union1d(added.nonzero()[0], np.arange(len(self.users), len(users)))
        fresh = added.getnnz(axis=0) > 0
        fresh[:known] &= self.history.matrix.getnnz(axis=0) == 0
        fresh[known:] = True
        # New items are placed by their users, who must first be placed by the items known.
        model.partial_fit_users(moved, seen[moved][:, :known])
        if fresh.any():
            model.partial_fit_items(np.flatnonzero(fresh), seen[:, fresh].T.tocsr())
            model.partial_fit_users(moved, seen[moved])
        return Fitted(model, users, items, history)
