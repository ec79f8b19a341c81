"""The one interface through which a Recommender uses a model, whatever its class."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ..arrays.rows import Rows, checked_rows
from ..data.dataset import Dataset
from ..history.histories import Histories
from ..history.history import Change, History
from ..search.index import Filter, Ranking
from .base import quick_top_items, with_users
from .capabilities import Capabilities
from .space import Side


class Session(NamedTuple):
    """Events that someone has just had, and that the model has not stored. There may be none."""

    user: int | None  # whose stored history comes before them
    items: NDArray[np.int32]  # the latest last, unless their times say otherwise
    # Makes the person's row of the matrix, with these items too. Some models never need it.
    row_with: Callable[[NDArray[np.int32]], csr_matrix]
    times: NDArray[np.float64] | None = None  # NaN for an event that has just happened
    kinds: Sequence[str] | None = None  # "" for an event of no kind

    def rows(self, with_session: bool = True) -> Rows:
        items = self.items if with_session else self.items[:0]
        return checked_rows(self.row_with(items), "the person's row")


class Contribution(NamedTuple):
    """One part of an item's score."""

    signal: str
    item: int  # the past item that it comes from, or -1
    contribution: float


class SessionRanker(Protocol):
    """What ranks and explains after a session."""

    def top_items_after(
        self, session: Session, count: int, include_seen: bool, among: Filter
    ) -> Ranking:
        """One row of items. `among` already leaves out the seen ones, if that is wanted."""

    def contributions(self, session: Session, item: int, include_seen: bool) -> list[Contribution]:
        """The parts of an item's score after a session, the largest first."""


class Ranker(SessionRanker, Protocol):
    """A view of a model. A method that would change the model returns a changed copy of it."""

    @property
    def model(self) -> Any: ...

    @property
    def capabilities(self) -> Capabilities: ...

    @property
    def target(self) -> str | None:
        """The kind of event that its settings name, if any."""

    @property
    def features(self) -> dict[str, tuple[str, float]]:
        """The kind and the share of each column of the item table that it has learnt from."""

    def target_for(self, dataset: Dataset) -> str | None:
        """The setting `target` that a fit needs to predict the dataset's; None if it has that."""

    def for_columns(self, names: list[str]) -> Any:
        """A copy without the settings for columns that an item table no longer has."""

    def with_settings_of(self, other: Any) -> Any:
        """A copy that has those settings again."""

    def for_horizon(self, horizon: str) -> "Ranker":
        """A view whose lists predict the coming days, or the next event. Most have one for both."""

    def top_items(
        self, users: Any, seen: csr_matrix, count: int, include_seen: bool, among: Filter
    ) -> Ranking:
        """The best items of some stored users, with a row of `seen` for each."""

    def quick_top_items(self, user: int, seen: NDArray | None, count: int) -> Ranking | None:
        """One full row of `top_items` with no filter, or None if the model has no quicker way."""

    def for_cart(self, cart: NDArray[np.int32]) -> SessionRanker:
        """A view whose lists predict the rest of an order with these distinct items."""

    def nearest_items(self, items: NDArray, count: int, among: Filter) -> Ranking:
        """A row of alternatives for each of these items, which may hold that item itself."""

    def bought_with(self, items: NDArray, count: int, among: Filter) -> Ranking:
        """Such a row of what is bought with each."""

    def scores(self, users: NDArray, items: NDArray, include_seen: bool) -> NDArray:
        """A row for each user, and a column for each item."""

    def codes(self, side: Side) -> tuple[NDArray | None, NDArray | None]:
        """Any packed codes of the users or of the items, and any scales."""

    def factors(self, side: Side) -> NDArray | None:
        """The users' or the items' floats; None before a fit."""

    def count(self, side: Side) -> int:
        """The number of its users or items, which is 0 before a fit."""

    def histories(self) -> Histories | None:
        """Each user's items with their last times, if it keeps those."""

    def quick_top_items_after(
        self, session: Session, barred: NDArray | None, count: int, horizon: str | None
    ) -> Ranking | None:
        """The list after a session, or None if only the general search can give it.

        `barred` has int32 rows in any order, or is None for a list with repeats.
        """

    def latest_items(self, user: int) -> NDArray[np.int32] | None:
        """A user's items, the latest first, if it keeps an order."""

    def items_since(self, user: int, moment: float) -> NDArray[np.int32]:
        """Those that they have had since a time, if it keeps times."""

    def updated(self, change: Change, changed_items: NDArray, fitted_counts: NDArray) -> Any:
        """With the change's users and those items folded in."""

    def described(
        self, items: NDArray, columns: dict[str, pa.Array], cold: NDArray[np.bool_]
    ) -> tuple[Any, int]:
        """With these items described anew, and the number of their words that it does not know."""

    def with_users(self, kept: NDArray, history: History) -> Any:
        """With only the users in these rows, and no count of the others. `history` is theirs."""


