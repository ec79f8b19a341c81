"""One person's list: after a session, for a cart, or of what they are due to buy again."""

import numpy as np
from numpy.typing import NDArray

from ..models.ranker import Contribution, SessionRanker
from ..rules.rule import BadField
from ..rules.selection import Selection
from ..search.index import Filter, Ranking, best_among
from .lookup import NO_ITEMS, Visit, ranker_for, seen_by
from .request import Request
from .sessions import session_of
from .snapshot import Snapshot


class PersonalList:
    """The search for one list, the items that it can't hold, and the parts of its scores."""

    def __init__(
        self, snapshot: Snapshot, request: Request, visit: Visit, name: str | None, user: int
    ) -> None:
        """`user` is the row of the person's `name`, or -1."""
        self._snapshot, self._request, self._visit = snapshot, request, visit
        self._name, self._user = name, user
        self._stored = ranker_for(snapshot, request.horizon, not visit.is_empty)
        if not (visit.is_empty or self._stored.capabilities.folds_in):
            field = "cart" if len(visit.cart) else "history"
            raise BadField(field, f"{snapshot.model_name} can't recommend from a {field}; RIR can")
        self._ranker: SessionRanker = self._stored
        if len(visit.cart):
            self._ranker = self._stored.for_cart(visit.cart)
        self._session = session_of(snapshot.ledger, user, visit.history, visit.items)
        self._has_repeats = request.include_seen or request.only_seen or request.cart is not None
        self._is_by_due = request.only_seen

    def narrowed(self, selection: Selection) -> Selection:
        """The selection, without what this person's list can't hold."""
        request, visit = self._request, self._visit
        barred = visit.cart if request.just_had is None else np.append(visit.cart, request.just_had)
        if request.only_seen:
            selection = selection.within(self._purchases())
        if not request.include_seen:
            seen = seen_by(self._snapshot.ledger, self._name, self._user)
            # What they have bought may come again, but not what they have said no to.
            had = np.setdiff1d(seen, self._purchases()) if self._has_repeats else seen
            of_visit = NO_ITEMS if self._has_repeats else visit.items
            barred = np.concatenate([barred, had, of_visit, visit.refused])
        return selection.without(np.unique(barred))

    def search(self, _: slice, count: int, among: Filter) -> Ranking:
        if self._is_by_due:
            items = among.narrowed(self._purchases())
            return best_among(items, self._scores_by_due(items), count)
        if not self._visit.is_empty:
            return self._ranker.top_items_after(self._session, count, self._has_repeats, among)
        seen = self._snapshot.ledger.seen_by(np.array([self._user]))
        return self._stored.top_items([self._user], seen, count, self._has_repeats, among)

    def contributions(self, item: int) -> list[Contribution]:
        """The parts of an item's score before any boost."""
        parts = self._ranker.contributions(self._session, item, self._has_repeats)
        if not self._is_by_due or (due := self._snapshot.history.due_of(self._user)) is None:
            return parts
        of_due = Contribution("due", item, due.scores(self._user, np.array([item])).item())
        return [of_due, *parts] if self._stored.capabilities.has_signals else [of_due]

    def _scores_by_due(self, items: NDArray[np.int32]) -> NDArray:
        if not len(items):
            return np.empty(0)
        if self._visit.is_empty:
            scores = self._stored.scores(np.array([self._user]), items, True)[0]
        else:
            (ids,), (ranked,) = self._ranker.top_items_after(
                self._session, len(items), True, Filter(items)
            )
            scores = ranked[ids.argsort()]
        if (due := self._snapshot.history.due_of(self._user)) is None:
            return scores
        return due.blended(self._user, items, scores, self._stored.capabilities.has_signals)

    def _purchases(self) -> NDArray[np.int32]:
        if self._user < 0:
            return NO_ITEMS
        return np.sort(self._snapshot.ledger.purchases(np.array([self._user])).indices)
