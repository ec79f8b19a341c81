"""A matrix of interactions with the ids of its rows and columns."""

from dataclasses import dataclass, field

from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from .id_map import IdMap, Ids
from .summary import Summary


@dataclass(frozen=True)
class Interactions:
    """Pairs of a user and an item, with a value for each: what a model trains on.

    Args:
        matrix: Users by items.
        user_ids: The id of each row, as text.
        item_ids: The id of each column, as text.
        summary: The sizes, and counts of all that was merged or left out.
        times: When each entry of the matrix first happened, in seconds since 1970, if asked for.
    """

    matrix: csr_matrix
    user_ids: Ids
    item_ids: Ids
    summary: Summary = field(default_factory=dict)
    times: NDArray | None = None

    def __repr__(self) -> str:
        users, items = self.matrix.shape
        return f"<{self.matrix.nnz:,} interactions of {users:,} users and {items:,} items>"


def on_ids(interactions: Interactions, user_ids: Ids, item_ids: Ids) -> csr_matrix:
    """The matrix in another's rows and columns, without the pairs that those don't know."""
    entries = interactions.matrix.tocoo()
    users = IdMap(user_ids).find(interactions.user_ids)[entries.row]
    items = IdMap(item_ids).find(interactions.item_ids)[entries.col]
    known = (users >= 0) & (items >= 0)
    shape = (len(user_ids), len(item_ids))
    return csr_matrix((entries.data[known], (users[known], items[known])), shape=shape)
