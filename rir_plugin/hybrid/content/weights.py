"""Fits the content's weights on items that are hidden for the purpose, and then its bias.

The other signals' weights stay as they are, so descriptions that say nothing change nothing.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from ...arrays.rows import Rows
from ...kernels.arguments import UserQueries
from ...search.index import Filter, Ranking
from ..heads import Head
from ..scoring import Scorer
from ..weights import CANDIDATES, Lists, descend, ndcgs, with_hits
from .descriptions import PRIOR

_MOST_USERS, _MOST_HITS = 2500, 3000  # in one fit
_FEW_USERS = 120
_SHOWN = 10
_STEPS = 4
_ENOUGH_HITS = 30  # on items that are really new, for those alone to set the new items' share
_PARTS_OF_FAIR = (1, 0.8, 0.6, 0.45, 0.3, 0.2, 0.1, 0.05, 0.02)
_PRICE = 0.03  # of NDCG, that may be paid for showing new items
_LEAST_SHARE = 0.001


@dataclass(frozen=True)
class Trial:
    """The signals before a cut, with hidden and new items as cold-start items."""

    scorer: Scorer
    users: UserQueries
    seen: Rows
    generator: np.random.Generator
    threads: int
    # Where very many items have only a description, `scorer` lacks them, and this one has them.
    whole: Scorer | None = None
    leads: list[NDArray] = field(default_factory=list)  # of those items, once they are searched
    most_users: int = _MOST_USERS

    def with_content_weights(self, hidden: Rows, users: UserQueries) -> "Trial":
        """Fits the weights that rank cold-start items, for `users` who lack `hidden`."""
        weights, chosen = np.array(list(PRIOR.values())), np.flatnonzero(hidden.counts)
        among = Filter(np.flatnonzero(self._cold).astype(np.int32))
        index = self.scorer.index(None)
        ids = index.search(users[chosen], CANDIDATES, among, self.threads)[0]
        chosen, ids = with_hits(chosen, ids, hidden, _MOST_HITS)
        if len(chosen):
            values = self.scorer.content_values(users[chosen], ids, self.threads)
            lists = Lists.from_signals(values, ids, hidden.take(chosen))
            weights = descend([lists], weights, weights, _STEPS, self.threads)
        whole = self.whole and self.whole.with_content_weights(weights)
        return replace(self, scorer=self.scorer.with_content_weights(weights), whole=whole)

    def bias(
        self, later: Rows, head: Head, include_seen: bool, really_new: NDArray | None
    ) -> float:
        """Fits a cold-start item's bias, beside the other signals' `head`.

        With times, some of those items are `really_new`, and not only hidden.
        """
        cold = newcomers = self._cold
        if really_new is not None and really_new[later.indices].sum() >= _ENOUGH_HITS:
            newcomers = really_new
        later = later.where((newcomers | ~cold)[later.indices])
        if not len(users := some_users(later, self.generator)[: self.most_users]):
            return 0.0
        seen = None if include_seen else self.seen.take(users)

        def best(head: Head | None, among: NDArray) -> Ranking:
            allowed = Filter(np.flatnonzero(among).astype(np.int32), seen)
            index = self.scorer.index(head, has_cold_items=head is None)
            return index.search(self.users[users], _SHOWN, allowed, self.threads)

        fair = float(np.mean(newcomers[later.indices]))
        new = self._among_all(best(None, newcomers), users)
        bias = _bias(best(head, ~cold), new, later.take(users), fair)
        return 0.0 if bias is None else bias - self.scorer.score_of_nothing(head.weights)

    def _among_all(self, ranking: Ranking, users: NDArray) -> Ranking:
        """The users' best cold-start items, if those that only `whole` has competed too.

        Those have no events, so they are never hits, and only their scores matter. They are
        searched for a few users. Each other user borrows the lead that they have for one of those.
        """
        if self.whole is None:
            return ranking
        (ids, scores), first = ranking, len(self.scorer.counts)
        levels = np.where(ids[:, :1] >= 0, scores[:, :1], 0)
        if not self.leads:
            unused = Filter(np.arange(first, len(self.whole.counts), dtype=np.int32))
            few = self.users[users[:_FEW_USERS]]
            _, best = self.whole.index(None).search(few, _SHOWN, unused, self.threads)
            self.leads.append(best - levels[:_FEW_USERS])
        rivals = levels + np.resize(self.leads[0], scores.shape)
        ids, scores = np.hstack([ids, np.full_like(ids, first)]), np.hstack([scores, rivals])
        order = np.argsort(-scores, kind="stable")[:, :_SHOWN]
        return np.take_along_axis(ids, order, 1), np.take_along_axis(scores, order, 1)

    @property
    def _cold(self) -> NDArray[np.bool_]:
        assert self.scorer.content
        return self.scorer.content.cold


def some_users(pairs: Rows, generator: np.random.Generator) -> NDArray[np.int32]:
    return generator.permutation(np.flatnonzero(pairs.counts))[:_MOST_USERS].astype(np.int32)


def _bias(known: Ranking, new: Ranking, wanted: Rows, fair: float) -> float | None:
    """The bias that gives new items the most places, up to the `fair` share, at a small price."""
    # A user's k-th new item is shown once it passes the k-th last of the others.
    with np.errstate(invalid="ignore"):
        hurdles = known[1][:, ::-1] - new[1]
    if not len(hurdles := hurdles[np.isfinite(hurdles)]):
        return None
    ids, scores = np.hstack([known[0], new[0]]), np.hstack([known[1], new[1]])
    is_new = np.broadcast_to(np.arange(ids.shape[1]) >= known[0].shape[1], ids.shape)
    lists = Lists.from_signals(np.dstack([np.where(ids < 0, 0, scores), is_new]), ids, wanted)
    biases = np.quantile(hurdles, np.maximum(fair * np.array(_PARTS_OF_FAIR), _LEAST_SHARE))
    totals = np.array([ndcgs(lists, np.array([1, bias])).sum() for bias in biases])
    return float(biases[np.argmax(totals >= (1 - _PRICE) * totals.max())])
