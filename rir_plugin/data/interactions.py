"""A matrix of interactions with the ids of its rows and columns."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from .id_map import IdMap, Ids
from .summary import Summary

Origin = dict[str, Any]  # how a log was read and weighted, as JSON can hold it


class Pairs(NamedTuple):
    """Merged pairs, on ids of their own."""

    users: NDArray[np.int32]
    items: NDArray[np.int32]
    user_ids: Ids
    item_ids: Ids
    values: NDArray[np.float64]
    rated_at: NDArray[np.float64] | None = None

    def on(self, users: IdMap, items: IdMap) -> tuple[NDArray, NDArray]:
        """Each pair's row and column there, or -1."""
        return users.find(self.user_ids)[self.users], items.find(self.item_ids)[self.items]

    def matrix_on(self, users: IdMap, items: IdMap) -> csr_matrix:
        """Without the pairs that those ids don't know."""
        rows, columns = self.on(users, items)
        known = (rows >= 0) & (columns >= 0)
        shape = (len(users), len(items))
        return csr_matrix((self.values[known], (rows[known], columns[known])), shape=shape)


@dataclass(frozen=True)
class Interactions:
    """Pairs of a user and an item, with a value for each: what a model trains on.

    Args:
        matrix: Users by items.
        user_ids: The id of each row, as text.
        item_ids: The id of each column, as text.
        summary: The sizes, and counts of all that was merged or left out.
        times: When each entry of the matrix first happened, in seconds since 1970, if asked for.
        withheld: The pairs that happened but don't train, such as low ratings and returns.
        rated_at: For ratings with times, when each entry of the matrix got its value.
        origin: How the log was read and weighted, which an update follows.
    """

    matrix: csr_matrix
    user_ids: Ids
    item_ids: Ids
    summary: Summary = field(default_factory=dict)
    times: NDArray | None = None
    withheld: Pairs | None = None
    rated_at: NDArray | None = None
    origin: Origin | None = None

    def __repr__(self) -> str:
        users, items = self.matrix.shape
        return f"<{self.matrix.nnz:,} interactions of {users:,} users and {items:,} items>"

    @property
    def seen(self) -> csr_matrix:
        """`matrix`, with entries for the withheld pairs too: what not to recommend."""
        if self.withheld is None:
            return self.matrix
        return self.matrix + marked(self.withheld, IdMap(self.user_ids), IdMap(self.item_ids))


def marked(pairs: Pairs, users: IdMap, items: IdMap) -> csr_matrix:
    return pairs._replace(values=np.ones(len(pairs.users))).matrix_on(users, items)


def with_items(found: Interactions, item_ids: Ids) -> Interactions:
    """With empty columns for the ids that follow its own."""
    matrix = found.matrix
    wider = csr_matrix(
        (matrix.data, matrix.indices, matrix.indptr), (matrix.shape[0], len(item_ids))
    )
    return replace(found, matrix=wider, item_ids=item_ids)


def trained_pairs(found: Interactions) -> Pairs:
    entries = found.matrix.tocoo()
    ids = found.user_ids, found.item_ids
    return Pairs(entries.row, entries.col, *ids, entries.data, found.rated_at)


def on_ids(found: Interactions, user_ids: Ids, item_ids: Ids) -> csr_matrix:
    """The matrix in another's rows and columns, without the pairs that those don't know."""
    return trained_pairs(found).matrix_on(IdMap(user_ids), IdMap(item_ids))
