"""What each user has had, whether it trains or not, in a form that an update changes quickly."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ..arrays.patched import Entries, Ragged
from ..arrays.rows import Rows
from ..data.id_map import IdMap, Ids
from ..data.interactions import Interactions, Origin, Pairs
from ..data.standing import Standing, Standings
from ..runtime.locks import cached_property

_NO_IDS, _NO_ROWS = np.empty(0, object), np.empty(0, np.int32)


class Withheld(NamedTuple):
    """The pairs that don't train, on ids of their own."""

    users: IdMap
    items: IdMap
    rows: Ragged  # as a Ledger's `trained`

    @classmethod
    def from_pairs(cls, pairs: Pairs | None) -> "Withheld":
        pairs = pairs or Pairs(_NO_ROWS, _NO_ROWS, _NO_IDS, _NO_IDS, np.empty(0))
        order = np.argsort(pairs.users, kind="stable")
        columns = _columns(pairs.items, pairs.values, pairs.rated_at, pairs.standings)
        rows = Entries.from_owners(
            pairs.users[order], len(pairs.user_ids), *(c[order] for c in columns)
        )
        return cls(IdMap(pairs.user_ids), IdMap(pairs.item_ids), Ragged(rows))

    def pairs(self, without: NDArray = _NO_ROWS) -> Pairs | None:
        """The withheld pairs of all users but those."""
        kept = np.setdiff1d(np.arange(len(self.users)), without)
        entries = self.rows.take(kept)
        items, values, rated_at, standings = entries.columns
        users, owners = np.unique(kept[entries.owners()], return_inverse=True)
        items, places = np.unique(items, return_inverse=True)
        ids = self.users.ids[users], self.items.ids[items]
        rows = owners.astype(np.int32), places.astype(np.int32)
        pairs = Pairs(*rows, *ids, values, rated_at, _unless_usual(standings))
        return pairs if len(values) else None


class Audiences(NamedTuple):
    """Each item's users, and perhaps some more."""

    by_item: Rows | None = None  # until it is needed
    users: NDArray = _NO_ROWS  # of the pairs that came later
    items: NDArray = _NO_ROWS


