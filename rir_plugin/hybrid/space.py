"""Ranking by a fitted hybrid, for one kind of list."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .. import kernels
from ..arrays.patched import Matrix
from ..arrays.rows import Rows
from ..history.histories import Histories, Log
from ..history.pasts import Pasts
from ..kernels.arguments import UserQueries
from ..models.float_space import FloatSpace
from ..models.ranker import Session
from ..models.sessions import SessionBatch
from ..models.space import Lookup, Side
from . import scoring
from .content.descriptions import PERSONAL
from .heads import PERIOD, Head, ListKind
from .index import BlendIndex
from .sessions import batch_events, session_events
from .signals import declared
from .state import HybridState

CONTENT_PARTS = ("shared words", "predicted taste", "predicted sales")
SECOND_STAGE_PART = "second stage"
# The signals that put an item on the second stage's shortlist.
_SHORTLISTING = [c for c, signal in enumerate(declared([])) if signal.name in ("neighbours", "had")]


@dataclass(frozen=True)
class _Gathering:
    """Stands for all users as UserQueries, which would take long to make after each update."""

    tastes: Matrix
    pasts: Pasts
    dtype = UserQueries.dtype

    def __len__(self) -> int:
        return len(self.tastes)

    def __getitem__(self, chosen: int | NDArray) -> UserQueries:
        users = np.atleast_1d(chosen)
        return scoring.user_queries(self.tastes[users], self.pasts.take(users))


@dataclass
class BlendSpace:
    """A view of a hybrid's state that ranks items by one of its heads."""

    state: HybridState
    taste: FloatSpace
    kind: ListKind

    @property
    def threads(self) -> int:
        return self.taste.threads

    @property
    def head(self) -> Head:
        return self.state.heads[self.kind]

    @property
    def folds_in_sessions(self) -> bool:
        """Whether a session moves the taste. The next event is learnt with the stored taste."""
        return self.kind.horizon == PERIOD

    def part_names(self) -> list[str]:
        signals = (signal.name for signal in declared(self.state.kinds))
        return [*signals, SECOND_STAGE_PART, *(CONTENT_PARTS if self.state.content else ())]

    def parts(self, users: UserQueries, ids: NDArray[np.int32]) -> NDArray[np.float32]:
        """The scores' parts as [users, listed, parts], in the order of `part_names`."""
        scorer, content, (weights, network, bias) = self.scorer(), self.state.content, self.head
        signals, contexts = scorer.inputs(users, ids, self.threads)
        weighted = signals[..., : len(weights)] * weights.astype(np.float32)
        corrections = np.zeros(ids.shape, np.float32)
        if network:
            kernels.network.corrections(network, signals, contexts, corrections)
            is_shortlisted = signals[..., _SHORTLISTING].any(axis=-1)
            is_shortlisted |= np.isin(ids, self.ranking_index().favourites)
            corrections[~is_shortlisted] = -network.bound
        if content is None:
            return np.dstack([weighted, corrections])
        newness = self.state.cache.get("newness", (), lambda: content.newness(scorer.counts))[ids]
        undescribed = 0, len(scorer.counts) - len(content)
        added = self.state.cache.get(
            f"added {bias}", (), lambda: np.pad(content.added(bias, scorer.counts), undescribed)
        )
        values = scorer.content_values(users, ids, self.threads) * content.weights
        values *= newness[..., None]
        of_content = values[..., 0], values[..., 1:PERSONAL].sum(axis=-1), added[ids]
        return np.dstack([weighted, corrections * (1 - newness), *of_content]).astype(np.float32)

    def count(self, side: Side) -> int:
        return self.taste.count(side)

    def scorer(self) -> scoring.Scorer:
        def build() -> scoring.Scorer:
            counts = state.taste.facts_for("item").item_counts
            geometry = state.taste.cache.get(
                "geometry",
                ("item",),
                lambda: scoring.Geometry.from_factors(
                    self.taste.factors("item"), counts, self.threads, state.content
                ),
            )
            trends = state.pasts.trends
            return scoring.Scorer(geometry, counts, trends, state.neighbours, state.content)

        state = self.state
        return state.cache.get("scorer", (), build)

    def stored(self, side: Side, ids: NDArray | slice) -> UserQueries:
        return self.lookup().queries[ids]

    def folded_in(self, side: Side, histories: Rows) -> UserQueries:
        """Queries from rows. A row has no order, so its items count as just had, lowest last."""
        clock, kinds = self.state.pasts.clock, len(self.state.kinds)
        log = Log.from_pairs(histories.owners()[::-1], histories.indices[::-1], clock.present)
        tastes = self.taste.folded_in("user", histories)
        latest_first = Histories.from_log(log.by_user(len(histories)), kinds, clock)
        return scoring.user_queries(tastes, latest_first)

    def after(self, session: Session) -> UserQueries:
        """The query of someone who has just had a session, which may be empty."""
        state = self.state
        if session.user is None:
            query = state.cache.get("nobody", (), self._nobody)
        else:
            query = self.lookup().queries[session.user]
        if not len(session.items):
            return query
        if self.folds_in_sessions:
            history = state.pasts.take(np.array([self._user_or_nobody(session)]))
            query = scoring.user_queries(self.taste.folded_in("user", session.rows()), history)
        events = session_events(session, state.kinds, state.pasts.clock)
        spans = np.array([[0, len(events.items), not math.isnan(events.times[-1])]])
        stored = query.tastes, query.indptr, query.items, query.times, query.repeats, query.rows
        return UserQueries(*stored, spans, events)

    def after_each(self, sessions: SessionBatch) -> UserQueries:
        """The queries that `after` would give one by one."""
        pasts, users, indptr = self.state.pasts, sessions.users, sessions.items.indptr
        tastes = self.taste.rows("user")[users.clip(0)] * (users >= 0)[:, None]
        if self.folds_in_sessions:
            tastes = self.taste.folded_in("user", sessions.rows())
        queries = scoring.user_queries(tastes, pasts.take(np.where(users < 0, pasts.users, users)))
        events = batch_events(sessions, self.state.kinds, pasts.clock)
        is_timed = (sessions.items.counts == 0) | (sessions.times is not None)
        spans = np.column_stack([indptr[:-1], indptr[1:], is_timed])
        return replace(queries, spans=spans, events=events)

    def history_after(self, session: Session) -> NDArray[np.int32]:
        """The distinct items of that query, the latest first."""
        pasts = self.state.pasts
        stored = pasts.take(np.array([self._user_or_nobody(session)]))
        events = session_events(session, self.state.kinds, pasts.clock)
        times = np.concatenate([events.times[::-1], stored.times])
        order = np.argsort(-np.nan_to_num(times, nan=np.inf), kind="stable")
        items = np.concatenate([events.items[::-1], stored.items])[order]
        return items[np.sort(np.unique(items, return_index=True)[1])]

    def ranking_index(self) -> BlendIndex:
        return self.state.cache.get(
            f"index {self.kind}", (), lambda: self.scorer().index(self.head, threads=self.threads)
        )

    def lookup(self) -> Lookup:
        def build() -> Lookup:
            users = state.cache.get("users", (), every_user)
            return Lookup(self.ranking_index().find, users, self.count("item"))

        def every_user() -> UserQueries | _Gathering:
            if state.pasts.is_whole:
                return scoring.user_queries(self.taste.factors("user"), state.pasts.whole)
            return _Gathering(self.taste.rows("user"), state.pasts)

        state, (horizon, include_seen) = self.state, self.kind
        return state.cache.get(f"lookup {horizon} {include_seen}", (), build)

    def _user_or_nobody(self, session: Session) -> int:
        return self.state.pasts.users if session.user is None else session.user

    def _nobody(self) -> UserQueries:
        pasts, width = self.state.pasts, self.scorer().items.directions.shape[1]
        return scoring.user_queries(np.zeros((1, width)), pasts.take(np.array([pasts.users])))
