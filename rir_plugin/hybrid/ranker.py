"""The hybrid as a Recommender uses it."""

import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays.rows import checked_rows
from ..data.dataset import Dataset
from ..data.events import events_on
from ..data.kinds import Kinds, chosen_target
from ..data.options import NO_TARGET
from ..features.encoder import encoded
from ..features.kinds import Columns
from ..history.histories import Histories, Log
from ..history.history import Change, History
from ..io.names import place_named
from ..models import queries
from ..models.base import state_of, with_state, with_users
from ..models.ranker import Contribution, FactorRanker, Session, SessionRanker, fold_in
from ..models.rir import RIR
from ..models.sessions import SessionBatch
from ..runtime.threads import thread_count
from ..search.index import FILTERED, Filter, Ranking, best_among
from .alternatives import alternatives
from .explain import contributions_of
from .heads import NEXT
from .model import HybridRIR
from .orders.companions import Companions
from .orders.space import CartRanker, CartSpace
from .orders.state import orders_to_learn
from .parts import neighbours_of


@dataclass(frozen=True)
class HybridRanker(FactorRanker):
    """A Ranker for a HybridRIR, which also keeps up its histories, neighbours and descriptions."""

    model: HybridRIR

    @property
    def target(self) -> str | None:
        return self.model.target

    @property
    def features(self) -> dict[str, tuple[str, float]]:
        return self.model.features

    def target_for(self, dataset: Dataset) -> str | None:
        kinds, origin = dataset.events.kinds, dataset.interactions.origin or {}
        if kinds is None or "target" not in origin:
            return None
        is_same = (
            chosen_target(Kinds.from_names(kinds).names, self.model.target) == origin["target"]
        )
        return None if is_same else origin["target"] or NO_TARGET

    def for_columns(self, names: list[str]) -> HybridRIR:
        model = copy.copy(self.model)
        if kinds := model.feature_kinds:
            model.feature_kinds = {n: kinds[n] for n in kinds if place_named(n, names) is not None}
        return model

    def with_settings_of(self, other: Any) -> HybridRIR:
        model = copy.copy(self.model)
        model.feature_kinds = other.feature_kinds
        return model

    def for_horizon(self, horizon: str) -> "HybridRanker":
        if horizon == self.model.horizon:
            return self
        model = copy.copy(self.model)
        model.horizon = horizon
        return HybridRanker(model)

    def top_items_after(
        self, session: Session, count: int, include_seen: bool, among: Filter
    ) -> Ranking:
        space = self.model._blend_space(include_seen)
        return queries.best_items(space, space.after(session), among, count)

    def quick_top_items_after(
        self, session: Session, barred: NDArray | None, count: int, horizon: str | None
    ) -> Ranking | None:
        space = self.model._blend_space(barred is None, horizon)
        ids, scores = np.empty((1, count), np.int32), np.empty((1, count), np.float32)
        is_full = space.lookup().find(space.after(session), None, barred, None, ids, scores)
        return (ids, scores) if is_full else None

    def top_items_after_each(
        self, sessions: SessionBatch, count: int, include_seen: bool
    ) -> Ranking:
        """The best next items after each of many sessions."""
        space = self.model._blend_space(include_seen, NEXT)
        among = Filter(excluded=None if include_seen else sessions.rows())
        return queries.best_items(space, space.after_each(sessions), among, count)

    def for_cart(self, cart: NDArray[np.int32]) -> SessionRanker:
        space = self._cart_space()
        return CartRanker(space, cart) if space else FactorRanker.for_cart(self, cart)

    def top_items_for_carts(self, carts: SessionBatch, count: int) -> Ranking | None:
        """The best items for each of many carts, or None if the model knows no orders."""
        space = self._cart_space()
        return space.top_items(carts.items, carts.users, count) if space else None

    def nearest_items(self, items: NDArray, count: int, among: Filter) -> Ranking:
        state = self.model._hybrid_state()
        if not (state.content and state.has_alternatives):
            return FactorRanker.nearest_items(self, items, count, among)
        return alternatives(
            self.model._blend_space(False).scorer(), state.content, items, count, among
        )

    def bought_with(self, items: NDArray, count: int, among: Filter) -> Ranking:
        """The items' companions. After those come the nearest by taste, with scores below 0."""
        if (orders := self.model._hybrid_state().orders) is None:
            return FactorRanker.nearest_items(self, items, count, among)
        ids, scores = np.empty((len(items), count), np.int32), np.empty((len(items), count), "f")
        for row, item in enumerate(items.tolist()):
            others, strengths = orders.companions.bought_with(item)
            others, strengths = (part[among.allows(others)] for part in (others, strengths))
            if len(others) < count:
                (near,), (cosines,) = FactorRanker.nearest_items(self, items[[row]], count, among)
                is_more = (near >= 0) & (cosines > FILTERED) & ~np.isin(near, others)
                others, strengths = (
                    np.append(others, near[is_more]),
                    np.append(strengths, np.minimum(cosines[is_more] - 1, 0)),
                )
            ids[row], scores[row] = best_among(others, strengths, count)
        return ids, scores

    def _cart_space(self) -> CartSpace | None:
        state = self.model._hybrid_state()
        return state.orders and CartSpace(state, state.orders, thread_count(self.model.num_threads))

    def scores_after_each(self, sessions: SessionBatch, items: NDArray[np.int32]) -> NDArray:
        """The scores of a row of items after each session, as the next event."""
        space = self.model._blend_space(True, NEXT)
        return space.parts(space.after_each(sessions), items).sum(axis=-1)

    def scores(self, users: NDArray, items: NDArray, include_seen: bool) -> NDArray:
        return self.model.score(users, items, include_seen)

    def contributions(self, session: Session, item: int, include_seen: bool) -> list[Contribution]:
        return contributions_of(self.model._blend_space(include_seen), session, item)

    def histories(self) -> Histories | None:
        pasts = self.model._hybrid_state().pasts
        return pasts.whole if pasts.clock.unit else None

    def latest_items(self, user: int) -> NDArray[np.int32]:
        return self.model._hybrid_state().pasts.rows.row(user)[0]

    def items_since(self, user: int, moment: float) -> NDArray[np.int32]:
        items, times, _, _ = self.model._hybrid_state().pasts.rows.row(user)
        return items[times >= moment] if len(times) and times[0] >= moment else items[:0]

    def updated(self, change: Change, changed_items: NDArray, fitted_counts: NDArray) -> HybridRIR:
        state, users = self.model._hybrid_state(), change.users
        taste = with_state(RIR(num_threads=self.model.num_threads), state.taste)
        rows = checked_rows(
            fold_in(taste, change, changed_items, fitted_counts), "the interactions"
        )
        clock = state.pasts.clock
        events = change.events if clock.unit else replace(change.events, times=None)
        log = Log.from_events(events, state.kinds, clock.present, change.history.ledger.target)
        log = log.by_time()
        log = log._replace(users=np.searchsorted(users, log.users).astype(np.int32))
        histories = state.pasts.take(users).adding(
            log, len(rows), clock.after(log.times, state.pasts.trends[0].ahead.times)
        )
        state = state.changed(state_of(taste), users, histories.matching(rows))
        return with_state(self.model, state.with_cold_placed(changed_items))

    def described(
        self, items: NDArray, columns: Columns, cold: NDArray[np.bool_]
    ) -> tuple[HybridRIR, int]:
        state = self.model._hybrid_state()
        assert state.content
        blocks, unseen = encoded(state.content.mapping.coders, columns, len(items))
        content = state.content.with_items(items, state.content.mapping.described(blocks), cold)
        return with_state(self.model, state.with_content(content, items)), unseen

    def with_users(self, kept: NDArray, history: History) -> HybridRIR:
        """Drops the other users, and counts the tables of items again as a fit would."""
        ledger = history.ledger
        if ledger.absent is not None:  # the tables need their events too
            return with_users(self.model, kept, ledger.counts)
        events = events_on(history.events(), ledger.users.ids, ledger.items.ids)
        rows = checked_rows(ledger.whole.liked, "the interactions")
        neighbours = neighbours_of(rows, events, self.model)
        state = with_users(self.model, kept, ledger.counts)._hybrid_state()
        orders = None
        if state.orders and (left := orders_to_learn(events, rows, ledger.target)):
            generator, threads = (
                np.random.default_rng(self.model.random_state),
                thread_count(self.model.num_threads),
            )
            orders = state.orders._replace(
                companions=Companions.from_orders(left, generator, threads)
            )
        return with_state(self.model, replace(state, neighbours=neighbours, orders=orders))