class _CartAsSession(NamedTuple):
    """For a model that knows no orders, a cart is the end of a session."""

    ranker: SessionRanker
    cart: NDArray[np.int32]

    def top_items_after(
        self, session: Session, count: int, include_seen: bool, among: Filter
    ) -> Ranking:
        return self.ranker.top_items_after(self._with_cart(session), count, include_seen, among)

    def contributions(self, session: Session, item: int, include_seen: bool) -> list[Contribution]:
        return self.ranker.contributions(self._with_cart(session), item, include_seen)

    def _with_cart(self, session: Session) -> Session:
        times, kinds, count = session.times, session.kinds, len(self.cart)
        return session._replace(
            items=np.append(session.items, self.cart),
            times=None if times is None else np.append(times, np.full(count, np.nan)),
            kinds=None if kinds is None else [*kinds, *[""] * count],
        )


@dataclass(frozen=True)
class FactorRanker:
    """A Ranker for a model of this package whose score is a product of two vectors."""

    model: Any

    @property
    def capabilities(self) -> Capabilities:
        return self.model.capabilities

    @property
    def target(self) -> str | None:
        return None

    @property
    def features(self) -> dict[str, tuple[str, float]]:
        return {}

    def target_for(self, dataset: Dataset) -> str | None:
        return None

    def for_columns(self, names: list[str]) -> Any:
        return self.model

    def with_settings_of(self, other: Any) -> Any:
        return self.model

    def for_horizon(self, horizon: str) -> Ranker:
        return self

    def top_items(
        self, users: Any, seen: csr_matrix, count: int, include_seen: bool, among: Filter
    ) -> Ranking:
        return self.model.recommend(
            users, seen, count, not include_seen, among.denied, False, among.allowed
        )

    def quick_top_items(self, user: int, seen: NDArray | None, count: int) -> Ranking | None:
        return quick_top_items(self.model, user, seen, count)

    def quick_top_items_after(
        self, session: Session, barred: NDArray | None, count: int, horizon: str | None
    ) -> Ranking | None:
        return None

    def top_items_after(
        self, session: Session, count: int, include_seen: bool, among: Filter
    ) -> Ranking:
        row = session.row_with(session.items)
        return self.model.recommend([0], row, count, False, among.denied, True, among.allowed)

    def for_cart(self, cart: NDArray[np.int32]) -> SessionRanker:
        return _CartAsSession(self, cart)

    def nearest_items(self, items: NDArray, count: int, among: Filter) -> Ranking:
        return self.model.similar_items(
            items, count, filter_items=among.denied, items=among.allowed
        )

    def bought_with(self, items: NDArray, count: int, among: Filter) -> Ranking:
        return self.nearest_items(items, count, among)

    def scores(self, users: NDArray, items: NDArray, include_seen: bool) -> NDArray:
        return self.model.score(users, items)

    def contributions(self, session: Session, item: int, include_seen: bool) -> list[Contribution]:
        row = session.row_with(session.items)
        largest = self.model.explain(0, row, item, N=max(row.nnz, 1))[1]
        return [Contribution("taste", int(source), float(part)) for source, part in largest]

    def codes(self, side: Side) -> tuple[NDArray | None, NDArray | None]:
        return getattr(self.model, f"{side}_codes", None), getattr(
            self.model, f"{side}_scales", None
        )

    def factors(self, side: Side) -> NDArray | None:
        return self.model.item_factors if side == "item" else self.model.user_factors

    def count(self, side: Side) -> int:
        rows = self.codes(side)[0]
        rows = self.factors(side) if rows is None else rows
        return 0 if rows is None else len(rows)

    def histories(self) -> Histories | None:
        return None

    def latest_items(self, user: int) -> NDArray[np.int32] | None:
        return None

    def items_since(self, user: int, moment: float) -> NDArray[np.int32]:
        return np.empty(0, np.int32)

    def updated(self, change: Change, changed_items: NDArray, fitted_counts: NDArray) -> Any:
        model = copy.copy(self.model)  # which replaces its state whole
        fold_in(model, change, changed_items, fitted_counts)
        return model

    def described(
        self, items: NDArray, columns: dict[str, pa.Array], cold: NDArray[np.bool_]
    ) -> tuple[Any, int]:
        return self.model, 0

    def with_users(self, kept: NDArray, history: History) -> Any:
        return with_users(self.model, kept, history.ledger.counts)


def without_themselves(ranking: Ranking, items: NDArray, count: int) -> Ranking:
    """Up to so many of each item's row, less that item."""
    ids, scores = ranking
    is_itself = ids == items[:, None]
    order = is_itself.argsort(kind="stable")[:, :count]
    ids = np.where(is_itself, np.int32(-1), ids)
    return np.take_along_axis(ids, order, 1), np.take_along_axis(scores, order, 1)


def fold_in(
    model: Any, change: Change, changed_items: NDArray, fitted_counts: NDArray
) -> csr_matrix:
    """Stores the change's users and those items in the model. Returns those users' rows."""
    ledger, users = change.history.ledger, change.users
    rows = ledger.matrix(users)
    if len(users) and len(changed_items):
        # Items are placed by their users, who must first be placed by the items of the fit.
        settled = rows[:, : change.earlier_items]
        settled.data[fitted_counts[settled.indices] == 0] = 0
        settled.eliminate_zeros()
        model.partial_fit_users(users, settled)
    if len(changed_items):
        model.partial_fit_items(changed_items, ledger.audience(changed_items))
    if len(users):
        model.partial_fit_users(users, rows)
    return rows
