"""Ranking by what a fitted hybrid has learnt from orders."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...arrays.rows import Rows
from ...history.histories import Histories, Log
from ...models.ranker import Contribution, Session
from ...search.index import Filter, Ranking
from ..sessions import session_events
from ..space import SECOND_STAGE_PART
from ..state import HybridState
from .scoring import SHORTLIST, CartIndex, CartQueries, CartScorer
from .signals import OF_CART, OF_USER, SIGNALS
from .state import OrderState


@dataclass(frozen=True)
class CartSpace:
    """A view of a hybrid's state that completes carts."""

    state: HybridState
    orders: OrderState
    threads: int

    def index(self, is_known: bool) -> CartIndex:
        cache = self.state.cache
        scorer = cache.get("cart scorer", (), lambda: CartScorer(self.orders.companions))
        return cache.get(
            f"cart index {is_known}", (), lambda: CartIndex(scorer, self.orders.heads[is_known])
        )

    def queries(self, carts: Rows, histories: Histories) -> CartQueries:
        """The queries of some carts, with a history for each."""
        return CartQueries.from_histories(
            carts, np.arange(len(carts)), histories, self.orders.purchases
        )

    def top_items(self, carts: Rows, users: NDArray, count: int) -> Ranking:
        """The best items for each cart, of a stored user or of -1."""
        pasts = self.state.pasts
        queries = self.queries(carts, pasts.take(np.where(users < 0, pasts.users, users)))
        ids, scores = np.empty((len(users), count), np.int32), np.empty((len(users), count), "f")
        for is_known in (False, True):
            if (chosen := queries.are_known == is_known).any():
                ids[chosen], scores[chosen] = self.index(is_known).search(
                    queries[chosen], count, Filter(), self.threads
                )
        return ids, scores


@dataclass(frozen=True)
class CartRanker:
    """A SessionRanker for one cart. A session's events count as part of the user's past."""

    space: CartSpace
    cart: NDArray[np.int32]

    def top_items_after(
        self, session: Session, count: int, include_seen: bool, among: Filter
    ) -> Ranking:
        query = self._query(session)
        return self.space.index(len(query.ages) > 0).search(query, count, among, 1)

    def contributions(self, session: Session, item: int, include_seen: bool) -> list[Contribution]:
        query, ids = self._query(session), np.array([[item]], np.int32)
        index = self.space.index(len(query.ages) > 0)
        values = index.scorer.inputs(query, ids, 1)[0][0, 0, : len(SIGNALS)]
        rows = self.space.orders.companions.table.take(self.cart)
        is_tie = rows.indices == item
        sizes = np.asarray(rows.values)[is_tie, 1] + 1.0
        ties = dict(
            zip(self.cart[rows.owners()[is_tie]].tolist(), sizes / sizes.sum(), strict=True)
        )
        parts = []
        for signal, total in zip(SIGNALS, values * index.head.weights, strict=True):
            sources = ties if signal in OF_CART else {item if signal in OF_USER else -1: 1.0}
            parts += [
                Contribution(signal.name, i, float(total * share)) for i, share in sources.items()
            ]
        if network := index.head.network:
            is_shortlisted = item in index.first_stage(query, SHORTLIST, Filter(), 1)[0]
            correction = (
                index.corrections(query, ids, 1).item() if is_shortlisted else -network.bound
            )
            parts.append(Contribution(SECOND_STAGE_PART, -1, correction))
        return sorted((p for p in parts if p.contribution), key=lambda part: -part.contribution)

    def _query(self, session: Session) -> CartQueries:
        state = self.space.state
        pasts, clock = state.pasts, state.pasts.clock
        history = pasts.take(np.array([pasts.users if session.user is None else session.user]))
        if len(session.items):
            items, times, _, kinds = session_events(session, state.kinds, clock)
            log = Log(0 * items, items, np.nan_to_num(times, nan=clock.present), kinds)
            history = history.adding(log, 1, clock)
        cart = Rows(
            np.array([0, len(self.cart)]),
            np.sort(self.cart),
            len(self.space.orders.companions.totals),
        )
        return self.space.queries(cart, history)
