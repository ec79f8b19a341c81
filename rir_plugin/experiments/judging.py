"""A fitted model's figures on a split, user by user, and how sure they are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from scipy.special import stdtr, stdtrit

from ..evaluation.metrics import Figures, figures_of
from ..evaluation.timeline import Parts
from ..models.base import Model
from ..models.factors import quick_to_score
from ..search.index import Ranking, padded
from .baselines.best_sellers import BestSellers
from .baselines.likeness import best_by_score

# After a metric's name. With none, only items that are new to a known user count.
VIEWS = (" repeats", " all", " with cold")
# Where items are hidden, those with so many users in training are also ranked among themselves.
GROUPS = {
    " hidden": (0, 0),
    " 1-4 users": (1, 4),
    " 5-19 users": (5, 19),
    " 20+ users": (20, np.inf),
}


def judged(model: Any, parts: Parts, cutoffs: Sequence[int], auc: bool) -> Figures:
    if cases := parts.cases:
        return cases.figures(cases.lists(model, max(cutoffs)), list(cutoffs))
    model = quick_to_score(model)
    figures = figures_of(model, parts.seen, parts.test, cutoffs, auc) if parts.test.nnz else {}
    views = {} if parts.hidden is None else _by_group(model, parts, parts.hidden, cutoffs)
    if parts.repeats is not None and parts.repeats.nnz:
        for view, test in zip(VIEWS, (parts.repeats, parts.repeats + parts.test), strict=False):
            views[view] = figures_of(model, parts.seen, test, cutoffs, include_seen=True)
    if parts.with_cold is not None and parts.unknown:
        fallback, seen = BestSellers(), parts.seen.copy()
        fallback.fit(parts.train, events=parts.events)
        seen.resize(parts.with_cold.shape)
        views[VIEWS[2]] = figures_of(_WithFallback(model, fallback), seen, parts.with_cold, cutoffs)
    return figures | {name + view: v for view, more in views.items() for name, v in more.items()}


def _by_group(
    model: Any, parts: Parts, hidden: NDArray, cutoffs: Sequence[int]
) -> dict[str, Figures]:
    counts, views = parts.train.getnnz(axis=0), {}
    for name, (fewest, most) in GROUPS.items():
        group = (counts >= fewest) & (counts <= most) if fewest else hidden
        test = parts.test.multiply(group).tocsr()
        if test.count_nonzero():
            views[name] = figures_of(Among(model, np.flatnonzero(group)), parts.seen, test, cutoffs)
    return views


@dataclass
class Among:
    """A view of a model that ranks only some items."""

    model: Any
    items: NDArray

    def recommend(self, userid: NDArray, user_items: csr_matrix, N: int = 10) -> Ranking:
        if isinstance(self.model, Model):
            return padded(self.model.recommend(userid, user_items, N, items=self.items), N, -np.inf)
        return best_by_score(self.model.score, userid, user_items, N, self.items)


@dataclass
class _WithFallback:
    """A view of a model that gives recent best-sellers to the users whom it lacks."""

    model: Any
    fallback: BestSellers

    def recommend(self, userid: NDArray, user_items: csr_matrix, N: int = 10) -> Ranking:
        items, known = len(self.fallback.item_factors), userid < len(self.fallback.user_factors)
        count, seen = min(N, items), user_items[:, :items]
        ids, scores = self.fallback.recommend(np.zeros_like(userid), seen, count)
        if known.any():
            ids[known], scores[known] = self.model.recommend(userid[known], seen[known], N=count)
        return padded((ids, scores), N, -np.inf)


def interval(values: NDArray) -> float | None:
    """Half the width of the 95% interval for the mean over users."""
    if len(values) < 2:
        return None
    return float(stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / len(values) ** 0.5)


def paired_p(first: NDArray, second: NDArray) -> float:
    """The p-value of the two-sided t-test on each user's difference."""
    differences = first - second
    if len(differences) < 2 or not differences.any():
        return 1.0
    error = differences.std(ddof=1) / len(differences) ** 0.5
    return (
        float(2 * stdtr(len(differences) - 1, -abs(differences.mean()) / error)) if error else 0.0
    )