@dataclass(frozen=True, eq=False)
class Ledger:
    """Each user's items and values. An update makes a new one, which shares unchanged rows."""

    users: IdMap
    items: IdMap
    trained: Ragged  # for each user: items, values, the times of ratings or NaN, and standings
    seen: Ragged  # the items not to recommend, with those that are withheld
    withheld: Withheld
    counts: NDArray[np.int64]  # of each item's users in `trained`, but for those who said no
    buyers: NDArray[np.int64]  # and without those who only looked
    origin: Origin | None
    typical: float  # value
    newest: float | None  # time of a rating
    audiences: Audiences = field(default_factory=Audiences)
    has_refusals: bool = True  # False if every pair is sure to train, which saves a request time
    # In a model with only some of its users: the others' part of `counts` and of `buyers`.
    absent: NDArray[np.int64] | None = None

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        if "buyers" not in attributes:  # a pickle whose pairs have no standings
            withheld = self.withheld._replace(rows=_with_standings(self.withheld.rows))
            trained = _with_standings(self.trained)
            vars(self).update(trained=trained, withheld=withheld, buyers=self.counts)

    @classmethod
    def from_interactions(
        cls, interactions: Interactions, absent: NDArray | None = None
    ) -> "Ledger":
        users, items, matrix = (
            IdMap(interactions.user_ids),
            IdMap(interactions.item_ids),
            interactions.matrix,
        )
        seen, liked = interactions.seen, interactions.liked
        columns = _columns(
            matrix.indices, matrix.data, interactions.rated_at, interactions.standings
        )
        counts = buyers = liked.getnnz(axis=0).astype(np.int64)
        if interactions.standings is not None:
            buyers = np.bincount(
                matrix.indices[interactions.standings == Standing.HAD], None, len(items)
            )
        if absent is not None:
            absent = np.pad(absent, ((0, 0), (0, len(items) - absent.shape[1])))
            counts, buyers = counts + absent[0], buyers + absent[1]
        times = interactions.rated_at, interactions.withheld and interactions.withheld.rated_at
        ledger = cls(
            users,
            items,
            Ragged(Entries(matrix.indptr, columns)),
            Ragged(Entries(seen.indptr, [seen.indices])),
            Withheld.from_pairs(interactions.withheld),
            counts,
            buyers,
            interactions.origin,
            float(np.median(matrix.data[:100_000])) if matrix.nnz else 1.0,
            max((float(t.max()) for t in times if t is not None and len(t)), default=None),
            has_refusals=bool(liked.nnz < matrix.nnz or interactions.withheld),
            absent=absent,
        )
        vars(ledger)["whole"] = interactions
        return ledger

    @cached_property
    def whole(self) -> Interactions:
        return self.without(_NO_IDS)

    def without(self, names: Ids) -> Interactions:
        """The interactions, with no trace of those users."""
        kept = np.setdiff1d(np.arange(len(self.users)), self.users.find(names))
        indptr, (items, values, rated_at, standings) = self.trained.take(kept)
        withheld = self.withheld.pairs(self.withheld.users.find(names))
        return Interactions(
            csr_matrix((values, items, indptr), (len(kept), len(self.items))),
            self.users.ids[kept],
            self.items.ids,
            withheld=withheld and withheld._replace(rated_at=self.known(withheld.rated_at)),
            rated_at=self.known(rated_at),
            origin=self.origin,
            standings=_unless_usual(standings),
        )

    def known(self, times: Any) -> NDArray | None:
        """The ratings' times, if any is known. One with no time counts as before 1970."""
        return None if self.newest is None else np.nan_to_num(times, nan=0.0)

    @property
    def target(self) -> str | None:
        return (self.origin or {}).get("target")

    def has_only_said_no(self, user: int) -> bool:
        """Whether nothing of theirs trains, though they have had something."""
        if not self.has_refusals or len(self.liked_by(user)[0]):
            return False
        return len(self.seen.row(user)[0]) > 0

    def have_only_said_no(self, users: NDArray) -> NDArray[np.bool_]:
        """`has_only_said_no` for each of these users."""
        is_empty = np.ones(1, bool) if len(users) == 1 else self.matrix(users).getnnz(axis=1) == 0
        is_empty[is_empty] = [self.has_only_said_no(user) for user in users[is_empty].tolist()]
        return is_empty

    def matrix(self, users: NDArray) -> csr_matrix:
        """These users' rows of the matrix that trains."""
        indptr, (items, values, _, standings) = self.trained.take(users)
        if not (kept := standings != Standing.NEGATIVE).all():
            indptr, items, values = np.append(0, np.cumsum(kept))[indptr], items[kept], values[kept]
        return csr_matrix((values, items, indptr), (len(users), len(self.items)))

    def purchases(self, users: NDArray) -> Rows:
        """The items of these users that count as sales."""
        indptr, (items, _, _, standings) = self.trained.take(users)
        return Rows(indptr, items, len(self.items)).where(standings == Standing.HAD)

    def liked_by(self, user: int) -> tuple[NDArray, NDArray]:
        """The items and values of one row of `matrix`."""
        items, values, _, standings = self.trained.row(user)
        kept = standings != Standing.NEGATIVE
        return items[kept], values[kept]

    def audience(self, items: NDArray) -> csr_matrix:
        """A row of all users for each item."""
        by_item, users, later = self.indexed
        assert by_item is not None
        earlier = by_item.take(items[items < len(by_item)]).indices
        users = np.union1d(earlier, users[np.isin(later, items)])
        audience = self.matrix(users)[:, items].tocoo()
        return csr_matrix(
            (audience.data, (audience.col, users[audience.row])), (len(items), len(self.users))
        )

    @cached_property
    def indexed(self) -> Audiences:
        if self.audiences.by_item is not None:
            return self.audiences
        matrix = self.whole.matrix
        rows = Rows(
            matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), len(self.items)
        )
        return Audiences(rows.transposed())

    def seen_by(self, users: NDArray) -> csr_matrix:
        if len(users) == 1:
            return self.row_of(self.seen.row(users.item())[0])
        indptr, (items,) = self.seen.take(users)
        return csr_matrix((np.ones(len(items)), items, indptr), (len(users), len(self.items)))

    def row_of(self, items: NDArray, values: NDArray | None = None) -> csr_matrix:
        """A CSR row of increasing items. SciPy's constructor would take longer than a search."""
        row, (blank, ones) = csr_matrix.__new__(csr_matrix), self._blank_row
        vars(row).update(blank)
        row.indices, row.data = items, ones[: len(items)] if values is None else values
        row.indptr = np.array((0, len(items)), items.dtype)
        return row

    @cached_property
    def _blank_row(self) -> tuple[dict[str, Any], NDArray]:
        return vars(csr_matrix((1, len(self.items)))), np.ones(len(self.items), np.float32)

    def withheld_from(self, name: str) -> NDArray:
        """The model's items that someone has had, even if they are no user of it."""
        row = self.withheld.users.find(np.array([name], object))
        withheld, _, _, standings = self.withheld.rows.take(row).columns
        items = self.items.find(self.withheld.items.names(withheld[standings != Standing.LOOKED]))
        return items[items >= 0]


def _columns(
    items: NDArray, values: NDArray, rated_at: NDArray | None, standings: Standings | None
) -> tuple[NDArray, ...]:
    """The columns of the ledger's entries. One that is not known takes no memory."""
    return (
        items,
        values,
        np.broadcast_to(np.nan, len(items)) if rated_at is None else rated_at,
        np.broadcast_to(np.int8(Standing.HAD), len(items)) if standings is None else standings,
    )


def _unless_usual(standings: Standings) -> Standings | None:
    return standings if standings.any() else None


def _with_standings(rows: Ragged) -> Ragged:
    indptr, (items, values, rated_at) = rows.whole()
    return Ragged(Entries(indptr, _columns(items, values, rated_at, None)))
