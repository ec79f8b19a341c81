"""What each user has had, whether it trains or not."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ..data.id_map import IdMap, Ids
from ..data.interactions import Interactions, marked
from ..data.updating import typical_value
from ..search.ties import most_popular_first


class History:
    """It never changes."""

    def __init__(self, found: Interactions, users: IdMap, items: IdMap) -> None:
        self.found = found
        # The model's users, and after them those of whom nothing trains.
        self._users, self.seen = users, found.matrix
        if found.withheld:
            self._users, self.seen = users.extended(found.withheld.user_ids), found.matrix.copy()
            self.seen.resize(len(self._users), len(items))
            self.seen += marked(found.withheld, self._users, items)
        self._blank_row = vars(csr_matrix((1, len(items))))

    def seen_by(self, user: int) -> csr_matrix:
        """As `seen[user]`, which would take longer than the search."""
        row, seen = csr_matrix.__new__(csr_matrix), self.seen
        first, end = seen.indptr[user : user + 2].tolist()
        vars(row).update(self._blank_row)
        row.indices, row.data = seen.indices[first:end], seen.data[first:end]
        row.indptr = np.array((0, end - first), row.indices.dtype)
        return row

    def most_popular(self, users: Ids, count: int, include_seen: bool) -> NDArray[np.int32]:
        """For users whom the model does not know. -1 pads."""
        order = most_popular_first(self.found.matrix.getnnz(axis=0))
        ids, rows = np.tile(order[:count], (len(users), 1)), self._users.find(users)
        for place in () if include_seen else np.flatnonzero(rows >= 0):
            unseen = order[~np.isin(order, self.seen[rows[place]].indices)][:count]
            ids[place] = np.pad(unseen, (0, count - len(unseen)), constant_values=-1)
        return ids

    def row_with(self, items: NDArray) -> csr_matrix:
        """For someone new, with a typical value on each item."""
        if (self.found.origin or {}).get("repeats") == "latest":
            items = np.unique(items)
        values = np.full(len(items), typical_value(self.found))
        return csr_matrix((values, (np.zeros_like(items), items)), (1, self.seen.shape[1]))
