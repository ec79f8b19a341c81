"""A matrix of interactions with the ids of its rows and columns."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from .id_map import IdMap, Ids
from .standing import Standing, Standings
from .summary import Summary

if TYPE_CHECKING:
    from .events import Events

Origin = dict[str, Any]  # how a log was read and weighted, as JSON can hold it


class Pairs(NamedTuple):
    """Merged pairs, on ids of their own."""

    users: NDArray[np.int32]
    items: NDArray[np.int32]
    user_ids: Ids
    item_ids: Ids
    values: NDArray[np.float64]
    rated_at: NDArray[np.float64] | None = None
    standings: Standings | None = None

    def on(self, users: IdMap, items: IdMap) -> tuple[NDArray, NDArray]:
        """Each pair's row and column there, or -1."""
        return users.find(self.user_ids)[self.users], items.find(self.item_ids)[self.items]

    def matrix_on(self, users: IdMap, items: IdMap) -> csr_matrix:
        """The pairs as a matrix on those ids, without the pairs that the ids lack."""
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
        standings: For each entry of the matrix: 1 if it has no event of the target, 2 if it is
            negative feedback, and else 0. None if all are 0.
        events: The events that were merged, from which a `Recommender` takes times and kinds.
    """

    matrix: csr_matrix
    user_ids: Ids
    item_ids: Ids
    summary: Summary = field(default_factory=dict)
    times: NDArray | None = None
    withheld: Pairs | None = None
    rated_at: NDArray | None = None
    origin: Origin | None = None
    standings: Standings | None = None
    events: "Events | None" = None

    def __post_init__(self) -> None:
        if self.standings is not None and len(self.standings) != self.matrix.nnz:
            object.__setattr__(self, "standings", None)  # `replace` has given it another matrix

    def __repr__(self) -> str:
        users, items = self.matrix.shape
        return f"<{self.matrix.nnz:,} interactions of {users:,} users and {items:,} items>"

    @property
    def liked(self) -> csr_matrix:
        """`matrix` without its negative feedback: what a `Recommender` trains on."""
        return entries_with(self, Standing.HAD, Standing.LOOKED)

    @property
    def seen(self) -> csr_matrix:
        """What not to recommend: the withheld pairs too, but none that only lacks the target."""
        barred = entries_with(self, Standing.HAD, Standing.NEGATIVE)
        if (withheld := self.withheld) is None:
            return barred
        marks = np.ones(len(withheld.users))
        if withheld.standings is not None:
            marks *= withheld.standings != Standing.LOOKED
        ids = IdMap(self.user_ids), IdMap(self.item_ids)
        return barred + withheld._replace(values=marks).matrix_on(*ids)  # a sum keeps no zeros


def entries_with(interactions: Interactions, *standings: Standing) -> csr_matrix:
    """The matrix with only the pairs of these standings. HAD must be among them."""
    matrix, known = interactions.matrix, interactions.standings
    if known is None or (kept := np.isin(known, standings)).all():
        return matrix
    indptr = np.append(0, np.cumsum(kept))[matrix.indptr]
    return csr_matrix((matrix.data[kept], matrix.indices[kept], indptr), matrix.shape)


def with_items(interactions: Interactions, item_ids: Ids) -> Interactions:
    """The interactions with an empty column for each of the ids that follow theirs."""
    matrix = interactions.matrix
    wider = csr_matrix(
        (matrix.data, matrix.indices, matrix.indptr), (matrix.shape[0], len(item_ids))
    )
    return replace(interactions, matrix=wider, item_ids=item_ids)


def trained_pairs(interactions: Interactions) -> Pairs:
    entries = interactions.matrix.tocoo()
    ids = interactions.user_ids, interactions.item_ids
    return Pairs(
        entries.row, entries.col, *ids, entries.data, interactions.rated_at, interactions.standings
    )
