"""A model's lists under rules, to measure what those cost."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ..evaluation.metrics import Figures
from ..evaluation.timeline import Parts
from ..hybrid.heads import NEXT
from ..models.ranker import Ranker, Session
from ..models.sessions import SessionBatch
from ..persistence.registry import ranker_for
from ..rules.searching import stacked
from ..rules.selection import Selection
from ..search.index import Filter, Ranking
from .judging import judged

WITH_RULES, COST = " with rules", " lost to rules"  # after a figure's name


def with_costs(
    figures: Figures, model: Any, parts: Parts, cutoffs: Sequence[int], selection: Selection
) -> Figures:
    """A model's figures, and after them each one under the rules, and what that loses."""
    view = _Ruled(ranker_for(model), selection)
    ruled = judged(view, parts._replace(hidden=None, with_cold=None), cutoffs, False)
    return (
        figures
        | {name + WITH_RULES: values for name, values in ruled.items()}
        | {name + COST: figures[name] - values for name, values in ruled.items()}
    )


@dataclass(frozen=True)
class _Ruled:
    """A view of a model with the methods that the evaluators call."""

    ranker: Ranker
    selection: Selection

    def recommend(
        self,
        userid: NDArray,
        user_items: csr_matrix,
        N: int,
        filter_already_liked_items: bool = True,
    ) -> Ranking:
        def search(part: slice, count: int, among: Filter) -> Ranking:
            include_seen = not filter_already_liked_items
            return self.ranker.top_items(userid[part], user_items[part], count, include_seen, among)

        return self.selection.best(search, len(userid), N)

    def top_items_after_each(
        self, sessions: SessionBatch, count: int, include_seen: bool
    ) -> Ranking:
        ranker, had = self.ranker.for_horizon(NEXT), sessions.rows()

        def one(case: int) -> Ranking:
            unseen = self.selection.without(had.row(case)[: 0 if include_seen else None])
            return _best(
                ranker.top_items_after, _session(sessions, case), include_seen, unseen, count
            )

        return stacked([one(case) for case in range(len(sessions.users))], count)

    def top_items_for_carts(self, carts: SessionBatch, count: int) -> Ranking:
        def one(case: int) -> Ranking:
            cart, session = carts.items.row(case), _session(carts, case)
            search = self.ranker.for_horizon(NEXT).for_cart(cart).top_items_after
            return _best(
                search, session._replace(items=cart[:0]), True, self.selection.without(cart), count
            )

        return stacked([one(case) for case in range(len(carts.users))], count)


def _best(
    after: Callable[[Session, int, bool, Filter], Ranking],
    session: Session,
    include_seen: bool,
    selection: Selection,
    count: int,
) -> Ranking:
    return selection.best(lambda _, n, among: after(session, n, include_seen, among), 1, count)


def _session(sessions: SessionBatch, case: int) -> Session:
    events, user = slice(*sessions.items.indptr[case : case + 2]), int(sessions.users[case])
    times, kinds = sessions.times, sessions.kinds

    def row_with(items: NDArray) -> csr_matrix:
        stored = sessions.stored[case]
        return stored + csr_matrix((np.ones(len(items), "f"), (0 * items, items)), stored.shape)

    return Session(
        None if user < 0 else user,
        sessions.items.indices[events],
        row_with,
        None if times is None else times[events],
        None if kinds is None else [kinds.names[code] for code in kinds.codes[events]],
    )
